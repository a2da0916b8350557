//! Who may call, and from where.

use std::net::SocketAddr;

use super::keys::{self, ALLOW_HOST, ALLOW_ORIGIN, NO_AUTH};
use super::layer::Scope;
use super::value::{Value, refuse};
use super::{Sources, timeout, web_address};
use crate::auth::{CallerSettings, Credential, Grant, OidcSettings, Right};
use crate::domain::error::Result;
use crate::domain::patterns::Patterns;

const SHORTEST_SOUND_TOKEN: usize = 16;

#[derive(Clone, Debug)]
pub struct AccessSettings {
    /// With none, everyone may do everything.
    pub callers: Vec<CallerSettings>,
    pub oidc: Option<OidcSettings>,
    /// As a browser writes them in `Origin`.
    pub origins: Vec<String>,
    /// In lower case, without a port.
    pub hosts: Vec<String>,
}

impl AccessSettings {
    pub(super) fn new(sources: &Sources, listen: SocketAddr, warnings: &mut Vec<String>) -> Result<Self> {
        let top = sources.top();
        let mut callers = Vec::new();
        for (place, layer) in &sources.file.callers {
            callers.push(caller(place, &sources.scope(vec![layer]), &callers, warnings)?);
        }
        let oidc = top.optional(keys::OIDC_ISSUER)?.map(|issuer| oidc(&issuer, &top)).transpose()?;
        let by_claims = callers.iter().any(|caller| matches!(caller.credential, Credential::Claims(_)));
        if oidc.is_some() && !by_claims {
            return Err(refuse(
                "`oidc_issuer` is set, but no JWT would have a right. Add `[[callers]]` with `claims`.",
            ));
        }
        if oidc.is_none() && (by_claims || top.has(keys::OIDC_AUDIENCE) || top.has(keys::OIDC_JWKS_URL)) {
            return Err(refuse("Callers are to bring JWTs, but no issuer is trusted. Set `oidc_issuer`."));
        }
        match (callers.is_empty(), top.switch(NO_AUTH)?) {
            (true, _) if listen.ip().is_loopback() => {}
            (true, false) => {
                return Err(refuse(format!(
                    "Listening on {listen} with no callers would let anyone who can reach it read every record and \
                     move every group. Add `[[callers]]` to the `--config` file, or accept that with `--no-auth`."
                )));
            }
            (true, true) => {
                warnings.push(format!("Anyone who can reach {listen} may use kafspan (`--no-auth`)."))
            }
            (false, true) => {
                warnings.push("`--no-auth` is ignored, since callers are configured.".to_owned())
            }
            (false, false) => {}
        }
        Ok(Self {
            callers,
            oidc,
            origins: top.list(ALLOW_ORIGIN)?.iter().map(origin).collect::<Result<_>>()?,
            hosts: top.list(ALLOW_HOST)?.iter().map(host).collect::<Result<_>>()?,
        })
    }
}

fn caller(
    place: &str,
    scope: &Scope,
    earlier: &[CallerSettings],
    warnings: &mut Vec<String>,
) -> Result<CallerSettings> {
    let lacks = |what: &str| refuse(format!("The caller at {place} needs {what}."));
    let name = scope.optional(keys::NAME)?.ok_or_else(|| lacks("a `name`"))?;
    if earlier.iter().any(|other| other.name == name.text()) {
        return Err(name.refuse("is the name of an earlier caller too. Give each its own."));
    }
    let claims = &scope.layers[0].pairs;
    let credential = match (scope.optional(keys::TOKEN)?, claims.is_empty()) {
        (Some(token), true) => self::token(&token, earlier, warnings)?,
        (None, false) => Credential::Claims(
            claims
                .iter()
                .map(|claim| Ok((claim.name.clone(), scope.secrets.resolve(&claim.value)?.text().to_owned())))
                .collect::<Result<_>>()?,
        ),
        _ => return Err(lacks("either a `token` or `claims`")),
    };
    let may: Vec<Right> = scope.list(keys::MAY)?.iter().map(right).collect::<Result<_>>()?;
    if may.is_empty() {
        return Err(lacks("`may`, a list of its rights: lag, read, commit, consume, reset"));
    }
    let patterns =
        |key| Ok(Patterns::new(scope.list(key)?.iter().map(|value| value.text().to_owned()).collect()));
    let (topics, groups): (Result<_>, Result<_>) = (patterns(keys::TOPICS), patterns(keys::GROUPS));
    Ok(CallerSettings {
        name: name.text().to_owned(),
        credential,
        grant: Grant { may, topics: topics?, groups: groups? },
    })
}

