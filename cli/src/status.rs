//! `quiver status`, `ls` and `tools`: cards, in words.

use wire::{
    control::{Request, Response},
    ids::Name,
    text::size,
    view::{CardView, State},
};

use crate::{
    Result, arrows, output,
    session::{Session, unexpected},
};

/// Lines of a card's standard error that are shown unless the card is named.
const STDERR_LINES: usize = 12;

#[derive(clap::Args)]
pub(crate) struct Status {
    /// Show only this card, with all that is known about it
    card: Option<Name>,
}

impl Status {
    pub(crate) async fn run(self, session: &Session) -> Result<()> {
        let workspace =
            if self.card.is_some() { Some(session.workspace()) } else { session.workspace.clone() };
        let mut status = session.status(workspace, true).await?;
        if let Some(name) = &self.card {
            status.cards.retain(|card| card.name == *name);
            status.arrows.retain(|arrow| arrow.from == *name || arrow.to == *name);
            if status.cards.is_empty() {
                return Err(format!(
                    "there is no card named {name}; `{}` lists the cards",
                    session.command("ls")
                )
                .into());
            }
        }
        session.show(&status, || {
            let (version, pid, home) = (&status.version, status.pid, status.home.display());
            output::line(format_args!(
                "Quiver {version}, pid {pid}, {} records, state in {home}",
                status.records
            ));
            status.trouble.iter().for_each(|trouble| output::line(format_args!("trouble: {trouble}")));
            if status.approvals > 0 {
                output::line(format_args!("{} waiting for you: `quiver approvals`", status.approvals));
            }
            if !status.cards.is_empty() {
                let heading =
                    ["CARD", "KIND", "STATE", "MEMORY", "CPU", "PORTS", "CONFINEMENT"].map(String::from);
                output::line("");
                output::table([heading].into_iter().chain(status.cards.iter().map(row)));
            }
            for card in &status.cards {
                let details = details(card, self.card.is_some());
                if !details.is_empty() {
                    output::write(format!("\n{}:\n{details}", full_name(card)).as_bytes());
                }
            }
        })
    }
}

pub(crate) fn full_name(card: &CardView) -> String {
    if card.workspace == Name::default_workspace() {
        card.name.to_string()
    } else {
        format!("{}/{}", card.workspace, card.name)
    }
}

fn state(card: &CardView) -> String {
    let word = match &card.activity {
        Some(activity) if card.state == State::Ready => serde_json::json!(activity.status),
        _ => serde_json::json!(card.state),
    };
    let word = word.as_str().unwrap_or_default().to_owned();
    let word = if card.paused { "paused".into() } else { word };
    let word = if card.canvas_mode { word + ", canvas mode" } else { word };
    if card.restart_owed { word + ", restart owed" } else { word }
}

fn row(card: &CardView) -> [String; 7] {
    let confinement = match &card.confinement {
        Some(held) => format!("{}; limits by {}", held.layers.join(", "), held.limits_by),
        None if card.unconfined => "unconfined: it runs outside Quiver".into(),
        None => String::new(),
    };
    let memory = card.usage.map(|usage| size(usage.memory_bytes)).unwrap_or_default();
    let cpu = card.usage.map(|usage| format!("{:.1} s", usage.cpu_ms as f64 / 1000.0)).unwrap_or_default();
    [
        full_name(card),
        card.kind.clone(),
        state(card),
        memory,
        cpu,
        output::joined(&card.ports, ","),
        confinement,
    ]
}

/// What the user should know beyond the table, as indented lines.
fn details(card: &CardView, all: bool) -> String {
    let mut text = String::new();
    let mut add = |label: &str, value: String| {
        if !value.is_empty() {
            text += &format!("  {label}: {}\n", wire::text::visible(&value));
        }
    };
    if let Some(problem) = &card.problem {
        add(
            if card.state == State::Ready { "its last run ended" } else { "problem" },
            problem.reason.clone(),
        );
        add("likely cause", problem.hint.clone().unwrap_or_default());
    }
    if let Some(activity) = card.activity.as_ref().filter(|_| card.state == State::Ready) {
        add("it asks", activity.question.clone().unwrap_or_default());
        add("prompts wait", activity.waiting.clone().filter(|_| card.held.is_none()).unwrap_or_default());
    }
    add("prompts are held", card.held.clone().unwrap_or_default());
    add("spawned by", card.maker.iter().filter(|_| all).map(ToString::to_string).collect());
    if card.restarts > 0 {
        add("restarts", card.restarts.to_string());
    }
    card.remarks.iter().for_each(|remark| add("remark", remark.clone()));
    if let Some(held) = &card.confinement {
        held.gaps.iter().for_each(|gap| add("not enforced", gap.clone()));
        add("masked, as best effort", output::joined(held.masked.iter().map(|path| path.display()), ", "));
        if all {
            add("read-only git", output::joined(held.read_only_git.iter().map(|path| path.display()), ", "));
            let (memory, limits) = (size(held.limits.memory_bytes), held.limits);
            add(
                "limits",
                format!(
                    "{memory} of memory, {} processes, {} open files",
                    limits.processes, limits.open_files
                ),
            );
        }
    }
    if let Some(package) = card.package.as_ref().filter(|_| card.kind == crate::card::KIND) {
        add("package", format!("{} {}", package.name, package.version));
        add("catalog", crate::card::catalogs::standing(card).unwrap_or_default());
        add("permissions", card.grants.join(", "));
    }
    if let Some(package) = card.package.as_ref().filter(|_| all) {
        add("from", crate::card::source(package));
        add("hash", package.hash.clone());
        add("can roll back to", card.previous_version.clone().unwrap_or_default());
    }
    if all {
        card.server.iter().for_each(|it| add("calls itself", format!("{} {}", it.name, it.version)));
        add("command", card.command.join(" "));
        add("secrets", card.secrets.join(", "));
        add("tools", card.tools.join(", "));
    }
    let stderr = match &card.problem {
        Some(problem) if !problem.stderr.is_empty() && (!all || card.state != State::Ready) => {
            &problem.stderr
        }
        _ if all || card.state != State::Ready => &card.stderr,
        _ => "",
    };
    let lines: Vec<_> = stderr.lines().collect();
    let shown = &lines[if all { 0 } else { lines.len().saturating_sub(STDERR_LINES) }..];
    if !shown.is_empty() {
        text += &format!("  the end of its stderr:\n{}", output::quoted("    | ", &shown.join("\n")));
    }
    text
}

