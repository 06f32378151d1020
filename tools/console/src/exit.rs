//! Exit codes, and the error that carries one.

use std::process::ExitCode;

/// The codes that scripts rely on. A list of runs exits with the highest one met.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    BadInput = 2,
    TimeLimit = 3,
    WrongAnswer = 4,
    Interrupted = 130,
}

/// Why a command stopped. `?` makes any error an [`Exit::Failed`].
#[derive(Debug)]
pub struct Failure {
    pub exit: Exit,
    pub error: anyhow::Error,
}

pub type Outcome<T = Exit> = Result<T, Failure>;

impl Failure {
    pub fn bad_input(message: impl std::fmt::Display) -> Self {
        Self { exit: Exit::BadInput, error: anyhow::anyhow!("{message}") }
    }

    pub fn failed(message: impl std::fmt::Display) -> Self {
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
        Self { exit: Exit::Failed, error: error.into() }
    }
}

/// Marks an error as the fault of the arguments or the input.
pub trait OrBadInput<T> {
    fn or_bad_input(self) -> Outcome<T>;
}

impl<T, E: Into<anyhow::Error>> OrBadInput<T> for Result<T, E> {
    fn or_bad_input(self) -> Outcome<T> {
        self.map_err(|error| Failure { exit: Exit::BadInput, error: error.into() })
    }
}

/// The error and its causes on one line, without a cause that the message already states.
pub fn describe(error: &anyhow::Error) -> String {
    let mut text = error.to_string();
    for cause in error.chain().skip(1).map(ToString::to_string) {
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}

pub fn report(outcome: Outcome) -> ExitCode {
    let exit = match outcome {
        Ok(exit) => exit,
        // `vlab ... | head` is no failure.
        Err(failure) if failure.error.is::<crate::output::ReaderLeft>() => Exit::Done,
        Err(failure) => {
            crate::output::note(format_args!("error: {}", describe(&failure.error)));
            failure.exit
        }
    };
    ExitCode::from(exit as u8)
}
