//! `vlab store restore`: write a dump back, with its clocks and timestamps.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Context;
use bytes::Bytes;
use serde::Serialize;
use vlab_console::exit::{Exit, Failure, OrBadInput, Outcome};
use vlab_console::output;
use voldemort_proto::admin::Admin;
use voldemort_proto::{Client, Conflict, Copies, Versioned};

use super::line::Lines;
use super::replicas::{Batch, Put, Replicas};
use super::saved::{self, Summary};

#[derive(clap::Args)]
pub struct Args {
    /// The store's name. It must exist.
    name: String,
    /// What `vlab store dump` printed [default: standard input].
    file: Option<PathBuf>,
    /// Restore even a dump that is empty or cut short, or whose bytes do not fit this store.
    #[arg(long)]
    force: bool,
}

/// What became of the dump's keys.
#[derive(Default, Serialize)]
struct Totals {
    keys: u64,
    /// Written to at least one replica.
    restored: u64,
    /// Every replica had the dump's versions already.
    present: u64,
    /// The store has moved on from the dump's versions.
    superseded: u64,
    /// A version was left out, since it would have destroyed another.
    conflicts: u64,
    /// Some replica lacked the key when it was dumped and still does, so it may have been deleted.
    #[serde(skip_serializing_if = "is_zero")]
    unconfirmed: u64,
    /// No replica is among the nodes acted on.
    #[serde(skip_serializing_if = "is_zero")]
    elsewhere: u64,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

/// Exits with 1 if a version was left out for a conflict.
pub async fn run(client: &Client, admin: &Admin, args: Args, json: bool) -> Outcome {
    let replicas = Replicas::open(client, admin, &args.name, true).await?;
    let lines = Lines::new(&replicas.definition, false);
    let path = args.file.as_deref().filter(|&path| path != "-");
    let source = path.map_or("standard input".to_owned(), |path| path.display().to_string());
    let file = saved::open(path, &source)?;

    // The whole dump is read first, so that a bad line leaves the store as it was.
    let refusal = format!("nothing was restored from {source}");
    let mut summary = Summary::default();
    for line in saved::read(&file, &lines)? {
        summary.add(line.with_context(|| refusal.clone()).or_bad_input()?);
    }
    if !args.force
        && let Err(problem) = summary.check(&replicas.definition)
    {
        return Err(Failure::bad_input(format!(
            "{refusal}: {problem}. --force restores it as it is"
        )));
    }

    let mut totals = Totals::default();
    let mut batch = Batch::default();
    let mut marked = BTreeSet::new();
    let mut entries = saved::read(&file, &lines)?.peekable();
    while let Some(line) = entries.next().transpose()? {
        marked.extend(line.unconfirmed.then(|| line.key.clone()));
        batch.add(line.key, line.versions);
        if batch.is_full() || entries.peek().is_none() {
            restore(&replicas, &lines, &mut batch, &marked, &mut totals).await.inspect_err(
                |_| {
                    output::note("The restore is incomplete. Repeat the command to finish it.");
                },
            )?;
            marked.clear();
        }
    }

    let Totals { keys, restored, present, superseded, conflicts, unconfirmed, elsewhere } = totals;
    if json {
        output::json(&totals)?;
    } else {
        let rare = [("unconfirmed", unconfirmed), ("elsewhere", elsewhere)].into_iter();
        let rare = rare.filter(|(_, count)| *count > 0).map(|(name, n)| format!(", {name}: {n}"));
        output::line(format_args!(
            "keys: {keys}, restored: {restored}, present: {present}, superseded: {superseded}, \
             conflicts: {conflicts}{}",
            rare.collect::<String>()
        ))?;
    }
    Ok(if conflicts == 0 { Exit::Done } else { Exit::Failed })
}

async fn restore(
    replicas: &Replicas,
    lines: &Lines,
    batch: &mut Batch,
    unconfirmed: &BTreeSet<Bytes>,
    totals: &mut Totals,
) -> Outcome<()> {
    let (keys, dumped) = batch.take();
    let mut puts = Vec::new();
    for ((key, dumped), copies) in keys.iter().zip(dumped).zip(replicas.read(&keys).await?) {
        totals.keys += 1;
        if replicas.of(key).next().is_none() {
            totals.elsewhere += 1;
            continue;
        }
        if unconfirmed.contains(key) && copies.is_unconfirmed() {
            totals.unconfirmed += 1;
            continue;
        }
        let (wanted, conflict) = choose(&dumped, &copies);
        let filling = Put::filling(key, &copies, &wanted);
        if let Some(conflict) = conflict {
            tracing::warn!("a version of {} is left out: {conflict}", lines.key_text(key));
            totals.conflicts += 1;
        } else if !filling.is_empty() {
            totals.restored += 1;
        } else if wanted.is_empty() {
            totals.superseded += 1;
        } else {
            totals.present += 1;
        }
        puts.extend(filling);
    }
    replicas.write(puts).await
}

/// The `dumped` versions that belong in the store, and the conflict that keeps any other out.
fn choose(dumped: &[Versioned], copies: &Copies) -> (Vec<Versioned>, Option<Conflict>) {
    let all = copies.versions_with(dumped);
    let held = copies.versions();
    let mut wanted = Vec::new();
    let mut conflict = None;
    // The one written last comes first, and so wins where the dump has both sides of a conflict.
    for version in all.into_iter().filter(|version| dumped.contains(version)) {
        let against = |other: &Versioned| Conflict::among(&[version.clone(), other.clone()]);
        match held.iter().chain(&wanted).find_map(against) {
            None => wanted.push(version),
            found => conflict = found,
        }
    }
    (wanted, conflict)
}
