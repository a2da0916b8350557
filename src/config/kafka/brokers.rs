//! The list of brokers, as people paste it.

use std::sync::LazyLock;

use regex::Regex;

use super::{BOOTSTRAP, Values, protocol};
use crate::config::keys::BROKERS;
use crate::config::value::Value;
use crate::domain::error::Result;

static BROKER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:(\w+)://)?([\w.-]+|\[[\w:.%]+\])(?::([0-9]+))?/?$").expect("a valid pattern")
});

/// Leaves `host:port,host:port`.
pub fn normalize(values: &mut Values) -> Result<()> {
    let default = || Value::new(BROKERS.default.unwrap_or_default(), "the default `brokers`".to_owned());
    let list = values.remove(BOOTSTRAP).unwrap_or_else(default);
    let protocol = protocol(values);
    let brokers = list.text().split(',').map(str::trim).filter(|broker| !broker.is_empty());
    let brokers: Vec<_> = brokers.map(|broker| address(broker, &protocol, &list)).collect::<Result<_>>()?;
    if brokers.is_empty() {
        return Err(list.refuse("is empty. Give at least one `host:port`."));
    }
    values.insert(BOOTSTRAP.to_owned(), list.with_text(&brokers.join(",")));
    Ok(())
}

fn address(broker: &str, protocol: &str, list: &Value) -> Result<String> {
    let malformed = || list.refuse("must be `host:port`, or several with commas between them.");
    let parts = BROKER.captures(broker).ok_or_else(malformed)?;
    let port: u16 = parts.get(3).map_or(Ok(9092), |port| port.as_str().parse()).map_err(|_| malformed())?;
    // Java drops the scheme, so someone who trusts `SSL://` would be left in plaintext.
    if parts.get(1).is_some_and(|scheme| !scheme.as_str().eq_ignore_ascii_case(protocol)) {
        return Err(list.refuse("has a scheme that differs from `security.protocol`. Set that property, and give only `host:port`."));
    }
    Ok(format!("{}:{port}", &parts[2]))
}
