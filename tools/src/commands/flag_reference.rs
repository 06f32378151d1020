//! `docs/flags.md`, generated from the definitions of the flags.

use std::collections::HashMap;

use clap::{Arg, Command, CommandFactory};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/flags.md");
const HEAD: &str = "# Commands and flags

This page has what `vlab COMMAND --help` prints, for every command. A flag that several commands share is explained with the first of them.

<!-- Generated from the help. `VLAB_WRITE_FLAGS=1 cargo test --workspace flag_reference` writes it again. -->
";

fn cell(text: &str) -> String {
    let on_one_line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    on_one_line.replace('|', "\\|").replace('<', "&lt;").replace('*', "\\*")
}

fn row(arg: &Arg) -> String {
    let value = arg.get_value_names().and_then(<[_]>::first).map(ToString::to_string);
    let value = value.filter(|_| arg.get_action().takes_values());
    let flag = arg.get_long().map(|long| format!("--{long}"));
    let name = flag.into_iter().chain(value.clone()).collect::<Vec<_>>().join(" ");
    let mut meaning = arg.get_help().map(ToString::to_string).unwrap_or_default();
    let choices = value.iter().flat_map(|_| arg.get_possible_values());
    let choices: Vec<_> = choices.map(|choice| choice.get_name().to_owned()).collect();
    let defaults = value.iter().flat_map(|_| arg.get_default_values());
    let defaults: Vec<_> = defaults.map(|default| default.display().to_string()).collect();
    let variables = arg.get_env().iter().map(|name| name.display().to_string()).collect();
    for (label, words) in [("one of", choices), ("default", defaults), ("variable", variables)] {
        if !words.is_empty() {
            meaning += &format!(" [{label}: {}]", words.join(", "));
        }
    }
    format!("| `{}` | {} |\n", name.replace('|', "\\|"), cell(&meaning))
}

fn about(command: &Command) -> String {
    cell(&command.get_about().map(ToString::to_string).unwrap_or_default())
}

fn link(path: &str) -> String {
    format!("[`{path}`](#{})", path.replace(' ', "-"))
}

/// Adds `item` to the group called `name`. Groups keep the order in which they first came.
fn add_to_group(groups: &mut Vec<(String, Vec<String>)>, name: &str, item: String) {
    match groups.iter_mut().find(|(known, _)| known == name) {
        Some((_, items)) => items.push(item),
        None => groups.push((name.to_owned(), vec![item])),
    }
}

#[derive(Default)]
struct Page {
    text: String,
    /// For each row so far, the command under which it stands.
    homes: HashMap<String, String>,
}

impl Page {
    /// A flag that a command hands down to its subcommands stands once, with that command.
    fn describe(&mut self, command: &Command, path: &str) {
        self.text += &format!("\n## {path}\n\n{}.\n", about(command));
        let inner: Vec<_> = command.get_subcommands().filter(|it| !it.is_hide_set()).collect();
        let path_to = |inner: &Command| format!("{path} {}", inner.get_name());
        if !inner.is_empty() {
            self.text += "\n| Command | Does |\n|---|---|\n";
        }
        for inner in &inner {
            self.text += &format!("| {} | {} |\n", link(&path_to(inner)), about(inner));
        }
        self.list_arguments(command, path);
        for inner in inner {
            self.describe(inner, &path_to(inner));
        }
    }

    fn list_arguments(&mut self, command: &Command, path: &str) {
        let mut rows_by_heading = vec![("Argument".to_owned(), Vec::new())];
        let mut flags_by_home = Vec::new();
        for arg in command.get_arguments().filter(|arg| !arg.is_hide_set()) {
            let home = self.homes.entry(row(arg)).or_insert_with(|| path.to_owned());
            match arg.get_long() {
                Some(flag) if home != path => {
                    add_to_group(&mut flags_by_home, home, format!("`--{flag}`"));
                }
                _ => {
                    let heading = arg.get_help_heading().unwrap_or("Argument");
                    add_to_group(&mut rows_by_heading, heading, row(arg));
                }
            }
        }
        for (heading, rows) in rows_by_heading.iter().filter(|(_, rows)| !rows.is_empty()) {
            self.text += &format!("\n| {heading} | Meaning |\n|---|---|\n{}", rows.concat());
        }
        for (home, flags) in flags_by_home {
            self.text += &format!("\nAs in {}, it takes {}.\n", link(&home), flags.join(", "));
        }
    }
}

#[test]
fn the_page_is_up_to_date() {
    let mut page = Page::default();
    page.describe(&super::Cli::command(), "vlab");
    let page = HEAD.to_owned() + &page.text;
    if std::env::var_os("VLAB_WRITE_FLAGS").is_some() {
        std::fs::write(PAGE, &page).unwrap();
    }
    assert!(
        std::fs::read_to_string(PAGE).unwrap() == page,
        "docs/flags.md is outdated; its top says what to do"
    );
}
