//! `quiver approvals`, `approve`, `deny` and `muted`.

use std::time::Duration;

use serde_json::json;
use similar::TextDiff;
use wire::{
    client::Client,
    control::{Answer, Request, Response},
    ids::Name,
    json::{Object, items},
    kind::Gift,
    view::{Approval, ToolChange},
};

use crate::{Result, arrows, output, requests, session::Session, status, team};

#[derive(clap::Args)]
pub(crate) struct Approve {
    /// As `quiver approvals` lists it
    id: String,
    /// Stop asking about this tool for so long, as in 1h. For a host, the arrow lasts so long
    #[arg(long = "for", value_name = "TIME", value_parser = humantime::parse_duration, conflicts_with = "always")]
    lasts: Option<Duration>,
    /// Stop asking about this tool on this arrow
    #[arg(long)]
    always: bool,
    /// For a requested card: print the command that approving runs, and run nothing
    #[arg(long)]
    preview: bool,
    /// For a requested card: more arguments for `quiver add`, such as --env K=V
    #[arg(last = true)]
    more: Vec<String>,
}

impl Approve {
    pub(crate) async fn run(self, session: &Session) -> Result<()> {
        let answer = self.lasts.map_or(if self.always { Answer::Always } else { Answer::Once }, Answer::For);
        let approval = all(&mut session.connect().await?, None)
            .await?
            .into_iter()
            .find(|approval| approval.id == self.id.trim());
        if let Some((approval, wanted)) = approval.as_ref().and_then(|it| Some((it, it.wanted.as_ref()?))) {
            return requests::approve(session, approval, wanted, &self.more, self.preview);
        }
        if self.preview {
            return Err(
                format!("{} is no open request for a card; `quiver approvals` lists them", self.id).into()
            );
        }
        if !self.more.is_empty() {
            return Err("only a request for a card takes further arguments; leave them out".into());
        }
        let Some(arrow) = approval.and_then(|it| it.arrow).filter(|arrow| arrow.gift == Gift::Folder) else {
            return session.tell(Request::Answer { id: self.id, answer }).await;
        };
        let session = &session.within(arrow.workspace);
        session.confirm(&arrows::warnings(
            session.find(&arrow.to).await?.path.as_deref(),
            arrow.terms.git_write,
        ))?;
        session.tell(Request::Answer { id: self.id, answer }).await?;
        team::offer_restart(session, &arrow.from, "it gets the folder").await
    }
}

#[derive(clap::Args)]
pub(crate) struct Deny {
    /// As `quiver approvals` lists it
    id: String,
    /// Never ask about this host for this card again. It stays refused, and each refusal is logged
    #[arg(long)]
    mute: bool,
}

impl Deny {
    pub(crate) async fn run(self, session: &Session) -> Result<()> {
        let Self { id, mute } = self;
        session
            .tell(if mute { Request::Mute(id) } else { Request::Answer { id, answer: Answer::Deny } })
            .await
    }
}

pub(crate) async fn list_muted(session: &Session) -> Result<()> {
    let cards = session.status(session.workspace.clone(), false).await?.cards;
    let muted = Vec::from_iter(cards.iter().flat_map(|card| card.muted.iter().map(move |host| (card, host))));
    let rows = muted
        .iter()
        .map(|(card, host)| json!({"workspace": card.workspace, "card": card.name, "host": host}));
    session.show(&Vec::from_iter(rows), || {
        output::table(muted.iter().map(|(card, host)| [status::full_name(card), host.to_string()]));
        output::line(if muted.is_empty() {
            "no host is muted"
        } else {
            "undo one with `quiver unmute CARD HOST`"
        });
    })
}

pub(crate) async fn all(client: &mut Client, workspace: Option<Name>) -> Result<Vec<Approval>> {
    let mut response = client.ask(Request::Approvals { workspace }).await?;
    let mut approvals = Vec::new();
    while let Response::Approval(approval) = response.header {
        approvals.push(*approval);
        response = client.next().await?;
    }
    Ok(approvals)
}

