//! Everything that was written: the file, the variables and the flags, in rising precedence.

use std::collections::BTreeMap;

use clap::{Arg, ArgMatches};

use super::file::File;
use super::keys::{self, CONFIG, KEY_FILE, Shape, VARIABLE_PREFIX};
use super::layer::{Layer, Scope};
use super::secrets::{Keys, Secrets};
use super::value::refuse;
use crate::domain::error::Result;

pub struct Sources {
    pub(super) file: File,
    pub(super) variables: Layer,
    pub(super) flags: Layer,
    pub(super) secrets: Secrets,
}

impl Sources {
    /// The flags of every setting.
    pub fn arguments() -> Vec<Arg> {
        keys::top_level().iter().map(|key| key.argument()).collect()
    }

    /// The flags that lead to the key file.
    pub fn key_arguments() -> [Arg; 2] {
        [KEY_FILE.argument(), CONFIG.argument()]
    }

    pub fn read(flags: &ArgMatches, variables: BTreeMap<String, String>) -> Result<Self> {
        let mut sources = Self {
            file: File::default(),
            variables: Layer::from_variables(&variables)?,
            flags: Layer::from_flags(flags)?,
            secrets: Secrets { variables, ..Secrets::default() },
        };
        if let Some(file) = sources.top().optional(CONFIG)? {
            sources.file = File::read(&file)?;
        }
        if let Some(file) = sources.top().optional(KEY_FILE)? {
            sources.secrets.keys = Some(Keys::read(&file)?);
        }
        Ok(sources)
    }

    /// Each setting of the service that has a value, with secrets hidden.
    pub fn shown(&self) -> Result<Vec<(&'static str, String)>> {
        let mut shown = Vec::new();
        for key in keys::OF_SERVICE {
            let values = match key.shape {
                Shape::List(_) => self.top().list(key)?,
                _ => Vec::from_iter(self.top().optional(key)?),
            };
            let texts: Vec<_> = values.iter().map(|value| value.shown(value.text().contains('@'))).collect();
            shown.extend((!texts.is_empty()).then(|| (key.name, texts.join(", "))));
        }
        Ok(shown)
    }

    pub fn keys(&self) -> Option<&Keys> {
        self.secrets.keys.as_ref()
    }

    /// Once all settings are read: refuses a `KAFSPAN_` variable that is a typo, and warns of others unused.
    pub(super) fn check_variables(&self, warnings: &mut Vec<String>) -> Result<()> {
        const LIKENESS_OF_A_TYPO: f64 = 0.8;
        let (known, referred_to) = (keys::top_level(), self.secrets.referred_to.borrow());
        for variable in self.secrets.variables.keys().filter(|variable| !referred_to.contains(*variable)) {
            let Some(typed) = variable.strip_prefix(VARIABLE_PREFIX).map(str::to_lowercase) else { continue };
            // Kubernetes sets these for a Service whose name starts with ours.
            let is_service_link = variable.contains("_PORT") || variable.ends_with("_SERVICE_HOST");
            if is_service_link || known.iter().any(|key| key.variable() == *variable) {
                continue;
            }
            let likeness = |name| strsim::normalized_damerau_levenshtein(&typed, name);
            if let Some(meant) = known.iter().find(|key| likeness(key.name) >= LIKENESS_OF_A_TYPO) {
                return Err(refuse(format!(
                    "`{variable}` is not a setting. Did you mean `{}`?",
                    meant.variable()
                )));
            }
            warnings.push(format!("`{variable}` is ignored: it is not a setting."));
        }
        Ok(())
    }

    pub(super) fn top(&self) -> Scope<'_> {
        self.scope(vec![&self.file.top, &self.variables, &self.flags])
    }

    pub(super) fn scope<'a>(&'a self, layers: Vec<&'a Layer>) -> Scope<'a> {
        Scope { layers, secrets: &self.secrets }
    }
}
