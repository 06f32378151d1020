//! The `vlab` command.

fn main() -> std::process::ExitCode {
    vlab::main()
}
