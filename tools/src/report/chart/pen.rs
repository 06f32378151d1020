//! How a line is drawn. Dashes and markers tell lines apart without their colours.

const COLOURS: [&str; 7] =
    ["#000000", "#0072b2", "#d55e00", "#007a5a", "#a23b8f", "#8a6d00", "#666666"];
const DASHES: [&str; 7] = ["none", "8 4", "none", "2 3", "9 3 2 3", "4 3", "13 3 2 3 2 3"];
/// Paths around the current point: a circle, a square, a triangle, a diamond, the triangle upside
/// down, and a bow tie.
const MARKERS: [&str; 6] = [
    "m-3.6 0a3.6 3.6 0 1 0 7.2 0a3.6 3.6 0 1 0-7.2 0z",
    "m-3.3-3.3h6.6v6.6h-6.6z",
    "m0-4.6l4.4 7.8h-8.8z",
    "m0-4.8l4.4 4.8l-4.4 4.8l-4.4-4.8z",
    "m0 4.6l4.4-7.8h-8.8z",
    "m-4-4l8 8v-8l-8 8z",
];

/// One of 42 distinct styles, by its number.
#[derive(Clone, Copy)]
pub struct Pen(pub usize);

impl Pen {
    pub(super) fn colour(self) -> &'static str {
        COLOURS[self.0 % COLOURS.len()]
    }

    pub(super) fn stroke(self, path: &str) -> String {
        let (colour, dashes) = (self.colour(), DASHES[self.0 % DASHES.len()]);
        format!(
            r#"<path d="{path}" fill="none" stroke="{colour}" stroke-width="1.6" stroke-dasharray="{dashes}" stroke-linejoin="round"/>"#
        )
    }

    pub(super) fn marker(self, (x, y): (f64, f64)) -> String {
        let (colour, shape) = (self.colour(), MARKERS[self.0 % MARKERS.len()]);
        let fill = if self.0.is_multiple_of(2) { colour } else { "#fff" };
        format!(r#"<path d="M{x:.1} {y:.1}{shape}" fill="{fill}" stroke="{colour}"/>"#)
    }
}
