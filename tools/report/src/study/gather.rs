//! Reading the result folders under a folder.

use std::fs;
use std::path::Path;

use anyhow::{Context, bail};
use vlab_console::exit::describe;
use vlab_experiment::results::{Folder, find_result_folders};

use super::run::{Leniency, Run};

#[derive(Default)]
pub struct Gathered {
    /// The oldest first.
    pub runs: Vec<Run>,
    /// Why each unreadable file or folder is so.
    pub left_out: Vec<String>,
}

/// Fails only if there is no readable result at all.
pub fn gather(root: &Path, leniency: Leniency) -> anyhow::Result<Gathered> {
    fs::read_dir(root).with_context(|| format!("cannot read the folder {}", root.display()))?;
    let mut found = Gathered::default();
    for folder in find_result_folders(root) {
        match folder.and_then(|folder| read_run(root, &folder, leniency)) {
            Ok(run) => found.runs.extend(run),
            Err(error) => found.left_out.push(describe(&error)),
        }
    }
    // An older release did not record when it made a run, so there only the file's date can tell.
    found.runs.sort_by_cached_key(|run| {
        let file = fs::metadata(root.join(&run.folder).join("result.json"));
        (run.made_by.as_ref().map(|made| made.time.clone()), file.and_then(|it| it.modified()).ok())
    });
    match (&found.runs[..], &found.left_out[..]) {
        ([], []) => bail!(
            "there is no result.json under {}; `vlab run --out DIR` makes one",
            root.display()
        ),
        ([], causes) => bail!("no result can be read: {}", causes.join("; ")),
        _ => Ok(found),
    }
}

fn read_run(root: &Path, folder: &Folder, leniency: Leniency) -> anyhow::Result<Option<Run>> {
    let path = Path::new(".").join(folder.path().strip_prefix(root).unwrap_or(folder.path()));
    let Some(result) = folder.read_result()? else { return Ok(None) };
    let mut run = Run::new(path, result, leniency);
    run.made_by = folder.read_command();
    Ok(Some(run))
}
