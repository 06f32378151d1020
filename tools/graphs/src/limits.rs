//! The limits that docs/graphs.md states.

/// An upper bound on a count.
#[derive(Clone, Copy)]
pub struct Limit {
    pub most: u64,
    unit: &'static str,
}

pub const NODES: Limit = Limit { most: 50_000_000, unit: "nodes" };
/// Counts edges as listed, before duplicates are dropped.
pub const EDGES: Limit = Limit { most: 250_000_000, unit: "edges" };
/// With many more, METIS fails and says so on standard output.
pub const METIS_PARTS: Limit = Limit { most: 10_000, unit: "parts for METIS" };
/// Its Markov chain takes hundreds of steps for each edge.
pub const PLANAR_UNIFORM_NODES: Limit = Limit { most: 200_000, unit: "nodes for planar-uniform" };
pub const LINE_BYTES: usize = 32 << 20;
pub const NAME_BYTES: usize = 1024;
pub const TEXT_BYTES: u64 = 16 << 30;
/// For the formats that are parsed in memory.
pub const WHOLE_TEXT_BYTES: u64 = 1 << 30;
/// Elements or brackets within each other.
pub const NESTING: Limit = Limit { most: 100, unit: "levels of nesting" };
/// Real graph files shrink by less than 20 times.
pub const GZIP_EXPANSION: u64 = 100;
/// Text up to this size may expand by any factor.
pub const GZIP_FREE_BYTES: u64 = 64 << 20;

impl Limit {
    pub fn check(self, count: u64) -> Result<usize, String> {
        if count <= self.most {
            return Ok(count as usize);
        }
        let Self { most, unit } = self;
        Err(format!("{count} {unit} are past the limit of {most} {unit}"))
    }
}

/// A few bytes of header could otherwise claim gigabytes of memory for nodes without edges.
pub fn check_unnamed_nodes(nodes: usize, edges: usize) -> Result<(), String> {
    const MOST: usize = 1_000_000;
    if nodes <= 2 * edges + MOST {
        return Ok(());
    }
    Err(format!(
        "it declares {nodes} nodes for {edges} edges, past the limit of {MOST} nodes that only \
         a header names"
    ))
}
