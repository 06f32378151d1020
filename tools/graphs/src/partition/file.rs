//! Part files, as `gpmetis` writes them.

use std::path::Path;

use crate::error::{Parsed, Problem};
use crate::read::{self, Lines, Text};
use crate::{GraphError, limits};

pub struct PartFile<'a> {
    path: &'a Path,
    owners: Vec<u32>,
}

impl<'a> PartFile<'a> {
    pub fn read(path: &'a Path) -> Result<Self, GraphError> {
        let file = read::open(path).map_err(|mut problem| {
            problem.message += "; a partition is sequential, random, metis or a gpmetis file";
            problem
        });
        let owners = file.and_then(|file| Text::new(file, None)).map(Lines::new).and_then(parse);
        Ok(Self { path, owners: owners.map_err(|problem| problem.in_file(path.display()))? })
    }

    pub fn parts(&self) -> usize {
        self.owners.iter().max().map_or(0, |&highest| highest as usize + 1)
    }

    pub fn owners(self, nodes: usize, parts: usize) -> Result<Vec<u32>, GraphError> {
        let message = if self.owners.len() != nodes {
            format!("it assigns {} nodes, but the graph has {nodes}", self.owners.len())
        } else if self.parts() != parts {
            format!("it has {} parts (counted from 0), but {parts} are asked for", self.parts())
        } else {
            return Ok(self.owners);
        };
        Err(Problem::new(message).in_file(self.path.display()))
    }
}

fn parse(mut lines: Lines) -> Parsed<Vec<u32>> {
    let mut owners = Vec::new();
    let mut highest = (0, 0);
    while let Some(line) = lines.next_content()? {
        let part = line.whole_number(Some(line.text.trim()), "a part number")?;
        limits::NODES.check(owners.len() as u64 + 1).map_err(|message| line.problem(message))?;
        highest = highest.max((part, line.number));
        owners.push(part as u32);
    }
    match (owners.len() as u64, highest) {
        (0, _) => Err(Problem::new("it holds no part numbers")),
        (nodes, (part, line)) if part >= nodes => {
            Err(Problem::at(line, format!("part {part} makes more parts than the {nodes} nodes")))
        }
        _ => Ok(owners),
    }
}
