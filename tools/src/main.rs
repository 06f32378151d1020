//! The `vlab` command.

fn main() -> std::process::ExitCode {
    vlab::main(vlab::Registry::standard())
}
