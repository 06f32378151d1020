//! The report as one HTML page that loads nothing.

use super::chart::Chart;
use super::contents::{Contents, Section};
use super::escape::xml;
use super::header;
use super::request::{BENEFIT, VIEWS};
use super::study::Study;
use super::table::Table;

/// By this an earlier report is known.
pub const SIGNATURE: &str = " - vlab report</title>";

/// Beyond these a page would open slowly, so it only links to the files.
const MOST_PANELS: usize = 60;
const MOST_CELLS: usize = 10_000;
/// A longer table opens on a click, unless it is the first of its section.
const MOST_OPEN_CELLS: usize = 300;

const STYLE: &str = "
body { font: 15px/1.45 Helvetica, Arial, sans-serif; color: #111; background: #fff;
  max-width: 1130px; margin: 1.2em auto; padding: 0 1em; overflow-wrap: break-word }
h1 { margin: 0; font-size: 1.6em } header p { margin: .3em 0 }
dl { display: grid; grid-template-columns: max-content minmax(0, 1fr); gap: .15em 1em; margin: .6em 0 }
dt { color: #555 } dd { grid-column: 2; margin: 0 } code { font-size: .9em; background: #f3f3f3 }
h2 { margin: 1.2em 0 .3em; font-size: 1.2em; border-bottom: 1px solid #ccc }
a { color: #05588c } nav a { margin-right: 1em; display: inline-block }
.alert { border-left: 4px solid #d55e00; background: #fdf3ec; padding: .3em .8em }
.note { color: #444; font-size: .87em; margin: .4em 0; max-width: 60em }
.wide { overflow-x: auto; margin: .6em 0 }
table { border-collapse: collapse; border-block: 2px solid #111; font-size: .93em }
tbody { border-top: 1px solid #777 } tbody tr:hover { background: #f1f1f1 }
th, td { padding: .2em .65em; text-align: left; vertical-align: baseline }
tbody th { font-weight: normal; font-style: italic; background: #f6f6f6 }
th.case { text-align: center; border: solid #ccc; border-width: 0 0 1px 1px }
td.label, td.figure { white-space: nowrap }
.figure { text-align: right; font-variant-numeric: tabular-nums }
.centred { text-align: center }
.remark { font-style: italic; color: #555 }
small { display: block; color: #555; font-size: .8em }
.figures { display: flex; flex-wrap: wrap; gap: 1em 20px }
figure { margin: 0; max-width: 100%; break-inside: avoid } svg { max-width: 100%; height: auto; display: block }
figcaption { font-size: .75em; padding-left: 6px }
summary { cursor: pointer; margin: .5em 0 } .files { font-size: .8em; margin-left: .6em }
@media print { nav { display: none } .wide { overflow: visible } }
";

fn links(stem: &str, extensions: &[&str]) -> String {
    let link = |extension| format!("<a href=\"{stem}.{extension}\">{extension}</a>");
    extensions.iter().map(link).collect::<Vec<_>>().join(" ")
}

fn figure(chart: &Chart) -> String {
    let drawing = if chart.panels.len() <= MOST_PANELS {
        chart.svg()
    } else {
        format!("{} has too many panels for this page.", xml(&chart.title))
    };
    let files = links(&chart.stem, &["svg", "tex"]);
    format!("<figure>{drawing}<figcaption>{}: {files}</figcaption></figure>\n", chart.stem)
}

fn cells(table: &Table) -> usize {
    table.rows().count() * table.columns.len()
}

fn table(table: &Table, is_open: bool) -> String {
    let content = if cells(table) > MOST_CELLS {
        "<p class=\"note\">It is too long for this page. Its files hold it.</p>".to_owned()
    } else {
        table.html()
    };
    format!(
        "<details{}><summary>{} <span class=\"files\">{}</span></summary>\n{content}</details>\n",
        if is_open { " open" } else { "" },
        xml(table.title),
        links(table.stem, &["csv", "md", "tex"]),
    )
}

impl Section {
    fn anchor(&self) -> String {
        self.heading.to_lowercase().replace(' ', "-")
    }

    fn html(&self) -> String {
        let mut html = format!("<h2 id=\"{}\">{}</h2>\n", self.anchor(), self.heading);
        if !self.charts.is_empty() {
            let figures: String = self.charts.iter().map(figure).collect();
            html += &format!("<div class=\"figures\">\n{figures}</div>\n");
        }
        if let Some((folder, svg)) = &self.diagram {
            html += &format!(
                "<figure>{svg}<figcaption>From the run in {}. <code>vlab trace --cvfs</code> lists them all.\
                 </figcaption></figure>\n",
                xml(folder)
            );
        }
        for (index, found) in self.tables.iter().enumerate() {
            html +=
                &table(found, !self.is_folded && (index == 0 || cells(found) <= MOST_OPEN_CELLS));
        }
        html
    }
}

pub fn html(study: &Study, contents: &Contents) -> String {
    let root = study.root.canonicalize().unwrap_or_else(|_| study.root.clone());
    let title = root.file_name().unwrap_or(root.as_os_str()).to_string_lossy();
    let link =
        |section: &Section| format!("<a href=\"#{}\">{}</a>", section.anchor(), section.heading);
    format!(
        r#"<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}{SIGNATURE}
<style>{STYLE}</style>
</head>
<body>
<header>
<h1>{title}</h1>
<dl>{facts}</dl>
<nav>{links}</nav>
{alerts}</header>
{sections}<p class="note">For other figures, run <code>vlab report</code> again with <code>--x SETTING</code> and
<code>--y COUNTER</code>. <code>--y</code> also takes {others}.</p>
<p class="note">All runs share: {shared}.</p>
</body>
</html>
"#,
        title = xml(&title),
        facts = header::facts(study),
        links = contents.sections.iter().map(link).collect::<String>(),
        alerts = header::alerts(study, contents),
        sections = contents.sections.iter().map(Section::html).collect::<String>(),
        others = [&[BENEFIT][..], &VIEWS].concat().join(", "),
        shared = xml(&study.settings.show_all(study.settings.shared())),
    )
}
