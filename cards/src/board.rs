//! What the todo list and the kanban board share: JSON state, and items with ids that are never used twice.

use std::collections::HashSet;

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use wire::{kind::Answer, text::size};

pub(crate) const ITEMS: usize = 500;
const ITEM_BYTES: usize = 4 << 10;

/// An item's id. Models write it as a number or as a string of digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "Value")]
pub(crate) struct Id(pub(crate) u64);

impl TryFrom<Value> for Id {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let number = value.as_u64().or_else(|| value.as_str()?.parse().ok());
        number.map(Self).ok_or("an id is a whole number")
    }
}

impl Id {
    pub(crate) fn missing(self, reader: &str) -> String {
        format!("there is no item {}, so nothing was changed; {reader} lists the items", self.0)
    }
}

/// Gives out ids. Its state is the last one.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Counter(u64);

impl Counter {
    pub(crate) fn fresh(&mut self) -> Id {
        self.0 += 1;
        Id(self.0)
    }

    /// The id of an item in a whole new list: its own, which leaves `unclaimed`, or else a fresh one.
    pub(crate) fn claim(&mut self, id: Option<Id>, unclaimed: &mut HashSet<Id>) -> Result<Id, String> {
        match id {
            None => Ok(self.fresh()),
            Some(id) if unclaimed.remove(&id) => Ok(id),
            Some(Id(id)) => Err(format!(
                "item {id} is not on the card, or is given twice, so nothing was changed; a new item has no id"
            )),
        }
    }
}

/// An item as a writer gives it.
#[derive(Deserialize)]
#[serde(untagged, expecting = "an item is a string, or an object with \"text\"")]
pub(crate) enum Given {
    Text(String),
    Item { id: Option<Id>, text: String, done: Option<bool> },
}

impl Given {
    pub(crate) fn parts(self) -> (Option<Id>, String, Option<bool>) {
        match self {
            Self::Text(text) => (None, text, None),
            Self::Item { id, text, done } => (id, text, done),
        }
    }
}

#[derive(Deserialize)]
pub(crate) struct Which {
    pub(crate) id: Id,
}

/// Several new items in one call, as a community card's port adds them. Models are not offered this.
#[derive(Deserialize)]
pub(crate) struct Several<T> {
    pub(crate) items: Vec<T>,
}

pub(crate) fn item_text(text: String) -> Result<String, String> {
    if text.trim().is_empty() {
        return Err("an item needs some text, so nothing was changed".into());
    }
    if text.len() > ITEM_BYTES {
        let limit = size(ITEM_BYTES as u64);
        return Err(format!(
            "the text is over the item size limit of {limit}, so nothing was changed; shorten it"
        ));
    }
    Ok(text)
}

pub(crate) fn check_count(items: usize) -> Result<(), String> {
    if items > ITEMS {
        return Err(format!("a card holds at most {ITEMS} items, so nothing was changed; remove some first"));
    }
    Ok(())
}

/// Puts an entry at `position`, or at the end if there is none or it is past the end.
pub(crate) fn insert<T>(list: &mut Vec<T>, position: Option<usize>, entry: T) {
    list.insert(position.map_or(list.len(), |position| position.min(list.len())), entry);
}

/// A new card's state is empty.
pub(crate) fn load<T: DeserializeOwned + Default>(state: &[u8]) -> Result<T, String> {
    if state.is_empty() {
        return Ok(T::default());
    }
    serde_json::from_slice(state).map_err(|error| format!("the card's stored state cannot be read: {error}"))
}

pub(crate) fn saved(state: &impl Serialize, text: String) -> Result<Answer, String> {
    Ok(Answer { text, state: Some(serde_json::to_vec(state).map_err(|error| error.to_string())?) })
}

pub(crate) fn shown(content: &Value) -> Result<Answer, String> {
    Ok(Answer { text: content.to_string(), state: None })
}

pub(crate) fn string(about: &str) -> Value {
    json!({"type": "string", "description": about})
}

pub(crate) fn id() -> Value {
    json!({"type": "integer", "description": "The item's id."})
}

pub(crate) fn position() -> Value {
    json!({"type": "integer", "minimum": 0, "description": "Where to put it. 0 is first."})
}

/// The schema of a whole new list of items, each with these properties.
pub(crate) fn items(properties: Value) -> Value {
    json!({
        "type": "array",
        "description": "In order. Give an existing item its id, and a new one none.",
        "items": {"type": "object", "properties": properties, "required": ["text"]},
    })
}
