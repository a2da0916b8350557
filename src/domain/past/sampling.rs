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
}

#[derive(Clone, Debug)]
pub struct Row {
    pub at: TopicPartition,
    pub topic_id: Option<Arc<str>>,
    pub committed: i64,
    /// The high watermark, read after the commit.
    pub end: Option<i64>,
}

pub struct Sampling<'a> {
    pub timeline: Timeline,
    /// For each edge of the window's steps that a sample stands for: the group's lag, if that tells it.
    pub lags: Vec<Option<Option<i64>>>,
    wanted: Wanted<'a>,
    /// A sample stands for at most this long after it.
    reach: i64,
    last: Option<(Range<i64>, Option<i64>)>,
    /// When the last sample before the window's start began, and the last before its end. Each until one has come after.
    open_since: [Option<i64>; 2],
}

impl<'a> Sampling<'a> {
    pub fn new(window: Window, wanted: Wanted<'a>, reach: i64) -> Self {
        let timeline = Timeline::new(window);
        Self { timeline, lags: Vec::new(), wanted, reach, last: None, open_since: [None; 2] }
    }

    pub fn knows_the_start(&self) -> bool {
        self.timeline.others_since == Some(i64::MIN)
    }

    /// The group's commits now, if there has been a sample before them.
    pub fn end_with(&mut self, present: Sample) {
        if self.last.is_some() {
            let _ = self.add(present);
        }
    }

    /// Takes samples in the order in which they were stored, and breaks at the first that began after the window.
    pub fn add(&mut self, Sample { taken, rows }: Sample) -> ControlFlow<()> {
        // Two replicas may have sampled at once.
        if self.last.as_ref().is_some_and(|(last, _)| taken.start < last.end) {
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

        let within = self.last.as_ref().map_or(0, |(last, _)| taken.end - last.start).max(1);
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

        while self.lags.len() <= window.steps() && window.edge(self.lags.len()) < taken.end {
            let edge = window.edge(self.lags.len());
            let near = self.last.as_ref().filter(|(last, _)| edge - last.end <= self.reach);
            self.lags.push(near.map(|(_, lag)| *lag));
        }
        let is_over = taken.start >= window.to && taken.end > window.to;
        self.last = Some((taken, lag));
        if is_over { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}
