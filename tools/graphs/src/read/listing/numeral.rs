//! Ids that are numbers, of any size and in any spelling.

use std::cmp::Ordering;

/// A whole number, written perhaps with a sign, leading zeros, or zeros after a point.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Numeral<'a> {
    negative: bool,
    /// Without leading zeros, so empty for zero.
    digits: &'a str,
}

impl<'a> Numeral<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let (whole, rest) =
            unsigned.split_at(unsigned.bytes().take_while(u8::is_ascii_digit).count());
        let zeros = |fraction: &str| fraction.bytes().all(|byte| byte == b'0');
        let valid =
            !whole.is_empty() && (rest.is_empty() || rest.strip_prefix('.').is_some_and(zeros));
        let digits = whole.trim_start_matches('0');
        valid.then_some(Self { negative: text.starts_with('-') && !digits.is_empty(), digits })
    }
}

impl Ord for Numeral<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        let magnitude = (self.digits.len(), self.digits).cmp(&(other.digits.len(), other.digits));
        let sign = other.negative.cmp(&self.negative);
        sign.then(if self.negative { magnitude.reverse() } else { magnitude })
    }
}

impl PartialOrd for Numeral<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

#[inline]
pub fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

pub fn is_whole(text: &str) -> bool {
    Numeral::parse(text).is_some()
}

/// Whether a cell holds a number of any kind, a decimal comma included.
pub fn is_number(text: &str) -> bool {
    let allowed = |byte: u8| byte.is_ascii_digit() || b"+-.,eE".contains(&byte);
    text.ends_with(|c: char| c.is_ascii_digit() || c == '.')
        && !text.starts_with(['e', 'E'])
        && text.bytes().all(allowed)
}

/// Spells out a whole number such as R's `1e+05` or numpy's `1.200000e+01`.
pub fn without_exponent(text: &str) -> Option<String> {
    let (mantissa, exponent) = text.split_at(text.bytes().position(|byte| byte == b'+')?);
    let mantissa = mantissa.strip_suffix(['e', 'E'])?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let fraction = fraction.trim_end_matches('0');
    let places = exponent.parse::<u8>().ok()?.into();
    let digits = format!("{whole}{fraction:0<places$}");
    (is_whole(whole) && fraction.len() <= places && is_whole(&digits)).then_some(digits)
}
