//! Files of measured delays: one time a line, or the output of `ping`.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::time::Duration;

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::ParseError;
use super::units::{from_seconds, parse_delay};

const LARGEST_FILE: u64 = 8 << 20;

pub(super) fn read(path: &Path) -> Result<Vec<Duration>, ParseError> {
    let name = path.display();
    let mut decoder = DecodeReaderBytesBuilder::new();
    decoder.encoding(Some(encoding_rs::UTF_8)).bom_override(true);
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| decoder.build(file).take(LARGEST_FILE + 1).read_to_end(&mut bytes))
        .map_err(|error| ParseError(format!("cannot read {name}: {error}")))?;
    if bytes.len() as u64 > LARGEST_FILE {
        return Err(ParseError(format!("{name} is larger than {} MiB", LARGEST_FILE >> 20)));
    }
    let text = String::from_utf8_lossy(&bytes).replace("\r\n", "\n").replace('\r', "\n");
    let entries = || text.lines().map(|line| line.split('#').next().unwrap_or_default().trim());
    if is_table(path) && entries().next() == Some("0") {
        return Err(ParseError(format!(
            "{name}, line 1: `0` may be the header that pandas gives a series with no name; save \
             it with header=False, or write 0ms if it is a delay"
        )));
    }
    let is_ping = entries().any(|entry| reply_time(entry).is_some());
    let mut samples = Vec::new();
    for (number, entry) in (1..).zip(entries()) {
        let sample = match reply_time(entry) {
            Some(_) if entry.ends_with("(DUP!)") => continue,
            Some(time) if time.starts_with('<') => Err(ParseError(format!(
                "ping gives only a bound, {time}ms; put a time in its place"
            ))),
            Some(time) => parse_sample(&time[1..].replace(',', ".")),
            None => match parse_sample(entry) {
                // Ping also prints a heading, its losses and a summary.
                Err(_) if is_ping || entry.is_empty() => continue,
                sample => sample,
            },
        };
        let sample = sample.map_err(|why| ParseError(format!("{name}, line {number}: {why}")))?;
        samples.push(sample);
    }
    if samples.is_empty() {
        return Err(ParseError(format!("{name} holds no delays")));
    }
    Ok(samples)
}

fn is_table(path: &Path) -> bool {
    let ending = path.extension().unwrap_or_default();
    ending.eq_ignore_ascii_case("csv") || ending.eq_ignore_ascii_case("tsv")
}

/// A bare number counts as milliseconds.
fn parse_sample(entry: &str) -> Result<Duration, ParseError> {
    match entry.parse::<f64>() {
        Ok(millis @ 0.0..=3.6e6) => Ok(from_seconds(millis / 1e3)),
        Ok(_) => Err(ParseError(format!("`{entry}` is negative or above an hour"))),
        Err(_) => parse_delay(entry).map_err(|error| {
            ParseError(format!("{error}; a delay file holds one time a line, or ping's output"))
        }),
    }
}

/// The `=12.3` of a reply's `time=12.3 ms`, or the `<1` of `time<1ms`.
///
/// The word before it differs with the language. Summaries have a space after their `=`.
fn reply_time(line: &str) -> Option<&str> {
    line.match_indices(['=', '<']).find_map(|(sign, _)| {
        let number = &line[sign + 1..];
        let unit = number.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.' || c == ',');
        let is_time = unit.len() < number.len() && unit.trim_start().starts_with("ms");
        is_time.then(|| &line[sign..line.len() - unit.len()])
    })
}
