//! Writing a report to a folder: all of it, or nothing.

use std::collections::HashSet;
use std::path::Path;
use std::{fs, io};

use anyhow::Context;
use vlab_console::exit::{Failure, Outcome};

use super::chart::SIGNATURES;
use super::contents::Contents;
use super::study::Study;
use super::{page, tables};

const PAGE: &str = "index.html";

/// Names and contents, the page's first.
type Files = Vec<(String, Vec<u8>)>;

/// Gives the names of the files, the page's first.
pub fn publish(study: &Study, contents: &Contents, out: &Path) -> Outcome<Vec<String>> {
    let files = files(study, contents)?;
    let earlier_page =
        fs::read_to_string(out.join(PAGE)).ok().filter(|html| html.contains(page::SIGNATURE));
    for (name, content) in &files {
        let path = out.join(name);
        let is_ours =
            || if is_figure(content) { holds_figure(&path) } else { earlier_page.is_some() };
        if path.exists() && !is_ours() {
            return Err(Failure::bad_input(format_args!(
                "{} exists and belongs to no earlier report; choose another --out",
                path.display()
            )));
        }
    }
    let is_new = !out.exists();
    let written = write(out, &files, &earlier_page.unwrap_or_default());
    if written.is_err() && is_new {
        // The first error is the one to tell.
        let _ = fs::remove_dir(out);
    }
    written.with_context(|| format!("cannot write the report to {}", out.display()))?;
    Ok(files.into_iter().map(|(name, _)| name).collect())
}

fn files(study: &Study, contents: &Contents) -> io::Result<Files> {
    let mut files = vec![(PAGE.to_owned(), page::html(study, contents).into_bytes())];
    for section in &contents.sections {
        for chart in &section.charts {
            files.push((format!("{}.svg", chart.stem), chart.svg().into_bytes()));
            files.push((format!("{}.tex", chart.stem), chart.pgfplots().into_bytes()));
        }
        for table in &section.tables {
            files.push((format!("{}.csv", table.stem), table.csv()?));
            files.push((format!("{}.md", table.stem), table.markdown().into_bytes()));
            files.push((format!("{}.tex", table.stem), table.latex().into_bytes()));
        }
    }
    files.push((tables::RUNS.to_owned(), tables::tidy_runs(study)?));
    if study.has_strikes() {
        files.push((tables::STRIKES.to_owned(), tables::tidy_strikes(study)?));
    }
    Ok(files)
}

/// Nothing is replaced until every file is whole, so a full disk leaves the folder as it was. The
/// page moves first, since by it a later report knows what it may replace.
fn write(out: &Path, files: &Files, earlier_page: &str) -> io::Result<()> {
    fs::create_dir_all(out)?;
    let staging = tempfile::Builder::new().prefix(".partial-").tempdir_in(out)?;
    files.iter().try_for_each(|(name, content)| fs::write(staging.path().join(name), content))?;
    remove_earlier_files(out, files, earlier_page)?;
    files.iter().try_for_each(|(name, _)| fs::rename(staging.path().join(name), out.join(name)))
}

/// A file of an earlier report that this one does not replace could pass for a current one. A copy
/// that the user has renamed is not in the earlier page, and stays.
fn remove_earlier_files(out: &Path, files: &Files, earlier_page: &str) -> io::Result<()> {
    let links = earlier_page.split("<a href=\"").skip(1).filter_map(|rest| rest.split('"').next());
    // A page of 0.1.0 names its figures without linking to them.
    let figures = earlier_page.split(['"', '<', '>']).filter(|word| word.ends_with(".svg"));
    let named: HashSet<&str> = links.chain(figures).collect();
    for entry in fs::read_dir(out)? {
        let path = entry?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_outdated = named.contains(&*name) && files.iter().all(|(new, _)| *new != name);
        // The user may have put other contents under a figure's name.
        let was_figure =
            name.rsplit_once('.').is_some_and(|(stem, _)| named.contains(&*format!("{stem}.svg")));
        if is_outdated && (!was_figure || holds_figure(&path)) {
            fs::remove_file(&path)?;
        }
    }
    Ok(())
}

fn is_figure(content: &[u8]) -> bool {
    SIGNATURES.iter().any(|signature| content.starts_with(signature.as_bytes()))
}

fn holds_figure(path: &Path) -> bool {
    fs::read(path).is_ok_and(|content| is_figure(&content))
}
