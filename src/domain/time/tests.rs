use super::*;

/// 2026-03-01T14:05:00Z
const NOW: i64 = 1_772_373_900_000;

fn read(text: &str, format: Option<&str>, zone: Option<&str>) -> Result<String> {
    TimeContext::new(NOW, format, zone)?.parse(text).map(rfc3339)
}

#[track_caller]
fn assert_refused(text: &str, format: Option<&str>, zone: Option<&str>, cause: &str) {
    let error = read(text, format, zone).expect_err(text);
    assert_eq!(error.code, Code::InvalidTime);
    assert!(error.detail.contains(cause), "{text}: {error}");
}

#[test]
fn one_instant_in_many_spellings() {
    for text in [
        "2026-03-01T14:05:00Z",
        "2026-03-01t14:05:00z",
        "2026-03-01 14:05",
        "2026-03-01T14:05:00.000",
        "2026-03-01T22:05+08",
        "2026-03-01T19:35:00+0530",
        "2026-03-01T09:05:00-05:00",
        "2026-03-01T22:05:00 08:00",
        "2026-03-01 22:05 08",
        "2026-03-01 15:05:00 +0100",
        "2026-03-01 14:05:00 UTC",
        "2026-03-01T15:05:00[Europe/Berlin]",
        " 2026-03-01T14:05:00Z\n",
        "1772373900",
        "1772373900000",
        "now",
    ] {
        assert_eq!(read(text, None, None).as_deref(), Ok("2026-03-01T14:05:00Z"), "{text}");
    }
}

#[test]
fn relative_times_dates_and_fractions() {
    for (text, instant) in [
        ("-15m", "2026-03-01T13:50:00Z"),
        ("now-2h30m", "2026-03-01T11:35:00Z"),
        ("-PT0.5S", "2026-03-01T14:04:59.5Z"),
        ("-P1D", "2026-02-28T14:05:00Z"),
        ("+1h", "2026-03-01T15:05:00Z"),
        (" 1h", "2026-03-01T15:05:00Z"),
        ("now 1h", "2026-03-01T15:05:00Z"),
        ("2026-03-01", "2026-03-01T00:00:00Z"),
        ("9999-12-31", "9999-12-31T00:00:00Z"),
        ("1970-01-01", "1970-01-01T00:00:00Z"),
        ("2026-03-01T14:05:00.000001Z", "2026-03-01T14:05:00.001Z"),
        ("1772373900.1231", "2026-03-01T14:05:00.124Z"),
    ] {
        assert_eq!(read(text, None, None).as_deref(), Ok(instant), "{text}");
    }
}

#[test]
fn patterns_in_a_zone() {
    for (format, text) in [
        ("yy/MM/dd HH:mm:ss", "26/03/01 15:05:00"),
        ("M/d/yyyy h:mm a", "3/1/2026 3:05 PM"),
        ("dd.MM.yyyy HH:mm", "1.3.2026 15:05"),
        ("yyyyMMddHHmmssSSS", "20260301150500000"),
        ("EEE, dd MMM yyyy HH:mm:ss Z", "Sun, 01 Mar 2026 14:05:00 +0000"),
        ("yyyy-MM-dd'T'HH:mm:ss.SSSXXX", "2026-03-01T22:05:00.000 08:00"),
        ("yyyy-MM-dd HH:mm:ss XXX", "2026-03-01 14:05:00 Z"),
        ("yyyy-MM-dd HH:mm VV", "2026-03-01 23:05 Asia/Tokyo"),
        ("%d/%m/%Y %H:%M", "01/03/2026 15:05"),
        ("%Y-%m-%d %H:%M:%S.%f %z", "2026-03-01 22:05:00.000000  0800"),
        ("%FT%T%z", "2026-03-01T14:05:00Z"),
        ("%s", "1772373900"),
        ("epoch_s", "1772373900"),
        ("epoch_ms", "1772373900000"),
        ("yyyyMMdd", "now"),
    ] {
        let instant = read(text, Some(format), Some("Europe/Berlin"));
        assert_eq!(instant.as_deref(), Ok("2026-03-01T14:05:00Z"), "{format}");
    }
    assert_eq!(read("99/01/01", Some("yy/MM/dd"), None).unwrap(), "2099-01-01T00:00:00Z");
    assert_eq!(read("0", Some("epoch_ms"), None).unwrap(), "1970-01-01T00:00:00Z");
}

#[test]
fn refuses_what_is_ambiguous_or_out_of_range() {
    assert_refused("03/04/2026", None, None, "ambiguous");
    assert_refused("177237390000", None, None, "12 digits");
    assert_refused("-1", None, None, "no epoch");
    assert_refused("-2", Some("epoch_ms"), None, "no epoch");
    assert_refused("15m", None, None, "`-15m`");
    assert_refused("1969-12-31T23:59:59.9999Z", None, None, "before 1970");
    assert_refused("-30000d", None, None, "before 1970");
    assert_refused("1772373900000", Some("epoch_s"), None, "after the year 9999");
    assert_refused("2026-03-29 02:30", None, Some("Europe/Berlin"), "skips");
    assert_refused("2026-10-25 02:30", None, Some("Europe/Berlin"), "`2026-10-25T02:30:00+02`");
    assert_refused("now", None, Some("Europe/Berln"), "Did you mean `Europe/Berlin`");
}

#[test]
fn refuses_the_classic_slips_in_a_pattern() {
    for (format, text, cause) in [
        ("yyyy/MM/dd", "23/03/01", "does not fit"),
        ("%Y/%m/%d", "23/03/01", "before 1970"),
        ("yyyyMMdd", "2026111", "does not fit"),
        ("yyyy-MM-dd", "2026-02-30", "does not fit"),
        ("yyyy-MM-dd", "2026-03-01 14:05", "does not fit"),
        ("yyyy-MM-dd HH:mm:ss.SSS", "2026-03-01 14:05:00.5", "does not fit"),
        ("EEE yyyy-MM-dd", "Mon 2026-03-01", "does not fit"),
        ("YYYY-MM-dd", "2026-03-01", "week-based"),
        ("yyyy-MM-DD", "2026-03-01", "day of the year"),
        ("yyyy-mm-dd", "2026-03-01", "lacks a month"),
        ("yyyy-MM-dd HH:MM", "2026-03-01 14:05", "twice"),
        ("yyyy-MM-dd hh:mm", "2026-03-01 02:05", "AM or PM"),
        ("%F %I:%M", "2026-03-01 02:05", "AM or PM"),
        ("yyyy-MM-ddTHH", "2026-03-01T14", "single quotes"),
        ("yyyy-MM-dd'T", "2026-03-01T", "not closed"),
    ] {
        assert_refused(text, Some(format), None, cause);
    }
}
