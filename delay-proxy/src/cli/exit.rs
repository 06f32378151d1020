//! Exit codes, and the error that carries one. `delay-proxy` and `vlab` share them.

use std::fmt::Display;

/// The codes that scripts rely on. A list of runs exits with the highest one met.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Exit {
    Done = 0,
    Failed = 1,
    BadInput = 2,
    TimeLimit = 3,
    WrongAnswer = 4,
    Interrupted = 130,
}

/// Why a command stopped. `?` makes any error an [`Exit::Failed`], except the proxy's own
/// refusals of bad input.
#[derive(Debug)]
pub struct Failure {
    /// The code to exit with.
    pub exit: Exit,
    /// What to tell the user.
    pub error: anyhow::Error,
}

/// How a command, or a step of one, ended.
pub type Outcome<T = Exit> = Result<T, Failure>;

impl Failure {
    /// The arguments or a file were at fault.
    pub fn bad_input(message: impl Display) -> Self {
        Self { exit: Exit::BadInput, error: anyhow::anyhow!("{message}") }
    }

    /// The host, the network or the cluster was at fault.
    pub fn failed(message: impl Display) -> Self {
        anyhow::anyhow!("{message}").into()
    }

    /// The same error, with `exit` if that is the higher code.
    pub fn at_least(self, exit: Exit) -> Self {
        Self { exit: self.exit.max(exit), ..self }
    }

    /// Says which case of a study it is about, if that has a name.
    pub fn in_case(self, name: &str) -> Self {
        if name.is_empty() {
            return self;
        }
        Self { error: self.error.context(format!("with {name}")), ..self }
    }
}

impl<E: Into<anyhow::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        let error: anyhow::Error = error.into();
        let is_bad_input = error.downcast_ref().is_some_and(crate::Error::is_bad_input);
        Self { exit: if is_bad_input { Exit::BadInput } else { Exit::Failed }, error }
    }
}
