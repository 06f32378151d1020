//! Convergence times from elsewhere, such as a paper's, each for the runs in one folder.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use encoding_rs_io::DecodeReaderBytes;
use passive_client::run::Mode;
use serde::Deserialize;

use super::compare::Pair;
use super::study::{Series, Study};

const MOST_BYTES: u64 = 1 << 20;
const COLUMNS: [&str; 3] = ["folder", "mode", "convergence_s"];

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
    mode: String,
    convergence_s: String,
}

impl Published {
    pub fn read(path: &Path, study: &Study) -> anyhow::Result<Self> {
        let times = read_times(path).with_context(|| path.display().to_string())?;
        let published = Self { times, root: std::path::absolute(&study.root)? };
        ensure!(
            study.series().any(|series| published.time_of(series).is_some()),
            "{}: no row names the folder and the mode of a run of this study",
            path.display()
        );
        Ok(published)
    }

    /// `None` if either time is missing or only a bound.
    pub(super) fn speedup(&self, pair: Pair<'_>) -> Option<f64> {
        let seconds = |series| Some(self.time_of(series).filter(|time| !time.is_bound)?.seconds);
        Some(seconds(pair.baseline)? / seconds(pair.series)?)
    }

    pub(super) fn time_of(&self, series: &Series) -> Option<&Time> {
        let is_in = |folder: &Path| {
            let holder = |run: &Path| Some(self.root.join(run).parent()?.ends_with(folder));
            series.runs.iter().all(|run| holder(&run.folder) == Some(true))
        };
        self.times.iter().find(|time| time.mode == series.mode && is_in(&time.folder))
    }
}

fn read_times(path: &Path) -> anyhow::Result<Vec<Time>> {
    let mut file = File::open(path)?.take(MOST_BYTES);
    let text = io::read_to_string(DecodeReaderBytes::new(&mut file));
    ensure!(file.limit() > 0, "it is larger than 1 MiB, which no table of times is");
    let text = text?;

    let head = text.lines().find(|line| !line.is_empty() && !line.starts_with('#'));
    let separator = head.unwrap_or_default().bytes().find(|byte| b",;\t".contains(byte));
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(separator.unwrap_or(b','))
        .comment(Some(b'#'))
        .trim(csv::Trim::All)
        .from_reader(text.as_bytes());
    let head: csv::StringRecord = reader.headers()?.iter().map(str::to_lowercase).collect();
    ensure!(
        COLUMNS.iter().all(|column| head.iter().any(|name| name == *column)),
        "its first row must name the columns {}",
        COLUMNS.join(", ")
    );
    let mut times: Vec<Time> = Vec::new();
    for record in reader.records() {
        let record = record?;
        if record.iter().all(str::is_empty) {
            continue;
        }
        let line = record.position().map_or(0, csv::Position::line);
        let time =
            Time::of(record.deserialize(Some(&head))?).with_context(|| format!("line {line}"))?;
        let is_same = |other: &Time| (&other.folder, other.mode) == (&time.folder, time.mode);
        ensure!(!times.iter().any(is_same), "{} has two times", time.name());
        times.push(time);
    }
    Ok(times)
}

impl Time {
    fn of(Row { folder, mode, convergence_s }: Row) -> anyhow::Result<Self> {
        let mode = Mode::deserialize(serde_json::json!(mode.to_lowercase()))?;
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
