//! Rights, and the names on which they hold.

use serde::Serialize;
use utoipa::ToSchema;

use crate::domain::patterns::Patterns;

/// No right implies another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Right {
    Lag,
    Read,
    Commit,
    Consume,
    Reset,
}

impl Right {
    pub const ALL: [Self; 5] = [Self::Lag, Self::Read, Self::Commit, Self::Consume, Self::Reset];

    pub fn name(self) -> &'static str {
        match self {
            Self::Lag => "lag",
            Self::Read => "read",
            Self::Commit => "commit",
            Self::Consume => "consume",
            Self::Reset => "reset",
        }
    }
}

/// Rights on some topics and groups.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Grant {
    pub may: Vec<Right>,
    pub topics: Patterns,
    pub groups: Patterns,
}
