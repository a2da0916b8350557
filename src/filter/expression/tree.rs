//! Ways through an expression's syntax tree.

use cel::IdedExpr;
use cel::common::ast::{EntryExpr, Expr, LiteralValue, operators};

/// The direct parts of an expression, by shared or by mutable reference.
macro_rules! parts {
    ($expression:expr $(, $mutable:tt)?) => {
        match &$($mutable)? $expression.expr {
            Expr::Call(call) => {
                (&$($mutable)? call.target).into_iter().map(|target| &$($mutable)? **target).chain(&$($mutable)? call.args).collect()
            }
            Expr::Select(select) => vec![&$($mutable)? *select.operand],
            Expr::List(list) => (&$($mutable)? list.elements).into_iter().collect(),
            Expr::Map(map) => (&$($mutable)? map.entries)
                .into_iter()
                .flat_map(|entry| match &$($mutable)? entry.expr {
                    EntryExpr::MapEntry(entry) => vec![&$($mutable)? entry.key, &$($mutable)? entry.value],
                    EntryExpr::StructField(field) => vec![&$($mutable)? field.value],
                })
                .collect(),
            Expr::Comprehension(body) => vec![
                &$($mutable)? body.iter_range,
                &$($mutable)? body.accu_init,
                &$($mutable)? body.loop_cond,
                &$($mutable)? body.loop_step,
                &$($mutable)? body.result,
            ],
            _ => Vec::new(),
        }
    };
}

pub fn children(expression: &IdedExpr) -> Vec<&IdedExpr> {
    parts!(expression)
}

pub fn children_mut(expression: &mut IdedExpr) -> Vec<&mut IdedExpr> {
    parts!(expression, mut)
}

pub fn literal_text(expression: &IdedExpr) -> Option<&str> {
    match &expression.expr {
        Expr::Literal(LiteralValue::String(text)) => Some(text.inner()),
        _ => None,
    }
}

pub fn is_index(function: &str) -> bool {
    matches!(function, operators::INDEX | operators::OPT_INDEX | operators::OPT_SELECT)
}

/// The variable in which a loop gathers its result. No filter can spell its name.
pub fn is_accumulator(expression: &IdedExpr) -> bool {
    matches!(&expression.expr, Expr::Ident(name) if name.starts_with('@'))
}
