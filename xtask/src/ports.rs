//! Ports for servers that cannot be told to pick their own.

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

// Below the range that kernels hand to outgoing connections, so a port stays free while its server restarts.
const FIRST: u32 = 10_000;
const COUNT: u32 = 22_000;

/// A loopback address on which nothing listens, and which this process has not been given before.
pub fn free_address() -> SocketAddr {
    static NEXT: LazyLock<AtomicU32> = LazyLock::new(|| AtomicU32::new(fastrand::u32(..COUNT)));
    (0..COUNT)
        .map(|_| FIRST + NEXT.fetch_add(1, Ordering::Relaxed) % COUNT)
        .map(|port| SocketAddr::from((Ipv4Addr::LOCALHOST, port as u16)))
        .find(|address| TcpListener::bind(address).is_ok())
        .expect("a free loopback port")
}
