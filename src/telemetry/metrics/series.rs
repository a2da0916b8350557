//! The gauges about Kafka. Those that begin with `kafka_` have kafka_exporter's names, labels and meanings.

use std::collections::BTreeSet;
use std::fmt;

use prometheus_client::encoding::EncodeGaugeValue;

use super::{Samples, View};
use crate::domain::lag::{GroupSummary, PartitionLag, Retention};
use crate::domain::topic::{Log, PartitionInfo};

type Write = fn(&View, &mut Samples) -> fmt::Result;

pub(super) const SERIES: &[(&str, &str, Write)] = &[
    ("kafka_brokers", "Brokers in the cluster", |view, out| {
        out.put(&[], view.sweep.map(|sweep| sweep.brokers.len() as i64))
    }),
    ("kafka_broker_info", "1 for each broker", |view, out| {
        let mut brokers = view.sweep.iter().flat_map(|sweep| &sweep.brokers);
        brokers
            .try_for_each(|it| out.put(&[("address", &it.address), ("id", &it.id.to_string())], Some(1_i64)))
    }),
    ("kafka_topic_partitions", "Partitions of the topic", |view, out| {
        view.topics
            .iter()
            .try_for_each(|it| out.put(&[("topic", &it.topic.name)], Some(it.logs.len() as i64)))
    }),
    ("kafka_topic_partition_current_offset", "The high watermark", |view, out| {
        by_partition(view, out, |_, log| Some(log?.end))
    }),
    ("kafka_topic_partition_oldest_offset", "The start of the log", |view, out| {
        by_partition(view, out, |_, log| Some(log?.start))
    }),
    ("kafka_topic_partition_leader", "The id of the leading broker", |view, out| {
        by_partition(view, out, |info, _| info.leader.map(i64::from))
    }),
    ("kafka_topic_partition_leader_is_preferred", "1 if the first replica leads", |view, out| {
        by_partition(view, out, |info, _| {
            Some((info.leader.is_some() && info.leader.as_ref() == info.replicas.first()).into())
        })
    }),
    ("kafka_topic_partition_replicas", "Replicas of the partition", |view, out| {
        by_partition(view, out, |info, _| Some(info.replicas.len() as i64))
    }),
    ("kafka_topic_partition_in_sync_replica", "Replicas that are in sync", |view, out| {
        by_partition(view, out, |info, _| Some(info.in_sync.len() as i64))
    }),
    ("kafka_topic_partition_under_replicated_partition", "1 if a replica is out of sync", |view, out| {
        by_partition(view, out, |info, _| Some((info.in_sync.len() < info.replicas.len()).into()))
    }),
    ("kafka_consumergroup_members", "Members of the group", |view, out| {
        by_group(view, out, |group| group.members.map(|count| count as i64))
    }),
    ("kafka_consumergroup_current_offset", "The group's commit", |view, out| {
        by_row(view, out, |row| row.committed)
    }),
    ("kafka_consumergroup_current_offset_sum", "The group's commits on the topic, added up", |view, out| {
        by_topic(view, out, |row| row.committed)
    }),
    ("kafka_consumergroup_lag", "Offsets from the commit to the end, expired ones included", |view, out| {
        by_row(view, out, lag_with_expired)
    }),
    ("kafka_consumergroup_lag_sum", "The group's lag on the topic, added up", |view, out| {
        by_topic(view, out, lag_with_expired)
    }),
    ("kafspan_time_lag_seconds", "The age of the first unread record; 0 when drained", |view, out| {
        by_row(view, out, |row| Some(row.time_lag_ms? as f64 / 1000.0))
    }),
    ("kafspan_expired_offsets", "Offsets that retention removed before the group read them", |view, out| {
        by_row(view, out, |row| row.expired)
    }),
    ("kafspan_commit_ahead", "1 for each commit that is past the end of its log", |view, out| {
        by_row(view, out, |row| row.ahead.then_some(1_i64))
    }),
    (
        "kafspan_expires_in_seconds",
        "The time until retention may remove the first unread record",
        |view, out| by_row(view, out, |row| Some(row.expires_in_ms? as f64 / 1000.0)),
    ),
    (
        "kafspan_retention_unknown",
        "1 for each topic with unread records whose retention Kafka does not tell",
        |view, out| {
            let is_unknown =
                |row: &&PartitionLag| row.first_unread.is_some() && row.retention == Retention::Unknown;
            let topics: BTreeSet<_> =
                all_rows(view).map(|(_, row)| row).filter(is_unknown).map(|row| &row.at.topic).collect();
            topics.into_iter().try_for_each(|topic| out.put(&[("topic", topic)], Some(1_i64)))
        },
    ),
    ("kafspan_lag_cause", "1 for each partition whose unread records wait for this cause", |view, out| {
        all_rows(view).try_for_each(|(group, row)| {
            let Some(cause) = row.cause else { return Ok(()) };
            let (cause, partition) = (cause.to_string(), row.at.partition.to_string());
            let labels = [
                ("cause", &*cause),
                ("consumergroup", group),
                ("partition", &partition),
                ("topic", &row.at.topic),
            ];
            out.put(&labels, Some(1_i64))
        })
    }),
    (
        "kafspan_stalled_seconds",
        "For how long a partition's commit has stood, where that is a stall",
        |view, out| {
            let mut stalled = all_rows(view).filter(|(_, row)| row.stalled);
            stalled.try_for_each(|(group, row)| {
                put_row(out, group, row, row.stalled_for_ms.map(|ms| ms as f64 / 1000.0))
            })
        },
    ),
    ("kafspan_backlog", "The group's lag that more consumers could work off", |view, out| {
        by_group(view, out, |group| group.backlog)
    }),
    ("kafspan_group_status", "1 for each group, with its kind and status", |view, out| {
        view.summaries.iter().try_for_each(|it| {
            let (kind, status) =
                (it.kind.map(|kind| kind.to_string()).unwrap_or_default(), it.status.to_string());
            out.put(&[("consumergroup", &it.group), ("kind", &kind), ("status", &status)], Some(1_i64))
        })
    }),
    ("kafspan_sweep_up", "1 if Kafka answered the last sweep", |view, out| {
        out.put(&[], Some(i64::from(view.sweep.is_some())))
    }),
    (
        "kafspan_sweep_failures",
        "Look-ups of the last sweep that failed, and so left samples out",
        |view, out| {
            out.put(&[], view.sweep.map(|sweep| failures(view) as i64 + i64::from(sweep.gap.is_some())))
        },
    ),
    (
        "kafspan_probes_skipped",
        "Lagging partitions whose time lag the last sweep had no probe left for",
        |view, out| out.put(&[], view.sweep.map(|sweep| sweep.probes_skipped as i64)),
    ),
];

