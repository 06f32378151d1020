//! Reading a cluster's metadata.

use futures_util::future::BoxFuture;

use super::connection::Connection;
use super::detached::Legs;
use super::{ClientConfig, request};
use crate::env::Address;
use crate::{Cause, Cluster, Error, MetadataError, Stores};

pub fn fetch<'a>(
    config: &'a ClientConfig,
    addresses: &'a [Address],
) -> BoxFuture<'a, Result<(Cluster, Stores), Error>> {
    Box::pin(first_answer(config, addresses, fetch_from))
}

pub fn is_standin(config: &ClientConfig) -> BoxFuture<'_, Result<bool, Error>> {
    let ask = |config, address| async move {
        let mut connection = Connection::open(config, address).await?;
        match connection.ask(&request::metadata("vlab.standin")?).await {
            Err(Cause::Server { .. }) => Ok(false),
            answer => answer.map(|versions| !versions.is_empty()),
        }
    };
    Box::pin(first_answer(config, &config.bootstrap, ask))
}

/// Asks all `addresses` at once and takes the first answer, so a silent one costs nothing.
async fn first_answer<'a, T, F: Future<Output = Result<T, Cause>>>(
    config: &'a ClientConfig,
    addresses: &'a [Address],
    ask: impl Fn(&'a ClientConfig, &'a Address) -> F,
) -> Result<T, Error> {
    let limit = config.request_timeout;
    let mut attempts = Legs::new();
    for (place, address) in addresses.iter().enumerate() {
        attempts.push(place, Box::pin(config.env.timeout(limit, ask(config, address))));
    }
    let mut failures = Vec::new();
    while let Some((place, attempt)) = attempts.next().await {
        match attempt.unwrap_or(Err(Cause::Timeout(limit))) {
            Ok(answer) => return Ok(answer),
            Err(cause) => failures.push((place, cause)),
        }
    }
    failures.sort_by_key(|(place, _)| *place);
    let failures = failures.into_iter().map(|(place, cause)| (addresses[place].clone(), cause));
    Err(Error::Bootstrap { failures: failures.collect() })
}

async fn fetch_from(config: &ClientConfig, address: &Address) -> Result<(Cluster, Stores), Cause> {
    let mut connection = Connection::open(config, address).await?;
    let cluster = read(&mut connection, "cluster.xml", Cluster::from_xml).await?;
    Ok((cluster, read(&mut connection, "stores.xml", Stores::from_xml).await?))
}

async fn read<T>(
    connection: &mut Connection,
    name: &'static str,
    parse: fn(&str) -> Result<T, MetadataError>,
) -> Result<T, Cause> {
    let versions = connection.ask(&request::metadata(name)?).await?;
    let version = versions.first().ok_or_else(|| Cause::protocol(format_args!("no {name}")))?;
    // A server writes its platform's encoding; one odd description must not hide every store.
    parse(&String::from_utf8_lossy(&version.value))
        .map_err(|error| Cause::protocol(format_args!("{name}: {error}")))
}
