//! An SVG document that grows downwards: a heading, a plot, a legend and a footnote.

use crate::escape::xml;
use crate::wrap::{ems, wrap};

pub const SIGNATURE: &str = r#"<svg class="vlab-figure""#;

/// Scaled to a column of 85 mm, the font has 8 points.
pub const WIDTH: f64 = 360.0;
pub const FONT: f64 = 12.0;
pub const MARGIN: f64 = 6.0;
pub const LINE_HEIGHT: f64 = 14.0;
pub const KEY_WIDTH: f64 = 24.0;

pub struct Canvas {
    title: String,
    body: String,
    /// How far down it is filled.
    pub bottom: f64,
}

impl Canvas {
    pub fn new(title: &str, subtitle: &str) -> Self {
        let mut canvas =
            Self { title: format!("{title}: {subtitle}"), body: String::new(), bottom: 2.0 };
        canvas.paragraph(title, FONT + 1.0, r#"font-weight="bold""#);
        canvas.paragraph(subtitle, FONT, r##"fill="#444""##);
        canvas.bottom += LINE_HEIGHT;
        canvas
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

    fn paragraph(&mut self, text: &str, size: f64, attributes: &str) {
        for line in wrap(text, (WIDTH - 2.0 * MARGIN) / size) {
            self.bottom += size + 3.0;
            self.text((MARGIN, self.bottom), &format!(r#"font-size="{size}" {attributes}"#), &line);
        }
    }

    /// `key` draws the sample for a label, [`KEY_WIDTH`] wide, rightwards from a point.
    pub fn legend(&mut self, labels: &[&str], key: impl Fn(usize, (f64, f64)) -> String) {
        let indent = KEY_WIDTH + 4.0;
        let mut x = WIDTH;
        for (index, label) in labels.iter().enumerate() {
            let width = indent + ems(label) * FONT * 0.92;
            if x + width > WIDTH - MARGIN {
                x = MARGIN;
                self.bottom += LINE_HEIGHT + 3.0;
            }
            self.add(key(index, (x, self.bottom - 4.0)));
            let lines = wrap(label, (WIDTH - 2.0 * MARGIN - indent) / FONT / 0.92);
            self.lines((x + indent, self.bottom), "", &lines);
            self.bottom += (lines.len() - 1) as f64 * LINE_HEIGHT;
            x += if lines.len() > 1 { WIDTH } else { width + 8.0 };
        }
    }

    pub fn finish(mut self, footnote: &str) -> String {
        self.bottom += 5.0;
        self.paragraph(footnote, FONT - 2.0, r##"fill="#555""##);
        let height = (self.bottom + MARGIN).ceil();
        let title = xml(&self.title);
        let body = self.body;
        format!(
            r##"{SIGNATURE} xmlns="http://www.w3.org/2000/svg" role="img" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" font-family="Helvetica, Arial, sans-serif" font-size="{FONT}">
<title>{title}</title>
<rect width="{WIDTH}" height="{height}" fill="#fff"/>
{body}</svg>
"##
        )
    }
}
