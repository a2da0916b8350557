//! Puts kafspan's own functions into a parsed expression: payments, arithmetic and compiled patterns.

use cel::IdedExpr;
use cel::common::ast::operators::{EQUALS, GREATER, GREATER_EQUALS, IN, LESS, LESS_EQUALS, NOT_EQUALS};
use cel::common::ast::{CallExpr, Expr, LiteralValue};

use super::budget::{NODE, weight};
use super::functions::{ARITHMETIC, AS_BYTES, MATCHES, PAY_FOR_LOOP, PAY_FOR_VALUE};
use super::tree::{children, children_mut, is_accumulator, is_index};

const COMPARISONS: [&str; 7] = [EQUALS, NOT_EQUALS, LESS, LESS_EQUALS, GREATER, GREATER_EQUALS, IN];

pub fn rewrite(expression: &mut IdedExpr) {
    if is_accumulator(expression) {
        return;
    }
    let is_test = matches!(&expression.expr, Expr::Select(select) if select.test);
    if rewrite_path(expression) && !is_test {
        wrap(expression, PAY_FOR_VALUE, None);
    }
}

/// Whether the expression is a variable or a part of one. Only the part that is reached is paid for.
fn rewrite_path(expression: &mut IdedExpr) -> bool {
    match &mut expression.expr {
        Expr::Ident(_) => return true,
        Expr::Select(select) => return rewrite_path(&mut select.operand),
        Expr::Call(call) if is_index(&call.func_name) => {
            rewrite(&mut call.args[1]);
            return rewrite_path(&mut call.args[0]);
        }
        _ => children_mut(expression).into_iter().for_each(rewrite),
    }
    match &mut expression.expr {
        Expr::Comprehension(body) => wrap(&mut body.iter_range, PAY_FOR_LOOP, Some(cost(&body.loop_step))),
        Expr::Call(call) if call.func_name == "matches" => {
            call.args.splice(..0, call.target.take().map(|target| *target));
            call.func_name = MATCHES.into();
        }
        // Whether stored bytes are seen as text depends on whether they happen to be UTF-8.
        Expr::Call(call) if compares_bytes(call) => {
            call.args.iter_mut().for_each(as_bytes);
        }
        // The library builds a loop's list in place only if it finds its own `+`.
        Expr::Call(call) if !call.args.first().is_some_and(is_accumulator) => {
            if let Some((_, own)) = ARITHMETIC.iter().find(|(operator, _)| *operator == call.func_name) {
                call.func_name = (*own).into();
            }
        }
        _ => {}
    }
    false
}

/// Bytes that the filter spells out, or a list with some.
fn is_bytes(expression: &IdedExpr) -> bool {
    match &expression.expr {
        Expr::List(list) => list.elements.iter().any(is_bytes),
        Expr::Call(call) => call.func_name == "bytes",
        other => matches!(other, Expr::Literal(LiteralValue::Bytes(_))),
    }
}

fn as_bytes(operand: &mut IdedExpr) {
    match &mut operand.expr {
        Expr::List(list) => list.elements.iter_mut().for_each(as_bytes),
        Expr::Literal(LiteralValue::Bytes(_)) => {}
        _ => wrap(operand, AS_BYTES, None),
    }
}

/// The variables that are compared with bytes.
pub fn compared_with_bytes(expression: &IdedExpr) -> Vec<String> {
    fn variables(expression: &IdedExpr) -> Vec<String> {
        match &expression.expr {
            Expr::Ident(name) => vec![name.clone()],
            _ => children(expression).into_iter().flat_map(variables).collect(),
        }
    }
    match &expression.expr {
        Expr::Call(call) if compares_bytes(call) => variables(expression),
        _ => children(expression).into_iter().flat_map(compared_with_bytes).collect(),
    }
}

fn compares_bytes(call: &CallExpr) -> bool {
    COMPARISONS.contains(&&*call.func_name) && call.args.iter().any(is_bytes)
}

/// Of one evaluation, apart from the variables that it reads and the loops in it, which pay for themselves.
fn cost(expression: &IdedExpr) -> usize {
    match &expression.expr {
        Expr::Literal(literal) => weight(&*literal.to_val()),
        _ => NODE + children(expression).into_iter().map(cost).sum::<usize>(),
    }
}

fn wrap(expression: &mut IdedExpr, function: &str, cost: Option<usize>) {
    let cost =
        cost.map(|cost| IdedExpr { id: 0, expr: Expr::Literal(LiteralValue::Int((cost as i64).into())) });
    let args = std::iter::once(std::mem::take(expression)).chain(cost).collect();
    expression.expr = Expr::Call(CallExpr { func_name: function.into(), target: None, args });
}
