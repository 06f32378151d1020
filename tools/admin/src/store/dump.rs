//! `vlab store dump`.

use vlab_console::exit::{Exit, Outcome};
use vlab_console::output;
use voldemort_proto::Conflict;
use voldemort_proto::admin::Admin;

use super::line::Lines;
use super::survey::{Survey, failure, listed};

/// Lines are written in pieces of about this many bytes.
const CHUNK: usize = 64 << 10;

#[derive(clap::Args)]
pub struct Args {
    /// The store's name.
    name: String,
    /// Print keys and values as their stored bytes, in hex.
    #[arg(long)]
    hex: bool,
}

pub async fn run(admin: &Admin, args: Args) -> Outcome {
    let name = &args.name;
    let survey = Survey::take(admin).await;
    let store = survey.store_with_data(name)?;
    let lacking = survey.lacking(name);
    if !lacking.is_empty() {
        tracing::warn!("store {name:?} is missing on node {}", listed(lacking));
    }
    let lines = Lines::new(store, args.hex);
    lines.warn_of_hex();
    let mut dump = admin.only(&survey.holders(name))?.dump(store);
    let mut chunk = Vec::new();
    let mut conflicts = 0;
    while let Some((key, versions)) = dump.next().await.map_err(|error| failure(&[error]))? {
        conflicts += u64::from(Conflict::among(&versions).is_some());
        serde_json::to_writer(&mut chunk, &lines.write(&key, &versions))?;
        chunk.push(b'\n');
        if chunk.len() >= CHUNK {
            output::stream(|out| out.write_all(&chunk))?;
            chunk.clear();
        }
    }
    output::stream(|out| out.write_all(&chunk))?;
    if conflicts > 0 {
        tracing::warn!(
            "keys whose replicas conflict: {conflicts}. The dump has both sides, and \
             `vlab store check` lists them"
        );
    }
    Ok(Exit::Done)
}
