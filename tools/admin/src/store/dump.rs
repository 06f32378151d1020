//! `vlab store dump`.

use serde_json::{Value, json};
use vlab_console::exit::{Exit, Failure, Outcome};
use vlab_console::output;
use voldemort_proto::admin::{Admin, Dump};
use voldemort_proto::{Conflict, StoreDefinition};

use super::format::Begin;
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
    /// Dump what these nodes hold, even if some keys have no replica among them.
    #[arg(long)]
    partial: bool,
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
    check_reach(&dump, store, args.partial)?;

    let mut printer = Printer::default();
    let mut begin = Some(Begin::of(store));
    let mut conflicts = 0;
    let mut unconfirmed = 0;
    while let Some((key, copies)) = dump.next_copies().await.map_err(|error| failure(&[error]))? {
        let versions = copies.versions();
        conflicts += u64::from(Conflict::among(&versions).is_some());
        let mut line = lines.write(&key, &versions);
        if copies.is_unconfirmed() {
            line["unconfirmed"] = true.into();
            unconfirmed += 1;
        }
        if let Some(begin) = begin.take() {
            line["begin"] = json!(begin);
        }
        printer.push(line)?;
    }
    printer.finish()?;

    if unconfirmed > 0 {
        tracing::warn!(
            "keys that some replica lacks: {unconfirmed}. They may have been deleted, and are \
             marked \"unconfirmed\""
        );
    }
    if conflicts > 0 {
        tracing::warn!(
            "keys whose replicas conflict: {conflicts}. The dump has both sides, and \
             `vlab store check` lists them"
        );
    }
    Ok(Exit::Done)
}

/// Fails if the nodes that are read cannot hold every key.
fn check_reach(dump: &Dump, store: &StoreDefinition, partial: bool) -> Outcome<()> {
    let read = dump.replicas_read();
    let unread = read.iter().filter(|&&replicas| replicas == 0).count();
    if unread > 0 && !partial {
        return Err(Failure::bad_input(format_args!(
            "{unread} of {} partitions have no replica on the nodes that would be read, so the \
             dump would miss their keys; --partial accepts that",
            read.len()
        )));
    }
    let writes = store.required_writes;
    if !partial && read.iter().any(|replicas| replicas + writes <= store.replication_factor) {
        tracing::warn!(
            "at W={writes}, the nodes that are left out may hold writes that these lack"
        );
    }
    Ok(())
}

/// Holds each line back until the next comes, so that it can mark the last.
#[derive(Default)]
struct Printer {
    held: Option<Value>,
    chunk: Vec<u8>,
}

impl Printer {
    fn push(&mut self, line: Value) -> anyhow::Result<()> {
        if let Some(earlier) = self.held.replace(line) {
            self.append(&earlier)?;
        }
        if self.chunk.len() >= CHUNK {
            output::stream(|out| out.write_all(&self.chunk))?;
            self.chunk.clear();
        }
        Ok(())
    }

    fn finish(mut self) -> anyhow::Result<()> {
        if let Some(mut last) = self.held.take() {
            last["end"] = true.into();
            self.append(&last)?;
        }
        output::stream(|out| out.write_all(&self.chunk))
    }

    fn append(&mut self, line: &Value) -> serde_json::Result<()> {
        serde_json::to_writer(&mut self.chunk, line)?;
        self.chunk.push(b'\n');
        Ok(())
    }
}
