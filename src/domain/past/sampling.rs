//! Turns the recorder's samples of one group into a timeline.

use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use super::{PastCommit, Timeline, Wanted, Window};
use crate::domain::partition::{Commit, TopicPartition};

/// All of a group's commits, each read at some moment of `taken`.
#[derive(Clone, Debug)]
pub struct Sample {
    pub taken: Range<i64>,
    pub rows: Vec<Row>,
    /// Its topics that have a partition with records and no commit.
    pub partly_committed: Vec<Arc<str>>,
}

#[derive(Clone, Debug)]
pub struct Row {
    pub at: TopicPartition,
    pub topic_id: Option<Arc<str>>,
    pub committed: i64,
    /// The high watermark, read after the commit.
    pub end: Option<i64>,
}

/// What one sample says about the wanted partitions.
#[derive(Clone, Debug)]
pub struct Reading {
    pub taken: Range<i64>,
    pub lag: Option<i64>,
    /// The lag leaves out a partition without a commit.
    pub is_partial: bool,
}

pub struct Sampling<'a> {
    pub timeline: Timeline,
    /// For each edge of the window's steps, the sample that stands for it.
    pub readings: Vec<Option<Reading>>,
    wanted: Wanted<'a>,
    /// A sample stands for at most this long after it.
    reach: i64,
    last: Option<Reading>,
    /// When the last sample before the window's start began, and the last before its end. Each until one has come after.
    open_since: [Option<i64>; 2],
}

impl<'a> Sampling<'a> {
    pub fn new(window: Window, wanted: Wanted<'a>, reach: i64) -> Self {
        let timeline = Timeline::new(window);
        Self { timeline, readings: Vec::new(), wanted, reach, last: None, open_since: [None; 2] }
    }

    pub fn knows_the_start(&self) -> bool {
        self.timeline.others_since == Some(i64::MIN)
    }

    pub fn is_empty(&self) -> bool {
        self.last.is_none()
    }

    /// The group's commits now, if there has been a sample before them.
    pub fn end_with(&mut self, present: Sample) {
        if !self.is_empty() {
            let _ = self.add(present);
        }
    }

    /// Takes samples in the order in which they were stored, and breaks at the first that began after the window.
    pub fn add(&mut self, Sample { taken, rows, partly_committed }: Sample) -> ControlFlow<()> {
        // Two replicas may have sampled at once.
        if self.last.as_ref().is_some_and(|last| taken.start < last.taken.end) {
            return ControlFlow::Continue(());
        }
        let (window, timeline) = (self.timeline.window, &mut self.timeline);
        let (mut commits, mut lag) = (Vec::new(), Some(0_i64));
        for Row { at, topic_id, committed, end } in rows {
            let Some(index) = timeline.index(&at, self.wanted) else { continue };
            commits.resize(timeline.trails().len(), None);
            let commit = Commit { offset: committed, ..Commit::default() };
            commits[index] = Some(PastCommit { commit, topic_id });
            let behind = end.filter(|&end| end >= committed).map(|end| end - committed);
            lag = lag.zip(behind).map(|(sum, behind)| sum.saturating_add(behind));
        }
        let lag = lag.filter(|_| !commits.is_empty());
        commits.resize(timeline.trails().len(), None);

        let within = self.last.as_ref().map_or(0, |last| taken.end - last.taken.start).max(1);
        for (index, commit) in commits.into_iter().enumerate() {
            match taken.end <= window.from {
                true => timeline.begin(index, commit),
                false => timeline.advance(index, taken.end, within, commit),
            }
        }
        timeline.others_since.get_or_insert(if taken.end <= window.from { i64::MIN } else { taken.end });
        for (side, time) in [window.from, window.to].into_iter().enumerate() {
            if taken.end <= time {
                self.open_since[side] = Some(taken.start);
            }
            if let Some(since) = self.open_since[side].take_if(|_| taken.start >= time) {
                timeline.within[side] = (taken.end - since).max(1);
            }
        }

        while self.readings.len() <= window.steps() && window.edge(self.readings.len()) < taken.end {
            let edge = window.edge(self.readings.len());
            self.readings.push(self.last.clone().filter(|last| edge - last.taken.end <= self.reach));
        }
        let is_over = taken.start >= window.to && taken.end > window.to;
        let is_partial =
            partly_committed.into_iter().any(|it| self.wanted.includes(&TopicPartition::new(it, 0)));
        self.last = Some(Reading { taken, lag, is_partial });
        if is_over { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}
