//! Convergence times from elsewhere, such as a paper's, each for the runs in one folder.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use passive_client::run::Mode;
use serde::Deserialize;

use super::study::{Series, Study};

#[derive(Default)]
pub struct Published {
    times: Vec<Time>,
    /// The study's folder, from the root of the file system.
    root: PathBuf,
}

pub struct Time {
    /// The end of the path of the folder that holds the result folders.
    folder: PathBuf,
    mode: Mode,
    pub seconds: f64,
    /// Whether the run would have taken longer.
    pub is_bound: bool,
}

#[derive(Deserialize)]
struct Row {
    folder: PathBuf,
    mode: Mode,
    convergence_s: String,
}

impl Published {
    pub fn read(path: &Path, study: &Study) -> anyhow::Result<Self> {
        let read = || {
            let mut reader = csv::ReaderBuilder::new();
            let mut reader = reader.comment(Some(b'#')).trim(csv::Trim::All).from_path(path)?;
            let mut times: Vec<Time> = Vec::new();
            for row in reader.deserialize() {
                let time = Time::of(row?)?;
                let is_same =
                    |other: &Time| (&other.folder, other.mode) == (&time.folder, time.mode);
                ensure!(!times.iter().any(is_same), "{} has two times", time.name());
                times.push(time);
            }
            let published = Self { times, root: std::path::absolute(&study.root)? };
            let is_used = study.series().any(|series| published.time_of(series).is_some());
            ensure!(is_used, "no row names the folder and the mode of a run of this study");
            Ok(published)
        };
        read().with_context(|| path.display().to_string())
    }

    pub(super) fn time_of(&self, series: &Series) -> Option<&Time> {
        let is_in = |folder: &Path| {
            let holder = |run: &Path| Some(self.root.join(run).parent()?.ends_with(folder));
            series.runs.iter().all(|run| holder(&run.folder) == Some(true))
        };
        self.times.iter().find(|time| time.mode == series.mode && is_in(&time.folder))
    }
}

impl Time {
    fn of(Row { folder, mode, convergence_s }: Row) -> anyhow::Result<Self> {
        let bound = convergence_s.strip_prefix('>');
        let seconds = bound.unwrap_or(&convergence_s).trim().parse().unwrap_or(f64::NAN);
        let time = Self { folder, mode, seconds, is_bound: bound.is_some() };
        ensure!(time.folder.file_name().is_some(), "a row for {mode} names no folder");
        ensure!(
            seconds.is_finite() && seconds > 0.0,
            "{} has {convergence_s:?}, which is no number of seconds",
            time.name()
        );
        Ok(time)
    }

    fn name(&self) -> String {
        format!("{} in {}", self.mode, self.folder.display())
    }
}
