use proptest::collection::btree_map;
use proptest::prelude::*;
use proptest::sample::select;

use super::*;
use crate::domain::partition::TopicPartition;
use crate::domain::seeded;

fn read(text: &str) -> Result<String> {
    let entries = read_csv(text, "billing")?;
    let commit = |entry: OffsetEntry| Commit { offset: entry.offset.unwrap(), ..Commit::default() };
    Ok(write_csv(&entries.into_iter().map(|(at, entry)| (at, commit(entry))).collect()))
}

#[test]
fn saved_in_many_ways_it_reads_the_same() {
    for text in [
        "orders,0,5\norders,1,1234\n\n",
        "orders,1,1234\r\rorders,0,5",
        "billing,orders,0,5\nother,orders,0,9\n\"billing\",orders,1,1234\n",
        "sep=;\r\nTopic;Partition;Offset\r\norders;0;5,00\r\n;;\r\norders;1;1.234\r\n",
        "Offsets of billing, March 1, 2026\n\nOFFSET,Note,TOPIC,PARTITION\n5,\"a,\nb\",orders,0\n\"1,234\",,orders,1",
        "GROUP\tTOPIC\tPARTITION\tCURRENT-OFFSET\tLAG\nbilling\torders\t0\t5\t1\nbilling\torders\t1\t1 234\t1",
        "Warn: Partition 2 from topic orders is empty.\n,orders,0,5.0,\n,orders,1,1234,\n",
        "orders,0E+00,5.00E+00\norders,1,1.234E+03",
        ",topic,partition,offset\n0,orders,0,5\n1,orders,1,1234\n",
        "Thema;Partition;Versatz\n \"orders\" ; 0 ; 5\n# orders;1;9\norders;1;1234\norders;1;1234",
    ] {
        assert_eq!(read(text).as_deref(), Ok("orders,0,5\norders,1,1234\n"), "{text}");
    }
}

#[test]
fn what_is_unclear_is_refused_by_line() {
    for (text, cause) in [
        ("orders,0,5\r\n\r\n\r\norders,0,6\r\n", "lines 1 and 4 disagree"),
        ("orders,0,five\norders,1,7", "line 1 of the CSV: the offset `five`"),
        ("orders,about 0,5\norders,1,7", "line 1"),
        ("orders,p0,o5\norders,1,7", "line 1"),
        ("or ders,0,x\norders,1,7", "line 1"),
        ("orders,O,5\norders,1,7", "line 1"),
        ("orders,0\norders,1,7", "line 1"),
        ("orders;0;5\norders,1,7\norders,2,7", "line 1"),
        ("orders 0 5\norders,1,7", "line 1"),
        ("orders,0,5\norders,1,", "line 2"),
        ("orders,0,5\norders,1,-1", "line 2"),
        ("orders,0,5\norders,1,1,234", "line 2"),
        ("orders,0,5\nTotal,,5", "line 2"),
        ("orders,0,5.5", "not a whole number"),
        ("orders;0;1.000", "decimal mark"),
        ("orders,0,1.23457E+11", "scientific"),
        ("orders,0,5orders,1,7", "--data-binary"),
        ("topic,partition,lag\norders,0,5", "named `offset`"),
        ("topic,partition,offset,offset\norders,0,5,6", "named `offset`"),
        ("other,orders,0,5", "none for `billing`"),
        ("topic,partition,offset\n", "no rows"),
        ("", "no rows"),
        (&",".repeat(70_000), "64 KiB"),
    ] {
        let error = read(text).expect_err(text);
        assert!(error.detail.contains(cause), "{text}: {error}");
    }
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn an_export_survives_a_spreadsheet(
        offsets in btree_map(("[a-zA-Z0-9._-]{1,6}", 0..3000), 0..=i64::MAX, 1..6),
        separator in select(&[",", ";", "\t", ", "][..]),
        line_end in select(&["\n", "\r\n", "\r", "\n\n"][..]),
        quote in select(&["", "\""][..]),
        top in select(&["", "Topic,Partition,Offset\n", "Before release 41,,\ntopic,partition,offset\n"][..]),
    ) {
        let commits = offsets.into_iter().map(|((topic, partition), offset)| {
            (TopicPartition::new(topic, partition), Commit { offset, ..Commit::default() })
        });
        let export = write_csv(&commits.collect());
        let between = format!("{quote}{separator}{quote}");
        let save = |line: &str| format!("{quote}{}{quote}{line_end}", line.replace(',', &between));
        let saved: String = top.lines().chain(export.lines()).map(save).collect();
        prop_assert_eq!(read(&saved), Ok(export));
    }
}
