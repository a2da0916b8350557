//! Whole topics into JSON lines: five large ones, and a small one alone and under load.

use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use crate::race::{self, Entry};
use crate::store::Store;
use crate::support::{Service, jars};
use crate::{Bench, orders};

/// Records, bytes in each, and codec.
pub const TOPICS: [(usize, usize, &str); 5] = [
    (5_000_000, 100, "none"),
    (5_000_000, 100, "lz4"),
    (1_000_000, 1000, "none"),
    (1_000_000, 1000, "lz4"),
    (1_000_000, 1000, "zstd"),
];

/// A topic to be read to its end.
#[derive(Clone)]
pub struct Source {
    pub brokers: String,
    pub topic: String,
    pub records: usize,
}

impl Source {
    /// Orders on 6 partitions, made if need be.
    pub fn orders(store: &Store, records: usize, bytes: usize, codec: &str) -> Self {
        let topic = format!("orders-{records}x{bytes}-{codec}");
        store.filled(&topic, 6, &[("compression.type", codec)], orders::records(records, bytes));
        Self { brokers: store.kafka.brokers.clone(), topic, records }
    }

    pub fn path(&self) -> String {
        format!("/v1/topics/{}/records", self.topic)
    }

    pub fn kafspan<'a>(&self, service: &'a Service) -> Entry<'a> {
        Entry::kafspan(service, &self.path(), &[], self.records)
    }

    /// With its defaults kcat is several times slower, which would flatter us.
    pub fn tuned_kcat(&self) -> Command {
        let mut kcat = self.kcat();
        kcat.args(["-c", &self.records.to_string(), "-X", "fetch.wait.max.ms=10"]);
        kcat.args(["-X", "queued.min.messages=10000000", "-X", "queued.max.messages.kbytes=2097151"]);
        kcat
    }

    /// Tuned kcat, and the readers given with `--peer`.
    pub fn peers<'a>(&self, bench: &Bench) -> Vec<Entry<'a>> {
        let mut peers = vec![Entry::peer("kcat", &self.tuned_kcat(), self.records)];
        peers.extend(self.given_peers(bench));
        peers
    }

    pub fn kcat(&self) -> Command {
        let mut kcat = Command::new("kcat");
        kcat.args(["-C", "-q", "-J", "-o", "beginning", "-b", &self.brokers, "-t", &self.topic]);
        kcat
    }

    fn given_peers<'a>(&self, bench: &Bench) -> impl Iterator<Item = Entry<'a>> {
        bench.options.peers.iter().map(|(name, template)| {
            let script = template.replace("{brokers}", &self.brokers).replace("{topic}", &self.topic);
            let script = script.replace("{records}", &self.records.to_string());
            Entry::peer(name, Command::new("sh").args(["-c", &script]), self.records)
        })
    }

    pub fn console_consumer<'a>(&self) -> Entry<'a> {
        let mut java = jars::java(&["-Xmx512m"], jars::CONSOLE_CONSUMER).unwrap();
        java.args(["--bootstrap-server", &self.brokers, "--topic", &self.topic, "--from-beginning"]);
        Entry::peer(
            "console-consumer",
            java.args(["--max-messages", &self.records.to_string()]),
            self.records,
        )
    }
}

pub fn run(bench: &Bench) {
    for (records, bytes, codec) in TOPICS {
        let records = bench.options.scaled(records);
        let work = format!("{records} x {bytes} B, {codec}");
        if bench.options.wants(&work) {
            let source = Source::orders(&bench.store, records, bytes, codec);
            let service = Service::start(&source.brokers);
            let entries = [source.kafspan(&service)].into_iter().chain(source.peers(bench));
            bench.race(&work, entries.chain([source.console_consumer()]));
        }
    }

    let small = Source::orders(&bench.store, 100, 100, "none");
    let service = Service::start(&small.brokers);
    let work = "100 records";
    if bench.options.wants(work) {
        let kcat = Entry::peer("kcat", small.kcat().args(["-e", "-X", "fetch.wait.max.ms=1"]), small.records);
        bench.race(work, [small.kafspan(&service), kcat].into_iter().chain(small.given_peers(bench)));
    }
    let work = "100 records, 16 connections";
    if bench.options.wants(work) {
        under_load(work, &service, &small);
    }
}

fn under_load(work: &str, service: &Service, source: &Source) {
    let url = service.url(&source.path());
    let read_for = |period: Duration| {
        let until = Instant::now() + period;
        let connection = || {
            let agent = ureq::Agent::config_builder()
                .proxy(None)
                .timeout_global(Some(period * 10))
                .build()
                .new_agent();
            let mut reads = 0;
            while Instant::now() < until {
                let body = agent.get(&url).call().unwrap().body_mut().read_to_vec().unwrap();
                assert_eq!(memchr::memchr_iter(b'\n', &body).count(), source.records);
                reads += 1;
            }
            reads
        };
        thread::scope(|scope| [(); 16].map(|()| scope.spawn(connection)).map(|it| it.join().unwrap()))
            .iter()
            .sum::<u32>()
    };
    read_for(Duration::from_secs(2));
    let (before, started) = (service.usage(), Instant::now());
    let reads = read_for(Duration::from_secs(5));
    let (rate, after) = (f64::from(reads) / started.elapsed().as_secs_f64(), service.usage());
    let cpu = race::time((after.cpu - before.cpu) / reads);
    race::print_row([work, "kafspan", &format!("{rate:.0}/s"), "", &cpu, &format!("{:.0}", after.peak_mib)]);
}
