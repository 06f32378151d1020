//! The HTTP API that changes a running proxy and reads its counters.

mod http;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use http::{BAD_REQUEST, Connection, Refusal, Request};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio::net::TcpStream;
use tokio::task::JoinSet;
use voldemort_proto::env::Address;

use crate::model::{Change, Event, parse_duration};
use crate::{Error, Proxy};

/// How long a client may take over one exchange.
const PATIENCE: Duration = Duration::from_secs(60);
/// How long to wait when no connection can be taken, as when descriptors have run out.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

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
        let mut exchanges = JoinSet::new();
        loop {
            while exchanges.try_join_next().is_some() {}
            let Ok((socket, _)) = self.listener.accept().await else {
                tokio::time::sleep(ACCEPT_PAUSE).await;
                continue;
            };
            exchanges.spawn(tokio::time::timeout(PATIENCE, exchange(socket, Arc::clone(&proxy))));
        }
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let status = if error.is_bad_input() { BAD_REQUEST } else { "503 Service Unavailable" };
        Self(status, error.to_string())
    }
}

async fn exchange(socket: TcpStream, proxy: Arc<Proxy>) {
    let mut connection = Connection::new(socket);
    let request = connection.read_request().await;
    connection.reply(request.and_then(|request| answer(&request, &proxy))).await;
}

fn answer(request: &Request, proxy: &Proxy) -> Result<Value, Refusal> {
    // A web page can reach a loopback port under a host name of its own.
    if !request.header("host").is_none_or(is_loopback) {
        return Err(Refusal("403 Forbidden", "the Host header must name loopback".into()));
    }
    let advice = "use GET /stats or POST /change";
    match (request.method.as_str(), request.path.as_str()) {
        ("GET", "/stats") => Ok(json!(proxy.stats()?)),
        ("POST", "/change") => change(request, proxy),
        (_, "/stats" | "/change") => Err(Refusal("405 Method Not Allowed", advice.into())),
        _ => Err(Refusal("404 Not Found", advice.into())),
    }
}

fn is_loopback(host: &str) -> bool {
    let address = host.parse().or_else(|_| format!("{host}:80").parse::<Address>());
    address.is_ok_and(|address| address.is_loopback())
}

/// The body is a [`Change`], with `node` and `for` beside its fields.
fn change(request: &Request, proxy: &Proxy) -> Result<Value, Refusal> {
    // A web page cannot send this type to another site without asking first.
    if !request.header("content-type").is_some_and(|kind| kind.starts_with("application/json")) {
        let why = "send the header Content-Type: application/json";
        return Err(Refusal("415 Unsupported Media Type", why.into()));
    }
    let mut fields: Map<String, Value> =
        serde_json::from_slice(&request.body).map_err(Refusal::bad_request)?;
    let mut take = |name| match fields.remove(name) {
        None | Some(Value::Null) => None,
        Some(Value::String(text)) => Some(text),
        Some(other) => Some(other.to_string()),
    };
    let link = take("node");
    let lasting = take("for").map(|text| parse_duration(&text)).transpose().map_err(Error::from)?;
    let change = Change::deserialize(Value::Object(fields)).map_err(Refusal::bad_request)?;
    proxy.apply(Event { at: Duration::ZERO, link, change, lasting })?;
    Ok(json!({ "event": "changed" }))
}
