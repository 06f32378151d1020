//! Detection against an oracle, then monitors and reporters together.

mod connections;
mod history;
mod latency;
mod memory;
mod notices;
mod oracle;
mod raw;
mod strict;
mod strict_runs;
mod support;
