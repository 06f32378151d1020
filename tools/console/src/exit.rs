//! How a command ends: its exit code, and its error as the user sees it.

use std::process::ExitCode;

pub use delay_proxy::cli::{Exit, Failure, Outcome};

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
