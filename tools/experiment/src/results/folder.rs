//! A result folder. Its files appear together, `result.json` last, and never replace any other.

use std::fs::{self, File, Permissions};
use std::io::{self, BufReader, BufWriter, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Context;
use passive_client::run::{Collected, Trace};
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;
use vlab_console::exit::{Failure, OrBadInput, Outcome};

use super::lock::Lock;
use super::made_by::MadeBy;
use super::{RunResult, Watched, files, kept_input};
use crate::spec::{Experiment, Input, Names, read_script};

const RESULT: &str = "result.json";
const ANSWER: &str = "answer.csv";
const CURVES: &str = "curves.csv";
const INPUT: &str = "input.json.gz";
const SCRIPT: &str = "program.star";
const TRACE: &str = "trace.jsonl";
const FIRST_STATES: &str = "trace-start.jsonl";
const SECTIONS: &str = "trace-sections.jsonl";
const FINAL_GRAPH: &str = "final-graph.csv";
const WATCHED: &str = "watched.jsonl";
const COMMAND: &str = "command.txt";
/// Every file that a result may have. One that is there beforehand would pass for the result's.
const FILES: &[&str] = &[
    ANSWER,
    CURVES,
    INPUT,
    SCRIPT,
    TRACE,
    FIRST_STATES,
    SECTIONS,
    FINAL_GRAPH,
    WATCHED,
    COMMAND,
    RESULT,
];
const LOGS: &str = "logs";
/// Starts the name of a file that is being written.
const PARTIAL: &str = ".partial-";
/// Followed by a number, it holds an attempt that has since been made again.
pub const SET_ASIDE: &str = "unfinished-";

#[derive(Clone, Debug)]
pub struct Folder(PathBuf);

/// What became of the wish to make a run.
pub enum Claim {
    Ours(Reserved),
    /// It has been made already.
    Made(Box<RunResult>),
    /// Another command is at work on it.
    Busy,
}

/// A folder that is ready for a result, and that no other command will write to.
pub struct Reserved {
    pub folder: Folder,
    pub(super) locks: Vec<Lock>,
}

impl Folder {
    pub fn at(path: PathBuf) -> Self {
        // A path that ends in a dot cannot be created.
        Self(path.components().collect())
    }

    /// The folder given, or a new dated one under `results/`. Nothing is created yet.
    pub fn choose(given: Option<PathBuf>, program: &str) -> Self {
        Self::at(given.unwrap_or_else(|| {
            let now =
                humantime::format_rfc3339_seconds(SystemTime::now()).to_string().replace(':', "");
            let program = program.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
            // The process id keeps apart the commands that start in the same second.
            Path::new("results").join(format!("{now}-{program}-{}", std::process::id()))
        }))
    }

    pub fn child(&self, name: &str) -> Self {
        Self(self.0.join(name))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Where the roles of a run on several hosts log. Logs that are there already stay apart.
    pub fn logs(&self) -> PathBuf {
        let usual = self.0.join(LOGS);
        if usual.exists() { self.unused_path(&format!("{LOGS}-")) } else { usual }
    }

    /// `stem` with the first number that is free.
    fn unused_path(&self, stem: &str) -> PathBuf {
        let mut paths = (1..).map(|number| self.0.join(format!("{stem}{number}")));
        paths.find(|path| !path.exists()).unwrap_or_default()
    }

    pub fn has_result(&self) -> bool {
        self.0.join(RESULT).exists()
    }

    /// `result.json` as it stands, with no field added or left out.
    pub fn read_fields(&self) -> anyhow::Result<Option<serde_json::Value>> {
        let path = self.0.join(RESULT);
        let text = match fs::read(&path) {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return Ok(None);
            }
            text => text.with_context(|| format!("cannot read {}", path.display()))?,
        };
        serde_json::from_slice(&text).map(Some).with_context(|| self.not_a_result())
    }

    pub fn read_result(&self) -> anyhow::Result<Option<RunResult>> {
        let fields = self.read_fields()?;
        fields.as_ref().map(RunResult::from_json).transpose().with_context(|| self.not_a_result())
    }

    fn not_a_result(&self) -> String {
        format!("{} is not a result", self.0.join(RESULT).display())
    }

    /// The result's settings `then` with their script, and the input that the run had.
    pub fn read_experiment(&self, then: &Experiment) -> Outcome<(Experiment, Input)> {
        if !then.knows_its_files() {
            return Err(Failure::bad_input(
                "this result names a part file or a delay file by its path alone, so what the run read is unknown",
            ));
        }
        let clients = then.run.clients;
        let kept = self.read_if_there(INPUT, |path| kept_input::read(File::open(path)?, clients));
        let input = kept.or_bad_input()?.map_or_else(|| Input::again(then), Ok)?;
        input.check_is_of(then)?;
        let script = self.read_if_there(SCRIPT, |path| Ok(read_script(path)?)).or_bad_input()?;
        Ok((then.clone().with_script(script)?, input))
    }

    /// `None` for an older result.
    pub fn read_command(&self) -> Option<MadeBy> {
        MadeBy::parse(&fs::read_to_string(self.0.join(COMMAND)).ok()?)
    }

    /// An older trace has its lines only.
    pub fn read_trace(&self) -> anyhow::Result<Option<Trace>> {
        let Some(lines) = self.read_lines(TRACE)? else { return Ok(None) };
        Ok(Some(Trace {
            lines,
            first_states: self.read_lines(FIRST_STATES)?.unwrap_or_default(),
            sections: self.read_lines(SECTIONS)?.unwrap_or_default(),
        }))
    }

    fn read_lines<T: DeserializeOwned>(&self, name: &str) -> anyhow::Result<Option<Vec<T>>> {
        self.read_if_there(name, |path| files::read_json_lines(BufReader::new(File::open(path)?)))
    }

    fn read_if_there<T>(
        &self,
        name: &str,
        read: impl FnOnce(&Path) -> anyhow::Result<T>,
    ) -> anyhow::Result<Option<T>> {
        let path = self.0.join(name);
        let contents = path.exists().then(|| read(&path)).transpose();
        contents.with_context(|| format!("cannot read {}", path.display()))
    }

    /// The tables that differ in `other`.
    pub fn files_differing_from(&self, other: &Self) -> Vec<&'static str> {
        let differs = |name: &&str| {
            let ours = fs::read(self.0.join(name));
            ours.is_ok() && ours.ok() != fs::read(other.0.join(name)).ok()
        };
        [ANSWER, CURVES].into_iter().filter(differs).collect()
    }

    /// Reserves the folder, or refuses because it has a result or a file named like one of a result's.
    pub fn reserve(&self) -> Outcome<Reserved> {
        let lock = self.lock(".writing")?;
        let lock = lock.ok_or_else(|| self.refusal("is in use by another command"))?;
        if self.has_result() {
            return Err(self.refusal("already holds a result, which is never overwritten"));
        }
        self.reserved_with(lock)
    }

    fn reserved_with(&self, lock: Lock) -> Outcome<Reserved> {
        if let Some(name) = self.files().next() {
            return Err(self.refusal(&format!(
                "already holds {name}, which a result would replace or be mixed with"
            )));
        }
        // Under the lock, these can only be a killed command's.
        for entry in fs::read_dir(&self.0)?.flatten() {
            if entry.file_name().to_string_lossy().starts_with(PARTIAL) {
                let _ = fs::remove_file(entry.path());
            }
        }
        Ok(Reserved { folder: self.clone(), locks: vec![lock] })
    }

    /// Those of [`FILES`] that are there, if only as a broken link.
    fn files(&self) -> impl Iterator<Item = &'static str> {
        FILES.iter().copied().filter(|name| self.0.join(name).symlink_metadata().is_ok())
    }

    /// As [`resume`](Self::resume), in a folder that is named after the run. Whatever is there
    /// in place of a readable result is the wreck of an attempt at it, and is set aside.
    pub(super) fn resume_in_own_folder(&self, wanted: &Experiment) -> Outcome<Claim> {
        let is_wreck = !matches!(self.read_result(), Ok(Some(_))) && self.files().next().is_some();
        if is_wreck && let Some(_lock) = self.lock(".writing")? {
            tracing::warn!(
                "{} holds no readable result, so the run is made again",
                self.0.display()
            );
            self.set_aside()?;
        }
        self.resume(wanted)
    }

    /// Finds a finished result of `wanted` here, or else reserves the folder for one. An unfinished
    /// result of that run is moved into a subfolder.
    pub fn resume(&self, wanted: &Experiment) -> Outcome<Claim> {
        // A folder that is only read need not be writable.
        if let Some(earlier) = self.result_of(wanted)?.filter(RunResult::is_finished) {
            return Ok(Claim::Made(earlier.into()));
        }
        let Some(lock) = self.lock(".writing")? else { return Ok(Claim::Busy) };
        match self.result_of(wanted)? {
            Some(earlier) if earlier.is_finished() => return Ok(Claim::Made(earlier.into())),
            Some(_) => self.set_aside()?,
            None => {}
        }
        self.reserved_with(lock).map(Claim::Ours)
    }

    /// A result of another run is refused.
    fn result_of(&self, wanted: &Experiment) -> Outcome<Option<RunResult>> {
        match self.read_result().or_bad_input()? {
            Some(earlier) if !earlier.is_run_of(wanted) => {
                let difference = wanted.difference_from(&earlier.spec);
                let difference = difference.as_deref().unwrap_or("it has no identity");
                Err(self
                    .refusal(&format!("already holds a result with other settings: {difference}")))
            }
            earlier => Ok(earlier),
        }
    }

    fn refusal(&self, why: &str) -> Failure {
        Failure::bad_input(format_args!("{} {why}; choose another --out", self.0.display()))
    }

    /// This also finds now, and not after hours, that a result would have nowhere to go.
    pub(super) fn lock(&self, name: &str) -> anyhow::Result<Option<Lock>> {
        let lock = fs::create_dir_all(&self.0).and_then(|()| Lock::try_take(self.0.join(name)));
        lock.with_context(|| format!("cannot write to {}", self.0.display()))
    }

    fn set_aside(&self) -> anyhow::Result<()> {
        let aside = self.unused_path(SET_ASIDE);
        let logs = self.0.join(LOGS).exists().then_some(LOGS);
        let moved = fs::create_dir(&aside).and_then(|()| {
            let mut names = logs.into_iter().chain(self.files());
            names.try_for_each(|name| fs::rename(self.0.join(name), aside.join(name)))
        });
        moved.with_context(|| {
            format!("cannot set the unfinished result in {} aside", self.0.display())
        })
    }

    fn filled(
        &self,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<NamedTempFile> {
        let temporary = tempfile::Builder::new()
            .prefix(PARTIAL)
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(&self.0)?;
        let mut out = BufWriter::new(temporary);
        fill(&mut out)?;
        let file = out.into_inner().map_err(io::IntoInnerError::into_error)?;
        file.as_file().sync_all()?;
        Ok(file)
    }
}

