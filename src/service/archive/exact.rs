//! A group's past from the log of its commits, which is exact wherever it proves anything.
//!
//! Kafka's cleaner goes through a log from its start, and keeps the last record of each key. So while a commit is
//! there, every later one of its partition is too. Finding none proves nothing if the log has gaps.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use crate::domain::error::{Code, Result};
use crate::domain::partition::{PerPartition, TopicPartition};
use crate::domain::past::{PastCommit, Timeline, Wanted, Window};
use crate::kafka::{CommitLog, LogEntry};

/// The search backwards looks at this many entries first, and then at four times as many each time.
const FIRST_STRETCH: i64 = if cfg!(test) { 2 } else { 2048 };
const MOST_ATTEMPTS: usize = 5;

/// A `CommitLog`, or a model of one.
pub trait Source {
    fn end(&self) -> i64;
    async fn offset_after(&self, time: i64) -> Result<i64>;
    async fn read(&mut self, offsets: Range<i64>, visit: impl FnMut(LogEntry<'_>)) -> Result<()>;
    async fn still_has(&self, offsets: &[i64]) -> Result<bool>;
}

impl Source for CommitLog {
    fn end(&self) -> i64 {
        self.end()
    }

    async fn offset_after(&self, time: i64) -> Result<i64> {
        self.offset_after(time).await
    }

    async fn read(&mut self, offsets: Range<i64>, visit: impl FnMut(LogEntry<'_>)) -> Result<()> {
        self.read(offsets, visit).await
    }

    async fn still_has(&self, offsets: &[i64]) -> Result<bool> {
        self.still_has(offsets).await
    }
}

/// A commit, or its removal, and its place in the log.
#[derive(Clone)]
struct Written {
    offset: i64,
    key: usize,
    at: TopicPartition,
    commit: Option<PastCommit>,
}

/// By producer and key, the last commit of its transaction so far.
type Pending = HashMap<i64, BTreeMap<usize, Written>>;

/// What the log says about the window's start.
#[derive(Default)]
struct Start {
    /// Of two commits that both count, the coordinator keeps the later record, whichever was settled last.
    latest: PerPartition<Written>,
    pending: Pending,
    has_reached_offset_0: bool,
    has_gaps: bool,
    /// What is missing just before the window may have been within it.
    ends_in_gap: bool,
}

/// `present` are the wanted partitions that had a commit before the log was opened.
pub async fn trace<S: Source, F: Future<Output = Result<S>>>(
    open: impl Fn() -> F,
    window: Window,
    wanted: Wanted<'_>,
    present: &BTreeSet<TopicPartition>,
) -> Result<Timeline> {
    // A partition with no commit now, and no record since the time, had none then. That spares a search of the whole log.
    let mut sought = present.clone();
    for _ in 0..MOST_ATTEMPTS {
        let mut log = open().await?;
        let (start, end) = tokio::try_join!(log.offset_after(window.from), log.offset_after(window.to))?;
        let before = look_back(&mut log, start, &sought).await?;
        let (has_reached_offset_0, had_gaps) = (before.has_reached_offset_0, before.has_gaps);
        let mut replay = Replay::new(window, wanted, before);
        log.read(start..end, |entry| replay.take(entry, true)).await?;
        if replay.needs_the_rest() {
            log.read(end.max(start)..log.end(), |entry| replay.take(entry, false)).await?;
            replay.conclude();
        }
        let Replay { timeline, firsts, last_gap, .. } = replay;

        let unfound = timeline.trails().iter().filter(|(_, trail)| trail.known_since != Some(i64::MIN));
        let unsought: Vec<_> =
            unfound.filter(|(at, _)| !sought.contains(at)).map(|(at, _)| at.clone()).collect();
        if !has_reached_offset_0 && !unsought.is_empty() {
            sought.extend(unsought);
            continue;
        }
        // The cleaner may have overtaken the reading, which would then have seen a commit and missed a later one.
        if (had_gaps || last_gap.is_some()) && !log.still_has(&firsts).await? {
            continue;
        }
        // Services that imitate Kafka may have the topic, and put a group elsewhere in it.
        if present.iter().any(|at| timeline.trail(at).is_none()) {
            return Err(
                Code::HistoryUnavailable.because("It does not hold this group's commits where Kafka would.")
            );
        }
        return Ok(timeline);
    }
    Err(Code::KafkaUnavailable
        .because("Kafka kept compacting `__consumer_offsets` while it was read. Try again."))
}

/// Reads ever longer stretches before `start`, until each sought partition has been found.
async fn look_back(log: &mut impl Source, start: i64, sought: &BTreeSet<TopicPartition>) -> Result<Start> {
    let mut found = Start::default();
    // By producer, whether the first marker in the stretches that were read is an abort.
    let mut later_markers = HashMap::new();
    let (mut stretch, mut length) = (start..start, FIRST_STRETCH);
    loop {
        stretch = (stretch.start - length).max(0)..stretch.start;
        length = length.saturating_mul(4);
        let (mut pending, mut markers) = (Pending::new(), HashMap::new());
        log.read(stretch.clone(), |entry| match entry {
            LogEntry::Commit { offset, producer, key, at, commit, .. } => {
                let written = Written { offset, key, at: at.clone(), commit };
                match producer {
                    Some(producer) => drop(pending.entry(producer).or_default().insert(key, written)),
                    None => found.settle(written),
                }
            }
            LogEntry::Marker { producer, is_abort, .. } => {
                markers.entry(producer).or_insert(is_abort);
                let ended = pending.remove(&producer).filter(|_| !is_abort);
                ended.into_iter().flatten().for_each(|(_, written)| found.settle(written));
            }
            LogEntry::Gap { end, .. } => {
                (found.has_gaps, found.ends_in_gap) = (true, found.ends_in_gap || end == start);
            }
        })
        .await?;
        for (producer, mut commits) in pending {
            match later_markers.get(&producer) {
                Some(true) => {}
                Some(false) => commits.into_values().for_each(|written| found.settle(written)),
                None => {
                    commits.append(found.pending.entry(producer).or_default());
                    found.pending.insert(producer, commits);
                }
            }
        }
        later_markers.extend(markers);
        found.has_reached_offset_0 = stretch.start == 0;
        if found.has_reached_offset_0 || sought.iter().all(|at| found.latest.contains_key(at)) {
            return Ok(found);
        }
    }
}

impl Start {
    fn settle(&mut self, written: Written) {
        match self.latest.get_mut(&written.at) {
            Some(latest) if latest.offset > written.offset => {}
            Some(latest) => *latest = written,
            None => drop(self.latest.insert(written.at.clone(), written)),
        }
    }
}

/// Goes forward from the window's start.
struct Replay<'a> {
    timeline: Timeline,
    wanted: Wanted<'a>,
    pending: Pending,
    /// By key: its number in the timeline if it is wanted, and the offset of its commit.
    keys: Vec<Option<(Option<usize>, i64)>>,
    /// The offset of the first record that each wanted partition's trail rests on.
    firsts: Vec<i64>,
    /// The stamp of the entry after the last gap, if that is known.
    last_gap: Option<Option<i64>>,
}

impl<'a> Replay<'a> {
    fn new(window: Window, wanted: Wanted<'a>, start: Start) -> Self {
        let mut replay = Self {
            timeline: Timeline::new(window),
            wanted,
            pending: start.pending,
            keys: Vec::new(),
            firsts: Vec::new(),
            last_gap: start.ends_in_gap.then_some(None),
        };
        replay.timeline.others_since = (start.has_reached_offset_0 && !start.has_gaps).then_some(i64::MIN);
        for Written { offset, key, at, commit } in start.latest.into_values() {
            if let Some(index) = replay.admit(offset, key, &at) {
                replay.timeline.begin(index, commit);
            }
        }
        replay
    }

    /// The partition's number, if it is wanted and this is its latest record.
    fn admit(&mut self, offset: i64, key: usize, at: &TopicPartition) -> Option<usize> {
        self.keys.resize(self.keys.len().max(key + 1), None);
        let (index, latest) = self.keys[key].get_or_insert_with(|| {
            let index = self.timeline.index(at, self.wanted);
            self.firsts.extend(index.and(Some(offset)));
            (index, offset)
        });
        *latest = offset.max(*latest);
        index.filter(|_| *latest == offset)
    }

    fn take(&mut self, entry: LogEntry<'_>, is_in_window: bool) {
        if let (LogEntry::Commit { time, .. } | LogEntry::Marker { time, .. }, Some(after @ None)) =
            (&entry, &mut self.last_gap)
        {
            *after = Some(*time);
        }
        let settle =
            |replay: &mut Self, time, offset, key, at: &TopicPartition, commit: Option<_>| match replay
                .admit(offset, key, at)
            {
                Some(index) if is_in_window => replay.timeline.advance(index, time, 0, commit),
                Some(index) => replay.timeline.follow(index, time, commit.is_none()),
                None => {}
            };
        match entry {
            LogEntry::Commit { offset, time, producer: None, key, at, commit } => {
                settle(self, time, offset, key, at, commit);
            }
            LogEntry::Commit { offset, producer: Some(producer), key, at, commit, .. } => {
                self.pending
                    .entry(producer)
                    .or_default()
                    .insert(key, Written { offset, key, at: at.clone(), commit });
            }
            LogEntry::Marker { time, producer, is_abort } => {
                for (_, Written { offset, key, at, commit }) in
                    self.pending.remove(&producer).filter(|_| !is_abort).into_iter().flatten()
                {
                    settle(self, time, offset, key, &at, commit);
                }
            }
            LogEntry::Gap { time, .. } => {
                // A partition that has had no record so far may have lost its first ones here.
                self.timeline.others_since.take_if(|_| is_in_window);
                self.last_gap = Some(time);
            }
        }
    }

    /// Only the rest of the log can prove that a partition had no commit, or tell that a topic may be another by now.
    fn needs_the_rest(&self) -> bool {
        let Wanted::Partitions(partitions) = self.wanted else { return true };
        !partitions.iter().all(|at| {
            self.timeline.trail(at).is_some_and(|trail| {
                trail.known_since == Some(i64::MIN)
                    && [&trail.start, &trail.end].into_iter().flatten().all(|it| it.topic_id.is_some())
            })
        })
    }

    /// Once the whole rest has been read. A gap may hide a partition's last commit and its removal.
    fn conclude(&mut self) {
        let after_the_start = |time: i64| time.max(self.timeline.window.from + 1);
        let since = self.last_gap.map_or(Some(i64::MIN), |time| time.map(after_the_start));
        self.timeline.others_since = self.timeline.others_since.or(since);
    }
}
