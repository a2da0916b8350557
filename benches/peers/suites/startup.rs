//! How soon a replica is ready, and what it holds: idle, and per stream. The chart's `memory` follows from it.

use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::race::{print_row, time};
use crate::support::{Service, eventually};
use crate::{Bench, orders};

const STARTS: usize = 9;
const STREAMS: usize = 16;
/// Long enough for every prefetch queue to fill, and for background work to settle.
const SETTLE: Duration = Duration::from_secs(3);

pub fn run(bench: &Bench) {
    let start = |flags: &[&str]| {
        let builder = Service::builder().brokers(&bench.store.kafka.brokers).args(flags);
        let began = Instant::now();
        let service = builder.start();
        eventually("readiness", || service.get("/readyz").status == 200);
        (began.elapsed(), service)
    };
    let report = |work: &str, took: &str, service: &Service| {
        sleep(SETTLE);
        let usage = service.usage();
        print_row([work, "kafspan", took, "", &time(usage.cpu), &format!("{:.0}", usage.peak_mib)]);
    };

    for (work, flags) in [
        ("start until ready, then idle", &[][..]),
        ("the same with a state topic", &["--state-topic", "startup-state"]),
    ] {
        let mut times = [(); STARTS].map(|()| start(flags).0);
        times.sort();
        report(work, &time(times[STARTS / 2]), &start(flags).1);
    }

    let count = bench.options.scaled(200_000);
    let topic = format!("startup-{count}");
    bench.store.filled(&topic, 6, &[("compression.type", "zstd")], orders::records(count, 1000));
    for (work, options) in [
        ("reads, callers stalled", ""),
        ("followers, callers stalled", "follow=true"),
        ("followers at the end", "follow=true&from=latest"),
    ] {
        let service = start(&[]).1;
        let _streams =
            [(); STREAMS].map(|()| service.stream(&format!("/v1/topics/{topic}/records?{options}")));
        report(&format!("{STREAMS} {work}"), "", &service);
    }
}
