//! The manual's links.

use std::fs;
use std::path::{Path, PathBuf};

fn pages() -> Vec<PathBuf> {
    let top = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let files = ["", "docs"].into_iter().flat_map(|folder| fs::read_dir(top.join(folder)).unwrap());
    let paths = files.map(|file| file.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|it| it == "md")).collect()
}

/// The lines of a page, without its blocks of code.
fn prose(page: &Path) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap();
    text.split("```").step_by(2).flat_map(str::lines).map(str::to_owned).collect()
}

/// As GitHub makes it from a heading.
fn anchor(heading: &str) -> String {
    let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
    words.replace(|sign: char| !sign.is_alphanumeric() && !"-_".contains(sign), "")
}

fn leads_somewhere(page: &Path, link: &str) -> bool {
    let (file, section) = link.split_once('#').unwrap_or((link, ""));
    let target = if file.is_empty() { page.to_owned() } else { page.with_file_name(file) };
    let is_the_section = |line: &String| line.starts_with('#') && anchor(line) == section;
    target.exists() && (section.is_empty() || prose(&target).iter().any(is_the_section))
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut links = Vec::new();
    for page in pages() {
        for rest in prose(&page).join("\n").split("](").skip(1) {
            links.push((page.clone(), rest.split(')').next().unwrap().to_owned()));
        }
    }
    links.retain(|(_, link)| !link.starts_with("https://"));
    assert!(links.len() > 100, "the links were not found");
    links.retain(|(page, link)| !leads_somewhere(page, link));
    assert!(links.is_empty(), "{links:#?}");
}
