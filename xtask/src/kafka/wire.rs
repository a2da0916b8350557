//! The little of Kafka's protocol that it takes to see a broker start and to stand in front of one.

use std::io::{self, Read};
use std::net::SocketAddr;

/// The kinds of request that tests delay, damage or count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Api(pub i16);

impl Api {
    pub const PRODUCE: Self = Self(0);
    pub const FETCH: Self = Self(1);
    pub const LIST_OFFSETS: Self = Self(2);
    pub const METADATA: Self = Self(3);
    pub const OFFSET_COMMIT: Self = Self(8);
    pub const OFFSET_FETCH: Self = Self(9);
    pub const FIND_COORDINATOR: Self = Self(10);
    pub const JOIN_GROUP: Self = Self(11);
    pub const LIST_GROUPS: Self = Self(16);
    pub const API_VERSIONS: Self = Self(18);
    pub const SASL_AUTHENTICATE: Self = Self(36);
    pub const DESCRIBE_CLUSTER: Self = Self(60);
    pub const CONSUMER_GROUP_HEARTBEAT: Self = Self(68);

    pub fn of(request: &[u8]) -> Self {
        Self(i16::from_be_bytes([request[4], request[5]]))
    }
}

/// Metadata, version 4: correlation id 0, no client id, no topics, and none to be created.
pub const LIST_BROKERS: &[u8] = &[0, 0, 0, 15, 0, 3, 0, 4, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0];

/// One request or answer, with its four bytes of length.
pub fn read_frame(socket: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut length = [0; 4];
    socket.read_exact(&mut length)?;
    let mut frame = vec![0; 4 + u32::from_be_bytes(length) as usize];
    frame[..4].copy_from_slice(&length);
    socket.read_exact(&mut frame[4..])?;
    Ok(frame)
}

/// Where an answer holds the port of this broker. Every version writes it, in four bytes, after the host.
pub fn find_port(answer: &[u8], broker: SocketAddr) -> Option<usize> {
    let host = broker.ip().to_string();
    let entry = [host.as_bytes(), &u32::from(broker.port()).to_be_bytes()].concat();
    answer.windows(entry.len()).position(|window| window == entry).map(|start| start + host.len())
}
