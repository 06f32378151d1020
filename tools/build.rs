//! Tells the compiler which commit it is building, for `--version` and `result.json`.

use std::process::Command;

fn git(arguments: &[&str]) -> Option<String> {
    let output = Command::new("git").args(arguments).output().ok()?;
    let text = String::from_utf8(output.stdout).ok()?;
    output.status.success().then(|| text.trim().to_owned())
}

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // Sources that were only unpacked inside somebody's repository are not of its commit.
    if git(&["ls-files", "--error-unmatch", "build.rs"]).is_none() {
        return;
    }
    let Some(commit) = git(&["rev-parse", "--short=12", "HEAD"]) else { return };
    let sources = ["voldemort-proto", "delay-proxy", "monitor", "passive-client", "tools"]
        .map(|folder| format!("../{folder}"));
    let mut status = vec!["--no-optional-locks", "status", "--porcelain", "--"];
    status.extend(sources.iter().map(String::as_str));
    let is_dirty = git(&status).is_some_and(|changes| !changes.is_empty());
    println!("cargo::rustc-env=VLAB_COMMIT={commit}{}", if is_dirty { "-dirty" } else { "" });

    let history = git(&["rev-parse", "--git-path", "logs/HEAD"]);
    for path in sources.iter().chain(&history).filter(|path| std::path::Path::new(path).exists()) {
        println!("cargo::rerun-if-changed={path}");
    }
}
