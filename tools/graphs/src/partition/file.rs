//! Part files, as `gpmetis` writes them.

use std::path::{Path, PathBuf};

use crate::error::{Parsed, Problem};
use crate::read::{self, Lines, Text};
use crate::{GraphError, limits};

/// Its parts are numbered from 0 without gaps, so that no client is left without nodes.
pub struct PartFile {
    path: PathBuf,
    owners: Vec<u32>,
}

impl PartFile {
    pub fn read(path: &Path) -> Result<Self, GraphError> {
        let file = read::open(path).map_err(|mut problem| {
            problem.message += "; a partition is sequential, random, metis or a gpmetis file";
            problem
        });
        let owners = file.and_then(|file| Text::new(file, None)).map(Lines::new).and_then(parse);
        let owners = owners.map_err(|problem| problem.in_file(path.display()))?;
        Ok(Self { path: path.to_owned(), owners })
    }

    pub fn parts(&self) -> usize {
        self.owners.iter().max().map_or(0, |&highest| highest as usize + 1)
    }

    pub fn owners(&self, nodes: usize, parts: usize) -> Result<Vec<u32>, GraphError> {
        let message = if self.owners.len() != nodes {
            format!("it assigns {} nodes, but the graph has {nodes}", self.owners.len())
        } else if self.parts() != parts {
            format!("it has {} parts, but {parts} are asked for", self.parts())
        } else {
            return Ok(self.owners.clone());
        };
        Err(Problem::new(message).in_file(self.path.display()))
    }
}

fn parse(mut lines: Lines) -> Parsed<Vec<u32>> {
    let mut owners = Vec::new();
    while let Some(line) = lines.next_content()? {
        let text = line.text.trim();
        let part: u32 = text.parse().map_err(|_| line.expected("a part number", Some(text)))?;
        limits::NODES.check(owners.len() as u64 + 1).map_err(|message| line.problem(message))?;
        owners.push(part);
    }
    if owners.is_empty() {
        return Err(Problem::new("it holds no part numbers"));
    }
    let mut parts = owners.clone();
    parts.sort_unstable();
    parts.dedup();
    Ok(owners.iter().map(|owner| parts.partition_point(|part| part < owner) as u32).collect())
}
