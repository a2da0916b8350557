//! Replicas take turns to write to a group, in the order of their claims in the state topic.
//!
//! A claim is deleted when its holder is done. That of a replica that has crashed runs out.

use std::time::Duration;

use tokio::sync::watch;

use super::Jobs;
use super::stored::{Claim, Entry, Subject};
use crate::domain::error::{Code, Result};
use crate::service::{new_id, now_ms};

/// In broker timeouts: one to wait, one to look at the group, and one to write.
const CLAIM_LIFE: u32 = 3;

/// The claims with their tickets, oldest first.
#[derive(Default)]
pub struct Claims(watch::Sender<Vec<(String, Claim)>>);

/// Dropping it lets the next replica in.
pub struct Turn {
    jobs: Jobs,
    ticket: String,
    claim: Claim,
}

impl Claims {
    /// A record that is sent again keeps its place.
    pub fn add(&self, ticket: &str, claim: Claim) {
        self.0.send_modify(|claims| {
            if claims.iter().all(|(known, _)| known != ticket) {
                claims.push((ticket.to_owned(), claim));
            }
        });
    }

    pub fn remove(&self, ticket: &str) {
        self.0.send_modify(|claims| claims.retain(|(known, _)| known != ticket));
    }

    pub fn run_out(&self, now: i64) -> Vec<String> {
        self.0
            .borrow()
            .iter()
            .filter(|(_, claim)| claim.until < now)
            .map(|(ticket, _)| ticket.clone())
            .collect()
    }
}

impl Jobs {
    /// `None` without a state topic.
    pub async fn turn(&self, cluster: &str, group: &str, timeout: Duration) -> Result<Option<Turn>> {
        while self.0.state_topic.is_some() {
            let until = now_ms().saturating_add(millis(timeout.saturating_mul(CLAIM_LIFE)));
            let claim = Claim { cluster: cluster.to_owned(), group: group.to_owned(), until };
            let turn = Turn { jobs: self.clone(), ticket: new_id(), claim };
            self.share(&turn.ticket, || Entry::Claim(turn.claim.clone())).await?;
            self.catch_up().await?;
            turn.come().await;
            // Otherwise the wait has used up too much of it.
            if turn.lasts(timeout.saturating_mul(CLAIM_LIFE - 1)).is_ok() {
                return Ok(Some(turn));
            }
        }
        Ok(None)
    }
}

impl Turn {
    async fn come(&self) {
        let mut claims = self.jobs.0.claims.0.subscribe();
        let is_rival =
            |claim: &&Claim| (&claim.cluster, &claim.group) == (&self.claim.cluster, &self.claim.group);
        loop {
            let rivals_until = {
                let claims = claims.borrow_and_update();
                let earlier = claims.iter().take_while(|(ticket, _)| *ticket != self.ticket);
                earlier.map(|(_, claim)| claim).filter(is_rival).map(|claim| claim.until).max()
            };
            let Some(Ok(left)) = rivals_until.map(|until| u64::try_from(until - now_ms())) else { return };
            let _ = tokio::time::timeout(Duration::from_millis(left + 1), claims.changed()).await;
        }
    }

    /// Fails unless no other replica will take its turn within `time`.
    pub fn lasts(&self, time: Duration) -> Result<()> {
        if self.claim.until - now_ms() < millis(time) {
            return Err(Code::KafkaTimeout.because(
                "Kafka was so slow that another replica may be next. Nothing was written. Try again.",
            ));
        }
        Ok(())
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.jobs
            .0
            .state_topic
            .iter()
            .for_each(|topic| topic.write_and_forget(Subject::Claim, &self.ticket, None));
    }
}

fn millis(duration: Duration) -> i64 {
    duration.as_millis().try_into().unwrap_or(i64::MAX)
}
