//! Users' text in spreadsheets.

use std::borrow::Cow;

/// Puts an apostrophe before text that a spreadsheet would run as a formula. Such text that has
/// apostrophes already gets one more, so that no two texts give the same cell.
///
/// Quoting is left to the CSV writer.
pub fn csv_cell(text: &str) -> Cow<'_, str> {
    if needs_apostrophe(text) { format!("'{text}").into() } else { text.into() }
}

/// The text of which [`csv_cell`] made this cell.
pub fn cell_text(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|text| needs_apostrophe(text)).unwrap_or(cell)
}

fn needs_apostrophe(text: &str) -> bool {
    let text = text.trim_start_matches('\'');
    let is_formula =
        text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    let is_number = text.ends_with(|c: char| c.is_ascii_digit()) && text.parse::<f64>().is_ok();
    is_formula && !is_number
}

#[cfg(test)]
mod tests {
    use super::{cell_text, csv_cell};

    proptest::proptest! {
        #[test]
        fn every_text_comes_back_from_its_cell(text in "['=a1 \t-]{0,5}") {
            let cell = csv_cell(&text);
            proptest::prop_assert_eq!(cell_text(&cell), &text);
        }
    }

    #[test]
    fn formulas_become_text_and_the_rest_is_kept() {
        for formula in ["=1+1", "-1+1", "+A1", "@SUM(A1)", " =1", "\tx", "-inf", "'=a"] {
            assert_eq!(csv_cell(formula), format!("'{formula}"));
        }
        for plain in ["", "-5", "-0.25", "007", "a=b", "Zürich", "'s-Hertogenbosch"] {
            assert_eq!(csv_cell(plain), plain);
        }
    }
}
