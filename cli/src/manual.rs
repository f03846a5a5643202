//! The help of every command, as man pages and as one page of Markdown.

use std::{fs, path::Path};

use clap::{Arg, Command, CommandFactory};

use crate::{Result, commands::Cli};

const OPENING: &str = "\
# The command line

A failure exits with a status other than 0, and gives its cause and the next step on standard error. Any command
that needs the kernel starts it. `QUIVER_HOME` moves all state. `quiver reference` prints this page from the
commands' own help.
";

fn commands() -> Command {
    Cli::command().disable_help_subcommand(true)
}

pub(crate) fn write_man_pages(folder: &Path) -> Result<()> {
    let written = fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(commands(), folder));
    Ok(written
        .map_err(|error| format!("cannot write to {}: {error}; name another folder", folder.display()))?)
}

pub(crate) fn reference() -> String {
    let mut root = commands();
    root.build();
    let mut page = format!("{OPENING}\nEvery command takes these options:\n");
    page += &table(root.get_arguments().filter(|argument| argument.is_global_set()));
    shown(&root).for_each(|command| describe(command, 2, &mut page));
    page
}

fn shown(parent: &Command) -> impl Iterator<Item = &Command> {
    parent.get_subcommands().filter(|command| !command.is_hide_set())
}

fn describe(command: &Command, level: usize, page: &mut String) {
    let name = command.get_bin_name().unwrap_or_default();
    let about = command.get_long_about().or(command.get_about()).map(ToString::to_string).unwrap_or_default();
    let usage = command.clone().render_usage().to_string();
    let usage = usage.trim_start_matches("Usage:").lines().map(str::trim).collect::<Vec<_>>().join("\n");
    *page += &format!(
        "\n{} {name}\n\n{}.\n\n```text\n{usage}\n```\n",
        "#".repeat(level),
        about.trim_end_matches('.')
    );
    *page += &table(command.get_arguments().filter(|argument| !argument.is_global_set()));
    shown(command).for_each(|command| describe(command, level + 1, page));
}

/// Empty if no argument has anything to say.
fn table<'a>(arguments: impl Iterator<Item = &'a Arg>) -> String {
    let rows: String = arguments.filter_map(row).collect();
    if rows.is_empty() { rows } else { format!("\n| Argument | Meaning |\n|---|---|\n{rows}") }
}

fn row(argument: &Arg) -> Option<String> {
    if argument.is_hide_set() || argument.get_id() == "help" {
        return None;
    }
    let help = argument.get_long_help().or(argument.get_help()).map(ToString::to_string).unwrap_or_default();
    let paragraphs = help.split("\n\n").filter(|paragraph| !paragraph.is_empty());
    let mut said = Vec::from_iter(paragraphs.map(|paragraph| paragraph.trim_end_matches('.').to_owned()));
    if argument.get_action().takes_values() {
        let choices = argument.get_possible_values();
        let choices =
            quoted(choices.iter().filter(|choice| !choice.is_hide_set()).map(|choice| choice.get_name()));
        let default = quoted(argument.get_default_values().iter().filter_map(|value| value.to_str()));
        said.extend(choices.map(|choices| format!("One of {choices}")));
        said.extend(default.map(|default| format!("By default {default}")));
    }
    let cell = |text: String| text.replace('|', "\\|").split_whitespace().collect::<Vec<_>>().join(" ");
    (!said.is_empty()).then(|| format!("| `{}` | {} |\n", cell(argument.to_string()), cell(said.join(". "))))
}

fn quoted<'a>(words: impl Iterator<Item = &'a str>) -> Option<String> {
    words.map(|word| format!("`{word}`")).reduce(|all, next| format!("{all}, {next}"))
}
