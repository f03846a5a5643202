//! Sorts a card's records into the parts of its report. This is the shape of `quiver report --json`.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, Read},
    path::Path,
};

use serde::Serialize;
use serde_json::Value;
use wire::{
    canvas::{CLI, Card, Change},
    home::Home,
    ids::{ArrowId, Name},
    record::{Entry, KERNEL, Record, Verdict},
    time::Time,
    view::Verified,
};

use super::unknown::Unknown;
use crate::output::joined;

/// In one part. The rest are counted.
pub(super) const ROWS: usize = 20_000;

/// Whose word a row is.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Source {
    /// It passed through Quiver, or Quiver did it.
    Logged,
    /// Quiver found it on the disk.
    Observed,
    /// The agent said so.
    Reported,
}

impl Source {
    pub(super) const MEANINGS: &str = "\"logged\" passed through Quiver. \"observed\" was found on the disk by Quiver, from outside. \"reported\" is the agent's own word.";

    pub(super) fn word(self) -> &'static str {
        match self {
            Self::Logged => "logged",
            Self::Observed => "observed",
            Self::Reported => "reported",
        }
    }
}

#[derive(Clone, Serialize)]
pub(super) struct Row {
    pub(super) seq: u64,
    pub(super) time: Time,
    pub(super) source: Source,
    /// A word or two of Quiver's own, or the record's operation.
    pub(super) what: String,
    /// The prompt, command, path or content.
    pub(super) text: String,
    /// Who, with which tool, and why.
    pub(super) detail: String,
    /// It deserves a second look.
    pub(super) alarm: bool,
}

#[derive(Default, Serialize)]
pub(super) struct Traffic {
    pub(super) host: String,
    pub(super) connections: u64,
    pub(super) sent: u64,
    pub(super) received: u64,
    /// The connections whose bytes are in neither sum.
    pub(super) uncounted: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Part {
    Grants,
    Prompts,
    Commands,
    Files,
    Calls,
    Connections,
    Approvals,
    Refusals,
    Transcripts,
    Gaps,
    Other,
}

pub(super) const PARTS: [(Part, &str); 11] = [
    (Part::Grants, "Grants"),
    (Part::Prompts, "Prompts"),
    (Part::Commands, "Commands"),
    (Part::Files, "Files"),
    (Part::Calls, "Other tool calls"),
    (Part::Connections, "Hosts"),
    (Part::Approvals, "Approvals and notices"),
    (Part::Refusals, "Refusals"),
    (Part::Transcripts, "Transcripts"),
    (Part::Gaps, "Gaps"),
    (Part::Other, "Other records"),
];

#[derive(Serialize)]
pub(super) struct Account {
    pub(super) workspace: Name,
    pub(super) card: Name,
    pub(super) kind: String,
    pub(super) cli: Option<String>,
    pub(super) removed: Option<Time>,
    pub(super) since: Option<Time>,
    pub(super) until: Option<Time>,
    pub(super) made: Time,
    pub(super) chain: Verified,
    #[serde(flatten)]
    pub(super) parts: BTreeMap<Part, Vec<Row>>,
    pub(super) hosts: Vec<Traffic>,
    /// The rows over the limit.
    pub(super) left_out: u64,
    pub(super) unknown: Vec<Unknown>,
    /// How many cards have had this name.
    #[serde(skip)]
    pub(super) lives: usize,
    #[serde(skip)]
    pub(super) is_confined: bool,
    /// What was in force when the span began: each arrow, and under `None` the card's own.
    #[serde(skip)]
    held: BTreeMap<Option<ArrowId>, Row>,
    #[serde(skip)]
    traffic: BTreeMap<String, Traffic>,
    /// The host of each connection that has not been seen to close, by the record of its opening.
    #[serde(skip)]
    open: BTreeMap<u64, String>,
    /// The last record of each copy, with its size and hash.
    #[serde(skip)]
    copies: BTreeMap<String, (Row, u64, String)>,
}

impl Account {
    pub(super) fn new(
        workspace: Name,
        card: Name,
        (since, until): (Option<Time>, Option<Time>),
        chain: Verified,
    ) -> Self {
        let (kind, held, traffic, open, copies) = Default::default();
        Self {
            workspace,
            card,
            kind,
            cli: None,
            removed: None,
            since,
            until,
            made: Time::now(),
            chain,
            parts: PARTS.iter().map(|(part, _)| (*part, Vec::new())).collect(),
            hosts: Vec::new(),
            left_out: 0,
            unknown: Vec::new(),
            lives: 0,
            is_confined: false,
            held,
            traffic,
            open,
            copies,
        }
    }

    pub(super) fn rows(&self, part: Part) -> &[Row] {
        self.parts.get(&part).map(Vec::as_slice).unwrap_or_default()
    }

