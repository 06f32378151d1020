//! The report as one HTML page that loads nothing.

use super::escape::xml;
use super::figures::Figure;
use super::settings;
use super::study::Study;
use super::table::Table;

/// By this an earlier report is known.
pub const SIGNATURE: &str = " - vlab report</title>";

const STYLE: &str = "
body { font: 15px/1.45 Helvetica, Arial, sans-serif; color: #111; background: #fff;
  max-width: 1100px; margin: 2em auto; padding: 0 1em; overflow-wrap: break-word }
h1 { margin-bottom: .2em } h2 { margin: 1.8em 0 .5em; font-size: 1.25em }
a { color: #05588c } nav a { margin-right: 1em; display: inline-block }
.alert { border: 2px solid #111; padding: .5em .8em }
.note { color: #444; font-size: .9em; margin: .4em 0 }
.wide { overflow-x: auto; margin: .6em 0 }
table { border-collapse: collapse; border-block: 2px solid #111; font-size: .93em }
tbody { border-top: 1px solid #777 } tbody tr:hover { background: #f1f1f1 }
th, td { padding: .25em .65em; text-align: left; vertical-align: baseline }
td.label:not(:first-child), td.figure, tr:has(.prose) .label { white-space: nowrap }
.figure { text-align: right; font-variant-numeric: tabular-nums }
.remark { font-style: italic; color: #555 }
small { display: block; color: #555; font-size: .8em }
.figures { display: flex; flex-wrap: wrap; gap: 1em 2em }
figure { margin: 0; max-width: 100%; break-inside: avoid } svg { max-width: 100%; height: auto }
figcaption { color: #555; font-size: .8em; padding-left: 12px }
summary { cursor: pointer; margin: .6em 0; color: #05588c }
@media print { nav { display: none } .wide { overflow: visible } }
";

#[derive(Default)]
pub struct Section {
    pub heading: &'static str,
    pub figures: Vec<Figure>,
    pub tables: Vec<Table>,
    /// Tables that open on a click.
    pub details: Vec<Table>,
}

impl Section {
    fn anchor(&self) -> String {
        self.heading.to_lowercase().replace(' ', "-")
    }

    fn html(&self) -> String {
        let mut html = format!("<h2 id=\"{}\">{}</h2>\n", self.anchor(), self.heading);
        html.extend(self.tables.iter().map(Table::html));
        if !self.figures.is_empty() {
            html += "<div class=\"figures\">\n";
            for Figure { stem, svg } in &self.figures {
                html += &format!("<figure>{svg}<figcaption>{stem}.svg</figcaption></figure>\n");
            }
            html += "</div>\n";
        }
        for table in &self.details {
            let (title, content) = (xml(table.title), table.html());
            html += &format!("<details><summary>{title}</summary>{content}</details>\n");
        }
        html
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// What a reader must know before trusting a figure.
fn alert(study: &Study) -> String {
    let warned = study.runs().filter(|run| !run.result.details.warnings.is_empty()).count();
    let findings = [
        (
            study.unconverged_count(),
            "run",
            "did not converge to a right answer; no mean includes such runs",
        ),
        (warned, "run", "gave warnings"),
        (study.left_out.len(), "file", "could not be read"),
    ];
    let found = findings.into_iter().filter(|(count, ..)| *count > 0);
    let text: String =
        found.map(|(count, noun, what)| format!("{} {what}. ", counted(count, noun))).collect();
    if text.is_empty() {
        return text;
    }
    format!("<p class=\"alert\">{text}See <a href=\"#warnings\">Warnings</a>.</p>")
}

pub fn html(study: &Study, sections: &[Section]) -> String {
    let shared = study.shared_settings();
    let shared: Vec<_> = shared.iter().map(|(name, value)| settings::show(name, value)).collect();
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
<h1>{title}</h1>
<p>{runs} in {cases}. All share: {shared}.</p>
<nav>{links}</nav>
{alert}
{sections}</body>
</html>
"#,
        title = xml(&study.title),
        runs = counted(study.run_count(), "run"),
        cases = counted(study.cases.len(), "case"),
        shared = xml(&shared.join(", ")),
        links = sections.iter().map(link).collect::<String>(),
        alert = alert(study),
        sections = sections.iter().map(Section::html).collect::<String>(),
    )
}
