//! The paper's three programs, and one that does not stabilize.

mod check;
mod color_once;
mod coloring;
mod matching;
mod planar;
#[cfg(test)]
mod tests;

pub use color_once::ColorOnce;
pub use coloring::Coloring;
pub use matching::Matching;
pub use planar::PlanarColoring;

/// The colours below `palette` that are not `taken`, in ascending order.
fn free_colors(palette: usize, taken: impl Iterator<Item = u32>) -> Vec<u32> {
    let mut is_free = vec![true; palette];
    for color in taken {
        if let Some(free) = is_free.get_mut(color as usize) {
            *free = false;
        }
    }
    (0..).zip(is_free).filter_map(|(color, free)| free.then_some(color)).collect()
}

/// A number, or `-` for none.
fn encode_optional(number: Option<u32>) -> String {
    number.map_or_else(|| "-".to_owned(), |number| number.to_string())
}

fn decode_optional(text: &str) -> Option<Option<u32>> {
    if text == "-" { Some(None) } else { text.parse().ok().map(Some) }
}
