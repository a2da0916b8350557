//! What comes of looking at a group again and again.

use super::*;

/// One partition's commit and end.
type Offsets = (i64, i64);

#[derive(Default)]
struct Watch(History);

impl Watch {
    fn look(&mut self, second: f64, mut rows: Vec<PartitionLag>) -> GroupSummary {
        let rhythm = self.0.observe(&"billing".into(), &mut rows, Duration::from_secs_f64(second));
        let about = Circumstances { rhythm, ..circumstances() };
        about.judge(&mut rows);
        GroupSummary::new(&about, &rows, false)
    }
}

fn unprobed(partition: i32, (committed, end): Offsets) -> PartitionLag {
    PartitionLag::new(TopicPartition::new("orders", partition), Some(committed), &Log::new(0, end, end))
}

/// The summary after look-ups at the given seconds.
fn after(look_ups: &[(u64, &[Offsets])]) -> GroupSummary {
    let mut watch = Watch::default();
    let look = |(second, partitions): &(u64, &[Offsets])| {
        let rows =
            (0..).zip(*partitions).map(|(partition, &(committed, end))| plain(partition, committed, end));
        watch.look(*second as f64, rows.collect())
    };
    look_ups.iter().map(look).collect::<Vec<_>>().pop().unwrap()
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn a_job_that_keeps_up_is_steady_whatever_its_rhythm_and_stalled_soon_after_it_stops(
        between_commits in 1..300_u32, between_looks in 1..=30_u32, phase in 0.0..1.0_f64,
    ) {
        let (period, gap) = (f64::from(between_commits), f64::from(between_looks));
        let (known_by, stops_at) = (4.0 * period.max(gap) + 30.0, 20.0 * period.max(gap));
        let (mut watch, mut second) = (Watch::default(), (1.0 + phase) * period);
        loop {
            let committed = (second.min(stops_at) / period).floor() * period;
            let summary = watch.look(second, vec![plain(0, (committed * 100.0) as i64, (second * 100.0) as i64 + 1)]);
            if (known_by..stops_at).contains(&second) {
                // Look-ups that are nearly as far apart as the commits cannot always rule a stall out.
                let is_open = summary.status == Status::Unknown && (gap..2.0 * gap).contains(&period);
                prop_assert!(summary.status == Status::Steady || is_open, "{} at {}", summary.status, second);
            }
            if summary.status == Status::Stalled && second > stops_at {
                break;
            }
            prop_assert!(second < stops_at + (3.0 * period).max(30.0) + 4.0 * gap, "no stall at {}", second);
            second += gap;
        }
    }

    #[test]
    fn every_row_gets_its_turn_and_a_commit_that_stands_gets_it_at_once(
        lags in vec(1..1000_i64, 1..60), stuck in any::<prop::sample::Index>(), probes in 3..9_usize,
    ) {
        let (stuck, mut claims) = (stuck.index(lags.len()), vec![Claim::default(); lags.len()]);
        for sweep in 0..lags.len() as u64 {
            let wants: Vec<_> = claims.iter().copied().zip(lags.iter().copied().map(Some)).collect();
            let mut order: Vec<_> = in_turn(&wants).collect();
            order.iter().take(probes).for_each(|&place| claims[place].measured = Some(Duration::from_secs(sweep)));
            prop_assert!(sweep == 0 || order[0] == stuck);
            prop_assert!(order.iter().take(probes).any(|&place| Some(&lags[place]) == lags.iter().max()));
            claims[stuck].standing_since = Some(Duration::ZERO);
            order.sort();
            prop_assert_eq!(order, Vec::from_iter(0..lags.len()));
        }
        prop_assert!(claims.iter().all(|claim| claim.measured.is_some()));
    }
}

#[test]
fn a_late_probe_tells_of_the_whole_wait_and_until_then_nothing_is_known() {
    let mut watch = Watch::default();
    for second in [0.0, 20.0, 40.0] {
        let summary = watch.look(second, vec![unprobed(0, (2, 60))]);
        assert_eq!((summary.status, summary.stalled_for_ms), (Status::Unknown, (second == 0.0).then_some(0)));
    }
    assert_eq!(watch.look(50.0, vec![plain(0, 2, 60)]).stalled_for_ms, Some(50_000));
}

#[test]
fn a_record_after_unprobed_markers_has_not_waited() {
    let (mut watch, mut later) = (Watch::default(), unprobed(0, (2, 4)));
    watch.look(0.0, vec![unprobed(0, (2, 3))]);
    later.learn(Unread::Record(OffsetAndTimestamp { offset: 3, timestamp: Some(NOW) }), NOW);
    assert_eq!(watch.look(600.0, vec![later]).stalled_for_ms, Some(0));
}

