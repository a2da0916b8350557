//! Reads, resets, members and lag on three brokers, under one fault after another.
//!
//! `cargo xtask chaos` sets the seed and the number of faults. By default each kind of fault comes once.
//! `TEST_CHAOS_ONLY` keeps the faults whose names hold one of its comma-separated words.

mod faults;
mod lag;
mod link;
mod members;
mod reads;
mod resets;
mod truncation;
mod witness;
mod world;

use std::panic::{self, AssertUnwindSafe};
use std::time::Instant;
use std::{env, iter, thread};

use fastrand::Rng;

use self::faults::FAULTS;
use self::world::World;
use crate::support::Kafka;

/// Each does one round of its work, and checks the outcome.
const WORKERS: &[fn(&World, &mut Rng)] = &[
    world::write,
    reads::read,
    reads::read,
    resets::reset,
    members::consume,
    members::consume,
    lag::ask,
    lag::ask,
    truncation::follow,
    truncation::page,
    world::watch_threads,
];

/// A missing broker is replaced within seconds, even if it was the controller. A quota bites as soon.
const CLUSTER: &str = "min.insync.replicas=2
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=2000
controller.quorum.fetch.timeout.ms=1000
quota.window.num=2";

#[test]
fn every_answer_is_exact_or_loud_and_no_commit_moves_unasked() {
    let setting = |name: &str| env::var(name).ok().map(|value| value.parse::<u64>().expect("a whole number"));
    let seed = setting("TEST_CHAOS_SEED").unwrap_or(1);
    let only = env::var("TEST_CHAOS_ONLY").unwrap_or_default();
    let faults: Vec<_> =
        FAULTS.iter().filter(|(name, ..)| only.split(',').any(|word| name.contains(word))).collect();
    assert!(!faults.is_empty(), "no fault is named by \"{only}\"");
    let count = setting("TEST_CHAOS_FAULTS").map_or(faults.len(), |count| count as usize);
    println!("Seed {seed}, {count} faults");
    let mut random = Rng::with_seed(seed);

    let mut cluster = Kafka::builder().nodes(3).properties(CLUSTER).start().unwrap();
    let world = World::new(&cluster);
    thread::scope(|scope| {
        for work in WORKERS {
            let (world, mut random) = (&world, random.fork());
            scope.spawn(move || {
                stopping_all(world, || {
                    while !world.is_over() {
                        work(world, &mut random);
                    }
                });
            });
        }
        stopping_all(&world, || {
            let (mut deck, started) = (Vec::new(), Instant::now());
            for number in 1..=count {
                if deck.is_empty() {
                    for &&(name, copies, inject) in &faults {
                        deck.extend(iter::repeat_n((name, inject), if number == 1 { 1 } else { copies }));
                    }
                    random.shuffle(&mut deck);
                }
                let (name, inject) = deck.pop().unwrap();
                println!("{number:>4} {:>6.0?}  {name}", started.elapsed());
                inject(&world, &mut cluster, &mut random);
                world.await_fresh_reads();
                world.check_commits();
            }
            println!("     {:>6.0?}  no more faults", started.elapsed());
            members::await_drained(&world);
        });
    });
    world.check_commits();
    world.report();
}

/// Ends the run when `part` ends, and passes its panic on.
fn stopping_all(world: &World, part: impl FnOnce()) {
    let outcome = panic::catch_unwind(AssertUnwindSafe(part));
    world.end();
    outcome.unwrap_or_else(|cause| panic::resume_unwind(cause));
}
