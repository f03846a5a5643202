//! A kanban board: named columns of items.

use serde::{Deserialize, Serialize};
use serde_json::json;
use wire::{
    kind::{Answer, BuiltinTool, Kind},
    text::{clip, is_invisible},
};

use crate::{
    board::{self, Counter, Given, Id, Several, Which, id, item_text, position, string},
    parse,
};

const COLUMNS: usize = 20;
const COLUMN_NAME_CHARS: usize = 64;

pub(crate) fn kind() -> Kind {
    let (text, column) = (string("The item's text."), string("A column's name."));
    let whole = json!({"name": column, "items": board::items(json!({"id": id(), "text": text}))});
    let whole =
        json!({"type": "array", "items": {"type": "object", "properties": whole, "required": ["name"]}});
    let writer =
        |name, about, properties, required| BuiltinTool::new(name, true, about, properties, required);
    let tools = vec![
        BuiltinTool::new(
            "kanban_read",
            false,
            "Returns the columns and items of a connected kanban board.",
            json!({}),
            &[],
        ),
        writer(
            "kanban_write",
            "Replaces all columns and items of a connected kanban board.",
            json!({"columns": whole}),
            &["columns"][..],
        ),
        writer(
            "kanban_add",
            "Adds an item to a connected kanban board, at the end of the first column unless told otherwise, and \
             returns its id.",
            json!({"text": text, "column": column, "position": position()}),
            &["text"],
        ),
        writer(
            "kanban_move",
            "Moves an item of a connected kanban board to a column, at its end unless told otherwise.",
            json!({"id": id(), "column": column, "position": position()}),
            &["id", "column"],
        ),
        writer(
            "kanban_set",
            "Changes the text of an item of a connected kanban board.",
            json!({"id": id(), "text": text}),
            &["id", "text"],
        ),
        writer(
            "kanban_remove",
            "Removes an item from a connected kanban board.",
            json!({"id": id()}),
            &["id"],
        ),
        writer(
            "kanban_column",
            "Changes a column of a connected kanban board. `name` alone adds one. With `column`, it renames that \
             one, `position` moves it, and `remove` removes it if it is empty.",
            json!({
                "column": column,
                "name": string("The new name."),
                "position": position(),
                "remove": {"type": "boolean"},
            }),
            &[],
        ),
    ];
    crate::plugin("kanban", answer, tools)
}

#[derive(Serialize, Deserialize)]
struct Board {
    last_id: Counter,
    columns: Vec<Column<Item>>,
}

#[derive(Serialize, Deserialize)]
struct Column<T> {
    name: String,
    #[serde(default = "Vec::new")]
    items: Vec<T>,
}

#[derive(Serialize, Deserialize)]
struct Item {
    id: Id,
    text: String,
}

impl Default for Board {
    fn default() -> Self {
        let columns = ["To do", "Doing", "Done"].map(|name| Column { name: name.into(), items: Vec::new() });
        Self { last_id: Counter::default(), columns: columns.into() }
    }
}

#[derive(Deserialize)]
struct Write {
    columns: Vec<Column<Given>>,
}

#[derive(Deserialize)]
struct Add {
    text: String,
    column: Option<String>,
    position: Option<usize>,
}

#[derive(Deserialize)]
struct Move {
    id: Id,
    column: String,
    position: Option<usize>,
}

#[derive(Deserialize)]
struct ColumnChange {
    column: Option<String>,
    name: Option<String>,
    position: Option<usize>,
    remove: Option<bool>,
}

fn answer(state: &[u8], tool: &str, arguments: &[u8]) -> Result<Answer, String> {
    let mut board: Board = board::load(state)?;
    let said = match tool {
        "kanban_read" => return board::shown(&json!({"columns": board.columns})),
        "kanban_write" => board.write(parse(tool, arguments)?)?,
        "kanban_add" => {
            let several = parse(tool, arguments).map(|Several { items }| items);
            let mut said = Vec::new();
            for Add { text, column, position } in
                several.or_else(|_| parse(tool, arguments).map(|one| vec![one]))?
            {
                let item = Item { id: board.last_id.fresh(), text: item_text(text)? };
                said.push(format!("Added {}.", board.put(item, column.as_deref(), position)?));
            }
            said.join(" ")
        }
        "kanban_move" => {
            let Move { id, column, position } = parse(tool, arguments)?;
            let (items, index) = board.find(id)?;
            let item = items.remove(index);
            format!("Moved {}.", board.put(item, Some(&column), position)?)
        }
        "kanban_set" => {
            let Item { id, text } = parse(tool, arguments)?;
            let (items, index) = board.find(id)?;
            items[index].text = item_text(text)?;
            format!("Changed item {}.", id.0)
        }
        "kanban_remove" => {
            let Which { id } = parse(tool, arguments)?;
            let (items, index) = board.find(id)?;
            items.remove(index);
            format!("Removed item {}.", id.0)
        }
        "kanban_column" => board.change_column(parse(tool, arguments)?)?,
        _ => return Err(format!("a kanban board has no tool {tool}")),
    };
    board.check()?;
    board::saved(&board, said)
}

