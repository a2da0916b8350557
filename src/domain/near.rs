//! "Did you mean" hints for a name that was not found.

use super::error::Error;

const MOST_HINTS: usize = 3;
const LEAST_LIKENESS: f64 = 0.6;
/// Comparing costs the product of two lengths, and nothing longer is a typo.
const LONGEST_NAME: usize = 255;

/// The known names most like `name`, best first.
pub fn near_names<S: AsRef<str>>(name: &str, known: impl IntoIterator<Item = S>) -> Vec<String> {
    if name.len() > LONGEST_NAME {
        return Vec::new();
    }
    let typed = name.to_lowercase();
    let mut scored: Vec<(f64, String)> = known
        .into_iter()
        .filter(|other| other.as_ref() != name && other.as_ref().len() <= LONGEST_NAME)
        .filter_map(|other| {
            let likeness = strsim::normalized_damerau_levenshtein(&typed, &other.as_ref().to_lowercase());
            (likeness >= LEAST_LIKENESS).then(|| (likeness, other.as_ref().to_owned()))
        })
        .collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.cmp(&b.1)));
    scored.into_iter().take(MOST_HINTS).map(|(_, other)| other).collect()
}

impl Error {
    /// Adds the known names most like `name`, to the sentence and as the field `near`.
    pub fn suggesting<S: AsRef<str>>(mut self, name: &str, known: impl IntoIterator<Item = S>) -> Self {
        let near = near_names(name, known);
        if !near.is_empty() {
            self.detail += &format!(" Did you mean `{}`?", near.join("` or `"));
        }
        self.with("near", near)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_typos_and_letter_case_but_not_strangers() {
        let known = ["orders", "orders-eu", "refunds"];
        assert_eq!(near_names("ordres", known), ["orders"]);
        assert_eq!(near_names("Orders", known), ["orders", "orders-eu"]);
        assert!(near_names("payments", known).is_empty());
    }
}
