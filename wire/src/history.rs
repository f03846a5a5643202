//! The log over time: its heads, how much of it is kept, and what was pruned.

use std::{fmt, str::FromStr, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{text, time::Time};

/// Stands for the whole log up to one record. As text it is `SEQ:HASH:CHANGES`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct LogHead {
    pub seq: u64,
    pub hash: String,
    /// The SHA-256 of the lines so far that hold a change of authority. Pruning leaves those.
    pub changes: String,
}

impl fmt::Display for LogHead {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.seq, self.hash, self.changes)
    }
}

/// What the user kept elsewhere, to check the log against.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Anchor {
    Head(LogHead),
    /// One record's hash, as a report gives it.
    Hash(String),
}

impl FromStr for Anchor {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let digest = |word: &str| {
            let is_digest = word.len() == 64 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
            is_digest.then(|| word.to_ascii_lowercase())
        };
        let parsed = || match text.trim().split(':').collect::<Vec<_>>()[..] {
            [hash] => digest(hash).map(Self::Hash),
            [seq, hash, changes] => Some(Self::Head(LogHead {
                seq: seq.parse().ok().filter(|seq| *seq > 0)?,
                hash: digest(hash)?,
                changes: digest(changes)?,
            })),
            _ => None,
        };
        parsed().ok_or("give the whole line that `quiver log head` printed, or one record's hash")
    }
}

/// Which of the records up to an anchor it shows to be as they were.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum Proven {
    All,
    /// All that are still there.
    Unpruned,
    /// The changes of authority. The others are pruned.
    Changes,
}

/// With neither limit, everything is kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Retention {
    pub seconds: Option<u64>,
    pub bytes: Option<u64>,
}

impl Retention {
    pub const SHORTEST: Duration = Duration::from_secs(3600);
    pub const SMALLEST: u64 = 1 << 20;

    pub fn check(self) -> Result<(), &'static str> {
        if self.seconds.is_some_and(|seconds| seconds < Self::SHORTEST.as_secs()) {
            Err("the log keeps at least 1h; give a longer age, as in 90d")
        } else if self.bytes.is_some_and(|bytes| bytes < Self::SMALLEST) {
            Err("the log keeps at least 1M; give a larger size, as in 500M or 2G")
        } else {
            Ok(())
        }
    }
}

impl fmt::Display for Retention {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const DAY: u64 = 24 * 3600;
        let age = self.seconds.map(|seconds| match seconds % DAY {
            0 => format!("{}d", seconds / DAY),
            _ => humantime::format_duration(Duration::from_secs(seconds)).to_string(),
        });
        match (age, self.bytes.map(text::size)) {
            (None, None) => f.write_str("everything"),
            (Some(age), None) => write!(f, "the last {age}"),
            (None, Some(size)) => write!(f, "at most {size}"),
            (Some(age), Some(size)) => write!(f, "the last {age}, and at most {size}"),
        }
    }
}

/// Of the records up to and with `head`, only the changes of authority are left.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Pruned {
    pub head: LogHead,
    /// The latest time among them.
    pub until: Time,
}

impl fmt::Display for Pruned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { head: LogHead { seq, .. }, until } = self;
        write!(f, "records 1 to {seq}, up to {until}, are pruned, except for the changes of authority")
    }
}

/// The shape of `quiver log retention --json`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Keeping {
    pub retention: Retention,
    /// The size of the records that are not pruned, with their content.
    pub bytes: u64,
    pub pruned: Option<Pruned>,
    /// Why the last pruning failed.
    pub problem: Option<String>,
}
