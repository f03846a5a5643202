//! A todo list.

use serde::{Deserialize, Serialize};
use serde_json::json;
use wire::kind::{Answer, BuiltinTool, Kind};

use crate::{
    board::{self, Counter, Given, Id, Several, Which, id, item_text, position, string},
    parse,
};

pub(crate) fn kind() -> Kind {
    let (text, done) = (string("What is to be done."), json!({"type": "boolean"}));
    let tools = vec![
        BuiltinTool::new("todo_read", false, "Returns the items of a connected todo list.", json!({}), &[]),
        BuiltinTool::new(
            "todo_write",
            true,
            "Replaces all items of a connected todo list.",
            json!({"items": board::items(json!({"id": id(), "text": text, "done": done}))}),
            &["items"],
        ),
        BuiltinTool::new(
            "todo_add",
            true,
            "Adds an item to a connected todo list, at the end unless told otherwise, and returns its id.",
            json!({"text": text, "position": position()}),
            &["text"],
        ),
        BuiltinTool::new(
            "todo_set",
            true,
            "Ticks, unticks, rewords or moves an item of a connected todo list.",
            json!({"id": id(), "done": done, "text": text, "position": position()}),
            &["id"],
        ),
        BuiltinTool::new(
            "todo_remove",
            true,
            "Removes an item from a connected todo list.",
            json!({"id": id()}),
            &["id"],
        ),
    ];
    crate::plugin("todo", answer, tools)
}

#[derive(Default, Serialize, Deserialize)]
struct List {
    last_id: Counter,
    items: Vec<Item>,
}

#[derive(Serialize, Deserialize)]
struct Item {
    id: Id,
    text: String,
    done: bool,
}

#[derive(Deserialize)]
struct Write {
    items: Vec<Given>,
}

#[derive(Deserialize)]
struct Add {
    text: String,
    done: Option<bool>,
    position: Option<usize>,
}

#[derive(Deserialize)]
struct Set {
    id: Id,
    text: Option<String>,
    done: Option<bool>,
    position: Option<usize>,
}

fn answer(state: &[u8], tool: &str, arguments: &[u8]) -> Result<Answer, String> {
    let mut list: List = board::load(state)?;
    let said = match tool {
        "todo_read" => return board::shown(&json!({"items": list.items})),
        "todo_write" => list.write(parse(tool, arguments)?)?,
        "todo_add" => match parse(tool, arguments) {
            Ok(Several { items }) => {
                items.into_iter().map(|item| list.add(item)).collect::<Result<Vec<_>, _>>()?.join(" ")
            }
            Err(_) => list.add(parse(tool, arguments)?)?,
        },
        "todo_set" => list.set(parse(tool, arguments)?)?,
        "todo_remove" => {
            let Which { id } = parse(tool, arguments)?;
            list.items.remove(list.find(id)?);
            format!("Removed item {}.", id.0)
        }
        _ => return Err(format!("a todo list has no tool {tool}")),
    };
    board::check_count(list.items.len())?;
    board::saved(&list, said)
}

impl List {
    fn find(&self, id: Id) -> Result<usize, String> {
        self.items.iter().position(|item| item.id == id).ok_or_else(|| id.missing("todo_read"))
    }

    fn write(&mut self, Write { items }: Write) -> Result<String, String> {
        board::check_count(items.len())?;
        let old = std::mem::take(&mut self.items);
        let mut unclaimed = old.iter().map(|item| item.id).collect();
        for (id, text, done) in items.into_iter().map(Given::parts) {
            let id = self.last_id.claim(id, &mut unclaimed)?;
            let done = done.unwrap_or_else(|| old.iter().any(|item| item.id == id && item.done));
            self.items.push(Item { id, text: item_text(text)?, done });
        }
        Ok(json!({"items": self.items}).to_string())
    }

    fn add(&mut self, Add { text, done, position }: Add) -> Result<String, String> {
        let id = self.last_id.fresh();
        board::insert(
            &mut self.items,
            position,
            Item { id, text: item_text(text)?, done: done == Some(true) },
        );
        Ok(format!("Added item {}.", id.0))
    }

    fn set(&mut self, Set { id, text, done, position }: Set) -> Result<String, String> {
        if text.is_none() && done.is_none() && position.is_none() {
            return Err("todo_set needs `done`, `text` or `position`".into());
        }
        let index = self.find(id)?;
        let old = self.items.remove(index);
        let item = Item { id, text: item_text(text.unwrap_or(old.text))?, done: done.unwrap_or(old.done) };
        board::insert(&mut self.items, position.or(Some(index)), item);
        Ok(format!("Changed item {}.", id.0))
    }
}
