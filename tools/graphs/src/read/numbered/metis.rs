//! METIS: `NODES EDGES [FMT [NCON]]`, then the neighbours of node i on the i-th line.

use crate::error::{Parsed, Problem};
use crate::loaded::Edge;
use crate::read::args::ReadArgs;
use crate::read::input::{Line, Lines, Sample};
use crate::read::listing::{Counts, Listing};

/// The node lines read so far.
struct Rows {
    counts: Counts,
    /// The node's size and weights, which come before its neighbours.
    leading_numbers: usize,
    has_edge_weights: bool,
    /// The line number of each node.
    lines: Vec<u64>,
    /// Each edge as its lower end lists it, and each self-loop.
    upward: Vec<Edge>,
    /// Each edge as its higher end lists it, lower end first.
    downward: Vec<Edge>,
    /// If weights are wanted, each edge as both its ends list it, so that they must agree.
    weighted: Option<Listing>,
}

impl Rows {
    fn after_header(line: Line) -> Parsed<Self> {
        let mut words = line.words();
        let counts = Counts::parse(line, words.next(), words.next())?;
        let code = words.next().unwrap_or("0");
        let flags = u8::from_str_radix(code, 2).ok().filter(|&flags| flags < 8);
        let flags = flags.ok_or_else(|| line.expected("a format code such as 011", Some(code)))?;
        let weights = line.whole_number(words.next().or(Some("1")), "a count of node weights")?;
        if let Some(extra) = words.next() {
            return Err(line.expected("at most four numbers in the header", Some(extra)));
        }
        let weights = if flags & 2 == 0 { 0 } else { weights.max(1) as usize };
        Ok(Self {
            counts,
            leading_numbers: weights.saturating_add(usize::from(flags >> 2)),
            has_edge_weights: flags & 1 == 1,
            lines: Vec::new(),
            upward: Vec::new(),
            downward: Vec::new(),
            weighted: None,
        })
    }

    /// Takes a line after the header. A blank one is a node without neighbours.
    fn push(&mut self, line: Line) -> Parsed<()> {
        let Counts { nodes, line: header, .. } = self.counts;
        if line.is_comment() || (self.lines.len() == nodes && !line.is_content()) {
            return Ok(());
        }
        if self.lines.len() == nodes {
            return Err(
                line.problem(format!("more nodes than the {nodes} that line {header} declares"))
            );
        }
        let node = self.lines.len() as u32;
        self.lines.push(line.number);
        let mut words = line.words();
        for _ in 0..self.leading_numbers {
            line.whole_number(words.next(), "a node weight")?;
        }
        while let Some(word) = words.next() {
            let neighbour = line.node(Some(word), nodes)?;
            let weight = if self.has_edge_weights { words.next() } else { None };
            if self.has_edge_weights && weight.is_none() {
                return Err(line.expected("an edge weight", None));
            }
            if let Some(listing) = &mut self.weighted {
                listing.push((node, neighbour), || weight, line.number)?;
            }
            let half = if node <= neighbour { &mut self.upward } else { &mut self.downward };
            self.counts.require_room(half.len(), line)?;
            half.push((node.min(neighbour), node.max(neighbour)));
        }
        Ok(())
    }

    /// Checks that the nodes read so far list each other, and returns how many pairs do.
    fn check_symmetry(&mut self) -> Parsed<usize> {
        self.upward.sort_unstable();
        self.downward.sort_unstable();
        let read = self.lines.len();
        let mut upward = self.upward.iter().filter(|(a, b)| a != b && (*b as usize) < read);
        let mut downward = self.downward.iter();
        let (node, neighbour) = loop {
            match (upward.next(), downward.next()) {
                (None, None) => return Ok(self.downward.len()),
                (Some(up), Some(down)) if up == down => {}
                (Some(up), Some(down)) if up < down => break *up,
                (Some(up), None) => break *up,
                (_, Some(&(lower, higher))) => break (higher, lower),
            }
        };
        let a = node + 1;
        let b = neighbour + 1;
        let message = format!("node {a} lists node {b}, but node {b} does not list node {a}");
        Err(Problem::at(self.lines[node as usize], message))
    }

    fn finish(mut self, last_line: u64) -> Parsed<Listing> {
        let read = self.lines.len();
        let Counts { nodes, line, .. } = self.counts;
        if read < nodes {
            let message = format!(
                "the file ends after {read} of the {nodes} nodes that line {line} declares"
            );
            return Err(Problem::at(last_line, message));
        }
        self.check_symmetry()?;
        self.counts.require_all(self.upward.len(), last_line)?;
        let mut plain = Listing::new(nodes, false);
        plain.edges = self.upward;
        Ok(self.weighted.unwrap_or(plain))
    }
}

/// How well the start of a file keeps METIS's rules.
#[derive(PartialEq)]
pub enum Likeness {
    None,
    /// Its nodes list each other, but it ends early or its edge count is off.
    Damaged,
    Full,
}

pub fn likeness(sample: &Sample) -> Likeness {
    let mut lines = sample.lines().skip_while(|line| !line.is_content());
    let Some(Ok(mut rows)) = lines.next().map(Rows::after_header) else { return Likeness::None };
    let pairs = lines.try_for_each(|line| rows.push(line)).and_then(|()| rows.check_symmetry());
    match pairs {
        Ok(0) | Err(_) => Likeness::None,
        Ok(_) if sample.is_whole_file && rows.finish(0).is_err() => Likeness::Damaged,
        Ok(_) => Likeness::Full,
    }
}

pub fn read(lines: &mut Lines, args: &ReadArgs) -> Parsed<Listing> {
    let header = lines.next_content()?.ok_or_else(|| Problem::new("it has no header"))?;
    let mut rows = Rows::after_header(header)?;
    rows.weighted = args.wants_own_weights()?.then(|| Listing::new(rows.counts.nodes, true));
    while let Some(line) = lines.next()? {
        rows.push(line)?;
    }
    rows.finish(lines.number())
}
