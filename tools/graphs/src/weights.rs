//! Where a graph's weights come from.

use std::fmt::{self, Display};
use std::str::FromStr;

use passive_program::Graph;
use rand::RngExt;

use crate::seed::{Stream, random};

/// Weights are floats, which hold whole numbers exactly up to this.
const LARGEST: u64 = 1 << 53;

/// The value of `--weights`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum WeightSpec {
    /// Every edge weighs 1, whatever the file says.
    None,
    /// A column or an attribute of the file.
    Column(String),
    /// Whole numbers, drawn evenly from a range that includes both ends.
    Random { low: i64, high: i64 },
}

impl WeightSpec {
    /// The graph with the weights of this seed, if they are random.
    pub fn draw(&self, graph: Graph, seed: u64) -> Graph {
        let Self::Random { low, high } = *self else { return graph };
        let mut random = random(seed, Stream::Weights);
        graph.with_weights(|_, _| random.random_range(low..=high) as f64)
    }
}

impl FromStr for WeightSpec {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const FORM: &str = "expected random:LOW:HIGH with two whole numbers, the lower first";
        let bound =
            |text: &str| text.parse().ok().filter(|bound: &i64| bound.unsigned_abs() <= LARGEST);
        match text.split(':').collect::<Vec<_>>()[..] {
            ["random", low, high] => {
                let low = bound(low).ok_or(FORM)?;
                let high = bound(high).filter(|&high| low <= high).ok_or(FORM)?;
                Ok(Self::Random { low, high })
            }
            ["none"] => Ok(Self::None),
            ["random", ..] => Err(FORM),
            _ => Ok(Self::Column(text.to_owned())),
        }
    }
}

impl Display for WeightSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => f.write_str("none"),
            Self::Column(name) => f.write_str(name),
            Self::Random { low, high } => write!(f, "random:{low}:{high}"),
        }
    }
}