fn is_same(a: &str, b: &str) -> bool {
    a.trim().to_lowercase() == b.trim().to_lowercase()
}

impl Board {
    fn check(&self) -> Result<(), String> {
        if !(1..=COLUMNS).contains(&self.columns.len()) {
            return Err(format!("a board has 1 to {COLUMNS} columns, so nothing was changed"));
        }
        for (index, Column { name, .. }) in self.columns.iter().enumerate() {
            if name.trim().is_empty()
                || name.chars().count() > COLUMN_NAME_CHARS
                || name.contains(is_invisible)
            {
                return Err(format!(
                    "a column's name is one line of 1 to {COLUMN_NAME_CHARS} characters, so nothing was changed"
                ));
            }
            if self.column(name)? != index {
                return Err(format!("two columns would be named {name:?}, so nothing was changed"));
            }
        }
        board::check_count(self.columns.iter().map(|column| column.items.len()).sum())
    }

    fn names(&self) -> String {
        self.columns.iter().map(|column| format!("{:?}", column.name)).collect::<Vec<_>>().join(", ")
    }

    fn column(&self, name: &str) -> Result<usize, String> {
        self.columns.iter().position(|column| is_same(&column.name, name)).ok_or_else(|| {
            format!("there is no column {:?}; the columns are {}", clip(name, 80), self.names())
        })
    }

    /// The list that holds an item, and its place there.
    fn find(&mut self, id: Id) -> Result<(&mut Vec<Item>, usize), String> {
        let found = self.columns.iter_mut().find_map(|column| {
            let index = column.items.iter().position(|item| item.id == id)?;
            Some((&mut column.items, index))
        });
        found.ok_or_else(|| id.missing("kanban_read"))
    }

    fn put(&mut self, item: Item, column: Option<&str>, position: Option<usize>) -> Result<String, String> {
        let index = column.map_or(Ok(0), |name| self.column(name))?;
        let column = self.columns.get_mut(index).ok_or("the board has no column")?;
        let said = format!("item {} to {:?}", item.id.0, column.name);
        board::insert(&mut column.items, position, item);
        Ok(said)
    }

    fn write(&mut self, Write { columns }: Write) -> Result<String, String> {
        let mut unclaimed =
            self.columns.drain(..).flat_map(|column| column.items).map(|item| item.id).collect();
        for Column { name, items } in columns {
            let items = items.into_iter().map(Given::parts).map(|(id, text, _)| {
                Ok(Item { id: self.last_id.claim(id, &mut unclaimed)?, text: item_text(text)? })
            });
            let items = items.collect::<Result<_, String>>()?;
            self.columns.push(Column { name, items });
        }
        Ok(json!({"columns": self.columns}).to_string())
    }

    fn change_column(&mut self, change: ColumnChange) -> Result<String, String> {
        let ColumnChange { column, name, position, remove } = change;
        let index = column.map(|column| self.column(&column)).transpose()?;
        match (index.map(|index| self.columns.remove(index)), name, remove == Some(true)) {
            (Some(Column { name, items }), _, true) if !items.is_empty() => {
                return Err(format!("{name:?} still has items, so it stays; move or remove them first"));
            }
            (Some(_), _, true) => {}
            (Some(old), name, false) if name.is_some() || position.is_some() => {
                let column = Column { name: name.unwrap_or(old.name), items: old.items };
                board::insert(&mut self.columns, position.or(index), column);
            }
            (None, Some(name), false) => {
                board::insert(&mut self.columns, position, Column { name, items: Vec::new() });
            }
            _ => {
                return Err(
                    "kanban_column needs `name`, or `column` with `name`, `position` or `remove`".into()
                );
            }
        }
        Ok(format!("The columns are {}.", self.names()))
    }
}
