//! Fitting text into a width, in fonts that there is no way to measure.

/// In multiples of the font's size. It errs on the wide side for Helvetica and Computer Modern.
pub fn ems(text: &str) -> f64 {
    let width = |letter| match letter {
        ' ' | '.' | ',' | ':' | ';' | '[' | ']' | '\'' | 'i' | 'j' | 'l' | 'I' => 0.33,
        '-' | '(' | ')' | 'f' | 'r' | 't' => 0.41,
        'm' | 'w' | 'M' | 'W' | '%' | '@' => 0.92,
        'a'..='z' | '0'..='9' | '/' | '*' => 0.55,
        // Chinese, Japanese and Korean letters are square.
        '\u{2e80}'.. => 1.0,
        _ => 0.8,
    };
    text.chars().map(width).sum()
}

/// The width of the widest text, in [`ems`].
pub fn widest(texts: impl IntoIterator<Item = impl AsRef<str>>) -> f64 {
    texts.into_iter().map(|text| ems(text.as_ref())).fold(0.0, f64::max)
}

/// Lines of at most `width` [`ems`]. Only a word that is too long by itself is broken.
pub fn wrap(text: &str, width: f64) -> Vec<String> {
    let fits = |line: &str, more: &str| line.is_empty() || ems(line) + ems(more) <= width + 1e-9;
    let mut lines = Vec::new();
    let mut line = String::new();
    for word in text.split(' ') {
        if !fits(&line, &format!(" {word}")) {
            lines.push(std::mem::take(&mut line));
        } else if !line.is_empty() {
            line.push(' ');
        }
        for letter in word.split_inclusive(|_| true) {
            if !fits(&line, letter) {
                lines.push(std::mem::take(&mut line));
            }
            line += letter;
        }
    }
    lines.push(line);
    lines
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn lines_break_between_words_where_they_can() {
        assert_eq!(wrap("12 34 5678901", 2.8), ["12 34", "56789", "01"]);
    }

    proptest! {
        #[test]
        fn every_letter_is_kept_and_every_line_fits(text in "[a-zA-Z0-9é ]{0,80}", width in 1.0..30.0) {
            let lines = wrap(&text, width);
            prop_assert!(widest(&lines) <= width + 1e-6);
            prop_assert_eq!(lines.concat().replace(' ', ""), text.replace(' ', ""));
        }
    }
}
