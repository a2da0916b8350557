//! What came of writing a plan, going by Kafka's answers and by the commits as they were read back.

use serde::Serialize;

use super::plan::{offset, ready};
use super::{Move, OffsetEntry, Plan, ResetRequest};
use crate::domain::error::{Code, Error, Result};
use crate::domain::partition::{Commit, PerPartition, TopicPartition};

#[derive(Debug)]
pub enum Outcome {
    Executed,
    /// Kafka plainly refused every partition, so nothing has changed.
    Refused(Error),
    /// `error` has each partition's real state, and `undo` takes back what was, or may have been, written.
    Incomplete {
        error: Error,
        undo: Option<Box<ResetRequest>>,
    },
}

#[derive(Serialize)]
struct State<'a> {
    #[serde(flatten)]
    at: &'a TopicPartition,
    before: Option<i64>,
    wanted: Option<i64>,
    /// The commit as it was read back.
    after: Option<i64>,
    /// Null, like `after`, if the commits could not be read back.
    written: Option<bool>,
    error: Option<&'a Error>,
    #[serde(skip)]
    step: &'a Move,
}

impl Outcome {
    /// `refusals` and `stored` cover the partitions of `plan.writes()`.
    pub fn of(plan: &Plan, refusals: &PerPartition<Error>, stored: &Result<PerPartition<Commit>>) -> Self {
        let states: Vec<_> = plan.partitions.iter().map(|step| State::of(step, refusals, stored)).collect();
        let tried = || states.iter().filter(|state| !state.step.left_alone);
        let Some(first) = tried().find(|state| state.written != Some(true)) else { return Self::Executed };
        let needed = |state: &&State| state.before.is_some() || state.wanted.is_some();
        if let Some(refusal) = first.error.filter(|_| tried().filter(needed).all(State::was_refused)) {
            return Self::Refused(refusal.clone().with("partitions", &states));
        }

        let cause = match (first.error, stored) {
            (Some(error), _) => format!("On {}: {error}", first.at),
            (None, Err(error)) => format!("The commits could not be read back: {error}"),
            (None, Ok(_)) => format!("Another client has overwritten the commit on {}.", first.at),
        };
        let detail = format!(
            "The reset is confirmed on only {} of {} partitions. {cause} `partitions` has the state of each. \
             Repeat the reset, or post `undo`.",
            tried().filter(|state| state.written == Some(true)).count(),
            tried().count(),
        );
        let touched = || tried().filter(|state| state.written != Some(false));
        let known = touched().filter(|state| state.written.is_some());
        let undo = ready(
            touched().map(|state| state.step.undoing()).collect(),
            known.map(|state| OffsetEntry::bare(state.at, state.after)).collect(),
        );
        Self::Incomplete {
            error: Code::ResetIncomplete.because(detail).with("partitions", &states),
            undo: touched().next().map(|_| Box::new(ResetRequest { create: plan.undo().create, ..undo })),
        }
    }
}

impl<'a> State<'a> {
    fn of(step: &'a Move, refusals: &'a PerPartition<Error>, stored: &Result<PerPartition<Commit>>) -> Self {
        let (before, wanted) = (offset(&step.before), offset(&step.after));
        let error = refusals.get(&step.at);
        let mut state =
            Self { at: &step.at, before, wanted, after: before, written: Some(false), error, step };
        match stored {
            _ if step.left_alone => {}
            Ok(stored) => {
                state.after = stored.get(&step.at).map(|commit| commit.offset);
                state.written = Some(stored.get(&step.at) == step.after.as_ref() && !state.was_refused());
            }
            Err(_) if state.was_refused() => {}
            Err(_) => (state.after, state.written) = (None, None),
        }
        state
    }

    /// A write that timed out, or whose connection broke, may have landed all the same.
    fn was_refused(&self) -> bool {
        self.error.is_some_and(|error| !error.is_outage())
    }
}
