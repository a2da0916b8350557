mod java;
mod references;
mod saved_files;
mod settings;

use std::collections::BTreeMap;

use secrecy::ExposeSecret;

use super::{Settings, Sources};
use crate::domain::error::Result;

/// What a user has written. `<DIR>` in any of it stands for the folder of the files.
struct Written {
    folder: tempfile::TempDir,
    flags: Vec<String>,
    variables: BTreeMap<String, String>,
}

fn flags(flags: &[&str]) -> Written {
    Written { folder: tempfile::tempdir().unwrap(), flags: Vec::new(), variables: BTreeMap::new() }
        .flags(flags)
}

fn toml(text: impl AsRef<[u8]>) -> Written {
    flags(&["--config", "<DIR>/kafspan.toml"]).file("kafspan.toml", text)
}

fn properties(text: impl AsRef<[u8]>) -> Written {
    flags(&["--kafka-config", "<DIR>/client.properties"]).file("client.properties", text)
}

impl Written {
    fn placed(&self, text: &str) -> String {
        text.replace("<DIR>", self.folder.path().to_str().unwrap())
    }

    fn flags(mut self, flags: &[&str]) -> Self {
        self.flags.extend(flags.iter().map(|flag| self.placed(flag)).collect::<Vec<_>>());
        self
    }

    fn variable(mut self, name: &str, value: &str) -> Self {
        self.variables.insert(name.to_owned(), self.placed(value));
        self
    }

    fn file(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        let contents = contents.as_ref();
        let placed = str::from_utf8(contents).map_or(contents.to_vec(), |text| self.placed(text).into());
        std::fs::write(self.folder.path().join(name), placed).unwrap();
        self
    }

    fn read(&self) -> Result<Settings> {
        let command = clap::Command::new("serve").no_binary_name(true).args(Sources::arguments());
        Settings::new(&Sources::read(
            &command.try_get_matches_from(&self.flags).unwrap(),
            self.variables.clone(),
        )?)
    }

    #[track_caller]
    fn settings(&self) -> Settings {
        self.read().unwrap()
    }

    /// The first cluster's properties, as `name=value`.
    #[track_caller]
    fn kafka(&self) -> Vec<String> {
        kafka_of(&self.settings(), 0)
    }

    /// Checks that the start is refused with all of these words, and without a secret.
    #[track_caller]
    fn is_refused(&self, words: &[&str]) {
        let detail = self.read().expect_err("a refusal").detail;
        assert!(words.iter().all(|word| detail.contains(word)), "{words:?} are not all in: {detail}");
        assert!(!detail.to_lowercase().contains("canary"), "{detail}");
    }
}

fn kafka_of(settings: &Settings, cluster: usize) -> Vec<String> {
    settings.clusters[cluster]
        .kafka
        .iter()
        .map(|(name, value)| format!("{name}={}", value.expose_secret()))
        .collect()
}
