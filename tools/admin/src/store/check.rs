//! `vlab store check`: compare the replicas of every key.

use bytes::Bytes;
use serde_json::{Value, json};
use vlab_console::exit::{Exit, Outcome};
use vlab_console::output;
use voldemort_proto::admin::Admin;
use voldemort_proto::{Client, Conflict, Copies, CopyState};

use super::line::Lines;
use super::replicas::{Batch, Put, Replicas};
use super::survey::{failure, listed};

#[derive(clap::Args)]
pub struct Args {
    /// The store's name.
    name: String,
    /// Copy versions to the replicas that lack them.
    #[arg(long)]
    repair: bool,
    /// Also copy the keys that some replica lacks altogether. One whose delete missed a replica returns.
    #[arg(long, requires = "repair")]
    revive: bool,
}

struct Check {
    replicas: Replicas,
    lines: Lines,
    args: Args,
    json: bool,
    differing: u64,
    conflicts: u64,
    /// Those that were left alone.
    unconfirmed: u64,
    repaired: u64,
}

/// Exits with 1 if any key is left on which the replicas differ.
pub async fn run(client: &Client, admin: &Admin, args: Args, json: bool) -> Outcome {
    let replicas = Replicas::open(client, admin, &args.name, args.repair).await?;
    let mut dump = admin.dump(&replicas.definition);
    let unread = dump.replicas_read().iter().filter(|&&read| read == 0).count();
    if unread > 0 {
        tracing::warn!("{unread} partitions have no replica on these nodes, and are not checked");
    }
    let lines = Lines::new(&replicas.definition, false);
    let mut check = Check {
        replicas,
        lines,
        args,
        json,
        differing: 0,
        conflicts: 0,
        unconfirmed: 0,
        repaired: 0,
    };
    let mut suspects = Batch::default();
    let mut keys = 0u64;
    while let Some((key, scanned)) = dump.next_copies().await.map_err(|error| failure(&[error]))? {
        keys += 1;
        let copies: Copies =
            check.replicas.of(&key).map(|node| (node, scanned.on(node).to_vec())).collect();
        if differ(&copies) {
            suspects.add(key, copies.versions());
        }
        if suspects.is_full() {
            check.settle(&suspects.take().0).await?;
        }
    }
    check.settle(&suspects.take().0).await?;

    let Check { differing, conflicts, unconfirmed, repaired, .. } = check;
    output::note(format_args!(
        "keys: {keys}, differing: {differing}, in conflict: {conflicts}, unconfirmed: {unconfirmed}, \
         repaired: {repaired}"
    ));
    if conflicts > 0 {
        output::note(
            "A conflict is never repaired. `vlab kv replicas KEY` shows it, and says how to settle it.",
        );
    }
    if unconfirmed > 0 {
        output::note(
            "An unconfirmed key missed either a put or a delete. Delete those that should be gone, \
             and then copy the rest with --repair --revive.",
        );
    }
    Ok(if repaired == differing { Exit::Done } else { Exit::Failed })
}

fn differ(copies: &Copies) -> bool {
    copies.states().iter().any(|(_, state)| *state != CopyState::Current)
}

impl Check {
    /// Reads the keys again, since the nodes were scanned at different times and clients go on.
    async fn settle(&mut self, keys: &[Bytes]) -> Outcome<()> {
        let mut puts = Vec::new();
        let mut report = Vec::new();
        let read = keys.iter().zip(self.replicas.read(keys).await?);
        for (key, copies) in read.filter(|(_, copies)| differ(copies)) {
            let versions = copies.versions();
            let in_conflict = Conflict::among(&versions).is_some();
            let unconfirmed = copies.is_unconfirmed() && !in_conflict && !self.args.revive;
            let repairs = self.args.repair && !in_conflict && !unconfirmed;
            if repairs {
                puts.extend(Put::filling(key, &copies, &versions));
            }
            self.differing += 1;
            self.conflicts += u64::from(in_conflict);
            self.unconfirmed += u64::from(unconfirmed);
            self.repaired += u64::from(repairs);
            report.push(self.describe(key, &copies, repairs));
        }
        self.replicas.write(puts).await?;
        if !report.is_empty() {
            output::line(report.join("\n"))?;
        }
        Ok(())
    }

    fn describe(&self, key: &Bytes, copies: &Copies, repaired: bool) -> String {
        let mut states = copies.states();
        states.sort_by_key(|(node, _)| *node);
        if self.json {
            let replicas = states
                .iter()
                .map(|(node, state)| json!({"node": node, "state": state.to_string()}));
            let mut line = self.lines.key(key);
            line.insert("replicas".into(), replicas.collect());
            line.insert("repaired".into(), repaired.into());
            return Value::Object(line).to_string();
        }
        let states = listed(states.iter().map(|(node, state)| format!("node {node} {state}")));
        let outcome = if repaired { "\trepaired" } else { "" };
        format!("{}\t{states}{outcome}", self.lines.key_text(key))
    }
}
