//! The one place that decides what a caller may do.

use std::sync::Arc;

use super::grant::{Grant, Right};
use crate::domain::error::{Code, Error, Result};
use crate::domain::patterns::Patterns;

/// Kafka's own topics, which tell about every group and transaction.
const INTERNAL_TOPICS: [&str; 5] = [
    "__consumer_offsets",
    "__transaction_state",
    "__share_group_state",
    "__cluster_metadata",
    "__remote_log_metadata",
];

/// What holds for all callers.
#[derive(Debug, Default)]
pub struct Limits {
    pub read_only: bool,
    /// The state topic and the history topic.
    pub own_topics: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Caller(Arc<Identity>);

#[derive(Debug)]
struct Identity {
    id: String,
    name: String,
    grants: Vec<Grant>,
    limits: Arc<Limits>,
}

impl Caller {
    pub fn new(id: String, name: String, grants: Vec<Grant>, limits: Arc<Limits>) -> Self {
        Self(Arc::new(Identity { id, name, grants, limits }))
    }

    /// Everyone, when no callers are configured.
    pub fn anonymous(limits: Arc<Limits>) -> Self {
        let all = Grant {
            may: Right::ALL.to_vec(),
            topics: Patterns::everything(),
            groups: Patterns::everything(),
        };
        Self::new("anonymous".to_owned(), "anonymous".to_owned(), vec![all], limits)
    }

    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Stable, and unique across tokens and JWT subjects. Stored jobs name their owner by it.
    pub fn id(&self) -> &str {
        &self.0.id
    }

    pub fn grants(&self) -> &[Grant] {
        &self.0.grants
    }

    pub fn is_read_only(&self) -> bool {
        self.0.limits.read_only
    }

    pub fn may(&self, right: Right) -> bool {
        self.granting(right).next().is_some()
    }

    pub fn may_topic(&self, right: Right, topic: &str) -> bool {
        let covers = if self.is_reserved(topic) { Patterns::spell_out } else { Patterns::cover };
        self.granting(right).any(|grant| covers(&grant.topics, topic))
    }

    pub fn may_group(&self, right: Right, group: &str) -> bool {
        self.granting(right).any(|grant| grant.groups.cover(group))
    }

    /// Whether lists and hints may show the topic.
    pub fn sees_topic(&self, topic: &str) -> bool {
        Right::ALL.into_iter().any(|right| self.may_topic(right, topic))
    }

    /// Whether lists and hints may show the group.
    pub fn sees_group(&self, group: &str) -> bool {
        Right::ALL.into_iter().any(|right| self.may_group(right, group))
    }

    /// Ignores `--read-only`, under which a reset can still be planned.
    pub fn require(&self, right: Right) -> Result<()> {
        if self.may(right) { Ok(()) } else { Err(self.lacks(right, "")) }
    }

    pub fn require_topic(&self, right: Right, topic: &str) -> Result<()> {
        self.require(right)?;
        match (self.may_topic(right, topic), self.is_reserved(topic)) {
            (true, _) => Ok(()),
            (false, false) => Err(self.lacks(right, &format!(" on the topic `{topic}`"))),
            (false, true) => Err(Code::Forbidden.because(format!(
                "The topic `{topic}` is internal. Only a caller whose `topics` has that exact name may use it."
            ))),
        }
    }

    pub fn require_group(&self, right: Right, group: &str) -> Result<()> {
        self.require(right)?;
        if self.may_group(right, group) {
            Ok(())
        } else {
            Err(self.lacks(right, &format!(" on the group `{group}`")))
        }
    }

    /// Comes before anything that writes a commit or joins a group.
    pub fn require_writable(&self) -> Result<()> {
        if self.is_read_only() {
            return Err(Code::Forbidden.because(
                "This service runs with `--read-only`, so it writes no commit and joins no group. Use one without it.",
            ));
        }
        Ok(())
    }

    fn granting(&self, right: Right) -> impl Iterator<Item = &Grant> {
        self.0.grants.iter().filter(move |grant| grant.may.contains(&right))
    }

    fn is_reserved(&self, topic: &str) -> bool {
        INTERNAL_TOPICS.contains(&topic) || self.0.limits.own_topics.iter().any(|own| own == topic)
    }

    fn lacks(&self, right: Right, on: &str) -> Error {
        let (name, needed) = (self.name(), right.name());
        Code::Forbidden
            .because(format!(
                "`{name}` lacks the right `{needed}`{on}. `GET /v1/me` lists the rights that it has."
            ))
            .with("right", right)
    }
}
