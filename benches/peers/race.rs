//! One piece of work, done by kafspan and by its peers in turn, and printed as rows of a Markdown table.

use std::fs;
use std::io::Read;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use xtask::process::{self, Child, Scratch};

use crate::Bench;
use crate::support::Service;

/// A program that does the work.
pub struct Entry<'a> {
    name: String,
    words: Vec<String>,
    /// Where the work happens, if the program is only curl.
    service: Option<&'a Service>,
    /// A filter that reduces the output to one number, and that number when the work was done.
    check: (String, usize),
    prepare: &'a dyn Fn(),
}

impl<'a> Entry<'a> {
    /// `curl OPTIONS… URL`, whose answer has `lines` lines.
    pub fn kafspan(service: &'a Service, path: &str, options: &[&str], lines: usize) -> Self {
        Self::curl(service, &service.url(path), options, lines)
    }

    pub fn curl(service: &'a Service, url: &str, options: &[&str], lines: usize) -> Self {
        let mut curl = Command::new("curl");
        curl.args([
            "--disable",
            "-fsS",
            "--globoff",
            "--noproxy",
            "*",
            "--write-out",
            "%{stderr}%{time_total}",
        ]);
        Self::caller(service, curl.args(options).arg(url), lines)
    }

    /// A program that calls the service, and prints only the seconds that it took to standard error.
    pub fn caller(service: &'a Service, command: &Command, lines: usize) -> Self {
        Self { service: Some(service), ..Self::peer("kafspan", command, lines) }
    }

    pub fn peer(name: &str, command: &Command, lines: usize) -> Self {
        let words = [command.get_program()].into_iter().chain(command.get_args());
        let words = words.map(|word| word.to_string_lossy().into_owned()).collect();
        Self { name: name.into(), words, service: None, check: ("wc -l".into(), lines), prepare: &|| () }
    }

    /// Counts with this shell filter, such as `jq '.groups | length'`, and not by lines.
    pub fn counted_by(mut self, filter: &str) -> Self {
        self.check.0 = filter.into();
        self
    }

    /// Calls `prepare` before each run, outside its time.
    pub fn after(self, prepare: &'a dyn Fn()) -> Self {
        Self { prepare, ..self }
    }

    pub fn named(self, name: &str) -> Self {
        Self { name: name.into(), ..self }
    }

    /// The first run, which is not timed. Returns the program's peak memory in MiB.
    fn verify(&self) -> f64 {
        (self.prepare)();
        let (filter, expected) = &self.check;
        let scratch = Scratch::new().unwrap();
        let peak = scratch.path().join("peak");
        let script = format!(r#"set -o pipefail; env time -f %M -o "$0" "$@" | {filter}"#);
        let mut bash = Command::new("bash");
        bash.args(["-c", &script]).arg(&peak).args(&self.words);
        let counted = process::output(&mut bash).unwrap();
        assert_eq!(counted.trim(), expected.to_string(), "{} did not do the work", self.name);
        fs::read_to_string(peak).unwrap().trim().parse::<f64>().unwrap() / 1024.0
    }

    /// Wall and CPU time of one run into `/dev/null`.
    fn time(&self) -> (Duration, Duration) {
        (self.prepare)();
        let cpu =
            || self.service.map_or_else(|| xtask::usage::cpu_of_children().unwrap(), |it| it.usage().cpu);
        let cpu_before = cpu();
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
        let mut child = Child::spawn(&mut command).unwrap();
        let started = Instant::now();
        let mut stderr = String::new();
        child.inner().stderr.take().unwrap().read_to_string(&mut stderr).unwrap();
        assert!(child.inner().wait().unwrap().success(), "{} failed: {stderr}", self.name);
        let wall = match self.service {
            Some(_) => Duration::from_secs_f64(stderr.parse().unwrap()),
            None => started.elapsed(),
        };
        (wall, cpu() - cpu_before)
    }
}

impl Bench {
    /// Checks each entry's output, times them in turn, and prints each one's median beside the first's.
    pub fn race<'a>(&self, work: &str, entries: impl IntoIterator<Item = Entry<'a>>) {
        let entries: Vec<_> =
            entries.into_iter().filter(|entry| !self.options.without.contains(&entry.name)).collect();
        let peaks: Vec<_> = entries.iter().map(Entry::verify).collect();
        let mut runs = vec![Vec::new(); entries.len()];
        // Short runs are noisy, and more of them cost little.
        let began = Instant::now();
        let wants_more = |runs: &[(Duration, Duration)]| {
            let is_short = runs.iter().map(|run| run.0).sum::<Duration>().as_secs() < 1;
            runs.len() < self.options.runs || runs.len() < 51 && is_short && began.elapsed().as_secs() < 30
        };
        while runs.iter().any(|runs| wants_more(runs)) {
            for (entry, runs) in entries.iter().zip(&mut runs).filter(|(_, runs)| wants_more(runs)) {
                runs.push(entry.time());
            }
        }

        let median = |runs: &[(Duration, Duration)]| {
            let mut walls: Vec<_> = runs.iter().map(|run| run.0).collect();
            walls.sort();
            walls[walls.len() / 2]
        };
        for ((entry, times), peak) in entries.iter().zip(&runs).zip(peaks) {
            let cpu = times.iter().map(|run| run.1).sum::<Duration>() / times.len() as u32;
            let peak = entry.service.map_or(peak, |service| service.usage().peak_mib);
            let ratio = median(times).div_duration_f64(median(&runs[0]));
            print_row([
                work,
                &entry.name,
                &time(median(times)),
                &format!("{ratio:.1}"),
                &time(cpu),
                &format!("{peak:.0}"),
            ]);
        }
    }
}

/// The heading waits for the first row, since a suite may print a table of its own, or nothing under `--only`.
static HEADING_IS_DUE: AtomicBool = AtomicBool::new(false);

pub fn start_table(title: &str) {
    println!("\n## {title}\n");
    HEADING_IS_DUE.store(true, Ordering::Relaxed);
}

/// For work that is no race: its name, the program, time, ratio, CPU time and peak memory.
pub fn print_row([work, program, time, ratio, cpu, peak]: [&str; 6]) {
    if HEADING_IS_DUE.swap(false, Ordering::Relaxed) {
        print_row(["Work", "Program", "Time", "Ratio", "CPU", "Peak MiB"]);
        print_row(["---", "---", "--:", "--:", "--:", "--:"]);
    }
    println!("| {work:<38} | {program:<16} | {time:>9} | {ratio:>5} | {cpu:>9} | {peak:>8} |");
}

pub fn time(duration: Duration) -> String {
    match duration.as_secs_f64() {
        seconds if seconds < 1.0 => format!("{:.1} ms", seconds * 1000.0),
        seconds => format!("{seconds:.2} s"),
    }
}
