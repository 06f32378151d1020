//! A folder of result folders, which several commands may share, even at once.

use std::collections::{HashMap, HashSet, VecDeque};
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::Context;
use vlab_console::exit::{Exit, Outcome};

use super::folder::SET_ASIDE;
use super::{Claim, Folder, RunResult};
use crate::spec::Experiment;

/// The digits of a run's identity in the name of its folder.
const NAME_DIGITS: usize = 12;

pub struct StudyFolder {
    root: Folder,
    /// What was finished when the folder was opened, by [`Experiment::identity`].
    finished: HashMap<String, (Folder, RunResult)>,
}

impl StudyFolder {
    /// As if it held no result.
    pub fn unread(root: Folder) -> Self {
        Self { root, finished: HashMap::new() }
    }

    /// Reads the results at any depth. It creates nothing.
    pub fn open(root: Folder) -> Self {
        let mut finished = HashMap::new();
        for folder in find_result_folders(root.path()).into_iter().flatten() {
            // What cannot be read is no result of any run, and is left as it is.
            let Ok(Some(result)) = folder.read_result() else { continue };
            if result.is_finished() && result.identity.is_some() {
                finished.entry(result.spec.identity()).or_insert((folder, result));
            }
        }
        Self { root, finished }
    }

    /// The finished result of `wanted`.
    pub fn take_finished(&mut self, wanted: &Experiment) -> Option<(Folder, RunResult)> {
        self.finished.remove(&wanted.identity())
    }

    /// A run's folder is `MODE-seedN`, with its identity added if `is_varied` or if another run has
    /// that name. So every command knows where another would have put it.
    pub fn claim(&self, wanted: &Experiment, is_varied: bool) -> Outcome<Claim> {
        let identity = &wanted.identity()[..NAME_DIGITS];
        let Some(lock) = self.root.lock(&format!(".making-{identity}"))? else {
            return Ok(Claim::Busy);
        };
        let name = format!("{}-seed{}", wanted.run.mode, wanted.run.seed);
        let plain = self.root.child(&name);
        let unique = self.root.child(&format!("{name}-{identity}"));
        let holds_it = |folder: &Folder| matches!(folder.read_result(), Ok(Some(result)) if result.is_run_of(wanted));
        let tries_plain = holds_it(&plain) || !(is_varied || unique.has_result());
        let mut claim = match tries_plain.then(|| plain.resume(wanted)) {
            None | Some(Ok(Claim::Busy)) => unique.resume_in_own_folder(wanted)?,
            Some(Err(failure)) if failure.exit == Exit::BadInput => {
                unique.resume_in_own_folder(wanted)?
            }
            Some(claim) => claim?,
        };
        if let Claim::Ours(reserved) = &mut claim {
            reserved.locks.push(lock);
        }
        Ok(claim)
    }
}

/// Each folder at or under `root` that has a `result.json`, and why any folder could not be listed.
pub fn find_result_folders(root: &Path) -> Vec<anyhow::Result<Folder>> {
    let mut found = Vec::new();
    let mut seen = HashSet::new();
    let mut waiting = VecDeque::from([root.to_owned()]);
    while let Some(path) = waiting.pop_front() {
        // Links are followed, so a folder may be reached twice, or from inside itself.
        if !seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())) {
            continue;
        }
        match subfolders(&path)
            .with_context(|| format!("cannot read the folder {}", path.display()))
        {
            Ok(subfolders) => waiting.extend(subfolders),
            Err(error) => found.push(Err(error)),
        }
        found.extend(Some(Folder::at(path)).filter(Folder::has_result).map(Ok));
    }
    found
}

fn subfolders(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let is_set_aside =
        |name: &str| name.strip_prefix(SET_ASIDE).is_some_and(|rest| rest.parse::<u32>().is_ok());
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
