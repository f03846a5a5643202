//! What a report cannot tell.

use agent_host::adapter;
use serde::Serialize;
use wire::home::Home;

use super::account::{Account, ROWS};

#[derive(Serialize)]
pub(super) struct Unknown {
    /// The page translates by this.
    id: &'static str,
    pub(super) text: String,
}

pub(super) fn of(account: &Account, home: &Home) -> Vec<Unknown> {
    let adapter = account.cli.as_ref().and_then(|id| adapter::find(home, id).ok());
    let (is_agent, is_terminal) = (account.kind == "agent", account.kind == "terminal");
    let tells = adapter.as_ref().is_some_and(|it| !it.status.deeds.calls.is_empty());
    let is_copied = adapter.as_ref().is_some_and(|it| !it.state.transcripts.is_empty());
    let is_watched = (is_agent || is_terminal) && account.is_confined;
    let too_long = format!(
        "Each part has at most {ROWS} rows, and {} are left out. Choose a shorter span.",
        account.left_out
    );
    let pruned = account.pruned().map(|pruned| format!("This span is not complete: {pruned}."));
    let all = [
        ("pruned", pruned.is_some(), pruned.as_deref().unwrap_or_default()),
        (
            "unconfined",
            !account.is_confined,
            "It ran outside Quiver, unconfined. Only its use of other cards is known.",
        ),
        (
            "reported",
            tells,
            "What is marked as reported is the agent's own word. It can leave things out or make them up. A call is told when it ends, so one that was cut short may be missing.",
        ),
        (
            "silent",
            is_agent && !tells,
            "Its CLI does not tell of its own tool calls, so its reads, its commands and what was typed into it are not known.",
        ),
        ("typed", is_terminal, "What was typed into its terminal by hand is not logged."),
        (
            "reads",
            true,
            "Quiver does not see which files a program reads in a folder that it was given, or what a command does.",
        ),
        (
            "writers",
            is_watched,
            "Observed changes come from comparing its writable folders from outside. Another writer at the same time, such as you or another card, cannot be told apart from it. A file that was made and deleted between two looks is not seen, nor is a change in its private home or in git's own data.",
        ),
        ("unwatched", !is_watched, "Changes to files are observed only for confined agents and terminals."),
        (
            "sent",
            true,
            "Of a connection, the host and the number of bytes are known. What was sent is not, unless its requests are logged one by one.",
        ),
        (
            "transcripts",
            is_copied,
            "The agent writes its transcript, and can alter it until it is copied at the end of a turn.",
        ),
        ("uncopied", is_agent && !is_copied, "No transcript of its CLI is kept."),
        (
            "ambient",
            true,
            "The system's folders and the toolchains that you accepted need no arrow, and are not among the grants.",
        ),
        (
            "namesakes",
            account.lives > 1,
            "Several cards have had this name, and the report covers them all. The grants show when each was added and removed.",
        ),
        ("long", account.left_out > 0, too_long.as_str()),
        (
            "chain",
            true,
            "The chain is not signed. A program that runs as you, outside Quiver, could have rewritten the whole log.",
        ),
    ];
    all.into_iter()
        .filter(|(_, holds, _)| *holds)
        .map(|(id, _, text)| Unknown { id, text: text.into() })
        .collect()
}
