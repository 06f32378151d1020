//! `vlab store restore`: write a dump back, with its clocks and timestamps.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Read, Seek};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use bytes::Bytes;
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::Serialize;
use vlab_console::exit::{Exit, Failure, OrBadInput, Outcome};
use vlab_console::output;
use voldemort_proto::admin::Admin;
use voldemort_proto::frame::MAX_FRAME;
use voldemort_proto::{Client, Conflict, Copies, Versioned};

use super::line::Lines;
use super::replicas::{Batch, Put, Replicas};

/// What a put needs beside its key and value: the store's name and a clock of usual size.
const PUT_OVERHEAD: usize = 256;

#[derive(clap::Args)]
pub struct Args {
    /// The store's name. It must exist.
    name: String,
    /// What `vlab store dump` printed [default: standard input].
    file: Option<PathBuf>,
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
}

/// Exits with 1 if a version was left out for a conflict.
pub async fn run(client: &Client, admin: &Admin, args: Args, json: bool) -> Outcome {
    let replicas = Replicas::open(client, admin, &args.name, true).await?;
    let lines = Lines::new(&replicas.definition, false);
    let path = args.file.as_deref().filter(|&path| path != "-");
    let source = path.map_or("standard input".to_owned(), |path| path.display().to_string());
    let file = open(path, &source)?;

    // The whole dump is read first, so that a bad line leaves the store as it was.
    let checked = entries(&file, &lines)?.try_for_each(|entry| entry.map(drop));
    checked.with_context(|| format!("nothing was restored from {source}")).or_bad_input()?;

    let mut totals = Totals::default();
    let mut batch = Batch::default();
    let mut entries = entries(&file, &lines)?.peekable();
    while let Some((key, versions)) = entries.next().transpose()? {
        batch.add(key, versions);
        if batch.is_full() || entries.peek().is_none() {
            restore(&replicas, &lines, &mut batch, &mut totals).await.inspect_err(|_| {
                output::note("The restore is incomplete. Repeat the command to finish it.");
            })?;
        }
    }

    let Totals { keys, restored, present, superseded, conflicts } = totals;
    if json {
        output::json(&totals)?;
    } else {
        output::line(format_args!(
            "keys: {keys}, restored: {restored}, present: {present}, superseded: {superseded}, \
             conflicts: {conflicts}"
        ))?;
    }
    Ok(if conflicts == 0 { Exit::Done } else { Exit::Failed })
}

async fn restore(
    replicas: &Replicas,
    lines: &Lines,
    batch: &mut Batch,
    totals: &mut Totals,
) -> Outcome<()> {
    let (keys, dumped) = batch.take();
    let mut puts = Vec::new();
    for ((key, dumped), copies) in keys.iter().zip(dumped).zip(replicas.read(&keys).await?) {
        let (wanted, conflict) = choose(&dumped, &copies);
        let filling = Put::filling(key, &copies, &wanted);
        totals.keys += 1;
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

/// The dump as a file that can be read twice.
fn open(path: Option<&Path>, source: &str) -> Outcome<File> {
    let mut input: Box<dyn Read> = match path {
        None if io::stdin().is_terminal() => {
            return Err(Failure::bad_input("give a FILE, or pipe a dump in"));
        }
        None => Box::new(io::stdin()),
        Some(path) => {
            let file = File::open(path).with_context(|| format!("cannot read {source}"));
            let file = file.or_bad_input()?;
            if path.is_file() || path.is_dir() {
                return Ok(file);
            }
            Box::new(file)
        }
    };
    let copy =
        tempfile::tempfile().and_then(|mut copy| io::copy(&mut input, &mut copy).map(|_| copy));
    Ok(copy.with_context(|| format!("cannot copy {source} to a temporary file"))?)
}

fn entries(
    mut file: &File,
    lines: &Lines,
) -> io::Result<impl Iterator<Item = anyhow::Result<(Bytes, Vec<Versioned>)>>> {
    file.rewind()?;
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file);
    let numbered = BufReader::new(text).lines().zip(1u64..);
    let filled = numbered.filter(|(line, _)| !line.as_ref().is_ok_and(|it| it.trim().is_empty()));
    Ok(filled.map(|(line, number)| {
        let read = || {
            let (key, versions) = lines.read(&line?)?;
            let fits = |it: &Versioned| key.len() + it.value.len() + PUT_OVERHEAD <= MAX_FRAME;
            ensure!(
                versions.iter().all(fits),
                "it is over the server's limit of {MAX_FRAME} bytes"
            );
            Ok((key, versions))
        };
        read().with_context(|| format!("line {number}"))
    }))
}
