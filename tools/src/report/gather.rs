//! Finding and reading the result folders under a folder.

use std::collections::{HashSet, VecDeque};
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};

use super::cases::{Curves, Run};
use crate::exit::describe;
use crate::results::Folder;

#[derive(Default)]
pub struct Gathered {
    pub runs: Vec<Run>,
    /// Why each unreadable file or folder is so.
    pub left_out: Vec<String>,
}

/// Fails only if there is no readable result at all.
pub fn gather(root: &Path) -> anyhow::Result<Gathered> {
    fs::read_dir(root).with_context(|| format!("cannot read the folder {}", root.display()))?;
    let (mut found, mut seen) = (Gathered::default(), HashSet::new());
    let mut waiting = VecDeque::from([root.to_owned()]);
    while let Some(folder) = waiting.pop_front() {
        // Links are followed, so a folder may be reached twice, or from inside itself.
        if !seen.insert(folder.canonicalize().unwrap_or_else(|_| folder.clone())) {
            continue;
        }
        let listed = subfolders(&folder)
            .map(|subfolders| waiting.extend(subfolders))
            .with_context(|| format!("cannot read the folder {}", folder.display()));
        if let Err(error) = listed.and_then(|()| found.add_run(root, &folder)) {
            found.left_out.push(describe(&error));
        }
    }
    match (&found.runs[..], &found.left_out[..]) {
        ([], []) => bail!(
            "there is no result.json under {}; `vlab run --out DIR` makes one",
            root.display()
        ),
        ([], causes) => bail!("no result can be read: {}", causes.join("; ")),
        _ => Ok(found),
    }
}

fn subfolders(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.path().is_dir() && !is_set_aside(&entry.file_name().to_string_lossy()) {
            paths.push(entry.path());
        }
    }
    paths.sort();
    Ok(paths)
}

/// A resumed sweep keeps the attempts that it has since made again in `unfinished-N`.
fn is_set_aside(name: &str) -> bool {
    name.strip_prefix("unfinished-").is_some_and(|number| number.parse::<u32>().is_ok())
}

impl Gathered {
    fn add_run(&mut self, root: &Path, folder: &Path) -> anyhow::Result<()> {
        let Some(result) = Folder::at(folder.to_owned()).read_result()? else {
            let path = folder.join("result.json");
            ensure!(!path.exists(), "{} is not a result", path.display());
            return Ok(());
        };
        let path = folder.join("curves.csv");
        let curves = read_curves(&path).unwrap_or_else(|error| {
            self.left_out.push(format!("{}: {}", path.display(), describe(&error)));
            Curves::default()
        });
        let folder = Path::new(".").join(folder.strip_prefix(root).unwrap_or(folder));
        self.runs.push(Run { folder, result, curves });
        Ok(())
    }
}

fn read_curves(path: &Path) -> anyhow::Result<Curves> {
    let mut curves = Curves::default();
    let text = match fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(curves),
        text => text?,
    };
    let amount = |field: &str| field.parse().ok().filter(|value| (0.0..1e18).contains(value));
    for (line, number) in text.lines().zip(1..).skip(1).filter(|(line, _)| !line.is_empty()) {
        let mut fields = line.split(',');
        let curve = match fields.next() {
            Some("operations_per_s") => &mut curves.throughput,
            Some("enabled_nodes") => &mut curves.enabled,
            // A later release may record more curves.
            _ => continue,
        };
        let point = fields.next().and_then(amount).zip(fields.next().and_then(amount));
        curve.push(point.with_context(|| format!("line {number} is not CURVE,TIME,VALUE"))?);
    }
    Ok(curves)
}
