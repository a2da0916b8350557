//! Parses a filter, and refuses what is too large or names something unknown, pointing at the place.

use std::collections::HashMap;

use cel::IdedExpr;
use cel::common::ast::{Expr, SourceInfo};
use cel::parser::Parser;
use regex::{Regex, RegexBuilder};

use super::VARIABLES;
use super::functions::{NAMED, TYPES};
use super::tree::{children, literal_text};
use crate::domain::error::{Code, Error, Result};

const LONGEST: usize = 4096;
const DEEPEST: u16 = 32;
const TOO_DEEP: &str = "it is nested too deeply";
const MOST_PATTERNS: usize = 16;
/// Compiled, in bytes.
const LARGEST_PATTERN: usize = 2 << 20;
const PARSER_STACK: usize = 32 << 20;

/// The expression, and its regular expressions by their text.
pub fn parse(source: &str) -> Result<(IdedExpr, HashMap<String, Regex>)> {
    if source.len() > LONGEST {
        return Err(Code::InvalidFilter
            .because(format!("The filter has {} bytes. Shorten it to {LONGEST}.", source.len())));
    }
    let parser =
        || Parser::new().max_recursion_depth(DEEPEST).error_recovery_limit(1).enable_optional_syntax(true);
    // The generated parser needs more stack than a server's threads have.
    let parsed = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(PARSER_STACK);
        thread.spawn_scoped(scope, || parser().parse_with_source_info(source)).ok()?.join().ok()
    });
    let (expression, info) = match parsed {
        Some(Ok(parsed)) => parsed,
        Some(Err(errors)) => {
            let first = errors.errors.iter().find(|error| error.pos.0 > 0).unwrap_or(&errors.errors[0]);
            let (line, column) = (first.pos.0.max(1).unsigned_abs(), first.pos.1.max(1).unsigned_abs());
            let cause = match first.msg.trim_start_matches("Syntax error: ") {
                message if message.contains("Recursion limit") => TOO_DEEP,
                message => message.split(" expecting ").next().unwrap_or_default(),
            };
            return Err(refusal(source, line, column, &format!("{cause:.120}")));
        }
        None => return Err(refusal(source, 1, 1, "it cannot be parsed")),
    };
    let mut checker = Checker { info: &info, names: VARIABLES.to_vec(), patterns: HashMap::new() };
    checker.check(&expression, 0)?;
    let patterns = checker.patterns;
    Ok((expression, patterns))
}

fn refusal(source: &str, line: usize, column: usize, cause: &str) -> Error {
    let rest: String =
        source.lines().nth(line - 1).unwrap_or_default().chars().skip(column - 1).take(24).collect();
    let place = if rest.is_empty() { "its end".to_owned() } else { format!("`{rest}`") };
    Code::InvalidFilter
        .because(format!(
            "The filter is wrong at line {line}, column {column} ({place}): {cause}. \
             Write CEL, such as `value.status == \"paid\" && value.total > 100`."
        ))
        .with("line", line)
        .with("column", column)
}

struct Checker<'a> {
    info: &'a SourceInfo,
    /// The variables in scope.
    names: Vec<&'a str>,
    patterns: HashMap<String, Regex>,
}

impl<'a> Checker<'a> {
    fn check(&mut self, expression: &'a IdedExpr, depth: u16) -> Result<()> {
        if depth > 2 * DEEPEST {
            return Err(self.refuse(expression, TOO_DEEP));
        }
        let outer_names = self.names.len();
        match &expression.expr {
            Expr::Ident(name) if !self.names.contains(&&**name) && !TYPES.contains(&&**name) => {
                let cause =
                    format!("`{name:.60}` is none of {}, and text needs quotes", VARIABLES.join(", "));
                return Err(self.refuse(expression, &cause).suggesting(name, VARIABLES));
            }
            Expr::Call(call) if call.func_name == "matches" => {
                let pattern = call.args.last().unwrap_or(expression);
                self.add_pattern(pattern).map_err(|cause| self.refuse(pattern, &cause))?;
            }
            Expr::Call(call) if !is_operator(&call.func_name) && !NAMED.contains(&&*call.func_name) => {
                let cause = format!("there is no function `{:.60}`", call.func_name);
                return Err(self.refuse(expression, &cause).suggesting(&call.func_name, NAMED));
            }
            Expr::Struct(_) | Expr::Unspecified => {
                return Err(self.refuse(expression, "there is no such type"));
            }
            _ => {}
        }
        for (index, child) in children(expression).into_iter().enumerate() {
            // A loop's variables are not known in its range, which comes first.
            if let (Expr::Comprehension(body), 1) = (&expression.expr, index) {
                self.names.extend([&*body.iter_var, &*body.accu_var]);
            }
            self.check(child, depth + 1)?;
        }
        self.names.truncate(outer_names);
        Ok(())
    }

    fn add_pattern(&mut self, pattern: &IdedExpr) -> Result<(), String> {
        let text = literal_text(pattern).ok_or("`matches` needs a pattern in quotes")?;
        if self.patterns.len() == MOST_PATTERNS {
            return Err(format!("there are more than {MOST_PATTERNS} patterns"));
        }
        if !self.patterns.contains_key(text) {
            let compiled = RegexBuilder::new(text).size_limit(LARGEST_PATTERN).build().map_err(|error| {
                let cause = error.to_string();
                let cause = cause.lines().last().unwrap_or_default().trim_start_matches("error: ");
                format!("the pattern is not valid ({})", cause.trim_end_matches('.'))
            })?;
            self.patterns.insert(text.to_owned(), compiled);
        }
        Ok(())
    }

    fn refuse(&self, expression: &IdedExpr, cause: &str) -> Error {
        let source = &self.info.source;
        let start = self.info.offset_for(expression.id).map_or(0, |(start, _)| start as usize);
        let before = &source[..source.floor_char_boundary(start)];
        let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
        refusal(source, before.matches('\n').count() + 1, column, cause)
    }
}

fn is_operator(function: &str) -> bool {
    function.contains(|character: char| !character.is_ascii_alphanumeric() && character != '_')
}
