//! A chart as pgfplots pictures without a title, as wide as the column that they are put in.

use super::axis::Axis;
use super::pen::Pen;
use super::plot::{Chart, Key, LEAST_LABELLED_SHARE, Lines, Panel, Plot, SHADES, Shares};
use crate::escape::{latex, latex_lines, latex_wrap};
use crate::wrap::widest;

pub const SIGNATURE: &str = "% A figure from vlab report.";

/// The width of the plot itself in a narrow column, in points.
const PLOT_WIDTH: f64 = 185.0;
const TICK_FONT_SIZE: f64 = 8.0;
const LEAST_TICK_EMS: f64 = 6.0;
/// What a label in the legend may take of that column, in multiples of its font's size.
const LEGEND_EMS: f64 = 27.0;
/// More than this are higher than a page.
const MOST_PANELS_OF_FLOAT: usize = 6;

impl Chart {
    pub fn pgfplots(&self) -> String {
        let place = match self.panels.len() {
            1 => "inside a figure",
            ..=MOST_PANELS_OF_FLOAT => "inside a figure* of both columns",
            _ => "outside any float, in a part of one column",
        };
        let width = if self.panels.len() == 1 { r"\linewidth" } else { r"0.49\linewidth" };
        let mut panels = String::new();
        for row in self.panels.chunks(2) {
            let row: Vec<_> = row.iter().map(|panel| panel.pgfplots(width)).collect();
            panels += &(row.join("\\hfill\n") + "\\par\\smallskip\n");
        }
        format!(
            r"{SIGNATURE} It needs \usepackage{{pgfplots}}, and goes {place}.
% {title}
\begingroup\pgfplotsset{{compat=1.16}}\centering
{{\scriptsize
{legend}\par}}\smallskip
{panels}\parbox{{\linewidth}}{{\scriptsize\raggedright {footnote}}}\par
\endgroup
",
            title = latex(&self.title),
            legend = self.legend().into_iter().map(legend_entry).collect::<String>(),
            footnote = latex(&self.footnote),
        )
    }
}

fn legend_entry((label, key): (&str, Key)) -> String {
    let sample = match key {
        Key::Line { pen, is_joined } => format!(
            r"\draw[{}, mark indices={{2}}] plot coordinates {{(0,0) (0.25,0) (0.5,0)}};",
            pen_options(pen, is_joined)
        ),
        Key::Fill(fill) => format!(r"\draw[fill={}] (0,-0.1) rectangle (0.3,0.1);", colour(fill)),
    };
    let label = latex_lines(&latex_wrap(label, LEGEND_EMS));
    format!(
        r"\tikz[baseline=-0.6ex]{{{sample}}}~\begin{{tabular}}[t]{{@{{}}l@{{\ }}}}{label}\end{{tabular}}
"
    )
}

impl Panel {
    fn pgfplots(&self, width: &str) -> String {
        let (options, plots) = match &self.plot {
            Plot::Lines(lines) => lines.pgfplots(),
            Plot::Shares(shares) => shares.pgfplots(),
        };
        format!(
            r"\begin{{minipage}}[t]{{{width}}}\centering\footnotesize
{title}\par
\begin{{tikzpicture}}
\begin{{axis}}[scale only axis, axis lines*=left, tick align=outside, major tick length=2pt,
  clip=false, scaled ticks=false, minor tick style={{draw=none}}, unbounded coords=jump,
{options}]
{plots}\end{{axis}}
\end{{tikzpicture}}\par
\scriptsize {remarks}
\end{{minipage}}",
            title = latex(&self.title),
            remarks = latex(&self.remarks.join(" ")),
        )
    }
}

/// An xcolor expression, so that the picture defines no name.
fn colour(hexadecimal: &str) -> String {
    let bytes = hex::decode(hexadecimal).unwrap_or_default();
    let parts =
        ["red", "green", "blue"].iter().zip(bytes).map(|(name, byte)| format!("{name},{byte}"));
    format!("{{rgb,255:{}}}", parts.collect::<Vec<_>>().join(";"))
}

/// Six significant digits.
fn number(value: f64) -> f64 {
    format!("{value:.5e}").parse().unwrap_or(value)
}

/// A name that LaTeX spells in Latin letters grows, so it is broken again to fit `ems`.
fn tick_label(lines: &[String], ems: f64) -> String {
    let mut fitted = Vec::new();
    for line in lines {
        if line.is_ascii() {
            fitted.push(line.clone());
        } else {
            fitted.extend(latex_wrap(line, ems.max(LEAST_TICK_EMS)));
        }
    }
    format!("{{{}}}", latex_lines(&fitted))
}

fn axis_options(name: char, axis: &Axis) -> String {
    let ticks: Vec<_> = axis.ticks().map(|(value, _)| number(value).to_string()).collect();
    let ems = PLOT_WIDTH / TICK_FONT_SIZE / ticks.len() as f64;
    let labels: Vec<_> = axis.ticks().map(|(_, lines)| tick_label(lines, ems)).collect();
    format!(
        "  {name}mode={}, {name}min={}, {name}max={}, {name}label={{{}}},
  {name}tick={{{}}}, {name}ticklabels={{{},}}, {name}ticklabel style={{{}}},\n",
        if axis.is_log { "log" } else { "linear" },
        number(axis.low),
        number(axis.high),
        latex(&axis.heading()),
        ticks.join(","),
        labels.join(","),
        if axis.has_turned_labels { "rotate=90, anchor=east, align=right" } else { "align=center" },
    )
}

