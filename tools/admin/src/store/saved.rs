//! Reading a saved dump, and checking that it is whole and fits the store.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Read, Seek};
use std::path::Path;

use anyhow::{Context, bail, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use vlab_console::exit::{Failure, OrBadInput, Outcome};
use voldemort_proto::frame::MAX_FRAME;
use voldemort_proto::{StoreDefinition, Versioned};

use super::format::{Begin, Encoding, FORMAT};
use super::line::{Form, Line, Lines};

/// What a put needs beside its key and value: the store's name and a clock of usual size.
const PUT_OVERHEAD: usize = 256;

/// The dump as a file that can be read twice.
pub fn open(path: Option<&Path>, source: &str) -> Outcome<File> {
    let mut input: Box<dyn Read> = match path {
        None if io::stdin().is_terminal() => {
            return Err(Failure::bad_input("give a FILE, or pipe a dump in"));
        }
        None => Box::new(io::stdin()),
        Some(path) => {
            let file = File::open(path).with_context(|| format!("cannot read {source}"));
            let file = file.or_bad_input()?;
            if path.is_file() || path.is_dir() {
                return Ok(file);
            }
            Box::new(file)
        }
    };
    let copy =
        tempfile::tempfile().and_then(|mut copy| io::copy(&mut input, &mut copy).map(|_| copy));
    Ok(copy.with_context(|| format!("cannot copy {source} to a temporary file"))?)
}

pub fn read(
    mut file: &File,
    lines: &Lines,
) -> io::Result<impl Iterator<Item = anyhow::Result<Line>>> {
    file.rewind()?;
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file);
    let numbered = BufReader::new(text).lines().zip(1u64..);
    let filled = numbered.filter(|(line, _)| !line.as_ref().is_ok_and(|it| it.trim().is_empty()));
    Ok(filled
        .map(|(text, number)| read_line(lines, text).with_context(|| format!("line {number}"))))
}

fn read_line(lines: &Lines, text: io::Result<String>) -> anyhow::Result<Line> {
    let line = lines.read(&text?)?;
    let fits = |it: &Versioned| line.key.len() + it.value.len() + PUT_OVERHEAD <= MAX_FRAME;
    ensure!(line.versions.iter().all(fits), "it is over the server's limit of {MAX_FRAME} bytes");
    if let Some(Begin { format, .. }) = line.begin {
        ensure!(format <= FORMAT, "it begins a dump of format {format}, which needs a newer vlab");
    }
    Ok(line)
}

/// What the lines of a file say about it as a whole. They may be in any order, and of several dumps.
#[derive(Default)]
pub struct Summary {
    lines: u64,
    begins: Vec<Begin>,
    ends: usize,
    keys: Forms,
    values: Forms,
}

/// Which forms occur.
#[derive(Default)]
struct Forms {
    data: bool,
    readable_bytes: bool,
    unreadable_bytes: bool,
}

impl Summary {
    pub fn add(&mut self, line: Line) {
        self.lines += 1;
        self.begins.extend(line.begin);
        self.ends += usize::from(line.end);
        self.keys.add(line.key_form);
        line.value_forms.into_iter().for_each(|form| self.values.add(form));
    }

    pub fn check(&self, store: &StoreDefinition) -> anyhow::Result<()> {
        ensure!(self.lines > 0, "it is empty, so either the dump failed or the store had no keys");
        ensure!(
            self.ends >= self.begins.len(),
            "it stops after {} keys without the line marked \"end\", so the dump failed or was cut",
            self.lines
        );
        let target = Begin::of(store);
        self.keys.check("keys", self.begins.iter().map(|it| &it.keys).collect(), &target.keys)?;
        self.values.check(
            "values",
            self.begins.iter().map(|it| &it.values).collect(),
            &target.values,
        )
    }
}

impl Forms {
    fn add(&mut self, form: Form) {
        match form {
            Form::Data => self.data = true,
            Form::ReadableBytes => self.readable_bytes = true,
            Form::UnreadableBytes => self.unreadable_bytes = true,
        }
    }

    /// Stored bytes are written as they are, so they must mean the same in the `target`.
    fn check(&self, what: &str, sources: Vec<&Encoding>, target: &Encoding) -> anyhow::Result<()> {
        const WAY_OUT: &str = "a dump made without --hex can move between such stores";
        // Format 1 names no source. A few unreadable values may have been so there too, but not all.
        let none_is_readable = self.unreadable_bytes && !self.readable_bytes && !self.data;
        if sources.is_empty() && none_is_readable && target.compression.is_some() {
            bail!("its {what} are bytes that this store cannot read as {target}; {WAY_OUT}");
        }
        for source in sources.into_iter().filter(|source| !target.includes(source)) {
            let misread = self.readable_bytes && source.compression != target.compression;
            ensure!(
                !self.unreadable_bytes && !misread,
                "its {what} are bytes in {source}, and this store has {target}; {WAY_OUT}"
            );
        }
        Ok(())
    }
}
