//! `vlab kv`.

mod notation;
mod replicas;

use std::io::{IsTerminal, Read};

use bytes::Bytes;
use notation::{Notation, Origin};
use serde_json::json;
use vlab_console::connect::{ClusterArgs, RoutingArgs, StoreArg, connect, explain};
use vlab_console::exit::{Exit, Failure, OrBadInput, Outcome};
use vlab_console::{output, process};
use voldemort_proto::frame::MAX_FRAME;
use voldemort_proto::{Client, Conflict, RawStore, Versioned, latest};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    cluster: ClusterArgs,
    #[command(flatten)]
    store: StoreArg,
    #[command(flatten)]
    routing: RoutingArgs,
    /// Keys and values are raw bytes in hex, and pass through no serializer.
    #[arg(long, global = true)]
    hex: bool,
    /// Print one JSON object a line.
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print a key's value. An absent key exits with 1.
    Get {
        #[command(flatten)]
        key: Key,
        /// Print every concurrent or conflicting version, not only the latest.
        #[arg(long)]
        siblings: bool,
    },
    /// Replace a key's value.
    Put {
        #[command(flatten)]
        key: Key,
        /// Text, or JSON if the store's schema wants more than a string [default: standard input].
        #[arg(allow_negative_numbers = true)]
        value: Option<String>,
    },
    /// Delete a key.
    Delete(Key),
    /// Print each key that is present, a tab, and its value.
    GetAll {
        /// The keys.
        #[arg(required = true, allow_negative_numbers = true, value_name = "KEY")]
        keys: Vec<String>,
    },
    /// Print the partitions and nodes that hold a key, in order of preference.
    Route(Key),
    /// Print what each replica holds for a key.
    Replicas(Key),
}

#[derive(clap::Args)]
struct Key {
    /// Text, or JSON if the store's schema wants more than a string.
    #[arg(allow_negative_numbers = true)]
    key: String,
}

/// An open store, and how the user writes its data.
struct Shell {
    client: Client,
    store: RawStore,
    hex: bool,
    json: bool,
}

pub fn run(args: Args) -> Outcome {
    process::block_on(async {
        let config = args.routing.apply(args.cluster.config()?);
        let client = match args.action {
            Action::Route(_) => Client::connect(config).await.map_err(explain)?,
            _ => connect(config).await?,
        };
        let shell =
            Shell { store: args.store.open(&client)?, client, hex: args.hex, json: args.json };
        let outcome = match &args.action {
            Action::Get { key, siblings } => shell.get(&key.key, *siblings).await,
            Action::Put { key, value } => shell.put(&key.key, value.as_deref()).await,
            Action::Delete(key) => shell.delete(&key.key).await,
            Action::GetAll { keys } => shell.get_all(keys).await,
            Action::Route(key) => shell.route(&key.key),
            Action::Replicas(key) => shell.replicas(&key.key).await,
        };
        shell.client.flush().await;
        let stats = shell.client.stats();
        let is_delete = matches!(args.action, Action::Delete(_));
        if outcome.is_ok() && !is_delete && stats.failed_writes > stats.hints {
            tracing::warn!("not every replica took the write; `vlab kv replicas` shows which");
        }
        outcome
    })
}

impl Shell {
    fn keys(&self) -> Notation {
        Notation::of_keys(&self.store.definition(), self.hex)
    }

    fn key(&self, text: &str) -> Outcome<Bytes> {
        self.keys().read(text.as_bytes(), Origin::Lookup)
    }

    fn values(&self) -> Notation {
        Notation::of_values(&self.store.definition(), self.hex)
    }

    async fn get(&self, key: &str, all_siblings: bool) -> Outcome {
        let values = self.values();
        let mut versions = self.store.get(self.key(key)?).await.map_err(explain)?;
        let siblings = versions.len();
        if siblings == 0 {
            return Err(Failure::failed(format_args!("the key {key:?} is absent")));
        }
        let conflict = self.warn_of_conflict(key, &versions);
        if siblings > 1 && !all_siblings {
            tracing::warn!("this is the latest of {siblings} versions; --siblings prints them all");
            versions = Vec::from_iter(latest(versions));
        }
        for version in &versions {
            self.print(&values, key, "", version, siblings, conflict)?;
        }
        Ok(Exit::Done)
    }

