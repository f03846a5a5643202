//! An agent's request for a card that only the user can add. Approving it is running `quiver add`.

use std::{path::Path, process::Command};

use wire::{ask::Wanted, view::Approval};

use crate::{Result, output, session::Session};

/// MCP servers that an agent can ask for by a word, as the arguments of `quiver add mcp NAME`.
const READY: [(&str, &[&str]); 3] = [
    (
        "memory",
        &[
            "--env=MEMORY_FILE_PATH=/run/quiver/home/memory.jsonl",
            "--",
            "npx",
            "-y",
            "@modelcontextprotocol/server-memory",
        ],
    ),
    ("library-docs", &["--url=https://mcp.context7.com/mcp"]),
    (
        "code-graph",
        &[
            "--env=DO_NOT_TRACK=1",
            "--env=CODEGRAPH_NO_UPDATE_CHECK=1",
            "--",
            "npx",
            "-y",
            "-p",
            "@colbymchenry/codegraph",
            "node",
            "-e",
            INDEX_THEN_SERVE,
        ],
    ),
];
/// CodeGraph answers only for a folder that it has indexed. A long index goes on behind the server, which has
/// only so long to start.
const INDEX_THEN_SERVE: &str = concat!(
    r#"const run = (words, stdio) => child_process.spawn("codegraph", words, {stdio}); let server; "#,
    r#"const serve = () => server ??= run(["serve", "--mcp"], "inherit").on("exit", process.exit); "#,
    r#"run(["init"], ["ignore", 2, 2]).on("exit", serve); setTimeout(serve, 20000)"#,
);
const SOURCE_BYTES: usize = 500;

/// The arguments of the `quiver` command that adds the card. The agent's words are only ever values in it.
pub(crate) fn command(wanted: &Wanted) -> std::result::Result<Vec<String>, String> {
    let option = |key: &str| wanted.options.get(key).map(String::as_str);
    let source = || {
        let is_address = |source: &&str| {
            let is_plain = source.chars().all(|c| c.is_ascii_alphanumeric() || "-._/:@#+".contains(c));
            let is_remote =
                source.starts_with("https://") || source.starts_with("http://") || !source.contains(':');
            let starts_well = source.starts_with(|c: char| c.is_ascii_alphanumeric());
            is_plain && is_remote && starts_well && !source.contains("..") && source.len() <= SOURCE_BYTES
        };
        option("source")
            .filter(is_address)
            .ok_or("`source` must be an id that canvas_search gave, or a web address")
    };
    let name = wanted.name.as_ref().ok_or("the card has no name")?;
    let mut words = vec!["add".into(), wanted.kind.clone(), name.to_string()];
    match wanted.kind.as_str() {
        "agent" => {
            words.push(format!(
                "--cli={}",
                option("cli").ok_or("say which `cli` the helper is, such as claude-code")?
            ));
            words.extend(option("canvas_mode").map(|_| "--canvas-mode".into()));
        }
        "mcp" => match READY.iter().find(|(word, _)| Some(*word) == option("source")) {
            Some((_, arguments)) => words.extend(arguments.iter().map(|word| (*word).into())),
            None => words.push(format!("--registry={}", source()?)),
        },
        "card" if !source()?.contains('/') => words.push(format!("--verified={}", source()?)),
        // One word could only be a folder of the user's.
        "skill" if !source()?.contains('/') => {
            return Err("a skill's `source` is owner/repo/name, or a web address".into());
        }
        "skill" | "card" => words.push(source()?.into()),
        kind => return Err(format!("only the user adds a {kind} card; ask them, then use canvas_connect")),
    }
    Ok(words)
}

/// The user's options go before ours, and what follows the user's own `--` goes last.
fn with_more(mut words: Vec<String>, more: &[String]) -> Vec<String> {
    let (options, tail) = more.split_at(more.iter().position(|word| word == "--").unwrap_or(more.len()));
    let has_mark = words.iter().any(|word| word == "--");
    words.splice(3..3, options.iter().cloned());
    words.extend(tail.iter().skip(has_mark.into()).cloned());
    words
}

/// `more` are the user's own arguments for `quiver add`, such as `--env`.
pub(crate) fn approve(
    session: &Session,
    approval: &Approval,
    wanted: &Wanted,
    more: &[String],
    only_shows: bool,
) -> Result<()> {
    // `owner/repo` could also be a folder here, whose files the agent would then get to read.
    if let Some(source) = wanted.options.get("source").filter(|it| it.contains('/') && Path::new(it).exists())
    {
        return Err(format!("{source} is also a path from here; approve this from another folder").into());
    }
    let words = with_more(command(wanted)?, more);
    if only_shows {
        return session.show(&words, || output::line(format_args!("quiver {}", words.join(" "))));
    }
    let flags =
        [(session.json, "--json"), (session.yes, "--yes"), (session.despite_warnings, "--despite-warnings")];
    let status = Command::new(std::env::current_exe()?)
        .args(flags.into_iter().filter_map(|(is_set, flag)| is_set.then_some(flag)))
        .args([format!("--workspace={}", approval.workspace), format!("--answers={}", approval.id)])
        .args(words)
        .status()?;
    if status.success() { Ok(()) } else { Err(format!("request {} was not carried out", approval.id).into()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn asked(kind: &str, source: &str) -> std::result::Result<String, String> {
        let options = [("source".into(), source.into())].into();
        let wanted = Wanted { kind: kind.into(), name: "it".parse().ok(), options, ..Wanted::default() };
        command(&wanted).map(|words| words.join(" "))
    }

    #[test]
    fn what_follows_the_users_own_mark_goes_last() {
        let words = |line: &str| line.split(' ').map(String::from).collect::<Vec<_>>();
        for (ours, more, whole) in [
            ("add agent a --cli=x", "--env K=V -- --model m", "add agent a --env K=V --cli=x -- --model m"),
            ("add mcp a -- npx b", "--env K=V -- --c", "add mcp a --env K=V -- npx b --c"),
            ("add mcp a -- npx b", "--env K=V", "add mcp a --env K=V -- npx b"),
        ] {
            assert_eq!(with_more(words(ours), &words(more)), words(whole));
        }
    }

    #[test]
    fn a_source_is_an_address_and_never_a_path_or_an_option() {
        assert_eq!(asked("skill", "owner/repo/pdf@v1").unwrap(), "add skill it owner/repo/pdf@v1");
        assert_eq!(asked("mcp", "io.example/time").unwrap(), "add mcp it --registry=io.example/time");
        for source in
            ["/etc", "./a", "~/.ssh", "a/../../b", "file:///etc", "ext::sh", "--yes", "a b", "", "notes"]
        {
            assert!(asked("skill", source).is_err(), "{source}");
        }
        assert!(asked("folder", "a/b").unwrap_err().contains("only the user"));
    }
}
