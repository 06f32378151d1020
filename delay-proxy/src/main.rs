//! The proxy alone, for hosts that need nothing else of vlab.

fn main() -> std::process::ExitCode {
    delay_proxy::cli::main()
}
