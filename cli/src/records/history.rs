//! `quiver log head`, `verify` and `retention`.

use serde_json::json;
use wire::{
    control::{Query, Request, Response},
    history::{Anchor, Keeping, Proven, Pruned, Retention},
    text,
};

use crate::{
    Result, output,
    session::{Session, unexpected},
};

pub(super) async fn head(session: &Session) -> Result<()> {
    let Response::Head(head) = session.ask(Request::Head).await? else { return Err(unexpected()) };
    let fields =
        json!({"head": head.to_string(), "seq": head.seq, "hash": head.hash, "changes": head.changes});
    session.show(&fields, || output::line(&head))
}

pub(super) async fn verify(session: &Session, anchor: Option<Anchor>) -> Result<()> {
    let request = anchor.map_or(Request::Verify, Request::VerifyAgainst);
    let Response::Verified(verified) = session.ask(request).await? else { return Err(unexpected()) };
    session.show(&verified, || {
        if !verified.ok {
            return;
        }
        output::line(format_args!(
            "the log is sound: {} records, ending in {}",
            verified.records, verified.head
        ));
        verified.pruned.iter().for_each(output::line);
        verified.proven.map(meaning).into_iter().for_each(output::line);
    })?;
    let next = "keep a copy of the log folder as evidence";
    match (verified.first_bad, verified.problem) {
        (Some(seq), Some(problem)) => {
            Err(format!("record {seq} is bad: {problem}. Those before it are sound; {next}").into())
        }
        (None, Some(problem)) => Err(format!("{problem}. If this is the head of this log, {next}").into()),
        (_, None) => Ok(()),
    }
}

fn meaning(proven: Proven) -> &'static str {
    match proven {
        Proven::All => "the head holds: every record up to it is as it was",
        Proven::Unpruned => "the head holds: every record up to it that is not pruned is as it was",
        Proven::Changes => {
            "the head's own record is pruned, so it proves only that the changes of authority up to it are as they were. \
             Check that this much pruning fits `quiver log retention`, and keep a new head"
        }
    }
}

/// A limit as it was typed: `None` takes it away.
#[derive(Clone)]
struct Limit(Option<u64>);

#[derive(clap::Args)]
pub(super) struct Setting {
    /// Prune records older than this, as in 90d, or `off`
    #[arg(long, value_parser = age)]
    age: Option<Limit>,
    /// Prune the oldest records once the log is larger than this, as in 500M or 2G, or `off`
    #[arg(long, value_parser = size)]
    size: Option<Limit>,
}

fn age(text: &str) -> Result<Limit> {
    let span = (text != "off").then(|| humantime::parse_duration(text)).transpose();
    Ok(Limit(
        span.map_err(|_| "write a span of time, as in 12h, 90d or 1y, or `off`")?.map(|span| span.as_secs()),
    ))
}

fn size(text: &str) -> Result<Limit> {
    let bytes = (text != "off")
        .then(|| crate::add::process::bytes(text).ok_or("write a size, as in 500M or 2G, or `off`"));
    Ok(Limit(bytes.transpose()?))
}

pub(crate) async fn keeping(session: &Session, new: Option<Retention>) -> Result<Keeping> {
    match session.ask(Request::Retention(new)).await? {
        Response::Keeping(keeping) => Ok(keeping),
        _ => Err(unexpected()),
    }
}

impl Setting {
    pub(super) async fn run(self, session: &Session) -> Result<()> {
        let mut now = keeping(session, None).await?;
        let (old, is_set) = (now.retention, self.age.is_some() || self.size.is_some());
        if is_set {
            let new = Retention {
                seconds: self.age.map_or(old.seconds, |age| age.0),
                bytes: self.size.map_or(old.bytes, |size| size.0),
            };
            new.check()?;
            let is_less =
                |new: Option<u64>, old: Option<u64>| new.unwrap_or(u64::MAX) < old.unwrap_or(u64::MAX);
            if is_less(new.seconds, old.seconds) || is_less(new.bytes, old.bytes) {
                session.confirm(&[format!(
                    "the log will keep {new}. Older records are deleted for good, except for the changes of authority"
                )])?;
            }
            now = keeping(session, Some(new)).await?;
        }
        session.show(&now, || {
            output::line(format_args!(
                "the log keeps {}; it has {} now",
                now.retention,
                text::size(now.bytes)
            ));
            now.pruned.iter().for_each(output::line);
        })?;
        now.problem.map_or(Ok(()), |problem| Err(format!("the log is not being pruned: {problem}").into()))
    }
}

/// Whether pruned records could have been in the answer, which had `count` records from number `first` on.
pub(super) fn misses(pruned: &Pruned, query: &Query, count: u64, first: Option<u64>) -> bool {
    let through = pruned.head.seq;
    let is_full = query.last.is_some_and(|last| count >= last) && first.is_none_or(|first| first > through);
    !is_full
        && query.after.is_none_or(|after| after < through)
        && query.since.is_none_or(|since| since <= pruned.until)
}
