//! What a host may ask of the kernel itself, and what the kernel tells it of other cards.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    control::Wish,
    ids::{CardId, Name},
    time::Time,
};

/// Each is answered with one [`Down::Answer`](crate::host::Down::Answer), whose payload is described here.
#[derive(Debug, Serialize, Deserialize)]
pub enum Ask {
    /// These are carried out in the order in which they are asked.
    Store(Drawer, Act),
    /// A connected built-in card's stored state, or the JSON of a connected agent's `Option<Activity>`.
    Read(CardId),
    /// The JSON array of a connected agent's [`Use`](crate::usage::Use)s since then.
    Uses { agent: CardId, since: Time },
    /// The JSON of a [`Report`](crate::usage::Report) on the connected agents alone.
    Usage,
    /// Nothing, once the card has a net-host with its present secrets. A new one comes as a
    /// [`Channel::Fetch`](crate::host::Channel::Fetch) before the answer.
    Fetcher,
    /// One operation in the card's folder. The payload and the answer are for and from the folder's server.
    File { op: FileOp, path: String },
    /// The JSON of a [`Made`].
    Spawn(Wanted),
    /// The JSON of a [`Made`].
    Connect { from: Name, to: Name, wish: Wish },
    /// A sentence.
    Disconnect { from: Name, to: Name },
    /// A sentence.
    Remove(Name),
    /// The JSON of a [`Survey`].
    Survey,
    /// The JSON array of what a catalog (`mcp`, `skills` or `cards`) has for this text.
    Search { catalog: String, query: String },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileOp {
    Stat,
    List,
    Read,
    Write,
    Mkdir,
    Trash,
    Watch,
    Unwatch,
    /// Waits until something that is watched has changed.
    Changes,
}

impl FileOp {
    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::Mkdir | Self::Trash)
    }
}

/// Why an [`Ask`] failed. The payload says it in words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Denial {
    Permission,
    Arrow,
    Quota,
    Other,
}

/// A set of keys and values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Drawer {
    /// All cards of the package have the same one.
    pub shared: bool,
    /// It holds the card's settings, and not its data.
    pub settings: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Act {
    /// Answered with the value, or with nothing.
    Get(String),
    /// The payload is the value, as JSON text.
    Set(String),
    Delete(String),
    Clear,
    /// Answered with the JSON array of the keys that start so.
    Keys(String),
    /// Answered with `[BYTES, KEYS]`.
    Measure,
}

/// News of one card for the community cards that are connected to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Topic {
    /// A built-in card's new stored state.
    State,
    /// The JSON of an agent's [`Activity`](crate::view::Activity).
    Activity,
    /// Plain text that an agent or terminal has just printed.
    Output,
    /// `{"command", "exitCode"}`, when a terminal's command has ended.
    Exit,
    /// The text with which an agent ended its turn.
    Reply,
    /// `{"settings": BOOL, "key": KEY or null}`, when another card of the package has changed a shared drawer.
    Stored,
}

/// A card that another card wants.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Wanted {
    pub kind: String,
    /// Without one, or if it is taken, a free one is chosen.
    pub name: Option<Name>,
    /// The asker's own words, such as `cli`, `source` or `reason`. Those who draft the card read them.
    pub options: BTreeMap<String, String>,
    /// Only these of the asker's folders and sites. `None` shares them all.
    pub share: Option<Vec<Name>>,
    /// No arrow is drawn to it.
    pub apart: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Made {
    /// The new card's name.
    pub name: Option<Name>,
    /// Its id, once it exists.
    pub id: Option<CardId>,
    /// The id of the question, if the user must approve it first.
    pub pending: Option<String>,
    pub said: Vec<String>,
}

/// A workspace as an agent in canvas mode sees it: what is there, and nothing of what is inside.
#[derive(Debug, Serialize, Deserialize)]
pub struct Survey {
    pub cards: Vec<Seen>,
    pub arrows: Vec<Drawn>,
    /// The asker's requests that wait for the user, in a sentence each.
    pub pending: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Seen {
    pub name: Name,
    pub kind: String,
    pub spawned_by: Option<Name>,
    /// What the asker's own arrow to it gives, in words.
    pub gives_you: Option<String>,
    /// Only for a card that the asker holds.
    pub state: Option<crate::view::State>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Drawn {
    pub from: Name,
    pub to: Name,
    pub drawn_by_you: bool,
}
