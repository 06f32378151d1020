//! The `vlab` command.

/// Batched reads and simulations spend a third of their time in the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    vlab::main(vlab::Registry::standard())
}
