//! Faults that only kafspan meets: the whole cluster is away, or answers slowly.

use std::io::Write;
use std::net::{SocketAddr, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use xtask::kafka::wire;

use super::world::{BROKER_TIMEOUT, CLIENT_ID, MEMBERS_SESSION, World};
use super::{lag, reads, truncation};
use crate::support::fixtures::PATIENCE;
use crate::support::{Api, Proxy, Verdict};

/// Small, slow fetches stretch a read over seconds at little cost, so that faults land inside it.
const FETCH_DELAY: Duration = Duration::from_millis(100);
/// A small part of what the readers would take.
const BYTES_PER_SECOND: u32 = 200_000;

pub fn restore(proxy: &Proxy) {
    proxy.heal();
    proxy.delay(Api::FETCH, FETCH_DELAY);
}

/// Outlasts every timeout. Streams must say that Kafka is away, and all must work again afterwards.
pub fn outage(world: &World, begin: fn(&Proxy)) {
    let failures = [reads::AWAY, truncation::FOLLOWER_AWAY].map(|outcome| (outcome, world.counted(outcome)));
    world.outages.during(|| {
        begin(&world.proxy);
        thread::sleep(BROKER_TIMEOUT.max(MEMBERS_SESSION) + Duration::from_secs(1));
        for (outcome, before) in failures {
            world.wait_until(&format!("\"{outcome}\""), || world.counted(outcome) > before);
        }
        restore(&world.proxy);
        world.await_another(reads::EXACT);
        world.await_another(lag::EXACT);
    });
}

pub fn thin(world: &World) {
    world.proxy.limit(BYTES_PER_SECOND.into());
    await_progress(world);
    restore(&world.proxy);
}

pub fn throttle(world: &World, broker: SocketAddr) {
    let throttled = Arc::new(AtomicUsize::new(0));
    let counter = throttled.clone();
    world.proxy.judge(move |api, answer| {
        if api != Api::FETCH {
            return Verdict::Pass;
        }
        // From version 12, `throttle_time_ms` follows the length, the correlation id and no tagged fields.
        counter.fetch_add((answer[9..13] != [0; 4]).into(), Ordering::SeqCst);
        Verdict::Delay(FETCH_DELAY)
    });
    set_quota(broker, Some(BYTES_PER_SECOND));
    world.wait_until("throttled fetches", || throttled.load(Ordering::SeqCst) >= 5);
    await_progress(world);
    set_quota(broker, None);
    restore(&world.proxy);
}

/// Waits for more records than can have been on their way already.
fn await_progress(world: &World) {
    let received = || world.records_read.load(Ordering::SeqCst);
    let goal = received() + 400;
    world.wait_until("the reads to advance", || received() >= goal);
}

/// AlterClientQuotas, version 0. librdkafka lacks it, and Kafka's tool takes longer to start than the fault lasts.
fn set_quota(broker: SocketAddr, bytes_per_second: Option<u32>) {
    let text = |text: &str| [&(text.len() as u16).to_be_bytes(), text.as_bytes()].concat();
    let one = 1_u32.to_be_bytes();
    let header = [&[0, 49, 0, 0, 0, 0, 0, 0][..], &text("fixtures")].concat();
    let entity = [&one[..], &text("client-id"), &text(CLIENT_ID)].concat();
    let (rate, remove) = (f64::from(bytes_per_second.unwrap_or(0)), bytes_per_second.is_none());
    let change = [&one[..], &text("consumer_byte_rate"), &rate.to_be_bytes(), &[remove.into()]].concat();
    let request = [&header[..], &one, &entity, &change, &[0]].concat();

    let mut socket = TcpStream::connect(broker).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    socket.write_all(&[&(request.len() as u32).to_be_bytes()[..], &request].concat()).unwrap();
    let answer = wire::read_frame(&mut socket).unwrap();
    assert_eq!(answer[16..18], [0, 0], "the quota was refused: {}", String::from_utf8_lossy(&answer));
}
