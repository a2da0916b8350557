//! Schemas by id, from a registry that speaks Confluent's API.

use secrecy::SecretString;

use crate::domain::error::Result;

#[derive(Clone, Debug)]
pub struct RegistryConfig {
    pub url: String,
    pub auth: RegistryAuth,
    /// The authority to trust in place of the system's.
    pub ca_pem: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub enum RegistryAuth {
    #[default]
    None,
    Basic {
        username: String,
        password: SecretString,
    },
    Bearer(SecretString),
}

/// One registry, shared by all streams of a cluster. Its look-ups block.
#[derive(Debug)]
pub struct Registry {}

impl Registry {
    /// Checks the settings without calling the registry.
    pub fn new(config: RegistryConfig) -> Result<Self> {
        crate::outbound::agent(std::time::Duration::from_secs(5), config.ca_pem.as_deref())?;
        Ok(Self {})
    }
}
