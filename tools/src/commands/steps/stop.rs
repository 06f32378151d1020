//! `vlab stop`.

use super::RunArgs;
use crate::exit::{Exit, Outcome};
use crate::experiment::explain;
use crate::process;

pub fn run(args: RunArgs) -> Outcome {
    process::block_on(async {
        args.open().await?.stop().await.map_err(explain)?;
        Ok(Exit::Done)
    })
}
