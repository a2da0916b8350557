//! `committed:TIME`: the commits that it stands for, and whether they are of today's topics.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Commits, first_stamped, refuse_share_group};
use crate::domain::error::{Code, Error, Result};
use crate::domain::partition::{PerPartition, TopicPartition};
use crate::domain::past::{Side, Stood, Wanted, Window};
use crate::domain::position::Position;
use crate::domain::time::rfc3339;
use crate::domain::topic::{Log, Topic};
use crate::kafka::Cluster;
use crate::service::archive::Archive;
use crate::service::now_ms;

/// The commits of a start and of an end, for each that is `committed:TIME`. Both `bounds` are the group's, so they
/// span a window, which is looked up once.
pub async fn commits_then(
    archive: &Archive,
    topics: &[Arc<Topic>],
    partitions: &[TopicPartition],
    group: &str,
    bounds: [Option<&Position>; 2],
) -> Result<[Option<Commits>; 2]> {
    let [from, to] = bounds.map(|bound| bound.map(|bound| bound.time().unwrap_or_else(now_ms)));
    let (from, to) = (from.or(to).unwrap_or_default(), to.or(from).unwrap_or_default());
    if from > to {
        return Err(Code::InvalidTime.because(format!(
            "`from` is the commit at {}, which is later than `to`, at {}. Swap them.",
            rfc3339(from),
            rfc3339(to)
        )));
    }
    let all: Vec<_> = topics.iter().flat_map(|topic| topic.all_partitions()).collect();
    let present = archive.present(group, Some(&all)).await?;
    if present.commits.is_empty() {
        refuse_share_group(&archive.cluster, group).await?;
    }
    let partitions = BTreeSet::from_iter(partitions.iter().cloned());
    let account = archive.account(&present, Window::whole(from, to), Wanted::Partitions(&partitions)).await;

    let (ever_committed, first_jump) = (account.partitions(), account.first_jump(&partitions));
    let has_any = !present.commits.is_empty() || !ever_committed.is_empty();

    let mut found = [None, None];
    for side in [Side::Start, Side::End] {
        let Some(Position::Committed(_, time)) = bounds[side as usize] else { continue };
        let (mut stood, mut unknown) = (PerPartition::new(), Vec::new());
        for at in &partitions {
            match account.stood(at, side) {
                Some(known) => drop(stood.insert(at.clone(), known)),
                None => unknown.push(at.clone()),
            }
        }
        // Where nothing was ever written, it makes no difference. Many clients never commit there.
        for (at, log) in archive.cluster.logs(&unknown).await? {
            if log?.end == 0 && !ever_committed.contains(&at) {
                stood.insert(at, Stood { commit: None, known_within_ms: 0, removed: None });
            }
        }
        unknown.retain(|at| !stood.contains_key(at));
        if let Some(at) = unknown.first() {
            let what = format!("Where `{group}` stood on {at} at {}", rfc3339(*time));
            return Err(account
                .unavailable(&what, account.known_since(&unknown))
                .with("partitions", &unknown));
        }
        for (at, stood) in &stood {
            let id_then = stood.commit.as_ref().and_then(|commit| commit.topic_id.as_ref());
            if id_then.is_some_and(|id| topics.iter().any(|topic| topic.name == at.topic && topic.id != *id))
            {
                return Err(made_again(at));
            }
        }
        let jump = first_jump.filter(|jump| jump.after.is_some() && jump.may_precede(*time));
        let doubt = jump.map(|jump| jump.doubt(group));
        found[side as usize] = Some(Commits { doubt, ..Commits::then(stood, has_any) });
    }
    match first_jump.filter(|_| bounds[1].is_some()) {
        Some(jump) => Err(jump.error(group)),
        None => Ok(found),
    }
}

/// Of commits that were removed at these times, and that do not name their topic's id. Deleting a topic removes its
/// commits too, and then the log that they point into is younger than that, or shorter.
pub async fn require_same_topics(
    cluster: &Arc<Cluster>,
    topics: &[Arc<Topic>],
    logs: &PerPartition<Log>,
    commits: &Commits,
) -> Result<()> {
    let Some(&removed) = commits.removed.values().min() else { return Ok(()) };
    let logs = commits.removed.keys().map(|at| (at.clone(), logs[at])).collect();
    let younger = first_stamped(cluster, topics, &logs, removed).await?;
    let is_contradicted = |(at, log): &(&TopicPartition, &Log)| {
        commits.commits[*at].offset > younger.get(*at).map_or(log.end, |first| first.offset)
            && commits.commits[*at].offset > log.start
    };
    logs.iter().find(is_contradicted).map_or(Ok(()), |(at, _)| Err(made_again(at)))
}

fn made_again(at: &TopicPartition) -> Error {
    Code::TopicChanged.because(format!(
        "Topic `{}` was deleted and made again since then, so the records that the group's commit was about are gone. \
         Give a later time, or `earliest` for all of the new topic.",
        at.topic
    ))
}
