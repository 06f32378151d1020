//! The report as one HTML page that loads nothing.

use vlab_console::output::counted;

use super::caveats::Caveats;
use super::chart::Chart;
use super::contents::{Contents, Part, Section};
use super::escape::xml;
use super::study::{Run, Study};
use super::table::Table;

/// By this an earlier report is known.
pub const SIGNATURE: &str = " - vlab report</title>";

pub const STRIKES: &str = "strikes.csv";

/// Beyond these a page would open slowly, so it only links to the files.
const MOST_FIGURES: usize = 24;
const MOST_CELLS: usize = 10_000;
/// A longer table, or further figures, open on a click.
const MOST_OPEN_CELLS: usize = 300;
const MOST_OPEN_FIGURES: usize = 6;

const STYLE: &str = "
body { font: 15px/1.45 Helvetica, Arial, sans-serif; color: #111; background: #fff;
  max-width: 1130px; margin: 1.2em auto; padding: 0 1em; overflow-wrap: break-word }
h1 { margin: 0; font-size: 1.6em } header p { margin: .3em 0 }
h2 { margin: 1.2em 0 .3em; font-size: 1.2em; border-bottom: 1px solid #ccc }
a { color: #05588c } nav a { margin-right: 1em; display: inline-block }
.alert { border-left: 4px solid #d55e00; background: #fdf3ec; padding: .3em .8em }
.note { color: #444; font-size: .87em; margin: .4em 0; max-width: 60em }
.wide { overflow-x: auto; margin: .6em 0 }
table { border-collapse: collapse; border-block: 2px solid #111; font-size: .93em }
tbody { border-top: 1px solid #777 } tbody tr:hover { background: #f1f1f1 }
th, td { padding: .2em .65em; text-align: left; vertical-align: baseline }
tbody th { font-weight: normal; font-style: italic; background: #f6f6f6 }
td.label, td.figure { white-space: nowrap }
.figure { text-align: right; font-variant-numeric: tabular-nums }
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

fn folded(summary: &str, content: &str, is_open: bool) -> String {
    let open = if is_open { " open" } else { "" };
    format!("<details{open}><summary>{summary}</summary>\n{content}</details>\n")
}

fn figures(charts: &[Chart]) -> String {
    let caption =
        |chart: &Chart| format!("{}: {}", chart.stem, links(&chart.stem, &["svg", "tex"]));
    let (shown, linked) = charts.split_at(charts.len().min(MOST_FIGURES));
    let shown = shown.iter().map(|chart| {
        format!("<figure>{}<figcaption>{}</figcaption></figure>\n", chart.svg(), caption(chart))
    });
    let linked = linked.iter().map(|chart| {
        format!("<p class=\"note\">{} ({})</p>\n", xml(&chart.subtitle), caption(chart))
    });
    format!(
        "<div class=\"figures\">\n{}</div>\n{}",
        shown.collect::<String>(),
        linked.collect::<String>()
    )
}

fn table(table: &Table, is_first: bool) -> String {
    let cells = table.rows().count() * table.columns.len();
    let mut files = links(table.stem, &["csv", "md", "tex"]);
    if table.stem == "recovery" && !table.is_empty() {
        files += &format!(" <a href=\"{STRIKES}\">every strike</a>");
    }
    let summary = format!("{} <span class=\"files\">{files}</span>", xml(table.title));
    let content = if cells > MOST_CELLS {
        "<p class=\"note\">It is too long for this page. Its files hold it.</p>".to_owned()
    } else {
        table.html()
    };
    folded(&summary, &content, is_first && cells <= MOST_OPEN_CELLS)
}

impl Section {
    fn anchor(&self) -> String {
        self.heading.to_lowercase().replace(|letter: char| !letter.is_ascii_alphanumeric(), "-")
    }

    fn html(&self) -> String {
        let mut html = format!("<h2 id=\"{}\">{}</h2>\n", self.anchor(), xml(&self.heading));
        for (index, part) in self.parts.iter().enumerate() {
            match part {
                Part::Table(found) => html += &table(found, index == 0),
                Part::Figures(_, charts) if index == 0 => {
                    let (open, others) = charts.split_at(charts.len().min(MOST_OPEN_FIGURES));
                    html += &figures(open);
                    if !others.is_empty() {
                        html +=
                            &folded(&counted(others.len(), "more figure"), &figures(others), false);
                    }
                }
                Part::Figures(title, charts) => {
                    html += &folded(&xml(title), &figures(charts), false)
                }
            }
        }
        html
    }
}

/// What a reader must know before trusting a figure.
fn alerts(study: &Study, contents: &Contents) -> String {
    let unconverged = study.runs().filter(|run| !run.has_converged()).count();
    let warned = study.runs().filter(|run| run.caveats().contains(Caveats::WARNED)).count();
    let is_unstable = |run: &&Run| {
        let of_strikes = run.faults.strikes.iter().map(|strike| strike.caveats());
        of_strikes.collect::<Caveats>().contains(Caveats::UNSTABLE)
    };
    let unstable = match study.runs().filter(is_unstable).count() {
        0 => None,
        count => Some(format!(
            "In {} a fault struck before the system was stable. § marks the figures that this affects.",
            counted(count, "run")
        )),
    };
    let findings = [
        (unconverged, "run", "did not converge to a right answer; no mean includes such runs"),
        (warned, "run", "gave warnings"),
        (contents.left_out.len(), "file", "could not be read"),
    ];
    let found = findings.into_iter().filter(|(count, ..)| *count > 0);
    let text: String =
        found.map(|(count, noun, what)| format!("{} {what}. ", counted(count, noun))).collect();
    let warnings = (!text.is_empty()).then(|| text + "See <a href=\"#warnings\">Warnings</a>.");
    let alerts =
        warnings.into_iter().chain(unstable).chain(contents.undrawn.iter().map(|text| xml(text)));
    alerts.map(|text| format!("<p class=\"alert\">{text}</p>\n")).collect()
}

/// What was run, in a few sentences.
fn introduction(study: &Study) -> String {
    let runs = counted(study.run_count(), "run");
    let mut sentences = vec![format!("{runs} in {}.", counted(study.cases.len(), "case"))];
    sentences.push(study.backends.origin());
    let varying = study.settings.varying().map(|setting| &study.settings.all()[setting]);
    let varying: Vec<_> = varying.filter(|it| it.values.len() > 1).map(|it| it.words()).collect();
    if !varying.is_empty() {
        sentences.push(format!("What varies: {}.", varying.join(", ")));
    }
    sentences.extend(study.context());
    if let Some(share) = study.runs().filter_map(|run| run.outcome().until_ci).reduce(f64::max) {
        let percent = (share * 1e4).round() / 100.0;
        sentences.push(format!(
            "The count of seeds was adaptive: seeds were added, up to a limit, until the interval was within {percent}% of the mean."
        ));
    }
    sentences.join(" ")
}

pub fn html(study: &Study, contents: &Contents) -> String {
    let root = study.root.canonicalize().unwrap_or_else(|_| study.root.clone());
    let title = root.file_name().unwrap_or(root.as_os_str()).to_string_lossy();
    let link = |section: &Section| {
        format!("<a href=\"#{}\">{}</a>", section.anchor(), xml(&section.heading))
    };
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
<p>{introduction}</p>
<nav>{links}</nav>
{alerts}</header>
{sections}<p class="note">All runs share: {shared}.</p>
</body>
</html>
"#,
        title = xml(&title),
        introduction = xml(&introduction(study)),
        links = contents.sections.iter().map(link).collect::<String>(),
        alerts = alerts(study, contents),
        sections = contents.sections.iter().map(Section::html).collect::<String>(),
        shared = xml(&study.settings.show_all(study.settings.shared())),
    )
}
