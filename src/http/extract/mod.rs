//! Taking options, names and the caller out of a request. Whatever is unknown or malformed is a 400.

mod parameters;

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use http_body::Body as _;
use http_body_util::{BodyExt, LengthLimitError, Limited};
pub use parameters::parse;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use utoipa::IntoParams;

use super::connection::REQUEST_TIMEOUT;
use crate::auth::Caller;
use crate::domain::error::{Code, Error, Result};
use crate::service::Service;

const LARGEST_BODY: usize = 16 << 20;

/// Options from the query string.
pub struct Query<T>(pub T);

/// Options from a JSON body, whatever its content type, and from the query string.
pub struct Options<T>(pub T);

/// The body as text. A byte order mark says which encoding; without one it is UTF-8.
pub struct Text(pub String);

/// The route's one path parameter, percent-decoded once.
pub struct Name(pub String);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NoOptions {}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ClusterChoice {
    /// Which cluster, where there are several.
    pub cluster: Option<String>,
}

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        parse(parts.uri.query(), "").map(Self)
    }
}

impl<T: DeserializeOwned> FromRequest<Arc<Service>> for Options<T> {
    type Rejection = Error;

    async fn from_request(request: Request, service: &Arc<Service>) -> Result<Self> {
        let uri = request.uri().clone();
        let Text(body) = Text::from_request(request, service).await?;
        parse(uri.query(), &body).map(Self)
    }
}

impl FromRequest<Arc<Service>> for Text {
    type Rejection = Error;

    async fn from_request(request: Request, service: &Arc<Service>) -> Result<Self> {
        let patience = REQUEST_TIMEOUT.min(service.settings.client_timeout);
        let slow = |_| {
            Code::RequestTimeout
                .because(format!("The body did not arrive within {patience:?}. Send it at once."))
        };
        let bytes = tokio::time::timeout(patience, collect(request.into_body())).await.map_err(slow)??;
        match encoding_rs::UTF_8.decode(&bytes) {
            (text, _, false) => Ok(Self(text.into_owned())),
            (_, encoding, true) => Err(Code::InvalidRequest
                .because(format!("The body is not valid {}. Save it as UTF-8.", encoding.name()))),
        }
    }
}

async fn collect(body: Body) -> Result<bytes::Bytes> {
    let too_large = || Code::TooLarge.because("The body is over 16 MiB. Split the request.");
    if body.size_hint().lower() > LARGEST_BODY as u64 {
        return Err(too_large());
    }
    match Limited::new(body, LARGEST_BODY).collect().await {
        Ok(collected) => Ok(collected.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => Err(too_large()),
        Err(error) => {
            Err(Code::InvalidRequest.because(format!("The body broke off ({error}). Send it again.")))
        }
    }
}

impl<S: Send + Sync> FromRequestParts<S> for Name {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let name = axum::extract::Path::from_request_parts(parts, state).await;
        name.map(|name| Self(name.0)).map_err(|_| {
            Code::InvalidRequest.because("The name in the path is not UTF-8. Percent-encode it as such.")
        })
    }
}

impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let caller = parts.extensions.get().cloned();
        caller.ok_or_else(|| {
            Code::Unauthenticated.because("This route needs a caller. Send `Authorization: Bearer TOKEN`.")
        })
    }
}
