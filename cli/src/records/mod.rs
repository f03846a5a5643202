//! `quiver log`.

pub(crate) mod csv;
pub(crate) mod history;

use wire::{
    control::{Query, Request, Response},
    history::{Anchor, Pruned},
    ids::{ArrowId, Name},
    record::{Record, Verdict},
    text,
    time::Time,
};

use crate::{Result, output, session::Session};

#[derive(clap::Args)]
pub(crate) struct Log {
    #[command(subcommand)]
    action: Option<Action>,
    /// Keep printing records as they are written
    #[arg(long, short, conflicts_with_all = ["first", "before", "until"])]
    follow: bool,
    /// Only records from, to or about this card, also after its removal
    #[arg(long, value_name = "NAME")]
    card: Option<Name>,
    /// Only refusals
    #[arg(long)]
    denied: bool,
    /// Only records of one arrow: its two cards, or the id that --json shows
    #[arg(long, value_name = "A,B|ID")]
    arrow: Option<String>,
    /// Only this operation, as in call or tunnel.open, or all of one sort, as in tunnel
    #[arg(long)]
    op: Option<String>,
    /// Only calls of this tool, and what follows from them
    #[arg(long, allow_hyphen_values = true)]
    tool: Option<String>,
    /// Only records with this text in a name, reason or kept content. ASCII letters match in either case
    #[arg(long, allow_hyphen_values = true)]
    text: Option<String>,
    /// From this time on: 2h (ago), 2026-03-01, or RFC 3339. Without an offset it is UTC
    #[arg(long, value_name = "TIME", value_parser = moment)]
    since: Option<Time>,
    /// Before this time
    #[arg(long, value_name = "TIME", value_parser = moment)]
    until: Option<Time>,
    /// Only records with a higher number. With --first, this pages forwards
    #[arg(long, value_name = "SEQ")]
    after: Option<u64>,
    /// Only records with a lower number. With --last, this pages backwards
    #[arg(long, value_name = "SEQ")]
    before: Option<u64>,
    /// Only the first N records
    #[arg(long, value_name = "N", conflicts_with = "last")]
    first: Option<u64>,
    /// Only the last N records
    #[arg(long, value_name = "N")]
    last: Option<u64>,
    /// Add the first 4 KiB of what flowed, with secrets masked
    #[arg(long)]
    content: bool,
    /// Print CSV, in which no cell is a formula
    #[arg(long)]
    csv: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Check the whole hash chain, and name the first bad record
    Verify {
        /// Also check that the log has only grown since `quiver log head` printed this
        #[arg(long)]
        head: Option<Anchor>,
    },
    /// Print one line that stands for the whole log so far, to keep where this machine cannot change it
    Head,
    /// Show or set how much of the log is kept. Changes of authority always are
    Retention(history::Setting),
    /// Show one record, with its content
    Show { seq: u64 },
}

pub(crate) fn moment(text: &str) -> std::result::Result<Time, String> {
    Time::parse(text, Time::now())
}

impl Log {
    pub(crate) async fn run(self, session: &Session) -> Result<()> {
        if self.csv && session.json {
            return Err("--csv and --json are two formats; choose one".into());
        }
        let as_csv = self.csv;
        let (query, needed) = match self.action {
            Some(Action::Verify { head }) => return history::verify(session, head).await,
            Some(Action::Head) => return history::head(session).await,
            Some(Action::Retention(setting)) => return setting.run(session).await,
            Some(Action::Show { seq }) => (Query { content: true, ..Query::one(seq) }, Some(seq)),
            None => (self.query(session).await?, None),
        };
        let mut client = session.connect().await?;
        if as_csv {
            output::write(csv::HEADING.as_bytes());
        }
        // What is followed has no end, at which to say this.
        if query.follow {
            tell_of_pruning(session, |pruned| history::misses(pruned, &query, u64::MAX, None)).await?;
        }
        let (mut response, mut count, mut first) = (client.ask(Request::Log(query.clone())).await?, 0, None);
        if let (Some(seq), Response::Done) = (needed, &response.header) {
            let pruned = history::keeping(session, None).await?.pruned;
            let why = pruned.filter(|pruned| (1..=pruned.head.seq).contains(&seq)).map(|it| it.to_string());
            let why = why.unwrap_or("`quiver log --last 1` shows the newest".into());
            return Err(format!("there is no record {seq}; {why}").into());
        }
        while let Response::Records = response.header {
            let lines = str::from_utf8(&response.payload)?;
            count += lines.lines().count() as u64;
            first = first.or_else(|| parse(lines).next().map(|record| record.seq));
            if session.json {
                output::json(lines);
            } else {
                let text = if as_csv { csv::rows(lines) } else { parse(lines).map(describe).collect() };
                output::write(text.as_bytes());
            }
            response = client.next().await?;
        }
        if needed.is_none() && !query.follow {
            tell_of_pruning(session, |pruned| history::misses(pruned, &query, count, first)).await?;
        }
        Ok(())
    }

    async fn query(self, session: &Session) -> Result<Query> {
        let Self { follow, card, denied, op, tool, text, since, until, after, before, first, last, .. } =
            self;
        Ok(Query {
            workspace: session.workspace.clone(),
            arrow: match &self.arrow {
                Some(arrow) => Some(find_arrow(session, arrow).await?),
                None => None,
            },
            content: self.content,
            card,
            denied,
            op,
            tool,
            text,
            since,
            until,
            after,
            before,
            first,
            last,
            follow,
        })
    }
}

async fn tell_of_pruning(session: &Session, matters: impl FnOnce(&Pruned) -> bool) -> Result<()> {
    if let Some(pruned) = history::keeping(session, None).await?.pruned.filter(matters) {
        output::warn(format_args!("note: {pruned}"));
    }
    Ok(())
}

async fn find_arrow(session: &Session, words: &str) -> Result<ArrowId> {
    let Some((a, b)) = words.split_once(',') else {
        return words
            .parse()
            .map(ArrowId)
            .map_err(|_| "give --arrow two cards, as in me,time, or an id".into());
    };
    let arrows = session.canvas().await?.arrows;
    let from_to =
        |from, to| arrows.iter().find(|arrow| (arrow.from.as_str(), arrow.to.as_str()) == (from, to));
    from_to(a, b).or_else(|| from_to(b, a)).map(|arrow| arrow.id).ok_or_else(|| {
        format!("there is no arrow {words:?} now; `quiver log --op arrow --json` has the ids of removed ones")
            .into()
    })
}

fn parse(lines: &str) -> impl Iterator<Item = Record> {
    lines.lines().filter_map(|line| serde_json::from_str(line).ok())
}

fn describe(Record { seq, time, entry, size, content, .. }: Record) -> String {
    let verdict = if entry.verdict == Verdict::Allow { "allow" } else { "DENY " };
    let mut line = format!("{seq:>5}  {time}  {verdict}  {} → {}  {}", entry.from, entry.to, entry.op);
    line.extend(entry.tool.map(|tool| format!(" {tool}")));
    line.extend(entry.about.map(|card| format!(" [{card}]")));
    line.extend((size > 0).then(|| format!(" ({})", text::size(size))));
    line.extend(
        entry.traffic.map(|bytes| {
            format!(" (sent {}, received {})", text::size(bytes.sent), text::size(bytes.received))
        }),
    );
    line.extend(entry.reason.map(|reason| format!(": {reason}")));
    format!("{}\n{}", text::visible(&line), output::quoted("       | ", &content.unwrap_or_default()))
}
