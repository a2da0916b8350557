//! The `filter` option: a CEL expression over the decoded record.

mod budget;
mod check;
mod functions;
mod needs;
mod rewrite;
#[cfg(test)]
mod tests;
mod tree;
mod values;

use std::sync::Arc;

use cel::common::types::{CelBool, CelInt, CelString};
use cel::common::value::Val;
use cel::{Context, Env, ExecutionError, IdedExpr, Value};

use self::budget::Budget;
use self::needs::Needs;
use crate::domain::error::{Code, Error, Result};
use crate::domain::format::{Format, KeyWindow};
use crate::domain::read_options::ReadOptions;
use crate::domain::record::Record;
use crate::encode::{Extras, Field, Side};

#[rustfmt::skip]
const VARIABLES: [&str; 11] = [
    "key", "value", "headers", "topic", "partition", "offset", "timestamp", "key_type", "value_type", "window_start",
    "window_end",
];

pub struct Filter {
    env: Arc<Env>,
    expression: IdedExpr,
    needs: Needs,
    sides: [bool; 2],
    compared_with_bytes: Vec<String>,
    budget: Budget,
    seen: u64,
    errors: u64,
    first_error: String,
}

impl Filter {
    pub fn new(source: &str) -> Result<Self> {
        let (mut expression, patterns) = check::parse(source)?;
        let needs = Needs::of(&expression);
        let budget = Budget::default();
        let compared_with_bytes = rewrite::compared_with_bytes(&expression);
        rewrite::rewrite(&mut expression);
        let env = Arc::new(functions::environment(patterns, &budget));
        let sides = [["key", "key_type"], ["value", "value_type"]]
            .map(|names| names.iter().any(|name| needs.field(name.as_bytes()).is_some()));
        let filter = Self {
            env,
            expression,
            needs,
            sides,
            compared_with_bytes,
            budget,
            seen: 0,
            errors: 0,
            first_error: String::new(),
        };
        // What goes wrong without any record goes wrong with all of them.
        filter.budget.refill(0);
        match filter.evaluate(&Context::with_env(filter.env.clone())) {
            _ if filter.budget.is_spent() => Err(too_costly("on any record")),
            Err(ExecutionError::UnexpectedType { got, want }) if want == "bool" => Err(Code::InvalidFilter
                .because(format!(
                    "The filter gives a {got} where true or false belongs. Compare it with something."
                ))),
            _ => Ok(filter),
        }
    }

    /// Refuses what would be false of every record under these options.
    pub fn fits(&self, options: &ReadOptions, has_charset: bool) -> Result<()> {
        let is_converted = |name: &&String| match name.as_str() {
            "key" => has_charset || options.key_format == Some(Format::Base64),
            "value" => has_charset || options.value_format == Some(Format::Base64),
            "headers" => {
                has_charset || options.header_formats.as_ref().is_some_and(|it| it.contains("base64"))
            }
            _ => false,
        };
        let reads = |name: &str| self.needs.field(name.as_bytes()).is_some();
        let has_end = options.key_window == Some(KeyWindow::Session) || options.window_size.is_some();
        let misfit = match self.compared_with_bytes.iter().find(is_converted) {
            Some(name) => format!(
                "compares `{name}` with bytes, but `charset` or `base64` has made it text. Compare it with that text, or \
                 leave the option out"
            ),
            None if (reads("window_start") || reads("window_end")) && options.key_window.is_none() => {
                "asks about a window. Add `key_window`".into()
            }
            None if reads("window_end") && !has_end => {
                "asks about a time window's end. Add `window_size`".into()
            }
            None => return Ok(()),
        };
        Err(Code::InvalidFilter.because(format!("The filter {misfit}.")))
    }

    /// Whether that side has to be decoded for it.
    pub fn reads(&self, side: Side) -> bool {
        self.sides[side as usize]
    }

    /// A record on which the expression fails is no match. One that costs too much is an error, since it
    /// might have been a match.
    pub fn matches(&mut self, record: &Record, key: Field, value: Field, extras: Extras) -> Result<bool> {
        self.budget.refill(values::size(key.content) + values::size(value.content));
        let mut context = Context::with_env(self.env.clone());
        for (name, needs) in self.needs.fields() {
            let variable: Box<dyn Val> = match name {
                "key" => values::of_content(key.content, needs, &self.budget),
                "value" => values::of_content(value.content, needs, &self.budget),
                "headers" => values::of_headers(record.headers, extras.headers, needs, &self.budget),
                "key_type" => values::of_type(key),
                "value_type" => values::of_type(value),
                "window_start" => values::of_time(extras.window.and_then(|window| window.start)),
                "window_end" => values::of_time(extras.window.and_then(|window| window.end)),
                "topic" => Box::new(CelString::from(record.topic)),
                "partition" => Box::new(CelInt::from(i64::from(record.partition))),
                "offset" => Box::new(CelInt::from(record.offset)),
                _ => values::of_time(record.timestamp),
            };
            context.add_variable_as_val(name, variable);
        }
        let verdict = self.evaluate(&context);
        let place = || format!("at offset {} of partition {}", record.offset, record.partition);
        if self.budget.is_spent() {
            return Err(too_costly(&place()));
        }
        self.seen += 1;
        Ok(verdict.unwrap_or_else(|error| {
            if self.errors == 0 {
                self.first_error = format!("{}: {}", place(), explain(&error));
            }
            self.errors += 1;
            false
        }))
    }

    fn evaluate(&self, context: &Context) -> Result<bool, ExecutionError> {
        let result = Value::resolve_val(&self.expression, context)?;
        result.downcast_ref::<CelBool>().map(|truth| *truth.inner()).ok_or_else(|| {
            ExecutionError::UnexpectedType { got: result.get_type().name().into(), want: "bool".into() }
        })
    }

    pub fn errors(&self) -> u64 {
        self.errors
    }

    pub fn never_worked(&self) -> Option<Error> {
        (self.seen > 0 && self.errors == self.seen).then(|| {
            Code::InvalidFilter.because(format!(
                "The filter failed on every record ({}), first {}. Check its field names and types against a \
                 record, or guard a field that may be absent with `has(value.name)`.",
                self.seen, self.first_error
            ))
        })
    }
}

fn too_costly(place: &str) -> Error {
    Code::InvalidFilter.because(format!(
        "The filter costs too much {place}. Use fewer nested loops, and name fields instead of whole values."
    ))
}

/// Some of the library's messages quote whole values, which have no place in an error that may be logged.
fn explain(error: &ExecutionError) -> String {
    use ExecutionError as E;
    match error {
        E::NoSuchKey(name) => format!("there is no field `{}`", name.chars().take(100).collect::<String>()),
        E::NoSuchOverload(call) if call.function() == "_._" => {
            format!("a field is asked of a {}", call.argument_types()[0])
        }
        E::NoSuchOverload(_) | E::UnexpectedType { .. } => error.to_string(),
        E::FunctionError { function, .. } => format!("`{function}` cannot take its argument"),
        E::IndexOutOfBounds(_) => "an index is out of bounds".into(),
        E::DivisionByZero(_) | E::RemainderByZero(_) | E::Overflow(..) => "a number is out of range".into(),
        _ => "an operator does not fit the types of its operands".into(),
    }
}