impl Reserved {
    /// What a run under `--watch` has mended since its result was written, in place of the last list.
    pub fn write_watched(&self, mended: &[Watched]) -> io::Result<()> {
        self.folder
            .filled(|out| files::write_json_lines(out, mended))?
            .persist(self.folder.0.join(WATCHED))?;
        Ok(())
    }

    /// `input` is kept beside the result if the settings alone could not make it again.
    pub fn write(
        &self,
        result: &RunResult,
        collected: &Collected,
        names: &Names,
        input: Option<&Input>,
    ) -> Outcome<()> {
        let written = self.stage(result, collected, names, input).and_then(|all| self.place(all));
        let folder = self.folder.0.display();
        Ok(written.with_context(|| format!("cannot write the result to {folder}"))?)
    }

    /// Writes every file under a temporary name, so that a full disk leaves nothing behind.
    fn stage(
        &self,
        result: &RunResult,
        collected: &Collected,
        names: &Names,
        input: Option<&Input>,
    ) -> io::Result<Vec<(&'static str, NamedTempFile)>> {
        let folder = &self.folder;
        let spec = &result.spec;
        let needs_keeping =
            !spec.is_generated() || spec.has_part_file() || spec.setup.start_file.is_some();
        let mut staged = Vec::new();
        if needs_keeping && let Some(input) = input {
            staged.push((INPUT, folder.filled(|out| kept_input::write(out, input))?));
        }
        if let Some(script) = &spec.run.script {
            staged.push((SCRIPT, folder.filled(|out| out.write_all(script.as_bytes()))?));
        }
        if let Some(Trace { first_states, lines, sections }) = &collected.trace {
            staged.push((TRACE, folder.filled(|out| files::write_json_lines(out, lines))?));
            let first_states = folder.filled(|out| files::write_json_lines(out, first_states))?;
            staged.push((FIRST_STATES, first_states));
            if !sections.is_empty() {
                staged
                    .push((SECTIONS, folder.filled(|out| files::write_json_lines(out, sections))?));
            }
        }
        if !collected.columns.is_empty() {
            let answer =
                folder.filled(|out| files::write_answer(out, &collected.columns, names))?;
            staged.push((ANSWER, answer));
        }
        if let Some(graph) = &collected.final_graph {
            staged.push((FINAL_GRAPH, folder.filled(|out| files::write_edges(out, graph, names))?));
        }
        staged.push((CURVES, folder.filled(|out| files::write_curves(out, collected))?));
        staged.push((COMMAND, folder.filled(|out| write!(out, "{}", MadeBy::this_process()))?));
        staged.push((RESULT, folder.filled(|out| files::write_json_lines(out, &[result]))?));
        Ok(staged)
    }

    /// Gives all files their names, or none.
    fn place(&self, staged: Vec<(&str, NamedTempFile)>) -> io::Result<()> {
        let mut placed = Vec::new();
        for (name, file) in staged {
            let path = self.folder.0.join(name);
            if let Err(failed) = file.persist_noclobber(&path) {
                placed.into_iter().try_for_each(fs::remove_file)?;
                return Err(io::Error::other(format!("{name}: {}", failed.error)));
            }
            placed.push(path);
        }
        Ok(())
    }
}

impl Drop for Reserved {
    fn drop(&mut self) {
        // The folder's own lock comes first, and must go before an empty folder can.
        self.locks.drain(..1);
        let _ = fs::remove_dir(&self.folder.0);
    }
}