    pub(super) fn title(&self) -> String {
        let kind = self.cli.as_ref().map_or(self.kind.clone(), |cli| format!("{}, {cli}", self.kind));
        let removed = if self.removed.is_some() { ", since removed" } else { "" };
        format!("{} ({kind}{removed}), in the workspace {}", self.card, self.workspace)
    }

    /// Takes a change of authority from any time, to learn what the card is and what it held at the start.
    pub(super) fn recall(&mut self, record: Record) {
        let (key, is_gone) = match &record.entry.change {
            Some(Change::PutCard(card)) if card.name == self.card => {
                self.lives += usize::from(record.entry.op == "card.add");
                (self.kind, self.cli) = (card.kind.clone(), card.spec.settings.get(CLI).cloned());
                (self.removed, self.is_confined) = (None, card.spec.port.is_none());
                (None, false)
            }
            Some(Change::RemoveCard(_)) if record.entry.to == self.card.as_str() => {
                self.removed = Some(record.time);
                (None, true)
            }
            Some(Change::PutArrow(arrow)) => (Some(arrow.id), false),
            Some(Change::RemoveArrow(id)) => (Some(*id), true),
            _ => return,
        };
        if self.since.is_some_and(|since| record.time < since) {
            match is_gone {
                true => self.held.remove(&key),
                false => self.held.insert(key, Row { what: "held".into(), ..grant(&record) }),
            };
        }
    }

    fn add(&mut self, part: Part, row: Row) {
        let rows = self.parts.entry(part).or_default();
        if rows.len() < ROWS { rows.push(row) } else { self.left_out += 1 }
    }

    /// Takes a record of the span. One whose operation is not known here is shown as it is.
    pub(super) fn take(&mut self, record: Record) {
        let (entry, plain) = (&record.entry, plain(&record));
        let (reason, tool) =
            (entry.reason.clone().unwrap_or_default(), entry.tool.as_deref().unwrap_or_default());
        let named = |what: &str| Row { what: what.into(), ..plain.clone() };
        let given = |key: &str| {
            let json: Value = serde_json::from_str(&plain.text).unwrap_or_default();
            json[key].as_str().map_or(plain.text.clone(), Into::into)
        };
        let is_refusal = entry.verdict == Verdict::Deny;
        if entry.op.starts_with("tunnel.") {
            self.count(&record, &reason);
        }
        let (part, row) = match entry.op.as_str() {
            "approval.ask" => (Part::Approvals, named("asked")),
            "approval.answer" => (Part::Approvals, named(if is_refusal { "denied" } else { "approved" })),
            _ if is_refusal => (Part::Refusals, plain),
            "reported.prompt" => (Part::Prompts, named("prompt")),
            "reported.command" => (Part::Commands, named("command")),
            "reported.read" => (Part::Files, named("read")),
            "reported.edit" => (Part::Files, named("edit")),
            "reported.tool" => (Part::Calls, named("call")),
            "reported.gap" | "observed.gap" | "transcript.gap" => {
                (Part::Gaps, Row { alarm: true, ..named("gap") })
            }
            op @ ("observed.files" | "observed.autorun") if !plain.text.is_empty() => {
                let alarm = op == "observed.autorun";
                let detail = if alarm { format!("{reason}; your own tools may run it") } else { reason };
                for (how, path) in plain.text.lines().map(|line| line.split_once(' ').unwrap_or(("", line))) {
                    let (what, text, detail) = (how.into(), path.into(), detail.clone());
                    self.add(Part::Files, Row { what, text, detail, alarm, ..plain });
                }
                return;
            }
            "transcript.keep" => {
                if let [copy, size, hash] = reason.split(' ').collect::<Vec<_>>()[..] {
                    let row = Row { detail: given("source"), ..named("kept") };
                    self.copies.insert(copy.into(), (row, size.parse().unwrap_or(0), hash.into()));
                    return;
                }
                (Part::Other, plain)
            }
            "call" if tool == "agent_send" => (Part::Prompts, Row { text: given("text"), ..named("sent") }),
            "call" if tool == "terminal_run" => {
                (Part::Commands, Row { text: given("command"), ..named("command") })
            }
            "exec" | "command.run" | "command.output" | "command.end" => (Part::Commands, plain),
            "call" | "reply" | "progress" | "cancel" => (Part::Calls, plain),
            "tunnel.open" | "tunnel.close" => (Part::Connections, plain),
            op if op.starts_with("fs.") => (Part::Files, plain),
            _ if entry.change.is_some() => (Part::Grants, grant(&record)),
            _ => (Part::Other, plain),
        };
        self.add(part, row);
    }

