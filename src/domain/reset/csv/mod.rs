//! The CSV of `kafka-consumer-groups`: `topic,partition,offset`, with the group in front if there are several.
//! It is read as spreadsheets and editors leave it, and a row that is not understood is never passed over.

mod number;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::fmt::Display;

use self::number::{is_numeric, whole_number};
use super::{OffsetEntry, by_partition};
use crate::domain::error::{Code, Error, Result};
use crate::domain::partition::{Commit, PerPartition};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// The separator is chosen by this many rows.
const SAMPLE_ROWS: usize = 1000;
/// In bytes. A spreadsheet can pad a row with 16,384 empty cells.
const LONGEST_LINE: usize = 64 << 10;
/// Names of the offset's column, in lower case and without punctuation. The first that a header has wins.
const OFFSET_NAMES: [&str; 5] = ["newoffset", "offset", "currentoffset", "committedoffset", "committed"];

/// Topic names need no quoting.
pub fn write_csv(commits: &PerPartition<Commit>) -> String {
    commits.iter().map(|(at, commit)| format!("{},{},{}\n", at.topic, at.partition, commit.offset)).collect()
}

/// The offsets that the text gives for `group`.
pub fn read_csv(text: &str, group: &str) -> Result<PerPartition<OffsetEntry>> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    if let Some(line) = text.lines().position(|line| line.len() > LONGEST_LINE) {
        return Err(refused(line + 1, "it is longer than 64 KiB"));
    }
    let fit = |&separator: &u8| rows(&text, separator).take(SAMPLE_ROWS).filter(Row::is_understood).count();
    let separator = SEPARATORS.into_iter().rev().max_by_key(fit).unwrap_or(b',');

    let first_understood = rows(&text, separator).find(Row::is_understood);
    let has_header = first_understood.is_some_and(|row| Columns::named(&row).is_some());

    let (mut columns, mut entries, mut other_groups) = (None, Vec::new(), BTreeSet::new());
    for row in rows(&text, separator) {
        if let Some(named) = Columns::named(&row) {
            columns = Some(named?);
            continue;
        }
        let is_comment = row.cells[0].starts_with('#') && row.cells[0] != group;
        if is_comment || (columns.is_none() && (has_header || row.is_prose())) {
            continue;
        }
        let columns = match columns {
            Some(columns) => columns,
            None => *columns.insert(Columns::unnamed(&row)?),
        };
        let entry = columns.entry(&row, separator)?;
        match columns.group.map(|column| row.cell(column)) {
            Some("") => return Err(row.refused("its group is empty")),
            Some(other) if other != group.trim() => drop(other_groups.insert(other.to_owned())),
            _ => entries.push((row.line, entry)),
        }
    }
    match other_groups.first() {
        _ if !entries.is_empty() => by_partition(entries, "CSV's lines"),
        Some(other) => Err(Code::InvalidRequest.because(format!(
            "The CSV has rows for other groups, such as `{other}`, but none for `{group}`. \
             To use them for this group, remove the group's column."
        ))),
        None => Err(Code::InvalidRequest.because(format!("The CSV has no rows of offsets. {MEND}"))),
    }
}

const MEND: &str = "Give one `topic,partition,offset` a line, and send the file with curl's `--data-binary`, \
                    since `-d` drops line ends.";

/// A row that is not blank, without its trailing empty cells.
struct Row {
    line: usize,
    cells: Vec<String>,
}

fn rows(text: &str, separator: u8) -> impl Iterator<Item = Row> {
    let reader = csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    // A flexible reader of valid text in memory cannot fail.
    reader.into_records().flatten().filter_map(|record| {
        let position = record.position()?;
        let blank_lines =
            text.bytes().skip(position.byte() as usize).take_while(|&byte| byte == b'\n').count();
        let mut cells: Vec<_> = record.iter().map(|cell| cell.trim().trim_matches('"').to_owned()).collect();
        cells.truncate(cells.iter().rposition(|cell| !cell.is_empty())? + 1);
        Some(Row { line: position.line() as usize + blank_lines, cells })
    })
}

