//! `vlab report`.

use std::path::{Path, PathBuf};

use anyhow::Context;
use vlab_console::exit::{Exit, OrBadInput, Outcome};
use vlab_console::output;
use vlab_report::{Contents, Leniency, Published, Request, Study};

#[derive(Default, clap::Args)]
pub struct Args {
    /// A result folder, or any folder above result folders.
    dir: PathBuf,
    /// Draw against this setting or counter, such as rtt [default: each setting that varies].
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    x: Vec<String>,
    /// Draw this counter, such as overlaps, or `benefit` [default: the convergence time]. In a study
    /// of more than six cases, `enabled-nodes`, `switched-clients`,
    /// `throughput` and `time-share` add those figures.
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    y: Vec<String>,
    /// Set these times beside the study's: a CSV file with the columns folder, mode and
    /// convergence_s, such as tools/experiments/paper.csv.
    #[arg(long, value_name = "FILE")]
    published: Option<PathBuf>,
    /// Average the runs whose delays were distorted too, and mark their figures.
    #[arg(long)]
    with_distorted: bool,
    /// Average runs that different commits of one release of vlab made.
    #[arg(long)]
    mix_commits: bool,
    /// Where the page, figures and tables go, replacing an earlier report [default: DIR/report].
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Print one line of JSON that names the files, and nothing else.
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Outcome {
    let written = write(&args)?;
    if args.json {
        output::json(&written)?;
    } else {
        output::line(&written)?;
    }
    Ok(Exit::Done)
}

/// The report that `vlab report DIR` writes.
pub fn write_usual(dir: &Path) -> Outcome<Written> {
    write(&Args { dir: dir.to_owned(), ..Args::default() })
}

#[derive(serde::Serialize)]
pub struct Written {
    page: String,
    files: Vec<String>,
    runs: usize,
    left_out: Vec<String>,
    #[serde(skip)]
    comparison: String,
}

impl std::fmt::Display for Written {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}\n\nThe report is {}", self.comparison, self.page)
    }
}

fn write(args: &Args) -> Outcome<Written> {
    let leniency =
        Leniency { with_distorted: args.with_distorted, mixes_commits: args.mix_commits };
    let study = Study::read(&args.dir, leniency).or_bad_input()?;
    let mut request = Request::default();
    args.x.iter().try_for_each(|x| request.add_x(&study, x)).context("--x").or_bad_input()?;
    args.y.iter().try_for_each(|y| request.add_y(&study, y)).context("--y").or_bad_input()?;
    if let Some(path) = &args.published {
        request.published = Published::read(path, &study).context("--published").or_bad_input()?;
    }

    let contents = Contents::of(&study, &request);
    contents.left_out.iter().for_each(|why| tracing::warn!("left out: {why}"));
    contents.undrawn.iter().for_each(|why| tracing::warn!("{why}"));
    let out = args.out.clone().unwrap_or_else(|| args.dir.join("report"));
    let files = vlab_report::publish(&study, &contents, &out)?;
    Ok(Written {
        page: out.join(&files[0]).display().to_string(),
        files,
        runs: study.run_count(),
        left_out: contents.left_out.clone(),
        comparison: vlab_report::comparison_of_study(&study),
    })
}
