//! `kafspan keygen` and `kafspan encrypt`.

use std::fs::OpenOptions;
use std::io::{IsTerminal, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use crate::config::{Keys, Sources, less_last_newline};
use crate::domain::error::{Code, Result};

#[derive(clap::Args)]
pub struct Keygen {
    /// Write the key to this new file, which only you can read, instead of standard output
    #[arg(long, short = 'o', visible_alias = "output", value_name = "FILE")]
    key_file: Option<PathBuf>,
}

impl Keygen {
    pub fn run(self) -> Result<()> {
        let key = Keys::generate();
        let written = match &self.key_file {
            // Overwriting a key would lose every value that it opens.
            Some(path) => (OpenOptions::new().write(true).create_new(true).mode(0o600).open(path))
                .and_then(|mut file| file.write_all(key.as_bytes())),
            None => std::io::stdout().write_all(key.as_bytes()),
        };
        written.map_err(|error| {
            Code::InvalidRequest.because(format!("The key cannot be written: {error}. Name a new file."))
        })
    }
}

pub fn encrypt(sources: &Sources) -> Result<()> {
    let refuse = |detail| Code::InvalidRequest.because(detail);
    let keys = sources.keys().ok_or_else(|| refuse("Give `--key-file`. `kafspan keygen` makes a key."))?;
    if std::io::stdin().is_terminal() {
        eprintln!("Type the secret, then Enter and Ctrl-D.");
    }
    let input = std::io::read_to_string(std::io::stdin())
        .map_err(|_| refuse("Standard input is not UTF-8 text. Only text can be a setting."))?;
    match less_last_newline(&input) {
        "" => Err(refuse("Standard input is empty. Pipe the secret in.")),
        secret => keys.encrypt(secret).map(|value| println!("{value}")),
    }
}
