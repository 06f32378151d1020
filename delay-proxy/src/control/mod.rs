//! The HTTP API that changes a running proxy and reads its counters.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::rejection::JsonRejection;
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use voldemort_proto::env::Address;

use crate::model::{Change, Event, parse_duration};
use crate::{Error, Proxy, Stats};

/// Room for the samples of the largest delay file.
const LARGEST_BODY: usize = 32 << 20;

/// The control API, bound but not yet serving.
#[derive(Debug)]
pub struct Control {
    listener: tokio::net::TcpListener,
    address: SocketAddr,
}

impl Control {
    /// Listens on `address`, which must be loopback, since the API asks for no password.
    pub async fn bind(address: &Address) -> Result<Self, Error> {
        if !address.is_loopback() {
            return Err(Error::ControlNotLoopback(address.clone()));
        }
        let (listener, bound) = crate::proxy::bind(address)?;
        let listener = tokio::net::TcpListener::from_std(listener.into())
            .map_err(|cause| Error::Listen { address: address.clone(), cause })?;
        Ok(Self { listener, address: bound })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Answers requests about `proxy` until this future is dropped.
    pub async fn serve(self, proxy: Arc<Proxy>) {
        let routes = Router::new()
            .route("/stats", get(stats))
            .route("/change", post(change))
            .fallback(async || {
                Refusal(StatusCode::NOT_FOUND, "use GET /stats or POST /change".into())
            })
            .layer(DefaultBodyLimit::max(LARGEST_BODY))
            .layer(middleware::from_fn(require_loopback_host))
            .with_state(proxy);
        if let Err(error) = axum::serve(self.listener, routes).await {
            tracing::error!("the control API failed: {error}");
        }
    }
}

struct Refusal(StatusCode, String);

impl Refusal {
    fn bad_request(why: impl ToString) -> Self {
        Self(StatusCode::BAD_REQUEST, why.to_string())
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let status = if error.is_bad_input() {
            StatusCode::BAD_REQUEST
        } else {
            StatusCode::SERVICE_UNAVAILABLE
        };
        Self(status, error.to_string())
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0, Json(json!({ "error": self.1 }))).into_response()
    }
}

/// A web page can reach a loopback port under a host name of its own.
async fn require_loopback_host(request: Request, next: Next) -> Response {
    let is_loopback = |host: &str| {
        let address = host.parse().or_else(|_| format!("{host}:80").parse::<Address>());
        address.is_ok_and(|address| address.is_loopback())
    };
    if request.headers().get(header::HOST).is_none_or(|host| host.to_str().is_ok_and(is_loopback)) {
        next.run(request).await
    } else {
        Refusal(StatusCode::FORBIDDEN, "the Host header must name loopback".into()).into_response()
    }
}

async fn stats(State(proxy): State<Arc<Proxy>>) -> Result<Json<Stats>, Refusal> {
    Ok(Json(proxy.stats()?))
}

/// The body is a [`Change`], with `node` and `for` beside its fields.
async fn change(
    State(proxy): State<Arc<Proxy>>,
    body: Result<Json<Map<String, Value>>, JsonRejection>,
) -> Result<Json<Value>, Refusal> {
    let Json(mut fields) = body.map_err(|why| Refusal(why.status(), why.body_text()))?;
    let mut take = |name| match fields.remove(name) {
        None | Some(Value::Null) => None,
        Some(Value::String(text)) => Some(text),
        Some(other) => Some(other.to_string()),
    };
    let link = take("node");
    let lasting = take("for").map(|text| parse_duration(&text)).transpose().map_err(Error::from)?;
    let change = Change::deserialize(Value::Object(fields)).map_err(Refusal::bad_request)?;
    proxy.apply(Event { at: Duration::ZERO, link, change, lasting })?;
    Ok(Json(json!({ "event": "changed" })))
}
