//! `quiver report`: what one card did in a span of time. It is made from the log alone, so it outlives the card.

mod account;
mod html;
mod text;
mod unknown;
mod when;

use agent_host::adapter;
use jiff::ZonedDateTime;
use kernel::Traces;
use wire::{
    canvas::{CLI, Card},
    control::{Query, Request, Response},
    history::Pruned,
    home::Home,
    ids::Name,
    record::Record,
    time::Time,
};

use self::{account::Account, when::End};
use crate::{
    Result, output,
    session::{Session, unexpected},
};

#[derive(clap::Args)]
pub(crate) struct Report {
    /// Its name. It may have been removed
    card: Name,
    /// From this time on: tuesday, "yesterday 14:00", "2h ago", 2026-12-22. Without an offset it is on your clock
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Up to this time. A day with no hour is included whole
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
    /// Print one HTML page with a timeline, which needs no other file
    #[arg(long)]
    html: bool,
}

impl Report {
    pub(crate) async fn run(self, session: &Session) -> Result<()> {
        let now = ZonedDateTime::now();
        let read =
            |typed: &Option<String>, end| typed.as_ref().map(|it| when::parse(it, end, &now)).transpose();
        let (since, until) = (read(&self.since, End::Since)?, read(&self.until, End::Until)?);
        if let Some((since, until)) = since.zip(until).filter(|(since, until)| since >= until) {
            let (since, until) = (when::show(since, &now), when::show(until, &now));
            return Err(format!("the span from {since} to {until} is empty; give an earlier --since").into());
        }
        let Response::Verified(chain) = session.ask(Request::Verify).await? else { return Err(unexpected()) };
        let own =
            Query { workspace: Some(session.workspace()), card: Some(self.card.clone()), ..Query::default() };
        let mut account = Account::new(session.workspace(), self.card.clone(), (since, until), chain);
        for op in ["card", "arrow"] {
            let query = Query { op: Some(op.into()), ..own.clone() };
            each_record(session, query, |record| account.recall(record)).await?;
        }
        if account.kind.is_empty() {
            let (card, workspace) = (self.card, session.workspace());
            return Err(format!(
                "the log has no card called {card} in the workspace {workspace}; `quiver log --op card.add` lists all that there ever were"
            )
            .into());
        }
        each_record(session, Query { since, until, content: true, ..own }, |record| account.take(record))
            .await?;
        // The log may have been pruned while it was read.
        account.chain.pruned = crate::records::history::keeping(session, None).await?.pruned;
        let home = Home::find()?;
        account.finish(&home);
        account.unknown = unknown::of(&account, &home);
        if self.html {
            output::write(html::page(&account, &now).as_bytes());
            return Ok(());
        }
        session.show(&account, || text::print(&account, &now))
    }
}

impl Account {
    /// The pruning that reaches into the span, if one does.
    fn pruned(&self) -> Option<&Pruned> {
        self.chain.pruned.as_ref().filter(|pruned| self.since.is_none_or(|since| since <= pruned.until))
    }
}

async fn each_record(session: &Session, query: Query, mut take: impl FnMut(Record)) -> Result<()> {
    let mut client = session.connect().await?;
    let mut response = client.ask(Request::Log(query)).await?;
    while let Response::Records = response.header {
        for line in str::from_utf8(&response.payload)?.lines() {
            take(serde_json::from_str(line)?);
        }
        response = client.next().await?;
    }
    Ok(())
}

/// The span and the chain's status, in a sentence each.
fn summary(account: &Account, now: &ZonedDateTime) -> [String; 2] {
    let end = |time: Option<Time>, open: &str| time.map_or(open.into(), |time| when::show(time, now));
    let (since, until) =
        (end(account.since, "its first record"), when::show(account.until.unwrap_or(account.made), now));
    let chain = &account.chain;
    let status = match chain.first_bad.zip(chain.problem.as_ref()) {
        Some((seq, problem)) => {
            format!("The log's chain is BROKEN at record {seq}: {problem}. Trust nothing from there on.")
        }
        None => format!("The log's chain is sound: {} records, ending in {}.", chain.records, chain.head),
    };
    let pruned =
        account.pruned().map(|pruned| format!(" The span is INCOMPLETE: {pruned}.")).unwrap_or_default();
    [format!("From {since} to {until}. Times are in {}.", when::zone(now)), status + &pruned]
}

/// The kernel keeps track of the files of agents and terminals.
pub(crate) fn traces(card: &Card, home: &Home) -> Option<Traces> {
    let adapter = card.spec.settings.get(CLI).and_then(|id| adapter::find(home, id).ok());
    (["agent", "terminal"].contains(&card.kind.as_str()) && !card.spec.temporary).then(|| Traces {
        // The making of a clone is not its agent's work.
        clone: crate::worktree::clone_of(card).filter(|_| card.spec.unfinished.is_none()),
        transcripts: adapter
            .into_iter()
            .flat_map(|it| it.state.transcripts)
            .map(|path| path.0.into())
            .collect(),
    })
}
