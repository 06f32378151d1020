//! `vlab report`.

use std::path::PathBuf;

use crate::exit::{Exit, OrBadInput, Outcome};
use crate::output;
use crate::report::{self, Study};

#[derive(clap::Args)]
pub struct Args {
    /// A result folder, or any folder above result folders.
    dir: PathBuf,
    /// Where the page, figures and tables go, replacing an earlier report [default: DIR/report].
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Print one line of JSON that names the files, and nothing else.
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Outcome {
    let study = Study::read(&args.dir).or_bad_input()?;
    study.left_out.iter().for_each(|why| tracing::warn!("left out: {why}"));
    let out = args.out.unwrap_or_else(|| args.dir.join("report"));
    let files = report::publish(&study, &out)?;
    let page = out.join(&files[0]).display().to_string();
    if args.json {
        let (runs, left_out) = (study.run_count(), &study.left_out);
        output::json(
            &serde_json::json!({"page": page, "files": files, "runs": runs, "left_out": left_out}),
        )?;
    } else {
        output::line(format_args!(
            "{}\n\nThe report is {page}",
            report::comparison_by_case(&study)
        ))?;
    }
    Ok(Exit::Done)
}
