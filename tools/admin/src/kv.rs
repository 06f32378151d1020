//! `vlab kv`.

mod notation;
mod read;
mod replicas;
mod shell;
mod write;

use shell::Shell;
use vlab_console::cluster::{bootstrap, connect};
use vlab_console::connect::{ClusterArgs, RoutingArgs, StoreArg};
use vlab_console::exit::Outcome;
use vlab_console::process;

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
        /// Print every concurrent or conflicting version, not only the latest, each on one line.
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
        /// Write only if the key is absent, and otherwise exit with 1.
        #[arg(long)]
        if_absent: bool,
    },
    /// Delete a key. It needs every replica, unless --quorum is given.
    Delete(Key),
    /// Print each key that is present, a tab, and its value, on one line.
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

pub fn run(args: Args) -> Outcome {
    process::block_on(async {
        let config = args.routing.apply(args.cluster.config()?);
        let client = match args.action {
            Action::Route(_) => bootstrap(config).await?,
            _ => connect(config).await?,
        };
        // Whoever gives a quorum has said how many replicas are enough.
        let has_quorum = args.routing.quorum.is_some();
        let shell =
            Shell { store: args.store.open(&client)?, client, hex: args.hex, json: args.json };
        let outcome = match &args.action {
            Action::Get { key, siblings } => shell.get(&key.key, *siblings).await,
            Action::Put { key, value, if_absent: false } => {
                shell.put(&key.key, value.as_deref()).await
            }
            Action::Put { key, value, if_absent: true } => {
                shell.put_if_absent(&key.key, value.as_deref(), has_quorum).await
            }
            Action::Delete(key) => shell.delete(&key.key, has_quorum).await,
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