/// Fails, with all that is known of the cause, unless the card came up.
pub(crate) fn check_started(session: &Session, card: &CardView) -> Result<()> {
    if card.state == State::Ready {
        return Ok(());
    }
    let [restart, remove] = ["restart", "rm"].map(|verb| session.command(&format!("{verb} {}", card.name)));
    let next = format!(
        "The card stays: connect what it lacks, try again with `{restart}`, or remove it with `{remove}`."
    );
    Err(format!("{} did not start\n{}{next}", card.name, details(card, false)).into())
}

/// Shows the outcome of `add` or `restart`.
pub(crate) fn report(session: &Session, verb: &str, card: CardView) -> Result<()> {
    check_started(session, &card)?;
    session.show(&card, || {
        let summary = summary(&card);
        output::line(format_args!(
            "{verb} {} {}{}{summary}",
            card.kind,
            card.name,
            if summary.is_empty() { "" } else { ": " }
        ));
        output::write(details(&card, false).as_bytes());
    })
}

fn summary(card: &CardView) -> String {
    if let Some(summary) = crate::add::outside::summary(card) {
        return summary;
    }
    match &card.path {
        Some(path) => path.display().to_string(),
        None if card.unconfined => "external, so not confined".into(),
        None if card.kind == "mcp" => output::counted(card.tools.len(), "tool"),
        None if card.kind == crate::skill::KIND => {
            card.package.iter().map(|package| wire::text::clip(&package.about, 80)).collect()
        }
        None if card.kind == crate::card::KIND => {
            let package = card.package.iter().map(|package| format!("{} {}", package.name, package.version));
            output::joined(
                package.chain((!card.grants.is_empty()).then(|| card.grants.join(", "))),
                ", with ",
            )
        }
        None if !card.hosts.is_empty() => {
            output::joined(card.hosts.iter().map(wire::site::Rule::in_words), ", ")
                + card.credential.as_ref().map_or("", |_| ", with a token")
        }
        None => card.command.join(" "),
    }
}

pub(crate) async fn list(session: &Session) -> Result<()> {
    let status = session.canvas().await?;
    session.show(&status.cards, || {
        if status.cards.is_empty() {
            output::line(format_args!(
                "workspace {} has no cards; `quiver add --help` lists the kinds",
                session.workspace()
            ));
        }
        output::table(
            status
                .cards
                .iter()
                .map(|card| [card.name.to_string(), card.kind.clone(), state(card), summary(card)]),
        );
        if !status.arrows.is_empty() {
            output::line("");
        }
        status.arrows.iter().map(arrows::describe).for_each(output::line);
    })
}

/// Lists a workspace as it was just after a record.
pub(crate) async fn list_past(session: &Session, seq: u64) -> Result<()> {
    let workspace = session.workspace();
    let Response::Past(past) = session.ask(Request::Past { workspace: workspace.clone(), seq }).await? else {
        return Err(unexpected());
    };
    session.show(&past, || {
        let cards = if past.cards.is_empty() { ", when it had no cards" } else { "" };
        output::line(format_args!("workspace {workspace} as it was at record {seq}, {}{cards}", past.time));
        output::table(past.cards.iter().map(|card| {
            let path = card.path.as_ref().map(|path| path.display().to_string());
            let what = path.unwrap_or_else(|| output::joined(&card.hosts, ", ") + &card.command.join(" "));
            [card.name.to_string(), card.kind.clone(), what]
        }));
        past.arrows.iter().map(arrows::describe).for_each(output::line);
    })
}

/// `quiver tools`.
pub(crate) async fn tools(session: &Session, card: Name) -> Result<()> {
    #[derive(Default, serde::Deserialize)]
    struct Described {
        description: String,
    }
    let Response::Tools(tools) = session.ask(Request::Tools(session.card(card.clone()))).await? else {
        return Err(unexpected());
    };
    session.show(&tools, || {
        if tools.is_empty() {
            output::line(format_args!("{card} has no tools"));
        }
        for tool in &tools {
            let held = if tool.held { " (held, since its server has changed it)" } else { "" };
            output::line(format_args!("{}{held}", tool.public_name));
            let Described { description } = serde_json::from_str(&tool.definition).unwrap_or_default();
            output::write(output::quoted("  | ", &description).as_bytes());
        }
    })
}

pub(crate) async fn workspaces(session: &Session) -> Result<()> {
    let workspaces = session.status(None, false).await?.workspaces;
    session.show(&workspaces, || workspaces.iter().for_each(output::line))
}
