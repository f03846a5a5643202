//! Reads a stretch of the chain for the index.
//!
//! Most lines differ from an earlier one only in their numbers, so each distinct wording is parsed once.

use std::{
    borrow::Cow,
    collections::{BTreeMap, HashMap},
    io,
    ops::ControlFlow,
    path::Path,
};

use memchr::memmem::Finder;
use serde::Deserialize;
use wire::{control::Query, record::Verdict, time::Time};

use super::{
    chain,
    files::{self, Position, Span},
    filter::family,
};

/// A block is this much of the chain, and the rest of its last line.
pub(super) const BLOCK_BYTES: u64 = 64 << 10;
/// In one run: as many as a number has bits.
pub(super) const BLOCKS: usize = 64;

#[derive(Clone, Copy, Default)]
pub(super) struct Block {
    offset: u64,
    len: u64,
    first_seq: u64,
    pub(super) last_seq: u64,
    /// The clock may have been set back, so these need not be the times of the first and the last record.
    earliest: u64,
    latest: u64,
}

impl Block {
    pub(super) fn span(self, segment: u64) -> Span {
        Span { start: Position { segment, offset: self.offset }, len: self.len }
    }

    pub(super) fn is_in_range(self, query: &Query) -> bool {
        query.after.is_none_or(|after| self.last_seq > after)
            && query.before.is_none_or(|before| self.first_seq < before)
            && query.since.is_none_or(|since| self.latest >= since.0)
            && query.until.is_none_or(|until| self.earliest < until.0)
    }
}

/// A checksum comes first, since SQLite does not notice a change inside a value.
pub(super) fn pack(blocks: &[Block]) -> Vec<u8> {
    let numbers = |it: &Block| [it.offset, it.len, it.first_seq, it.last_seq, it.earliest, it.latest];
    let numbers = blocks.iter().flat_map(numbers);
    [checksum(numbers.clone())].into_iter().chain(numbers).flat_map(u64::to_le_bytes).collect()
}

pub(super) fn unpack(bytes: &[u8]) -> Option<Vec<Block>> {
    let (sum, numbers) = bytes.as_chunks::<8>().0.split_first()?;
    let blocks = numbers.as_chunks::<6>().0.iter().map(|numbers| {
        let [offset, len, first_seq, last_seq, earliest, latest] = numbers.map(u64::from_le_bytes);
        Block { offset, len, first_seq, last_seq, earliest, latest }
    });
    let is_sound = checksum(numbers.iter().copied().map(u64::from_le_bytes)) == u64::from_le_bytes(*sum);
    is_sound.then(|| blocks.collect())
}

fn checksum(numbers: impl Iterator<Item = u64>) -> u64 {
    numbers.fold(1, |sum, number| (sum ^ number).wrapping_mul(0x0100_0000_01b3))
}

/// What a block can be looked up by.
#[derive(Clone, Copy)]
pub(super) enum Key<'a> {
    Card(&'a str),
    Workspace(&'a str),
    Op(&'a str),
    Tool(&'a str),
    Arrow(u64),
    Denied,
}

impl Key<'_> {
    pub(super) fn text(self) -> String {
        match self {
            Self::Card(name) => ["card ", name].concat(),
            Self::Workspace(name) => ["workspace ", name].concat(),
            Self::Op(op) => ["op ", op].concat(),
            Self::Tool(tool) => ["tool ", tool].concat(),
            Self::Arrow(id) => format!("arrow {id}"),
            Self::Denied => "denied".into(),
        }
    }
}

#[derive(Deserialize)]
struct Keys<'a> {
    workspace: Option<&'a str>,
    #[serde(borrow)]
    from: Cow<'a, str>,
    #[serde(borrow)]
    to: Cow<'a, str>,
    about: Option<&'a str>,
    #[serde(borrow)]
    op: Cow<'a, str>,
    tool: Option<String>,
    verdict: Verdict,
    arrow: Option<u64>,
}

impl Keys<'_> {
    fn all(&self) -> impl Iterator<Item = Key<'_>> {
        let always =
            [Key::Card(&self.from), Key::Card(&self.to), Key::Op(&self.op), Key::Op(family(&self.op))];
        let sometimes = [
            self.about.map(Key::Card),
            self.workspace.map(Key::Workspace),
            self.tool.as_deref().map(Key::Tool),
            self.arrow.map(Key::Arrow),
            (self.verdict == Verdict::Deny).then_some(Key::Denied),
        ];
        always.into_iter().chain(sometimes.into_iter().flatten())
    }
}