/// Without the expired offsets, an alert would clear just as retention destroys unread records.
fn lag_with_expired(row: &PartitionLag) -> Option<i64> {
    Some(row.lag? + row.expired?)
}

fn failures(view: &View) -> usize {
    let logs = view.topics.iter().flat_map(|topic| &topic.logs).filter(|log| log.is_err());
    let groups = view.groups.iter().filter(|group| group.error.is_some());
    let probes = all_rows(view).filter(|(_, row)| row.error.is_some() && row.end.is_some());
    logs.count() + groups.count() + probes.count()
}

fn by_partition(
    view: &View,
    out: &mut Samples,
    value: impl Fn(&PartitionInfo, Option<&Log>) -> Option<i64>,
) -> fmt::Result {
    let mut digits = itoa::Buffer::new();
    for logs in &view.topics {
        for (info, log) in logs.topic.partitions.iter().zip(&logs.logs) {
            let labels = [("partition", digits.format(info.partition)), ("topic", &logs.topic.name)];
            out.put(&labels, value(info, log.as_ref().ok()))?;
        }
    }
    Ok(())
}

/// A partition without a commit has no samples.
fn by_row<V: EncodeGaugeValue>(
    view: &View,
    out: &mut Samples,
    value: impl Fn(&PartitionLag) -> Option<V>,
) -> fmt::Result {
    all_rows(view)
        .filter(|(_, row)| row.committed.is_some())
        .try_for_each(|(group, row)| put_row(out, group, row, value(row)))
}

fn all_rows<'a>(view: &View<'a>) -> impl Iterator<Item = (&'a str, &'a PartitionLag)> {
    view.rows.iter().flat_map(|&(group, rows)| rows.iter().map(move |row| (group, row)))
}

fn put_row(
    out: &mut Samples,
    group: &str,
    row: &PartitionLag,
    value: Option<impl EncodeGaugeValue>,
) -> fmt::Result {
    let mut digits = itoa::Buffer::new();
    out.put(
        &[("consumergroup", group), ("partition", digits.format(row.at.partition)), ("topic", &row.at.topic)],
        value,
    )
}

fn by_group(view: &View, out: &mut Samples, value: impl Fn(&GroupSummary) -> Option<i64>) -> fmt::Result {
    view.summaries.iter().try_for_each(|group| out.put(&[("consumergroup", &group.group)], value(group)))
}

/// A sum with a term missing would be too low, so it has no sample.
fn by_topic(view: &View, out: &mut Samples, value: impl Fn(&PartitionLag) -> Option<i64>) -> fmt::Result {
    view.rows.iter().try_for_each(|&(group, rows)| {
        let terms = rows.iter().filter(|row| row.committed.is_some()).map(&value);
        let sum = terms.reduce(|sum, term| Some(sum?.saturating_add(term?))).flatten();
        out.put(&[("consumergroup", group), ("topic", &rows[0].at.topic)], sum)
    })
}
