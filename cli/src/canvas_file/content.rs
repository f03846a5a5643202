//! What notes and boards hold. It is read and written with the card's own tools.

use policy::Node;
use serde_json::{Value, json};
use wire::{control::Request, host::Outcome, kind::Runs};

use super::format::{Card, Column, Item};
use crate::{Result, session::Session};

/// A built-in card's stored state. It is empty until someone writes to the card.
pub(super) async fn state(session: &Session, node: &Node) -> Result<Vec<u8>> {
    if !matches!(node.kind.runs, Runs::Plugin(_)) {
        return Ok(Vec::new());
    }
    let request = Request::Read(session.card(node.name().clone()));
    Ok(session.connect().await?.ask(request).await?.payload.into())
}

/// Puts what this state holds into the card's description.
pub(super) fn fill(card: &mut Card, node: &Node, state: &[u8]) -> Result<()> {
    let Runs::Plugin(answer) = node.kind.runs else { return Ok(()) };
    if state.is_empty() {
        return Ok(());
    }
    let read = answer(state, &format!("{}_read", card.kind), b"{}")?.text;
    if card.kind == "note" {
        card.text = Some(read);
        return Ok(());
    }
    let read: Value = serde_json::from_str(&read)?;
    let string = |value: &Value, key: &str| value[key].as_str().map(String::from);
    let list = |value: &Value, key: &str| value[key].as_array().cloned().unwrap_or_default();
    let text = |item: &Value| string(item, "text").unwrap_or_default();
    let item = |item: &Value| match item["done"].as_bool() {
        Some(true) => Item::Ticked { text: text(item), done: true },
        _ => Item::Text(text(item)),
    };
    let column = |column: &Value| Column {
        name: string(column, "name").unwrap_or_default(),
        items: list(column, "items").iter().map(text).collect(),
    };
    (card.text, card.color) = (string(&read, "text"), string(&read, "color"));
    card.items = list(&read, "items").iter().map(item).collect();
    card.columns = list(&read, "columns").iter().map(column).collect();
    Ok(())
}

/// The key that holds the card's content, and the arguments that write it, if it has any.
pub(super) fn arguments(card: &Card) -> Option<(&'static str, String)> {
    let Card { text, color, items, columns, .. } = card;
    let (key, arguments) = match () {
        _ if !items.is_empty() => ("items", json!({"items": items})),
        _ if !columns.is_empty() => ("columns", json!({"columns": columns})),
        _ if color.is_some() => ("color", json!({"text": text, "color": color})),
        _ => ("text", json!({"text": text.as_ref().filter(|text| !text.is_empty())?})),
    };
    Some((key, arguments.to_string()))
}

/// The state that these arguments would give a new card.
pub(super) fn try_out(node: &Node, arguments: &str) -> Result<Vec<u8>> {
    let Runs::Plugin(answer) = node.kind.runs else { return Err("this card has no content".into()) };
    Ok(answer(&[], &format!("{}_write", node.card.kind), arguments.as_bytes())?.state.unwrap_or_default())
}

pub(super) async fn write(session: &Session, card: &wire::canvas::Card, arguments: String) -> Result<()> {
    match session.call(card.name.clone(), format!("{}_write", card.kind), arguments).await? {
        (Outcome::Text | Outcome::Result, _) => Ok(()),
        (_, why) => Err(why.into()),
    }
}
