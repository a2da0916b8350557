//! Java date patterns. A regular expression cuts the text into fields, as strictly as their widths demand,
//! and each field is then read by its strftime directive.

use std::iter::Peekable;
use std::str::Chars;

use jiff::fmt::strtime::BrokenDownTime;
use regex::Regex;

use super::invalid;
use super::written::{Written, mismatch, offset};
use crate::domain::error::Result;

#[derive(Clone, Debug)]
pub struct JavaPattern {
    source: String,
    /// One capture group for each of `fields`.
    shape: Regex,
    fields: Vec<Field>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Field {
    Directive(&'static str),
    /// 2000 to 2099, unlike strftime's `%y`.
    ShortYear,
    Offset,
}

#[derive(Clone, Copy, PartialEq)]
enum Token {
    Letters(char, usize),
    Literal(char),
}

impl JavaPattern {
    pub fn parse(source: &str) -> Result<Self> {
        let refuse = |cause: String| {
            invalid(format!(
                "The `time_format` `{source}` {cause}. Give `epoch_ms`, `epoch_s`, a Java pattern such as \
                 `yyyy-MM-dd HH:mm:ss.SSS XXX`, or a strftime one."
            ))
        };
        let tokens = tokens(source).ok_or_else(|| refuse("has a quote that is not closed".into()))?;
        let (mut shape, mut fields, mut seen) = (String::new(), Vec::new(), String::new());
        for (at, token) in tokens.iter().enumerate() {
            match *token {
                Token::Literal(literal) => shape += &regex::escape(&literal.to_string()),
                Token::Letters(letter, count) => {
                    let neighbours = [at.wrapping_sub(1), at + 1].map(|at| tokens.get(at));
                    let packed = neighbours.into_iter().flatten().any(is_number);
                    let (field, digits) = field(letter, count, packed).ok_or_else(|| {
                        refuse(format!("has `{}`, {}", letter.to_string().repeat(count), unsupported(letter)))
                    })?;
                    if seen.contains(letter) {
                        return Err(refuse(format!(
                            "has `{letter}` twice (`MM` is the month, `mm` the minute)"
                        )));
                    }
                    seen.push(letter);
                    shape += &format!("({digits})");
                    fields.push(field);
                }
            }
        }
        if let Some(lack) = lack(&seen) {
            return Err(refuse(format!("lacks {lack}")));
        }
        let shape = Regex::new(&format!("^{shape}$")).map_err(|_| refuse("is too complex".into()))?;
        Ok(Self { source: source.to_owned(), shape, fields })
    }

    pub fn read(&self, text: &str) -> Result<Written> {
        let mismatch = |cause: &dyn std::fmt::Display| mismatch(&self.source, text, cause);
        let found = self.shape.captures(text).ok_or_else(|| mismatch(&"its digits or separators differ"))?;
        let (mut directives, mut values, mut stated_offset) = (Vec::new(), Vec::new(), None);
        for (field, value) in self.fields.iter().zip(found.iter().skip(1).flatten()) {
            let (directive, value) = match *field {
                Field::Directive(directive) => (directive, value.as_str().to_owned()),
                Field::ShortYear => ("%Y", format!("20{}", value.as_str())),
                Field::Offset => {
                    stated_offset = Some(offset(value.as_str()).ok_or_else(|| mismatch(&"no such offset"))?);
                    continue;
                }
            };
            directives.push(directive);
            values.push(value);
        }
        let mut fields = BrokenDownTime::parse(directives.join(" "), values.join(" "))
            .map_err(|cause| mismatch(&cause))?;
        fields.set_offset(stated_offset);
        Written::from_fields(&fields).map_err(|cause| mismatch(&cause))
    }
}

/// What a run of letters means, and the text that it matches. A number may drop its leading zero, unless it is
/// `packed` against another: `2026111` could be January or November.
fn field(letter: char, count: usize, packed: bool) -> Option<(Field, String)> {
    let two_digits = if packed { "[0-9]{2}" } else { "[0-9]{1,2}" };
    let (directive, shape) = match (letter, count) {
        ('y' | 'u', 2) => return Some((Field::ShortYear, "[0-9]{2}".into())),
        ('X' | 'x' | 'Z' | 'z', 1..=5) => {
            return Some((Field::Offset, "Z|UTC|GMT|[-+ ][0-9]{2}(?::?[0-9]{2})?".into()));
        }
        ('S', 1..=9) => return Some((Field::Directive("%f"), format!("[0-9]{{{count}}}"))),
        ('y' | 'u', 1..=4) => ("%Y", "[0-9]{4}"),
        ('M', 1 | 2) => ("%m", two_digits),
        ('M', 3) => ("%b", "[A-Za-z]{3}"),
        ('M', 4) => ("%B", "[A-Za-z]+"),
        ('d', 1 | 2) => ("%d", two_digits),
        ('E', 1..=3) => ("%a", "[A-Za-z]{3}"),
        ('E', 4) => ("%A", "[A-Za-z]+"),
        ('H', 1 | 2) => ("%H", two_digits),
        ('h', 1 | 2) => ("%I", two_digits),
        ('a', 1) => ("%p", "[AaPp][Mm]"),
        ('m', 1 | 2) => ("%M", two_digits),
        ('s', 1 | 2) => ("%S", two_digits),
        ('V', 2) => ("%Q", "[-+/_A-Za-z0-9]+"),
        _ => return None,
    };
    Some((Field::Directive(directive), shape.into()))
}

fn is_number(token: &Token) -> bool {
    matches!(
        token,
        Token::Letters('y' | 'u' | 'd' | 'H' | 'h' | 'm' | 's' | 'S', _) | Token::Letters('M', 1 | 2)
    )
}

fn unsupported(letter: char) -> &'static str {
    match letter {
        'Y' => "which is Java's week-based year; the calendar year is `yyyy`",
        'D' => "which is Java's day of the year; the day of the month is `dd`",
        _ => "which is not supported; literal text goes in single quotes, as in `'T'`",
    }
}

/// What a pattern with these letters needs before it names one instant.
fn lack(letters: &str) -> Option<&'static str> {
    let has = |any_of: &str| letters.contains(|letter| any_of.contains(letter));
    [
        (!has("yu"), "a year (`yyyy`)"),
        (!has("M"), "a month (`MM`; `mm` is the minute)"),
        (!has("d"), "a day (`dd`)"),
        (has("h") && !has("a"), "AM or PM (`a`) for its 12-hour clock (`HH` counts to 23)"),
        (has("a") && !has("h"), "a 12-hour clock (`hh`) for its AM or PM"),
        (has("S") && !has("s"), "seconds (`ss`; `SS` is a fraction of one)"),
    ]
    .into_iter()
    .find_map(|(lacks, what)| lacks.then_some(what))
}

/// `None` if a quote is left open.
fn tokens(pattern: &str) -> Option<Vec<Token>> {
    let (mut tokens, mut quoted, mut rest) = (Vec::new(), false, pattern.chars().peekable());
    while let Some(next) = rest.next() {
        match next {
            '\'' if rest.next_if_eq(&'\'').is_none() => quoted = !quoted,
            letter if letter.is_ascii_alphabetic() && !quoted => {
                tokens.push(Token::Letters(letter, 1 + skip_all(letter, &mut rest)));
            }
            literal => tokens.push(Token::Literal(literal)),
        }
    }
    (!quoted).then_some(tokens)
}

fn skip_all(letter: char, rest: &mut Peekable<Chars<'_>>) -> usize {
    std::iter::from_fn(|| rest.next_if_eq(&letter)).count()
}
