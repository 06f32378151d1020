//! Partitions by the METIS library.

use std::fmt::Display;

use metis::Idx;
use parking_lot::Mutex;
use passive_program::Graph;
use rand::RngExt;

use crate::seed::Random;
use crate::{GraphError, limits};

/// METIS draws from C's `rand`, whose state all threads share.
static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());

pub fn owners(graph: &Graph, parts: usize, random: &mut Random) -> Result<Vec<u32>, GraphError> {
    limits::METIS_PARTS.check(parts as u64).map_err(GraphError::Partition)?;
    // The limits on nodes and edges keep every index within `Idx`.
    let mut row_starts = vec![0];
    let mut neighbours = Vec::with_capacity(2 * graph.edge_count());
    for node in graph.nodes() {
        neighbours.extend(graph.neighbours(node).iter().map(|&neighbour| neighbour as Idx));
        row_starts.push(neighbours.len() as Idx);
    }
    let mut owners = vec![0; graph.node_count()];
    let problem = metis::Graph::new(1, parts as Idx, &row_starts, &neighbours)
        .map_err(failure)?
        .set_option(metis::option::Seed(random.random_range(1..Idx::MAX)));
    {
        let _turn = ONE_AT_A_TIME.lock();
        problem.part_kway(&mut owners).map_err(failure)?;
    }
    let mut owners: Vec<u32> = owners.into_iter().map(|part| part as u32).collect();
    even_out(&mut owners, parts);
    Ok(owners)
}

fn failure(error: impl Display) -> GraphError {
    GraphError::Partition(format!("METIS failed: {error}"))
}

/// With few nodes to a part METIS leaves parts empty. Fills them from those above the mean size.
fn even_out(owners: &mut [u32], parts: usize) {
    let mut sizes = vec![0; parts];
    owners.iter().for_each(|&part| sizes[part as usize] += 1);
    let mut empty: Vec<usize> = (0..parts).filter(|&part| sizes[part] == 0).collect();
    let share = owners.len() / parts;
    for owner in owners {
        let Some(&needy) = empty.last() else { break };
        if sizes[*owner as usize] > share {
            sizes[*owner as usize] -= 1;
            sizes[needy] += 1;
            *owner = needy as u32;
            empty.pop_if(|_| sizes[needy] == share);
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::{GraphSpec, PartitionSpec, ReadArgs};

    #[test]
    fn threads_do_not_disturb_each_other() {
        let spec: GraphSpec = "social:1000".parse().unwrap();
        let graph = spec.load(&ReadArgs::default(), 1).unwrap().graph;
        let assign = || PartitionSpec::Metis.assign(&graph, 30, 1).unwrap();
        let alone = assign();
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| assert_eq!(assign(), alone));
            }
        });
    }
}
