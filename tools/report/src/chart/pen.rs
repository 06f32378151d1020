//! How a line is drawn. Dashes and markers tell lines apart without their colours.

const COLOURS: [&str; 7] = ["000000", "0072B2", "D55E00", "007A5A", "A23B8F", "8A6D00", "666666"];
/// Lengths of dashes and gaps, in turn.
const DASHES: [&[u8]; 7] =
    [&[], &[8, 4], &[], &[2, 3], &[9, 3, 2, 3], &[4, 3], &[13, 3, 2, 3, 2, 3]];
/// As an SVG path around the current point, and in pgfplots with its options.
const MARKERS: [(&str, &str, &str); 6] = [
    ("m-3.3 0a3.3 3.3 0 1 0 6.6 0a3.3 3.3 0 1 0-6.6 0z", "*", "scale=1"),
    ("m-3-3h6v6h-6z", "square*", "scale=0.9"),
    ("m0-4.2l4 7h-8z", "triangle*", "scale=1.3"),
    ("m0-4.4l4 4.4l-4 4.4l-4-4.4z", "diamond*", "scale=1.3"),
    ("m0 4.2l4-7h-8z", "triangle*", "scale=1.3, rotate=180"),
    ("m0-4l3.8 2.8l-1.5 4.4h-4.6l-1.5-4.4z", "pentagon*", "scale=1.1"),
];

/// One of 42 distinct styles, by its number.
#[derive(Clone, Copy)]
pub struct Pen(pub usize);

impl Pen {
    /// In hexadecimal.
    pub(super) fn colour(self) -> &'static str {
        COLOURS[self.0 % COLOURS.len()]
    }

    pub(super) fn dashes(self) -> &'static [u8] {
        DASHES[self.0 % DASHES.len()]
    }

    pub(super) fn fill(self) -> &'static str {
        if self.0.is_multiple_of(2) { self.colour() } else { "FFFFFF" }
    }

    pub(super) fn svg_marker(self) -> &'static str {
        MARKERS[self.0 % MARKERS.len()].0
    }

    /// Its name and options.
    pub(super) fn pgfplots_marker(self) -> (&'static str, &'static str) {
        let (_, name, options) = MARKERS[self.0 % MARKERS.len()];
        (name, options)
    }
}
