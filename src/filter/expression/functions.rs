//! The functions that a filter can call.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;

use cel::common::ast::operators::{ADD, DIVIDE, MULTIPLY, SUBSTRACT};
use cel::common::types::{CelBool, CelBytes, CelDouble, CelInt, CelString, DYN_TYPE};
use cel::common::value::{CowVal, Val};
use cel::{Env, ExecutionError};
use regex::Regex;

use super::budget::{Budget, weight};

/// CEL's standard functions, and those of its string extension whose results cannot outgrow their input.
#[rustfmt::skip]
pub const NAMED: [&str; 31] = [
    "size", "contains", "startsWith", "endsWith", "matches", "lowerAscii", "upperAscii", "trim", "substring",
    "int", "uint", "double", "string", "bytes", "bool", "type", "dyn", "timestamp", "duration",
    "getFullYear", "getMonth", "getDayOfYear", "getDayOfMonth", "getDate", "getDayOfWeek", "getHours",
    "getMinutes", "getSeconds", "getMilliseconds", "orValue", "hasValue",
];

pub const TYPES: [&str; 10] =
    ["int", "uint", "double", "string", "bytes", "bool", "list", "map", "null_type", "type"];

// No filter can spell these names; `rewrite` puts them in.
pub const PAY_FOR_VALUE: &str = "@value";
pub const PAY_FOR_LOOP: &str = "@loop";
pub const AS_BYTES: &str = "@bytes";
pub const MATCHES: &str = "@matches";
pub const ARITHMETIC: [(&str, &str); 4] = [(ADD, "@+"), (SUBSTRACT, "@-"), (MULTIPLY, "@*"), (DIVIDE, "@/")];

type Outcome<'b, 'v> = Result<CowVal<'b, 'v>, ExecutionError>;

pub fn environment(patterns: HashMap<String, Regex>, budget: &Budget) -> Env {
    let mut env = Env::stdlib();
    env.add_extension(cel::extensions::strings).expect("its names are new");

    let payer = budget.clone();
    define(&mut env, PAY_FOR_VALUE, 1, move |args| pay(&payer, args, |args| weight(&*args[0])));
    let payer = budget.clone();
    define(&mut env, PAY_FOR_LOOP, 2, move |args| {
        let rounds = args[0].as_sizer().map_or(0, |range| *range.size().inner());
        let each = args[1].downcast_ref::<CelInt>().map_or(0, |cost| *cost.inner());
        pay(&payer, args, |_| rounds.saturating_mul(each) as usize)
    });
    define(&mut env, MATCHES, 2, move |args| {
        let [text, pattern] =
            [0, 1].map(|index| args[index].downcast_ref::<CelString>().map(CelString::inner));
        let found = text.zip(pattern).and_then(|(text, pattern)| Some(patterns.get(pattern)?.is_match(text)));
        Ok(CowVal::owned(CelBool::from(found.ok_or_else(|| misfit("matches", &args))?)))
    });
    define(&mut env, AS_BYTES, 1, |mut args| {
        let text = args[0].downcast_ref::<CelString>().map(|text| text.inner().as_bytes().to_vec());
        Ok(text.map_or_else(|| args.swap_remove(0), |bytes| CowVal::owned(CelBytes::from(bytes))))
    });
    for (operator, name) in ARITHMETIC {
        define(&mut env, name, 2, move |args| arithmetic(operator, args));
    }
    env
}

fn define(
    env: &mut Env,
    name: &str,
    arity: usize,
    function: impl for<'b, 'v> Fn(Vec<CowVal<'b, 'v>>) -> Outcome<'b, 'v> + Send + Sync + 'static,
) {
    let function = AssertUnwindSafe(function);
    let arguments = std::iter::repeat_with(|| DYN_TYPE).take(arity).collect::<Vec<_>>();
    env.add_overload_with(name, name, arguments, move |args| (*function)(args)).expect("the name is new");
}

/// Hands on the first argument, if the budget covers it.
fn pay<'b, 'v>(
    budget: &Budget,
    mut args: Vec<CowVal<'b, 'v>>,
    cost: impl FnOnce(&[CowVal]) -> usize,
) -> Outcome<'b, 'v> {
    if budget.is_spent() || !budget.pay(cost(&args)) {
        // This kind of error ends the evaluation: `||` and `exists` do not absorb it.
        return Err(ExecutionError::Interrupted);
    }
    Ok(args.swap_remove(0))
}

/// CEL does not mix integers and doubles, but in JSON one price is `12` and the next `12.5`.
fn arithmetic<'b, 'v>(operator: &str, mut args: Vec<CowVal<'b, 'v>>) -> Outcome<'b, 'v> {
    if args.iter().any(|operand| operand.downcast_ref::<CelDouble>().is_some()) {
        for operand in &mut args {
            if let Some(&integer) = operand.downcast_ref::<CelInt>().map(CelInt::inner) {
                *operand = CowVal::owned(CelDouble::from(integer as f64));
            }
        }
    }
    let (left, right): (&(dyn Val + 'v), _) = (&*args[0], &*args[1]);
    let result = match operator {
        ADD => left.as_adder().map(|left| left.add(right)),
        SUBSTRACT => left.as_subtractor().map(|left| left.sub(right)),
        MULTIPLY => left.as_multiplier().map(|left| left.mul(right)),
        _ => left.as_divider().map(|left| left.div(right)),
    };
    Ok(CowVal::Owned(result.ok_or_else(|| misfit(operator, &args))??.into_owned()))
}

fn misfit(function: &str, args: &[CowVal]) -> ExecutionError {
    ExecutionError::no_such_overload(function, args.iter().map(|arg| arg.get_type().name().into()).collect())
}
