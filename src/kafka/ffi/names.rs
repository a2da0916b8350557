//! The names of the properties that this build of librdkafka has.

use std::sync::LazyLock;

use super::{sys, text};

pub fn property_names() -> &'static [String] {
    static NAMES: LazyLock<Vec<String>> = LazyLock::new(|| {
        let table = property_table();
        // The others are callbacks and pointers.
        let rows = table.lines().filter(|row| row.contains("*Type: ") && !row.contains("see dedicated API"));
        rows.filter_map(|row| Some(row.split_once('|')?.0.trim().to_owned())).collect()
    });
    &NAMES
}

/// The library tells its properties only as a Markdown table, and only to a C stream.
fn property_table() -> String {
    let (mut buffer, mut length) = (std::ptr::null_mut(), 0);
    // SAFETY: closing the stream leaves a C string in `buffer`, which is then ours to free.
    unsafe {
        let stream = libc::open_memstream(&mut buffer, &mut length);
        assert!(!stream.is_null(), "out of memory");
        sys::rd_kafka_conf_properties_show(stream);
        libc::fclose(stream);
        let table = text(buffer);
        libc::free(buffer.cast());
        table
    }
}
