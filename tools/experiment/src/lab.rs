//! Opening the store that holds runs, and a run's errors with the flag that mends them.

use passive_client::run::{InvalidSetting, Lab, RunError};
use vlab_console::cluster::{connect, explain};
use vlab_console::exit::{Failure, Outcome};
use voldemort_proto::ClientConfig;
use voldemort_proto::env::Env;

/// Connects in real time, and says so if the cluster's addresses cannot work from here.
pub async fn open_lab(config: ClientConfig, store: &str) -> Outcome<Lab> {
    Lab::new(&Env::real(), connect(config).await?, store).map_err(explain_run)
}

/// A run's error with its exit code and, where there is one, the way out.
pub fn explain_run(error: RunError) -> Failure {
    let advice = match error {
        RunError::Store(error) => return explain(error),
        RunError::NoSuchRun(_) => "; `vlab status` lists the runs",
        RunError::StillGoing(_) => "; wait for `vlab detect`, or end it with `vlab stop`",
        _ => "",
    };
    if error.is_bad_input() {
        Failure::bad_input(format_args!("{error}{advice}"))
    } else {
        error.into()
    }
}

/// A setting that is out of range, under the name of its flag.
pub fn explain_setting(InvalidSetting { setting, problem, .. }: InvalidSetting) -> Failure {
    let flag = match setting {
        "near_rtt" | "far_rtt" => "rtt",
        "predicates" => "predicate",
        other => other,
    };
    Failure::bad_input(format_args!("--{} {problem}", flag.replace('_', "-")))
}