    async fn get_all(&self, texts: &[String]) -> Outcome {
        let values = self.values();
        let notation = self.keys();
        let keys = texts.iter().map(|text| notation.read(text.as_bytes(), Origin::Lookup));
        let keys = keys.collect::<Outcome<Vec<_>>>()?;
        let mut found = self.store.get_all(keys.clone()).await.map_err(explain)?;
        for (text, key) in texts.iter().zip(&keys) {
            let versions = found.remove(key).unwrap_or_default();
            let siblings = versions.len();
            let conflict = self.warn_of_conflict(text, &versions);
            if let Some(version) = latest(versions) {
                self.print(&values, text, &format!("{text}\t"), &version, siblings, conflict)?;
            }
        }
        Ok(Exit::Done)
    }

    /// True if `versions` are in conflict.
    fn warn_of_conflict(&self, key: &str, versions: &[Versioned]) -> bool {
        let Some(conflict) = Conflict::among(versions) else { return false };
        let n = self.store.replication_factor();
        tracing::warn!(
            "the replicas of {key:?} are in conflict and are left as they are: {conflict}. To \
             settle it, put the right value or delete the key, with --quorum {n},{n}"
        );
        true
    }

    fn print(
        &self,
        values: &Notation,
        key: &str,
        label: &str,
        version: &Versioned,
        siblings: usize,
        conflict: bool,
    ) -> Outcome<()> {
        if self.json {
            let mut line = json!({
                "key": key,
                "value": values.value(&version.value)?,
                "clock": version.clock.entries(),
                "timestamp": version.clock.timestamp(),
                "siblings": siblings,
            });
            if conflict {
                line["conflict"] = true.into();
            }
            return Ok(output::json(&line)?);
        }
        let line = [label.as_bytes(), &values.text(&version.value)?, b"\n"].concat();
        Ok(output::stream(|out| out.write_all(&line))?)
    }

    async fn put(&self, text: &str, value: Option<&str>) -> Outcome {
        let key = self.keys().read(text.as_bytes(), Origin::Argument)?;
        let values = self.values();
        let value = match value {
            Some(value) => values.read(value.as_bytes(), Origin::Argument)?,
            None => values.read(&read_standard_input()?, Origin::Pipe)?,
        };
        let clock = self.store.put(key, value).await.map_err(explain)?;
        if self.json {
            output::json(
                &json!({"key": text, "clock": clock.entries(), "timestamp": clock.timestamp()}),
            )?;
        }
        Ok(Exit::Done)
    }

    async fn delete(&self, key: &str) -> Outcome {
        let stored = self.keys().read(key.as_bytes(), Origin::Argument)?;
        let deleted = self.store.delete(stored.clone()).await;
        if deleted.as_ref().map_or_else(|error| error.may_have_landed(), |_| true) {
            self.client.flush().await;
            self.warn_of_missed_delete(&stored).await;
        }
        let deleted = deleted.map_err(explain)?;
        if self.json {
            output::json(&json!({"key": key, "deleted": deleted}))?;
        } else if !deleted {
            output::note(format_args!("the key {key:?} was absent"));
        }
        Ok(Exit::Done)
    }

    fn route(&self, key: &str) -> Outcome {
        let placement = self.store.placement(&self.key(key)?);
        let partitions = &placement.partitions;
        let nodes = &placement.nodes;
        if self.json {
            output::json(&json!({"key": key, "partitions": partitions, "nodes": nodes}))?;
            return Ok(Exit::Done);
        }
        let mut rows = vec![["NODE", "PARTITION", "ADDRESS"].map(String::from).to_vec()];
        for (index, &node) in nodes.iter().enumerate() {
            let partition = partitions.get(index).map_or("-".to_owned(), u16::to_string);
            rows.push(vec![node.to_string(), partition, self.address(node)]);
        }
        output::line(output::table(&rows))?;
        Ok(Exit::Done)
    }

    fn address(&self, node: u16) -> String {
        self.client.address_of(node).map(|address| address.to_string()).unwrap_or_default()
    }
}

fn read_standard_input() -> Outcome<Vec<u8>> {
    /// A value in hex takes two bytes for one.
    const LIMIT: usize = 2 * MAX_FRAME;
    let input = std::io::stdin();
    if input.is_terminal() {
        return Err(Failure::bad_input("give a VALUE, or pipe one in"));
    }
    let mut bytes = Vec::new();
    match input.take(LIMIT as u64 + 1).read_to_end(&mut bytes).or_bad_input()? {
        // More likely a forgotten argument than a wish to wipe the value.
        0 => Err(Failure::bad_input(
            "there is no VALUE and standard input is empty; an empty value is ''",
        )),
        1..=LIMIT => Ok(bytes),
        _ => Err(Failure::bad_input(format_args!(
            "the value is over the server's limit of {MAX_FRAME} bytes"
        ))),
    }
}
