//! Which records a search keeps: by key, by a substring of the value, and by a CEL expression.

mod contains;
mod expression;
mod key;
mod partitioner;

pub use contains::Contains;
pub use expression::Filter;
pub use key::KeySearch;
