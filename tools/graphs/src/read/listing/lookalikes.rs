//! Finds two names that are probably one node, typed in two ways.

use std::hash::{BuildHasher, Hasher};

use passive_program::Names;
use rustc_hash::FxBuildHasher;

use super::numeral::is_whole;
use crate::error::{Parsed, Problem, excerpt};

pub fn refuse(names: &Names) -> Parsed<()> {
    if names.iter().all(is_whole) {
        return Ok(());
    }
    let found = find(names, plain_letters, |_, _| true).or_else(|| {
        // Without Unicode's tables é equals è, so ask for one name of each kind as well.
        let decomposed = |name: &str| name.contains(is_combining);
        let any_decomposed = names.iter().any(decomposed);
        any_decomposed.then(|| find(names, accents_alike, |a, b| decomposed(a) != decomposed(b)))?
    });
    let Some((a, b)) = found else { return Ok(()) };
    let [a, b] = [a, b].map(excerpt);
    Err(Problem::new(format!(
        "{a} and {b} look alike; spell them in one way, or pass --ids text if they are two nodes"
    )))
}

/// Two names that `fold` makes equal and that `suspect` accepts.
fn find<'a, Folded: Iterator<Item = char>>(
    names: &'a Names,
    fold: impl Fn(&'a str) -> Folded,
    suspect: impl Fn(&str, &str) -> bool,
) -> Option<(&'a str, &'a str)> {
    let hash = |name| {
        let mut hasher = FxBuildHasher.build_hasher();
        fold(name).for_each(|c| hasher.write_u32(c.into()));
        hasher.finish()
    };
    let mut hashes: Vec<(u64, u32)> = names.iter().map(hash).zip(0..).collect();
    hashes.sort_unstable();
    let equal_hashes = hashes.windows(2).filter(|pair| pair[0].0 == pair[1].0);
    equal_hashes
        .map(|pair| (&names[pair[0].1], &names[pair[1].1]))
        .find(|&(a, b)| fold(a).eq(fold(b)) && suspect(a, b))
}

/// In lower case, without a final full stop, full-width forms or unusual spaces.
fn plain_letters(name: &str) -> impl Iterator<Item = char> {
    let visible = name.trim_end_matches('.').chars().filter(|&c| c != '\u{200b}');
    let narrow = visible.map(|c| match c {
        '！'..='～' => char::from((u32::from(c) - 0xfee0) as u8),
        _ if c.is_whitespace() => ' ',
        _ => c,
    });
    narrow.flat_map(char::to_lowercase)
}

/// With one mark for each accented Latin letter, whether it is written as one character or two.
fn accents_alike(name: &str) -> impl Iterator<Item = char> {
    let following = name.chars().skip(1).chain([' ']);
    let letters = name.chars().zip(following).filter(|&(c, _)| !is_combining(c));
    letters.map(|(c, next)| {
        if is_combining(next) || matches!(c, 'À'..='ɏ' | 'Ḁ'..='ỿ') { '´' } else { c }
    })
}

fn is_combining(c: char) -> bool {
    ('\u{300}'..='\u{36f}').contains(&c)
}
