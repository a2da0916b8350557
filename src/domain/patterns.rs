//! Lists of names with wildcards.

use serde::Serialize;
use utoipa::ToSchema;

/// Names in which `*` stands for any text.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Patterns(Vec<String>);

impl Patterns {
    pub fn new(patterns: Vec<String>) -> Self {
        Self(patterns)
    }

    pub fn everything() -> Self {
        Self(vec!["*".to_owned()])
    }

    pub fn as_slice(&self) -> &[String] {
        &self.0
    }

    pub fn cover(&self, name: &str) -> bool {
        self.0.iter().any(|pattern| matches(pattern, name))
    }

    pub fn spell_out(&self, name: &str) -> bool {
        self.0.iter().any(|pattern| pattern == name)
    }
}

fn matches(pattern: &str, name: &str) -> bool {
    let mut parts = pattern.split('*');
    let Some(rest) = name.strip_prefix(parts.next().unwrap_or_default()) else { return false };
    let Some(last) = parts.next_back() else { return rest.is_empty() };
    parts.try_fold(rest, |rest, part| Some(rest.split_once(part)?.1)).is_some_and(|rest| rest.ends_with(last))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::domain::seeded(256))]

        #[test]
        fn a_pattern_matches_what_its_regular_expression_does(pattern in "[ab.*]{0,5}", name in "[ab.]{0,5}") {
            let expression = format!("^{}$", regex::escape(&pattern).replace(r"\*", ".*"));
            prop_assert_eq!(matches(&pattern, &name), regex::Regex::new(&expression).unwrap().is_match(&name));
        }
    }
}
