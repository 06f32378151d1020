//! An SVG document that grows downwards: a heading, a plot, a legend and notes.

use crate::report::escape::xml;

/// How each figure begins, by which an earlier report's figures are known.
pub const SIGNATURE: &str = r#"<svg class="vlab-figure""#;

pub const WIDTH: f64 = 520.0;
pub const MARGIN: f64 = 12.0;
pub const LINE_HEIGHT: f64 = 16.0;
/// Enough for most letters of a 12-pixel font, which there is no way to measure.
const LETTER_WIDTH: f64 = 6.6;
const KEY_WIDTH: f64 = 36.0;

pub struct Canvas {
    title: String,
    body: String,
    /// How far down it is filled.
    pub bottom: f64,
}

pub fn text_width(text: &str) -> f64 {
    text.chars().map(|c| if c.is_uppercase() { 1.3 } else { 0.9 }).sum::<f64>() * LETTER_WIDTH
}

/// Lines that fit the width, broken after a space where there is one.
pub fn wrap(text: &str, width: f64) -> Vec<String> {
    let letters = (width / LETTER_WIDTH).round().max(1.0) as usize;
    let mut lines = vec![String::new()];
    for word in text.split_inclusive(' ') {
        for piece in word.chars().collect::<Vec<_>>().chunks(letters) {
            match lines.last_mut() {
                Some(line) if line.chars().count() + piece.len() <= letters => line.extend(piece),
                _ => lines.push(piece.iter().collect()),
            }
        }
    }
    lines
}

impl Canvas {
    pub fn new(title: &str, subtitle: &str) -> Self {
        let mut canvas =
            Self { title: format!("{title}: {subtitle}"), body: String::new(), bottom: 22.0 };
        canvas.text((MARGIN, canvas.bottom), r#"font-size="14" font-weight="bold""#, title);
        canvas.paragraph(subtitle);
        canvas.bottom += LINE_HEIGHT;
        canvas
    }

    pub fn add(&mut self, element: impl AsRef<str>) {
        self.body.extend([element.as_ref(), "\n"]);
    }

    pub fn text(&mut self, (x, y): (f64, f64), attributes: &str, text: &str) {
        self.add(format!(r#"<text x="{x:.1}" y="{y:.1}" {attributes}>{}</text>"#, xml(text)));
    }

    pub fn centred(&mut self, at: (f64, f64), text: &str) {
        self.text(at, r#"text-anchor="middle""#, text);
    }

    pub fn rule(&mut self, (x1, y1): (f64, f64), (x2, y2): (f64, f64), colour: &str) {
        self.add(format!(r#"<path d="M{x1:.1} {y1:.1}L{x2:.1} {y2:.1}" stroke="{colour}"/>"#));
    }

    pub fn paragraph(&mut self, text: &str) {
        for line in wrap(text, WIDTH - 2.0 * MARGIN) {
            self.bottom += LINE_HEIGHT;
            self.text((MARGIN, self.bottom), r##"fill="#444""##, &line);
        }
    }

    /// `key` draws the sample for a label, 30 wide, rightwards from a point.
    pub fn legend(&mut self, labels: &[&str], key: impl Fn(usize, (f64, f64)) -> String) {
        let mut x = WIDTH;
        for (index, label) in labels.iter().enumerate() {
            let width = KEY_WIDTH + text_width(label);
            if x + width > WIDTH - MARGIN {
                (x, self.bottom) = (MARGIN, self.bottom + LINE_HEIGHT + 3.0);
            }
            self.add(key(index, (x, self.bottom - 4.0)));
            for (row, line) in wrap(label, WIDTH - 2.0 * MARGIN - KEY_WIDTH).iter().enumerate() {
                self.bottom += if row > 0 { LINE_HEIGHT } else { 0.0 };
                self.text((x + KEY_WIDTH, self.bottom), "", line);
            }
            x += width + 12.0;
        }
        self.bottom += 3.0;
    }

    pub fn finish(self) -> String {
        let (height, title, body) = ((self.bottom + MARGIN).ceil(), xml(&self.title), self.body);
        format!(
            r##"{SIGNATURE} xmlns="http://www.w3.org/2000/svg" role="img" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" font-family="Helvetica, Arial, sans-serif" font-size="12">
<title>{title}</title>
<rect width="{WIDTH}" height="{height}" fill="#fff"/>
{body}</svg>
"##
        )
    }
}
