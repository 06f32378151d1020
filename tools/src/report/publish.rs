//! What a report holds, and writing it to a folder.

use std::path::Path;
use std::{fs, io};

use anyhow::Context;

use super::chart::SIGNATURE;
use super::delay_table::delay_table;
use super::page::{self, Section};
use super::paper_table::benefit_table;
use super::study::Study;
use super::{figures, round_trip, tables};
use crate::exit::{Failure, Outcome};

const PAGE: &str = "index.html";

fn sections(study: &Study) -> Vec<Section> {
    let section = |heading, figures, tables, details| Section { heading, figures, tables, details };
    let spreads = vec![tables::times(study), tables::comparisons(study)];
    let shares = vec![tables::time_shares(study)];
    let mut all = vec![
        section("Benefit", vec![], vec![benefit_table(study)], spreads),
        section("Against the round trip", round_trip::figures(study), vec![], vec![]),
        section("Over time", figures::curves(study), vec![], vec![]),
        section("Where the time went", figures::time_shares(study), vec![], shares),
        section("Consistency faults", vec![], vec![tables::faults(study)], vec![]),
        section("Time to recover", vec![], vec![tables::recoveries(study)], vec![]),
        section("Asked and achieved delay", vec![], vec![delay_table(study)], vec![]),
        section("Warnings", vec![], vec![tables::warnings(study)], vec![]),
        section("Runs", vec![], vec![], vec![tables::runs(study)]),
    ];
    all.retain(|part| part.figures.len() + part.tables.len() + part.details.len() > 0);
    all
}

/// Gives the names of the files, the page's first.
pub fn publish(study: &Study, out: &Path) -> Outcome<Vec<String>> {
    let sections = sections(study);
    let mut files = vec![(PAGE.to_owned(), page::html(study, &sections).into_bytes())];
    for section in sections {
        for table in section.tables.iter().chain(&section.details) {
            files.push((format!("{}.csv", table.stem), table.csv()?));
            files.push((format!("{}.md", table.stem), table.markdown().into_bytes()));
            files.push((format!("{}.tex", table.stem), table.latex().into_bytes()));
        }
        for figure in section.figures {
            files.push((format!("{}.svg", figure.stem), figure.svg.into_bytes()));
        }
    }
    let earlier_page =
        fs::read_to_string(out.join(PAGE)).ok().filter(|html| html.contains(page::SIGNATURE));
    let taken = files.iter().map(|(name, _)| out.join(name)).find(|path| path.exists());
    if let Some(path) = taken.filter(|_| earlier_page.is_none()) {
        return Err(Failure::bad_input(format_args!(
            "{} exists and belongs to no earlier report; choose another --out",
            path.display()
        )));
    }
    let write = || {
        fs::create_dir_all(out)?;
        earlier_page.iter().try_for_each(|html| remove_earlier_figures(out, html))?;
        files.iter().try_for_each(|(name, content)| fs::write(out.join(name), content))
    };
    write().with_context(|| format!("cannot write the report to {}", out.display()))?;
    Ok(files.into_iter().map(|(name, _)| name).collect())
}

/// Figures are numbered by case, so one left from an earlier report could pass for a current one.
/// A copy that the user has renamed is not in the earlier page, and stays.
fn remove_earlier_figures(out: &Path, earlier_page: &str) -> io::Result<()> {
    for entry in fs::read_dir(out)? {
        let entry = entry?;
        let caption = format!("<figcaption>{}<", entry.file_name().to_string_lossy());
        let is_ours =
            || fs::read(entry.path()).is_ok_and(|svg| svg.starts_with(SIGNATURE.as_bytes()));
        if earlier_page.contains(&caption) && is_ours() {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}