fn pen_options(pen: Pen, is_joined: bool) -> String {
    let lengths = pen.dashes().iter().zip(["on", "off"].iter().cycle());
    let dashes: Vec<_> =
        lengths.map(|(&length, state)| format!("{state} {}pt", f64::from(length) / 2.0)).collect();
    let line = match (is_joined, &dashes[..]) {
        (false, _) => "only marks".to_owned(),
        (true, []) => "solid".to_owned(),
        (true, dashes) => format!("dash pattern={}", dashes.join(" ")),
    };
    let (marker, options) = pen.pgfplots_marker();
    format!(
        "color={}, semithick, {line}, mark={marker}, mark size=1.7pt,\n  mark options={{solid, thin, {options}, fill={}}}",
        colour(pen.colour()),
        colour(pen.fill()),
    )
}

/// The axis' options, and its plots.
type Parts = (String, String);

impl Lines {
    fn pgfplots(&self) -> Parts {
        let options = format!(
            "{}{}  width=\\linewidth-48pt, height=0.52\\linewidth, ymajorgrids, grid style={{black!12}}",
            axis_options('x', &self.x),
            axis_options('y', &self.y),
        );
        let plots = (0..self.lines.len()).map(|index| self.plot(index)).collect();
        (options, plots)
    }

    fn plot(&self, index: usize) -> String {
        let line = &self.lines[index];
        let ink = colour(line.pen.colour());
        let shift = format!("xshift={:.1}pt", self.nudge(index) * PLOT_WIDTH);
        let mut coordinates = String::new();
        let mut additions = String::new();
        for point in line.points.iter().filter(|point| self.x.shows(point.x)) {
            let x = number(point.x);
            if !self.shows(point) {
                coordinates += &format!("({x},nan)\n");
                continue;
            }
            let at = |y| format!("({x},{})", number(self.y.clamp(y)));
            coordinates += &(at(point.y) + "\n");
            let shifted = |y| at(y).replace('(', &format!("([{shift}]axis cs:"));
            if let Some((low, high)) = point.span {
                additions +=
                    &format!("\\draw[color={ink}] {} -- {};\n", shifted(low), shifted(high));
            }
            if !point.mark.is_empty() {
                additions += &format!(
                    "\\node[color={ink}, above right, inner sep=1pt] at {} {{{}}};\n",
                    shifted(point.y),
                    latex(&point.mark)
                );
            }
        }
        for &event in line.events.iter().filter(|&&event| self.x.shows(event)) {
            let x = number(self.x.clamp(event));
            let top = format!("([yshift=-{}pt]axis cs:{x},{})", 6 * index, number(self.y.high));
            additions += &format!("\\draw[color={ink}, -stealth] {top} -- ++(0pt,-6pt);\n");
        }
        // pgfplots counts only the points that it draws.
        let drawn = |at: usize| line.points[..=at].iter().filter(|point| self.shows(point)).count();
        let marked: Vec<_> =
            self.marked(line).into_iter().map(|at| drawn(at).to_string()).collect();
        let pen = pen_options(line.pen, self.is_joined());
        if marked.is_empty() {
            return additions;
        }
        let only = if marked.len() < drawn(line.points.len() - 1) {
            format!(", mark indices={{{}}}", marked.join(","))
        } else {
            String::new()
        };
        format!("\\addplot[{pen}, {shift}{only}] coordinates {{\n{coordinates}}};\n{additions}")
    }
}

impl Shares {
    fn pgfplots(&self) -> Parts {
        const LABEL_EMS: f64 = 8.0;
        let labels: Vec<_> =
            self.bars.iter().map(|bar| latex_wrap(&bar.label, LABEL_EMS)).collect();
        let tallest = labels.iter().map(Vec::len).max().unwrap_or(1);
        let braced: Vec<_> =
            labels.iter().map(|lines| format!("{{{}}}", latex_lines(lines))).collect();
        let rows: Vec<_> = (0..labels.len()).map(|row| row.to_string()).collect();
        let options = format!(
            "  xmin=0, xmax=100, xtick={{0,25,50,75,100}}, xlabel={{{}}}, width=\\linewidth-{:.0}pt,
  ymin=-0.6, ymax={}, y dir=reverse, y={}pt, ytick={{{}}}, yticklabels={{{},}},
  yticklabel style={{align=right}}, ytick style={{draw=none}}",
            latex(self.axis),
            widest(labels.iter().flatten()) * 8.0 + 24.0,
            labels.len() as f64 - 0.4,
            5 + 10 * tallest,
            rows.join(","),
            braced.join(","),
        );
        let mut plots = String::new();
        for (row, bar) in self.bars.iter().enumerate() {
            if let Err(why) = &bar.percentages {
                plots += &format!("\\node[right] at (0,{row}) {{\\emph{{{}}}}};\n", latex(why));
            }
            let mut start = 0.0;
            for (&percent, (fill, ink)) in bar.percentages.iter().flatten().zip(SHADES) {
                let end = start + percent.clamp(0.0, 100.0);
                let text = (percent >= LEAST_LABELLED_SHARE).then(|| format!("{percent:.0}"));
                plots += &format!(
                    "\\draw[fill={}] ([yshift=-5pt]axis cs:{start:.2},{row}) rectangle node[text={ink}] {{{}}} ([yshift=5pt]axis cs:{end:.2},{row});\n",
                    colour(fill),
                    text.unwrap_or_default(),
                );
                start = end;
            }
        }
        (options, plots)
    }
}
