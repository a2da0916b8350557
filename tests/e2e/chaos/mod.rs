//! Reads, resets and members on three brokers, under one fault after another.
//!
//! `cargo xtask chaos` sets the seed and the number of faults. By default each kind of fault comes once.

mod faults;
mod members;
mod reads;
mod resets;
mod witness;
mod world;

use std::panic::{self, AssertUnwindSafe};
use std::time::Instant;
use std::{env, thread};

use fastrand::Rng;

use self::faults::FAULTS;
use self::world::World;
use crate::support::Kafka;

/// Each does one round of its work, and checks the outcome.
const WORKERS: &[fn(&World, &mut Rng)] =
    &[world::write, reads::read, reads::read, resets::reset, members::consume, members::consume];

#[test]
fn every_answer_is_exact_or_loud_and_no_commit_moves_unasked() {
    let setting = |name: &str| env::var(name).ok().map(|value| value.parse::<u64>().expect("a whole number"));
    let seed = setting("TEST_CHAOS_SEED").unwrap_or(1);
    let count = setting("TEST_CHAOS_FAULTS").map_or(FAULTS.len(), |count| count as usize);
    println!("Seed {seed}, {count} faults");
    let mut random = Rng::with_seed(seed);

    let mut cluster = Kafka::builder().nodes(3).properties("min.insync.replicas=2").start().unwrap();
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
                    deck.extend(FAULTS);
                    random.shuffle(&mut deck);
                }
                let (name, inject) = deck.pop().unwrap();
                println!("{number:>4} {:>6.0?}  {name}", started.elapsed());
                inject(&world, &mut cluster, &mut random);
                world.await_fresh_reads();
                world.check_commits();
            }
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