pub(crate) async fn list(session: &Session) -> Result<()> {
    let approvals = all(&mut session.connect().await?, session.workspace.clone()).await?;
    session.show(&approvals, || {
        approvals.iter().for_each(show);
        output::line(if approvals.is_empty() {
            "nothing waits for you"
        } else {
            "answer with `quiver approve ID` or `quiver deny ID`"
        });
    })
}

fn show(approval: &Approval) {
    let is_default = approval.workspace == Name::default_workspace();
    let place = if is_default { String::new() } else { format!(" (workspace {})", approval.workspace) };
    output::line(format_args!("{}  {}{place}", approval.id, approval.summary));
    let details = approval
        .arguments
        .iter()
        .map(|arguments| spread(arguments, 0))
        .chain(approval.changes.iter().map(diff));
    details.for_each(|text| output::write(output::quoted("    | ", &text).as_bytes()));
    approval.arrow.iter().for_each(|arrow| output::line(format_args!("    {}", arrows::describe(arrow))));
    if !approval.opens.is_empty() {
        output::line("    this would become reachable:");
        arrows::show_steps(&approval.opens);
    }
    if let Some(wanted) = &approval.wanted {
        let words = requests::command(wanted).unwrap_or_default();
        output::line(format_args!("    approving runs: quiver {}", words.join(" ")));
        match &wanted.share {
            Some(names) if !names.is_empty() => {
                output::line(format_args!("    it would get: {}", output::joined(names, ", ")))
            }
            None if wanted.kind == "agent" => {
                output::line(format_args!("    it would get the folders and sites of {}", approval.from))
            }
            _ => {}
        }
        let reason = wanted.options.get("reason");
        reason.iter().for_each(|reason| output::write(output::quoted("    it says | ", reason).as_bytes()));
    }
}

fn diff(change: &ToolChange) -> String {
    let [before, after] = [&change.before, &change.after]
        .map(|side| side.as_ref().map_or(String::new(), |json| spread(json, 0) + "\n"));
    let verb = match (&change.before, &change.after) {
        (None, _) => "added",
        (_, None) => "removed",
        _ => "changed",
    };
    let lines = TextDiff::configure()
        .timeout(Duration::from_secs(1))
        .diff_lines(&before, &after)
        .unified_diff()
        .to_string();
    format!("{verb}: {}\n{lines}", wire::text::visible(&change.tool))
}

/// JSON with a member on each line, by name. Every value stays as it was written, and a name that is given
/// twice shows twice, so the user sees all that the tool would.
fn spread(json: &str, depth: usize) -> String {
    const DEEPEST: usize = 16;
    let (lines, open, close) = match (Object::parse(json), items(json)) {
        _ if depth >= DEEPEST => return json.into(),
        (Some(object), _) => {
            let mut members = object.members().to_vec();
            members.sort_by_key(|(key, _)| *key);
            (
                members
                    .into_iter()
                    .map(|(key, value)| format!("{key}: {}", spread(value, depth + 1)))
                    .collect(),
                '{',
                '}',
            )
        }
        (_, Some(items)) => {
            (items.into_iter().map(|item| spread(item, depth + 1)).collect::<Vec<_>>(), '[', ']')
        }
        _ => return json.into(),
    };
    if lines.is_empty() {
        return format!("{open}{close}");
    }
    let margin = "  ".repeat(depth);
    format!("{open}\n{margin}  {}\n{margin}{close}", lines.join(&format!(",\n{margin}  ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_are_shown_with_nothing_rounded_or_dropped() {
        let shown = spread(r#"{"b":[18446744073709551617],"a":"rm","a":"ls","c":{}}"#, 0);
        assert_eq!(
            shown,
            "{\n  \"a\": \"rm\",\n  \"a\": \"ls\",\n  \"b\": [\n    18446744073709551617\n  ],\n  \"c\": {}\n}"
        );
    }
}