/// What the new blocks of a run hold.
pub(super) struct Run {
    /// For each key, a bit for each block.
    pub(super) mentions: BTreeMap<String, u64>,
    pub(super) changes: Vec<(u64, Span)>,
}

/// Adds blocks until the run is full. Only a closed segment's last block may be short.
pub(super) fn extend(blocks: &mut Vec<Block>, folder: &Path, rest: Span, is_closed: bool) -> io::Result<Run> {
    let [size, change, follows, traffic] =
        [r#","size":"#, r#","change":"#, r#","follows":"#, r#","traffic":"#].map(Finder::new);
    let (mut wordings, mut changes) = (HashMap::<Vec<u8>, u64>::new(), Vec::new());
    let mut block = Growing::at(rest.start.offset);
    files::read(folder, rest, |line| {
        if let Some((seq, time, words)) = chain::split(line) {
            let words = &words[..size.find(words).unwrap_or(words.len())];
            let changed = change.find(words);
            let words = &words[..changed.unwrap_or(words.len())];
            let words = &words[..follows.find(words).or_else(|| traffic.find(words)).unwrap_or(words.len())];
            match wordings.get_mut(words) {
                Some(bits) => *bits |= 1 << blocks.len(),
                None => _ = wordings.insert(words.into(), 1 << blocks.len()),
            }
            if changed.is_some() {
                let start = Position { offset: block.end(), ..rest.start };
                changes.push((seq, Span { start, len: line.len() as u64 }));
            }
            block.take(seq, time);
        }
        block.block.len += line.len() as u64;
        if block.block.len >= BLOCK_BYTES {
            blocks.push(block.finish());
        }
        if blocks.len() < BLOCKS { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    if is_closed && block.block.len > 0 {
        blocks.push(block.finish());
    }
    changes.retain(|(_, line)| line.start.offset < block.block.offset);

    let mut mentions = BTreeMap::<_, u64>::new();
    for (words, bits) in wordings {
        if let Ok(keys) = serde_json::from_slice::<Keys<'_>>(&[b"{", &words[..], b"}"].concat()) {
            keys.all().for_each(|key| *mentions.entry(key.text()).or_default() |= bits);
        }
    }
    Ok(Run { mentions, changes })
}

/// A block that is being read. Times sort as text, so only its two extremes are parsed.
struct Growing {
    block: Block,
    times: [[u8; chain::TIME_BYTES]; 2],
}

impl Growing {
    fn at(offset: u64) -> Self {
        let times = [[u8::MAX; chain::TIME_BYTES], [0; chain::TIME_BYTES]];
        Self { block: Block { offset, first_seq: u64::MAX, ..Block::default() }, times }
    }

    fn end(&self) -> u64 {
        self.block.offset + self.block.len
    }

    fn take(&mut self, seq: u64, time: &[u8; chain::TIME_BYTES]) {
        (self.block.first_seq, self.block.last_seq) = (self.block.first_seq.min(seq), seq);
        self.times = [self.times[0].min(*time), self.times[1].max(*time)];
    }

    /// Goes on with the next one.
    fn finish(&mut self) -> Block {
        let Self { block, times } = std::mem::replace(self, Self::at(self.end()));
        let [earliest, latest] = times.map(|time| chain::time(&time).map(|Time(ms)| ms));
        Block { earliest: earliest.unwrap_or(0), latest: latest.unwrap_or(u64::MAX), ..block }
    }
}
