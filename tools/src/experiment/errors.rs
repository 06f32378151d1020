//! A run's errors, with their exit codes.

use passive_client::run::RunError;

use crate::commands::connect;
use crate::exit::Failure;

pub fn explain(error: RunError) -> Failure {
    match error {
        RunError::Store(error) => connect::explain(error),
        error if error.is_bad_input() => Failure::bad_input(error),
        error => error.into(),
    }
}
