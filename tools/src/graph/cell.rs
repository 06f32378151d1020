//! Users' text in spreadsheets.

use std::borrow::Cow;

/// Puts an apostrophe before text that a spreadsheet would run as a formula.
///
/// Quoting is left to the CSV writer.
pub fn csv_cell(text: &str) -> Cow<'_, str> {
    let formula =
        text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    let number = text.ends_with(|c: char| c.is_ascii_digit()) && text.parse::<f64>().is_ok();
    if formula && !number { format!("'{text}").into() } else { text.into() }
}

#[cfg(test)]
mod tests {
    use super::csv_cell;

    #[test]
    fn formulas_become_text_and_the_rest_is_kept() {
        for formula in ["=1+1", "-1+1", "+A1", "@SUM(A1)", " =1", "\tx", "-inf"] {
            assert_eq!(csv_cell(formula), format!("'{formula}"));
        }
        for plain in ["", "-5", "-0.25", "007", "a=b", "Zürich"] {
            assert_eq!(csv_cell(plain), plain);
        }
    }
}
