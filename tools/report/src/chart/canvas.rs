//! An SVG drawing that grows downwards.

use crate::escape::xml;
use crate::wrap::{ems, wrap};

pub const SIGNATURE: &str = r#"<svg class="vlab-figure""#;

/// Of one panel. Scaled to a column of 85 mm, the font has 8 points.
pub const WIDTH: f64 = 360.0;
pub const FONT: f64 = 12.0;
pub const MARGIN: f64 = 6.0;
pub const LINE_HEIGHT: f64 = 14.0;
pub const KEY_WIDTH: f64 = 24.0;

pub struct Canvas {
    width: f64,
    body: String,
    /// How far down it is filled.
    pub bottom: f64,
}

impl Canvas {
    /// With room for so many panels side by side.
    pub fn new(panels: usize) -> Self {
        Self { width: panels as f64 * WIDTH, body: String::new(), bottom: 0.0 }
    }

    /// Adds the drawings of some panels side by side.
    pub fn add_row(&mut self, panels: &[Self]) {
        for (column, panel) in panels.iter().enumerate() {
            let (x, y) = (column as f64 * WIDTH, self.bottom);
            self.add(format!("<g transform=\"translate({x} {y:.1})\">\n{}</g>", panel.body));
        }
        self.bottom += panels.iter().map(|panel| panel.bottom).fold(0.0, f64::max);
    }

    pub fn add(&mut self, element: impl AsRef<str>) {
        self.body.extend([element.as_ref(), "\n"]);
    }

    pub fn text(&mut self, (x, y): (f64, f64), attributes: &str, text: &str) {
        self.add(format!(r#"<text x="{x:.1}" y="{y:.1}" {attributes}>{}</text>"#, xml(text)));
    }

    /// The first line's baseline is at the point.
    pub fn lines(&mut self, (x, y): (f64, f64), attributes: &str, lines: &[String]) {
        for (row, line) in lines.iter().enumerate() {
            self.text((x, y + row as f64 * LINE_HEIGHT), attributes, line);
        }
    }

    pub fn rule(&mut self, (x1, y1): (f64, f64), (x2, y2): (f64, f64), colour: &str) {
        self.add(format!(r##"<path d="M{x1:.1} {y1:.1}L{x2:.1} {y2:.1}" stroke="#{colour}"/>"##));
    }

    pub fn paragraph(&mut self, text: &str, size: f64, attributes: &str) {
        for line in wrap(text, (self.width - 2.0 * MARGIN) / size) {
            self.bottom += size + 3.0;
            self.text((MARGIN, self.bottom), &format!(r#"font-size="{size}" {attributes}"#), &line);
        }
    }

    /// `key` draws the sample for a label, [`KEY_WIDTH`] wide, rightwards from a point.
    pub fn legend(&mut self, labels: &[&str], key: impl Fn(usize, (f64, f64)) -> String) {
        let indent = KEY_WIDTH + 4.0;
        let mut x = self.width;
        for (index, label) in labels.iter().enumerate() {
            let width = indent + ems(label) * FONT * 0.92;
            if x + width > self.width - MARGIN {
                x = MARGIN;
                self.bottom += LINE_HEIGHT + 3.0;
            }
            self.add(key(index, (x, self.bottom - 4.0)));
            let lines = wrap(label, (self.width - 2.0 * MARGIN - indent) / FONT / 0.92);
            self.lines((x + indent, self.bottom), "", &lines);
            self.bottom += (lines.len() - 1) as f64 * LINE_HEIGHT;
            x += if lines.len() > 1 { self.width } else { width + 8.0 };
        }
    }

    pub fn finish(self, title: &str) -> String {
        let Self { width, body, bottom } = self;
        let height = (bottom + MARGIN).ceil();
        let title = xml(title);
        format!(
            r##"{SIGNATURE} xmlns="http://www.w3.org/2000/svg" role="img" width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="Helvetica, Arial, sans-serif" font-size="{FONT}">
<title>{title}</title>
<rect width="{width}" height="{height}" fill="#fff"/>
{body}</svg>
"##
        )
    }
}