impl Row {
    fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }

    fn is_understood(&self) -> bool {
        let ends_in_numbers = matches!(&self.cells[..], [_, .., a, b] if is_numeric(a) && is_numeric(b));
        ends_in_numbers || Columns::named(self).is_some()
    }

    /// Whether a row above the first offsets is prose, rather than offsets with a slip in them.
    fn is_prose(&self) -> bool {
        let cells: Vec<_> = self.cells.iter().map(String::as_str).filter(|cell| !cell.is_empty()).collect();
        // A topic's name has no spaces.
        let is_sentence = cells[0].contains(char::is_whitespace);
        match cells[..] {
            // It may have another separator than the rest of the file.
            [only] => !SEPARATORS.iter().chain(b" ").any(|&separator| {
                let parts: Vec<_> =
                    only.split(char::from(separator)).map(str::trim).filter(|it| !it.is_empty()).collect();
                matches!(parts[..], [_, a, b] | [_, _, a, b] if is_numeric(a) && is_numeric(b))
            }),
            _ if is_sentence => !cells.into_iter().any(is_numeric),
            _ => !cells[1..].iter().any(|cell| cell.contains(char::is_numeric)),
        }
    }

    fn refused(&self, cause: impl Display) -> Error {
        refused(self.line, cause)
    }
}

fn refused(line: usize, cause: impl Display) -> Error {
    Code::InvalidRequest.because(format!("Cannot read line {line} of the CSV: {cause}. {MEND}"))
}

#[derive(Clone, Copy)]
struct Columns {
    group: Option<usize>,
    topic: usize,
    partition: usize,
    offset: usize,
    width: usize,
}

impl Columns {
    /// `None` if the row is no header.
    fn named(row: &Row) -> Option<Result<Self>> {
        let plain = |cell: &String| cell.to_lowercase().replace(|next: char| !next.is_alphanumeric(), "");
        let names: Vec<_> = row.cells.iter().map(plain).collect();
        let find =
            |any_of: &[&str]| any_of.iter().find_map(|wanted| names.iter().position(|name| name == wanted));
        let (topic, partition) = (find(&["topic", "topicname"])?, find(&["partition", "partitionid"])?);
        let group = find(&["group", "groupid", "consumergroup"]);
        Some(match find(&OFFSET_NAMES) {
            Some(offset) if names.iter().filter(|name| **name == names[offset]).count() == 1 => {
                Ok(Self { group, topic, partition, offset, width: names.len() })
            }
            _ => Err(row.refused("this header needs exactly one column named `offset`")),
        })
    }

    /// Kafka's own order, taken from the first row of offsets.
    fn unnamed(row: &Row) -> Result<Self> {
        let width = row.cells.len();
        match row.cells.iter().skip_while(|cell| cell.is_empty()).count() {
            used @ (3 | 4) => {
                let group = (used == 4).then(|| width - 4);
                Ok(Self { group, topic: width - 3, partition: width - 2, offset: width - 1, width })
            }
            used => Err(row.refused(format!("it has {used} columns, and no header says which is which"))),
        }
    }

    fn entry(&self, row: &Row, separator: u8) -> Result<OffsetEntry> {
        if row.cells.len() > self.width {
            return Err(row.refused(format!(
                "it has {} columns where others have {}",
                row.cells.len(),
                self.width
            )));
        }
        let number = |column, name| {
            let text = row.cell(column);
            whole_number(text, separator).map_err(|cause| row.refused(format!("the {name} `{text}` {cause}")))
        };
        let partition = number(self.partition, "partition")?.try_into();
        let offset = Some(number(self.offset, "offset")?);
        match (row.cell(self.topic), partition) {
            ("", _) => Err(row.refused("its topic is empty")),
            (_, Err(_)) => Err(row.refused("its partition is too large")),
            (topic, Ok(partition)) => {
                Ok(OffsetEntry { topic: topic.to_owned(), partition, offset, metadata: None })
            }
        }
    }
}
