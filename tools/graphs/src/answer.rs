//! Reads a result's `answer.csv` back.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::GraphError;
use super::cell::cell_text;
use super::error::{Parsed, Problem, excerpt};
use super::read::{self, Text};

/// A value, or several, for each node.
pub struct Answer {
    /// The names of the columns after `node`.
    pub columns: Vec<String>,
    path: PathBuf,
    rows: FxHashMap<String, Row>,
}

struct Row {
    line: u64,
    values: Vec<String>,
}

impl Answer {
    /// Takes the file, or the result folder that holds it.
    pub fn read(path: &Path) -> Result<Self, GraphError> {
        let path = if path.is_dir() { path.join("answer.csv") } else { path.to_owned() };
        let mut answer = Self { columns: Vec::new(), path, rows: FxHashMap::default() };
        let text = read::open(&answer.path).and_then(|file| Text::new(file, None)?.into_string());
        let parsed = text.and_then(|text| answer.parse(&text));
        parsed.map_err(|problem| problem.in_file(answer.path.display()))?;
        Ok(answer)
    }

    /// The values of each node of a graph with these `names`, which must be the file's.
    pub fn by_node(
        mut self,
        names: impl Iterator<Item = String>,
    ) -> Result<Vec<Vec<String>>, GraphError> {
        let take = |name: String| match self.rows.remove(&name) {
            Some(row) => Ok(row.values),
            None => Err(Problem::new(format!("it has no row for the node {}", excerpt(&name)))),
        };
        let values: Parsed<Vec<Vec<String>>> = names.map(take).collect();
        let complete =
            values.and_then(|values| match self.rows.iter().min_by_key(|(_, row)| row.line) {
                Some((name, row)) => {
                    Err(Problem::at(row.line, format!("the graph has no node {}", excerpt(name))))
                }
                None => Ok(values),
            });
        complete.map_err(|problem| problem.in_file(self.path.display()))
    }

    fn parse(&mut self, text: &str) -> Parsed<()> {
        // A spreadsheet may have saved it with its own separator.
        let delimiter = text.bytes().find(|byte| b",;\t".contains(byte)).unwrap_or(b',');
        let mut reader = csv::ReaderBuilder::new();
        reader.delimiter(delimiter).has_headers(false).flexible(true);
        // Typed as `node, value`. Otherwise a space may be part of a state.
        if text.split_once(char::from(delimiter)).is_some_and(|(_, rest)| rest.starts_with(' ')) {
            reader.trim(csv::Trim::All);
        }
        for record in reader.from_reader(text.as_bytes()).into_records() {
            let record = record.map_err(Problem::new)?;
            let line = record.position().map_or(0, csv::Position::line);
            let mut cells = record.iter().map(|cell| cell_text(cell).to_owned());
            let node = cells.next().unwrap_or_default();
            let mut values: Vec<String> = cells.collect();
            while values.pop_if(|value| value.is_empty()).is_some() {}
            if node.is_empty() && values.is_empty() {
                continue;
            }
            if self.columns.is_empty() {
                if !node.trim().eq_ignore_ascii_case("node") || values.is_empty() {
                    return Err(Problem::at(line, "expected a header such as `node,value`"));
                }
                self.columns = values;
                continue;
            }
            if values.len() > self.columns.len() {
                return Err(Problem::at(line, "this row has more cells than the header"));
            }
            values.resize(self.columns.len(), String::new());
            if let Some(earlier) = self.rows.insert(node, Row { line, values }) {
                return Err(Problem::at(line, format!("line {} has the same node", earlier.line)));
            }
        }
        Ok(())
    }
}
