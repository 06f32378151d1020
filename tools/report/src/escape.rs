//! Users' text, kept as text in each kind of file.

use std::fmt::Write;

use crate::wrap::wrap;

/// The Latin letters that LaTeX's default font lacks.
const UNUSUAL_LATIN: &str = "ÐðÞþĄąĐđĘęĦħĮįĸĿŀŉŊŋŦŧŲųſ";

/// Control characters would break a row, a terminal or an XML parser.
pub fn printable(text: &str) -> String {
    let replace = |c: char| match c {
        '\n' | '\r' | '\t' => ' ',
        '\u{fffe}' | '\u{ffff}' => char::REPLACEMENT_CHARACTER,
        _ if c.is_control() => char::REPLACEMENT_CHARACTER,
        _ => c,
    };
    text.chars().map(replace).collect()
}

/// For HTML and SVG, in content and in quoted attributes.
pub fn xml(text: &str) -> String {
    let text = printable(text).replace('&', "&amp;").replace('"', "&quot;");
    text.replace('<', "&lt;").replace('>', "&gt;")
}

pub fn markdown(text: &str) -> String {
    let mut escaped = String::new();
    for c in printable(text).chars() {
        match c {
            // Not every dialect takes a backslash before these.
            '<' | '>' | '&' => escaped += &xml(&c.to_string()),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    escaped
}

/// pdfLaTeX stops at a letter that its fonts lack, and XeLaTeX drops it. So such a letter is spelt
/// in Latin ones, as in `graf` for `граф`.
pub fn latin(text: &str) -> String {
    let mut spelt = String::new();
    for c in text.chars() {
        let is_accented = matches!(c, 'À'..='ž') && c.is_alphabetic() && !UNUSUAL_LATIN.contains(c);
        if c.is_ascii() || is_accented || latex_command(c).is_some() {
            spelt.push(c);
        } else {
            // Each Chinese syllable comes with a space, which would split a file's name.
            let letters = deunicode::deunicode_char(c).unwrap_or("?");
            spelt += if c.is_whitespace() { " " } else { letters.trim_end() };
        }
    }
    spelt
}

/// Lines that fit the `width` as LaTeX will spell them.
pub fn latex_wrap(text: &str, width: f64) -> Vec<String> {
    wrap(&latin(text), width)
}

pub fn latex(text: &str) -> String {
    let mut escaped = String::new();
    let text: Vec<char> = printable(&latin(text)).chars().collect();
    for (at, &c) in text.iter().enumerate() {
        let before = at.checked_sub(1).map(|before| text[before]);
        let precedes_digit = text.get(at + 1).is_some_and(char::is_ascii_digit);
        // Writing to a string cannot fail.
        let _ = match c {
            '&' | '%' | '$' | '#' | '_' | '{' | '}' => write!(escaped, "\\{c}"),
            // The `\\` that ends the row before would take these as its arguments.
            '[' | ']' | '*' => write!(escaped, "{{{c}}}"),
            '-' if precedes_digit && matches!(before, None | Some(' ' | '[')) => {
                write!(escaped, "$-$")
            }
            // A mark stays on the line of its meaning.
            ' ' if matches!(before, Some('†' | '‡' | '§' | '¶' | '°')) => {
                write!(escaped, "~")
            }
            '-' if escaped.ends_with('-') => write!(escaped, "{{}}-"),
            _ => match latex_command(c) {
                Some(command) => escaped.write_str(command),
                None => escaped.write_char(c),
            },
        };
    }
    escaped
}

pub fn latex_lines(lines: &[String]) -> String {
    lines.iter().map(|line| latex(line)).collect::<Vec<_>>().join(r"\\")
}

fn latex_command(c: char) -> Option<&'static str> {
    Some(match c {
        '\\' => r"\textbackslash{}",
        '~' => r"\textasciitilde{}",
        '^' => r"\textasciicircum{}",
        '`' => r"\textasciigrave{}",
        '<' => r"\textless{}",
        '>' => r"\textgreater{}",
        '|' => r"\textbar{}",
        '"' => r"\texttt{\char34}",
        '×' => r"$\times$",
        '†' => r"$^\dagger$",
        '‡' => r"$^\ddagger$",
        '§' => r"$^\mathsection$",
        '¶' => r"$^\mathparagraph$",
        '°' => r"$^\circ$",
        char::REPLACEMENT_CHARACTER => "?",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_loses_its_meaning() {
        assert_eq!(xml("<a b=\"&\">\u{1}\n"), "&lt;a b=&quot;&amp;&quot;&gt;\u{fffd} ");
        assert_eq!(markdown("[a](b)|`c`<i>\n"), r"\[a\](b)\|\`c\`&lt;i&gt; ");
        assert_eq!(
            latex(r"[\input{x}] 5% --a_b"),
            r"{[}\textbackslash{}input\{x\}{]} 5\% -{}-a\_b"
        );
        assert_eq!(latex("-1 to -2, a-3"), "$-$1 to $-$2, a-3");
    }

    #[test]
    fn latex_gets_only_letters_that_it_has() {
        assert_eq!(
            latex("граф δίκτυο 北京 Köln Łódź Dąb％"),
            r"graf diktuo BeiJing Köln Łódź Dab\%"
        );
    }
}
