//! The classic algorithms that come with the binary, as scripts.

pub struct Script {
    pub name: &'static str,
    pub text: &'static str,
}

macro_rules! scripts {
    ($($name:literal),+) => {
        &[$(Script { name: $name, text: include_str!(concat!("../../programs/", $name, ".star")) }),+]
    };
}

/// A program in Rust goes before a script of the same name.
pub const SCRIPTS: &[Script] = scripts![
    "bfs",
    "shortest-paths",
    "leader",
    "mis",
    "dominating-set",
    "distance-2-coloring",
    "matching",
    "token-ring",
    "three-state",
    "herman",
    "unison"
];

pub fn find(name: &str) -> Option<&'static Script> {
    SCRIPTS.iter().find(|script| script.name == name)
}

impl Script {
    /// Its first line of comment.
    pub fn summary(&self) -> &'static str {
        self.text.lines().next().unwrap_or_default().trim_start_matches("# ")
    }
}