fn token(value: &Value, earlier: &[CallerSettings], warnings: &mut Vec<String>) -> Result<Credential> {
    let token = value.text().trim();
    if !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(value.refuse("must be printable ASCII without spaces, to fit in a header."));
    }
    if token.len() < SHORTEST_SOUND_TOKEN {
        warnings.push(format!(
            "{} is short enough to guess. Make one with `openssl rand -hex 24`.",
            value.origin
        ));
    }
    let credential = Credential::token(token);
    if earlier.iter().any(|other| other.credential == credential) {
        return Err(value.refuse("is the token of an earlier caller too. Give each its own."));
    }
    Ok(credential)
}

fn right(value: &Value) -> Result<Right> {
    let typed = value.text().trim();
    Right::ALL.into_iter().find(|right| right.name().eq_ignore_ascii_case(typed)).ok_or_else(|| {
        value
            .refuse("may hold only lag, read, commit, consume and reset.")
            .suggesting(typed, Right::ALL.map(Right::name))
    })
}

fn oidc(issuer: &Value, scope: &Scope) -> Result<OidcSettings> {
    let audiences: Vec<_> =
        scope.list(keys::OIDC_AUDIENCE)?.iter().map(|name| name.text().to_owned()).collect();
    if audiences.is_empty() {
        return Err(
            issuer.refuse("needs `oidc_audience`, or a JWT made for any other service would do here.")
        );
    }
    let jwks_url = scope.optional(keys::OIDC_JWKS_URL)?;
    let source = jwks_url.as_ref().unwrap_or(issuer);
    web_address(source)?;
    if !crate::auth::is_safe_source(source.text()) {
        return Err(source
            .refuse("must be an `https://` URL without a password, or anyone on the way could forge keys."));
    }
    let algorithm = |value: &Value| {
        let name = value.text().trim();
        name.parse().ok().filter(|_| !name.starts_with("HS")).ok_or_else(|| {
            value.refuse("may hold only RS256, RS384, RS512, PS256, PS384, PS512, ES256, ES384 and EdDSA.")
        })
    };
    Ok(OidcSettings {
        issuer: issuer.text().to_owned(),
        audiences,
        algorithms: scope.list(keys::OIDC_ALGORITHMS)?.iter().map(algorithm).collect::<Result<_>>()?,
        jwks_url: jwks_url.map(|url| url.text().to_owned()),
        ca_pem: scope.optional(keys::OIDC_CA)?.as_ref().map(Value::file_text).transpose()?,
        name_claim: scope.one(keys::OIDC_NAME_CLAIM)?.text().to_owned(),
        refresh: timeout(scope, keys::OIDC_REFRESH)?,
    })
}

/// A page's whole URL will do: its path, and a port that is the scheme's own, are dropped.
fn origin(value: &Value) -> Result<String> {
    let url = web_address(value)?;
    let (scheme, host) =
        (url.scheme_str().unwrap_or_default(), url.host().unwrap_or_default().to_lowercase());
    if host.contains('*') {
        return Err(value.refuse("takes no wildcard. Name each dashboard."));
    }
    Ok(match (scheme, url.port_u16()) {
        (_, None) | ("http", Some(80)) | ("https", Some(443)) => format!("{scheme}://{host}"),
        (_, Some(port)) => format!("{scheme}://{host}:{port}"),
    })
}

fn host(value: &Value) -> Result<String> {
    let authority: ureq::http::uri::Authority = value.parse("a host name, such as `kafspan.example.com`")?;
    Ok(authority.host().to_lowercase())
}
