//! What several of the programs need.

/// The colours below `palette` that are not `taken`, in ascending order.
pub fn free_colors(palette: usize, taken: impl Iterator<Item = u32>) -> Vec<u32> {
    let mut is_free = vec![true; palette];
    for color in taken {
        if let Some(free) = is_free.get_mut(color as usize) {
            *free = false;
        }
    }
    (0..).zip(is_free).filter_map(|(color, free)| free.then_some(color)).collect()
}

/// A number, or `-` for none.
pub fn encode_optional(number: Option<u32>) -> String {
    number.map_or_else(|| "-".to_owned(), |number| number.to_string())
}

pub fn decode_optional(text: &str) -> Option<Option<u32>> {
    if text == "-" { Some(None) } else { text.parse().ok().map(Some) }
}
