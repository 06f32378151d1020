//! A result folder. Each file appears whole or not at all, `result.json` last.

use std::fs::{self, Permissions};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Context;
use passive_client::Answer;
use passive_client::run::Collected;
use tempfile::NamedTempFile;

use super::RunResult;
use super::record::FORMAT;
use crate::exit::{Failure, OrBadInput, Outcome};
use crate::experiment::Names;
use crate::graph::csv_cell;

const RESULT: &str = "result.json";
const ANSWER: &str = "answer.csv";
const CURVES: &str = "curves.csv";

#[derive(Clone, Debug)]
pub struct Folder(PathBuf);

impl Folder {
    pub fn at(path: PathBuf) -> Self {
        Self(path)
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

    pub fn into_path(self) -> PathBuf {
        self.0
    }

    pub fn read_result(&self) -> anyhow::Result<Option<RunResult>> {
        let path = self.0.join(RESULT);
        let text = match fs::read(&path) {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return Ok(None);
            }
            text => text.with_context(|| format!("cannot read {}", path.display()))?,
        };
        let unreadable = || format!("{} is not a result", path.display());
        let fields: serde_json::Value = serde_json::from_slice(&text).with_context(unreadable)?;
        if let Some(format) = fields["format"].as_u64().filter(|&format| format > FORMAT.into()) {
            anyhow::bail!(
                "{} has format {format}, and this release reads up to {FORMAT}",
                path.display()
            );
        }
        serde_json::from_value(fields).with_context(unreadable)
    }

    /// Makes the folder ready for a result, or refuses because it has one.
    ///
    /// With `resumed`, a finished result of those same settings is returned instead, and an
    /// unfinished one is moved into a subfolder.
    pub fn claim(&self, resumed: Option<&RunResult>) -> Outcome<Option<RunResult>> {
        let path = self.0.display();
        if let Some(earlier) = self.read_result().or_bad_input()? {
            let refuse = |why| {
                Failure::bad_input(format_args!("{path} already holds {why}; choose another --out"))
            };
            let wanted =
                resumed.ok_or_else(|| refuse("a result, which is never overwritten".to_owned()))?;
            if let Some(difference) = earlier.differing_setting(wanted) {
                return Err(refuse(format!("a result with other settings: {difference}")));
            }
            if earlier.is_finished() {
                return Ok(Some(earlier));
            }
            self.set_aside()
                .with_context(|| format!("cannot set the unfinished result in {path} aside"))?;
        }
        // Better to learn now than after hours that the result has nowhere to go.
        let probe = fs::create_dir_all(&self.0).and_then(|()| self.temporary());
        probe.with_context(|| format!("cannot write to {path}"))?;
        Ok(None)
    }

    fn set_aside(&self) -> io::Result<()> {
        let mut attempts = (1..).map(|number| self.0.join(format!("unfinished-{number}")));
        let aside = attempts.find(|path| !path.exists()).unwrap_or_default();
        fs::create_dir(&aside)?;
        let present = [CURVES, RESULT].into_iter().filter(|name| self.0.join(name).exists());
        present.into_iter().try_for_each(|name| fs::rename(self.0.join(name), aside.join(name)))
    }

    pub fn remove_if_empty(&self) {
        // A folder with anything in it stays, which is the point.
        let _ = fs::remove_dir(&self.0);
    }

    pub fn write(&self, result: &RunResult, collected: &Collected, names: &Names) -> Outcome<()> {
        let write_all = || -> io::Result<()> {
            if self.0.join(RESULT).exists() {
                return Err(io::Error::other("another result has appeared there"));
            }
            if let Some(answers) = &collected.answers {
                self.filled(|out| write_answers(out, answers, names))?
                    .persist(self.0.join(ANSWER))?;
            }
            self.filled(|out| write_curves(out, collected))?.persist(self.0.join(CURVES))?;
            let line = serde_json::to_string(result)?;
            self.filled(|out| writeln!(out, "{line}"))?.persist_noclobber(self.0.join(RESULT))?;
            Ok(())
        };
        Ok(write_all()
            .with_context(|| format!("cannot write the result to {}", self.0.display()))?)
    }

    fn temporary(&self) -> io::Result<NamedTempFile> {
        tempfile::Builder::new()
            .prefix(".partial-")
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(&self.0)
    }

    fn filled(
        &self,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<NamedTempFile> {
        let mut out = BufWriter::new(self.temporary()?);
        fill(&mut out)?;
        let file = out.into_inner().map_err(io::IntoInnerError::into_error)?;
        file.as_file().sync_all()?;
        Ok(file)
    }
}

fn write_answers(out: &mut dyn Write, answers: &[Answer], names: &Names) -> io::Result<()> {
    let mut table = csv::Writer::from_writer(out);
    table.write_record(["node", "value"])?;
    let cell = |node| csv_cell(&names.get(node)).into_owned();
    for (node, answer) in (0..).zip(answers) {
        let value = match *answer {
            Answer::Number(number) => number.to_string(),
            Answer::Node(partner) => cell(partner),
            _ => String::new(),
        };
        table.write_record([cell(node), value])?;
    }
    table.flush()
}

fn write_curves(out: &mut dyn Write, collected: &Collected) -> io::Result<()> {
    writeln!(out, "curve,time_s,value")?;
    for (time, rate) in &collected.throughput {
        writeln!(out, "operations_per_s,{},{rate:.1}", time.as_secs_f64())?;
    }
    for (time, count) in &collected.enabled {
        writeln!(out, "enabled_nodes,{},{count}", time.as_secs_f64())?;
    }
    Ok(())
}
