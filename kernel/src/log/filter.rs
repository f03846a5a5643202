//! Whether a record matches a query. Most lines are ruled out by their bytes, without being parsed.

use std::{cmp::Ordering, io};

use aho_corasick::AhoCorasick;
use memchr::memmem::{Finder, FinderRev};
use wire::{
    control::Query,
    json::quote,
    record::{Entry, Record, Verdict},
};

use super::{chain, files::Contents};

const TEXT_BYTES: usize = 1024;

pub(crate) struct Filter {
    pub(super) query: Query,
    /// Each is in every line that matches.
    needles: Vec<Finder<'static>>,
    /// `since` and `until`, which sort as text.
    times: [Option<String>; 2],
    /// The text, as it is and as JSON spells it.
    text: Option<AhoCorasick>,
    /// Where a line's own words end, and its numbers and hashes start.
    size_field: FinderRev<'static>,
}

impl Filter {
    pub(crate) fn new(query: Query) -> io::Result<Self> {
        let unclosed = |text: &str| quote(text).strip_suffix('"').unwrap_or_default().to_owned();
        let needles = [
            query.arrow.map(|arrow| format!(r#""arrow":{}"#, arrow.0)),
            query.denied.then(|| r#""verdict":"deny""#.into()),
            query.tool.as_deref().map(|tool| format!(r#""tool":{}"#, quote(tool))),
            query.op.as_deref().map(|op| format!(r#""op":{}"#, unclosed(op))),
            query.card.as_ref().map(|card| quote(card.as_str())),
            query.workspace.as_ref().map(|name| format!(r#""workspace":"{name}""#)),
        ];
        let search = |text: &String| {
            if text.len() > TEXT_BYTES {
                return Err(io::Error::other(format!(
                    "the text is over {TEXT_BYTES} bytes; use a part of it"
                )));
            }
            let spellings = [text, &unclosed(text)[1..]];
            AhoCorasick::builder().ascii_case_insensitive(true).build(spellings).map_err(io::Error::other)
        };
        Ok(Self {
            needles: needles.iter().flatten().map(|needle| Finder::new(needle).into_owned()).collect(),
            times: [query.since, query.until].map(|time| time.map(|time| time.to_string())),
            text: query.text.as_ref().filter(|text| !text.is_empty()).map(search).transpose()?,
            size_field: FinderRev::new(br#","size":"#),
            query,
        })
    }

    /// `Less` if the line comes before the range of numbers that is asked for, and `Greater` if after.
    pub(super) fn place(&self, line: &[u8]) -> Ordering {
        match chain::start_of(line) {
            Some((seq, _)) if self.query.before.is_some_and(|before| seq >= before) => Ordering::Greater,
            Some((seq, _)) if self.query.after.is_some_and(|after| seq <= after) => Ordering::Less,
            _ => Ordering::Equal,
        }
    }

    /// The line's record, if it matches.
    pub(super) fn record(&self, line: &[u8], contents: &mut Contents) -> Option<Record> {
        let [since, until] = &self.times;
        let is_in_time = |(_, time): (u64, &[u8])| {
            since.as_ref().is_none_or(|since| time >= since.as_bytes())
                && until.as_ref().is_none_or(|until| time < until.as_bytes())
        };
        if !((since.is_none() && until.is_none() || chain::start_of(line).is_some_and(is_in_time))
            && self.needles.iter().all(|needle| needle.find(line).is_some()))
        {
            return None;
        }
        let mut unmet_text = None;
        if let Some(text) = &self.text {
            let (words, numbers) = line.split_at(self.size_field.rfind(line)?);
            if !chain::kept(numbers)
                .and_then(|kept| contents.get(&kept))
                .is_some_and(|kept| text.is_match(kept))
            {
                unmet_text = Some(text.is_match(words).then_some(text)?);
            }
        }
        let record: Record = serde_json::from_slice(line).ok()?;
        (self.fits(&record) && unmet_text.is_none_or(|text| mentions(&record.entry, text))).then_some(record)
    }

    fn fits(&self, Record { entry, .. }: &Record) -> bool {
        let query = &self.query;
        (!query.denied || entry.verdict == Verdict::Deny)
            && query.card.as_ref().is_none_or(|card| entry.concerns(card.as_str()))
            && query.op.as_ref().is_none_or(|op| *op == entry.op || op == family(&entry.op))
            && (query.workspace.is_none() || query.workspace == entry.workspace)
            && (query.arrow.is_none() || query.arrow == entry.arrow)
            && (query.tool.is_none() || query.tool == entry.tool)
    }
}

fn mentions(entry: &Entry, text: &AhoCorasick) -> bool {
    let about = entry.about.as_ref().map(|card| card.as_str());
    let words = [
        Some(&*entry.from),
        Some(&entry.to),
        about,
        Some(&entry.op),
        entry.tool.as_deref(),
        entry.reason.as_deref(),
    ];
    words.iter().flatten().any(|word| text.is_match(word))
}

/// `tunnel` for `tunnel.open`.
pub(super) fn family(op: &str) -> &str {
    op.split_once('.').map_or(op, |(family, _)| family)
}