#[test]
fn nothing_is_steady_while_it_may_be_stuck() {
    assert_eq!(after(&[(0, &[(2, 60)]), (20, &[(2, 60)])]).status, Status::Unknown);
    assert_eq!(after(&[(0, &[(0, 9), (2, 60)]), (20, &[(9, 9), (2, 60)])]).status, Status::Unknown);
    assert_eq!(after(&[(0, &[(0, 9)]), (600, &[(1, 10)])]).status, Status::Unknown);
}

#[test]
fn one_outage_is_no_rhythm() {
    let recovered: [(u64, &[Offsets]); 5] =
        [(0, &[(0, 99)]), (5, &[(1, 99)]), (10, &[(2, 99)]), (3600, &[(2, 99)]), (3605, &[(3, 99)])];
    assert_eq!(after(&recovered).stall_after_ms, 30_000);
}

#[test]
fn a_share_group_that_acknowledges_later_records_is_not_stalled() {
    let mut watch = Watch::default();
    let mut look = |second, lag| watch.look(second, vec![plain(0, 0, 100).shared(Some(lag))]).status;
    assert_eq!(
        [look(0.0, 90), look(20.0, 60), look(40.0, 30)],
        [Status::Unknown, Status::CatchingUp, Status::CatchingUp]
    );
    assert_eq!(look(80.0, 30), Status::Stalled);
}

#[test]
fn the_status_follows_the_rates() {
    let catching_up = after(&[(0, &[(0, 1000)]), (10, &[(300, 1100)])]);
    assert_eq!((catching_up.status, catching_up.catch_up_ms), (Status::CatchingUp, Some(40_000)));
    assert_eq!(after(&[(0, &[(0, 1000)]), (10, &[(100, 1300)])]).status, Status::FallingBehind);
    assert_eq!(after(&[(0, &[(0, 50)]), (10, &[(1000, 1090)])]).status, Status::Steady);
    let recovered = after(&[(0, &[(0, 9)]), (60, &[(1, 9000)]), (120, &[(5000, 9100)])]);
    assert_eq!(recovered.status, Status::CatchingUp);
}

#[test]
fn the_status_is_unknown_without_a_usable_past() {
    assert_eq!(after(&[(0, &[(0, 9)])]).status, Status::Unknown);
    assert_eq!(after(&[(0, &[(0, 9)]), (9, &[(5, 9)])]).status, Status::Unknown);
    assert_eq!(after(&[(0, &[(0, 9)]), (3600, &[(5, 9)])]).status, Status::Unknown);
    assert_eq!(after(&[(0, &[(5, 9)]), (20, &[(0, 9)])]).status, Status::Unknown, "a reset");
    assert_eq!(after(&[(0, &[])]).status, Status::Unknown);
}

#[test]
fn one_stuck_partition_stalls_the_group() {
    let summary =
        after(&[(0, &[(0, 900), (3, 4)]), (20, &[(400, 900), (3, 4)]), (31, &[(800, 900), (3, 4)])]);
    assert_eq!((summary.status, summary.stalled_for_ms), (Status::Stalled, Some(31_000)));
}

#[test]
fn an_idle_topic_is_not_stalled_even_when_a_record_arrives() {
    assert_eq!(after(&[(0, &[(4, 4)]), (600, &[(4, 4)])]).status, Status::Drained);
    assert_eq!(after(&[(0, &[(4, 4)]), (600, &[(4, 5)])]).stalled_for_ms, Some(0));
}

#[test]
fn a_late_sweep_does_not_erase_the_past() {
    let summary = after(&[(0, &[(0, 100)]), (20, &[(60, 100)]), (19, &[(55, 100)]), (21, &[(63, 100)])]);
    assert_eq!(summary.status, Status::CatchingUp);
}

#[test]
fn a_first_wait_of_an_hour_is_no_rhythm_either() {
    let recovered: [(u64, &[Offsets]); 4] =
        [(0, &[(0, 0)]), (5, &[(0, 9)]), (3600, &[(0, 9)]), (3605, &[(1, 9)])];
    assert_eq!(after(&recovered).stall_after_ms, 30_000);
}

#[test]
fn records_that_nobody_has_and_that_have_no_commit_leave_the_group_unknown() {
    let orphan = PartitionLag::new(TopicPartition::new("orders", 1), None, &Log::new(0, 1000, 1000));
    let mut watch = Watch::default();
    let [_, summary] = [0.0, 20.0].map(|second| watch.look(second, vec![plain(0, 5, 5), orphan.clone()]));
    assert_eq!((summary.status, summary.time_lag_ms, summary.backlog), (Status::Unknown, None, Some(1000)));
}

#[test]
fn an_older_end_from_an_overlapping_look_up_does_not_hide_a_stall() {
    let summary = after(&[(0, &[(2, 100)]), (20, &[(2, 300)]), (21, &[(2, 299)]), (31, &[(2, 400)])]);
    assert_eq!(summary.stalled_for_ms, Some(31_000));
}