    /// An opening's reason ends with its host, and a closing's starts with it.
    fn count(&mut self, Record { seq, entry, .. }: &Record, reason: &str) {
        let opens = entry.op == "tunnel.open" && entry.verdict == Verdict::Allow;
        let host = match (opens, entry.traffic) {
            (true, _) => reason.rsplit(" to ").next().map(|host| host.trim_start_matches("Unix socket ")),
            (false, Some(_)) => reason.split(": ").next(),
            (false, None) => None,
        };
        let Some(host) = host else { return };
        let sum = self.traffic.entry(host.into()).or_default();
        if let Some(bytes) = entry.traffic {
            let was_open = entry.follows.and_then(|opening| self.open.remove(&opening)).is_some();
            sum.connections += u64::from(!was_open);
            sum.sent = sum.sent.saturating_add(bytes.sent);
            sum.received = sum.received.saturating_add(bytes.received);
        } else {
            sum.connections += 1;
            self.open.insert(*seq, host.into());
        }
    }

    /// Sums up, and checks each transcript's copy against its record.
    pub(super) fn finish(&mut self, home: &Home) {
        self.parts.entry(Part::Grants).or_default().extend(std::mem::take(&mut self.held).into_values());
        for host in std::mem::take(&mut self.open).into_values() {
            self.traffic.entry(host).or_default().uncounted += 1;
        }
        let sums = std::mem::take(&mut self.traffic).into_iter();
        self.hosts = sums.map(|(host, sum)| Traffic { host, ..sum }).collect();
        for (copy, (row, size, hash)) in std::mem::take(&mut self.copies) {
            let path = home.path().join(&copy);
            let what = match wire::plan::is_inner(&copy).then(|| hash_of(&path, size)) {
                Some(Ok(found)) if found == hash => "intact",
                Some(Ok(_)) => "altered",
                _ => "missing",
            };
            let detail = format!("a copy of {}; its first {size} bytes had the SHA-256 {hash}", row.detail);
            let (text, alarm) = (path.display().to_string(), what != "intact");
            self.add(Part::Transcripts, Row { what: what.into(), text, detail, alarm, ..row });
        }
        self.parts.values_mut().for_each(|rows| rows.sort_by_key(|row| row.seq));
    }
}

fn hash_of(path: &Path, size: u64) -> io::Result<String> {
    catalog::server::files::sha256(File::open(path)?.take(size))
}

/// Any record, with all that it says.
fn plain(Record { seq, time, entry, size, content, .. }: &Record) -> Row {
    let Entry { from, to, about, op, tool, verdict, reason, traffic, .. } = entry;
    let source = match op.split('.').next() {
        Some("reported") if *verdict == Verdict::Allow && op != "reported.gap" => Source::Reported,
        Some("observed" | "transcript") if from == KERNEL => Source::Observed,
        _ => Source::Logged,
    };
    let text = content.clone().unwrap_or_default();
    let bytes = |bytes| wire::text::size(bytes);
    let is_cut = *size > 4096 || text.is_empty() && *size > 0;
    let details = [
        (source == Source::Logged).then(|| format!("{from} → {to}")),
        about.as_ref().map(|card| format!("about {card}")),
        tool.clone(),
        reason.clone(),
        traffic.map(|it| format!("sent {}, received {}", bytes(it.sent), bytes(it.received))),
        is_cut.then(|| format!("{} of {} is kept", bytes(text.len() as u64), bytes(*size))),
    ];
    let detail = joined(details.into_iter().flatten(), "; ");
    Row { seq: *seq, time: *time, source, what: op.clone(), text, detail, alarm: *verdict == Verdict::Deny }
}

fn grant(record: &Record) -> Row {
    let (Entry { from, to, about, reason, change, .. }, row) = (&record.entry, plain(record));
    let reason = reason.as_deref().unwrap_or_default();
    match (change, about) {
        (Some(Change::PutCard(card)), _) => Row { text: own_grants(card), ..row },
        (Some(Change::PutArrow(_) | Change::RemoveArrow(_)), Some(giver)) => {
            Row { text: format!("{to} → {giver}: {reason}"), detail: format!("by {from}"), ..row }
        }
        _ => row,
    }
}

/// What a card has without an arrow. Its variables are left out, since a user may have put a key there.
fn own_grants(Card { spec, .. }: &Card) -> String {
    let program = spec.program.iter();
    let secrets = program.clone().flat_map(|it| &it.secrets).map(|it| &it.name).chain(&spec.kept_secrets);
    let lists = [
        ("runs", joined(program.clone().filter_map(|it| it.command.first()), "")),
        ("reads", joined(program.clone().flat_map(|it| &it.reads).map(|path| path.display()), ", ")),
        ("secrets", joined(secrets, ", ")),
        ("shared login", joined(program.flat_map(|it| &it.login).map(|login| &login.name), "")),
        ("permissions", joined(&spec.grants, ", ")),
        ("folder", joined(spec.folder.iter().map(|path| path.display()), "")),
        ("hosts", joined(&spec.hosts, ", ")),
        ("canvas mode", if spec.canvas_mode { "on" } else { "" }.into()),
    ];
    joined(
        lists.iter().filter(|(_, list)| !list.is_empty()).map(|(name, list)| format!("{name}: {list}")),
        "\n",
    )
}
