//! A properties file, as Java and librdkafka's tools write it.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use java_properties::{LineContent, PropertiesIter};
use regex::Regex;

use super::value::{Pair, Value, refuse};
use crate::domain::error::Result;

/// A backslash that Java would drop, as in `C:\Kafka`.
static STRAY_BACKSLASH: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(^|[^\\])(\\\\)*\\[\w&&[^tnrfu]]").expect("a valid pattern"));

/// The secrets of librdkafka's own files, where a backslash is no escape.
const UNESCAPED_ELSEWHERE: [&str; 2] = ["sasl.password", "sasl.oauthbearer.client.secret"];

pub fn read(file: &Value) -> Result<Vec<Pair>> {
    parse(&file.file_text()?, file.text())
}

fn parse(text: &str, path: &str) -> Result<Vec<Pair>> {
    let place = |number: usize| format!("{path}, line {number}");
    let mut cleaned = String::new();
    for (index, line) in text.replace("\r\n", "\n").split(['\n', '\r']).map(str::trim).enumerate() {
        // The parser would read escapes in comments too, and stumble over `C:\users`.
        let line = if line.starts_with(['#', '!']) && !cleaned.ends_with("\\\n") { "" } else { line };
        let librdkafkas = UNESCAPED_ELSEWHERE.iter().any(|name| line.starts_with(name));
        if STRAY_BACKSLASH.is_match(line) || (librdkafkas && line.contains('\\')) {
            return Err(refuse(format!(
                "{} has a backslash, which Java and librdkafka read differently. Write a path with `/`, and \
                 give a secret as `${{env:NAME}}` or `${{file:PATH}}`.",
                place(index + 1)
            )));
        }
        cleaned += line;
        cleaned.push('\n');
    }
    let mut pairs = Vec::new();
    for line in PropertiesIter::new_with_encoding(cleaned.as_bytes(), encoding_rs::UTF_8) {
        let line = line.map_err(|error| {
            let place = place(error.line_number().unwrap_or_default());
            refuse(format!(
                "{place} has a `\\u` without four hexadecimal digits. Write a backslash as `\\\\`."
            ))
        })?;
        if let LineContent::KVPair(name, text) = line.content() {
            pairs.push(Pair::new(name, text.trim(), &place(line.line_number())));
        }
    }
    Ok(pairs)
}

/// What a file says, but its writer may not have meant.
pub fn doubts(pairs: &[Pair]) -> Vec<String> {
    let mut seen = BTreeMap::new();
    let mut doubts = Vec::new();
    for Pair { name, value, place } in pairs {
        let text = value.text();
        if seen.insert(name, text).is_some_and(|earlier| earlier != text) {
            doubts.push(format!("{place} replaces an earlier value of the same property."));
        }
        if ['"', '\''].into_iter().any(|quote| text.starts_with(quote) && text.ends_with(quote))
            || text.contains(" #")
        {
            doubts.push(format!("{place} has quotes or a `#`, which count as part of the value."));
        }
    }
    doubts
}
