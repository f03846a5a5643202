//! The ports of the built-in cards. An input stands for calls of the card's tools, and an output for its news.

use serde_json::{Value, json};
use wire::{ask::Topic, grant::*};

use super::types::{TASK_CHARS, TASKS};
use crate::{
    manifest::{Mode, Port, Ports, Text},
    protocol::error::{Code, Error},
};

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Input,
    DefaultInput,
    Output,
    Retained,
}

/// The kind, the port's role, id and type, the permission that it needs, and its label in each language.
type Row<'a> = (&'a str, Role, &'a str, &'a str, &'a str, [&'a str; 3]);

#[rustfmt::skip]
const PORTS: &[Row<'_>] = &[
    ("note", Role::DefaultInput, "append", "ns:markdown", CARDS_CONNECTED, ["Append", "Дописать", "追加"]),
    ("note", Role::Input, "replace", "ns:markdown", CARDS_CONNECTED, ["Replace", "Заменить", "替换"]),
    ("note", Role::Retained, "text", "ns:markdown", CARDS_CONNECTED, ["Text", "Текст", "文本"]),
    ("todo", Role::DefaultInput, "add", "ns:tasks", CARDS_CONNECTED, ["Add", "Добавить", "添加"]),
    ("todo", Role::Input, "update", "ns:task-patch", CARDS_CONNECTED, ["Update", "Изменить", "更新"]),
    ("todo", Role::Retained, "items", "ns:tasks", CARDS_CONNECTED, ["Items", "Пункты", "条目"]),
    ("kanban", Role::DefaultInput, "add", "ns:tasks", CARDS_CONNECTED, ["Add", "Добавить", "添加"]),
    ("kanban", Role::Input, "update", "ns:task-patch", CARDS_CONNECTED, ["Update", "Изменить", "更新"]),
    ("kanban", Role::Retained, "tasks", "ns:tasks", CARDS_CONNECTED, ["Tasks", "Задачи", "任务"]),
    ("sticky", Role::DefaultInput, "title", "ns:text", CARDS_CONNECTED, ["Text", "Текст", "文本"]),
    ("sticky", Role::Retained, "title", "ns:text", CARDS_CONNECTED, ["Text", "Текст", "文本"]),
    ("agent", Role::DefaultInput, "prompt", "ns:text", AGENTS_PROMPT, ["Prompt", "Запрос", "提示词"]),
    ("agent", Role::Retained, "status", "ns:event", AGENTS_READ, ["Status", "Состояние", "状态"]),
    ("agent", Role::Retained, "reply", "ns:markdown", AGENTS_OUTPUT, ["Reply", "Ответ", "回复"]),
    ("terminal", Role::DefaultInput, "command", "ns:text", TERMINALS_WRITE, ["Command", "Команда", "命令"]),
    ("terminal", Role::Output, "exit", "ns:event", AGENTS_OUTPUT, ["Exit", "Завершение", "退出"]),
];

pub(super) fn ports(kind: &str) -> Option<Ports> {
    let mut ports = Ports::default();
    for (_, role, id, r#type, _, [en, ru, zh]) in PORTS.iter().filter(|row| row.0 == kind) {
        let port = Port {
            id: (*id).into(),
            label: Text::Localized { en: (*en).into(), ru: Some((*ru).into()), zh: Some((*zh).into()) },
            description: None,
            r#type: (*r#type).into(),
            schema: None,
            mode: Mode::Stream,
            response: None,
            default: *role == Role::DefaultInput,
            retain: *role == Role::Retained,
        };
        if matches!(role, Role::Input | Role::DefaultInput) { &mut ports.inputs } else { &mut ports.outputs }
            .push(port);
    }
    Some(ports).filter(|ports| !ports.inputs.is_empty())
}

pub(super) fn permission(kind: &str, port: &str) -> Option<&'static str> {
    PORTS.iter().find(|row| row.0 == kind && row.2 == port).map(|row| row.4)
}

/// The output that has this news, and its value.
pub(super) fn output(kind: &str, topic: Topic, news: &[u8]) -> Option<(&'static str, Value)> {
    let (text, json) =
        (|| json!(String::from_utf8_lossy(news)), || serde_json::from_slice::<Value>(news).ok());
    Some(match (kind, topic) {
        ("note", Topic::State) => ("text", text()),
        ("sticky", Topic::State) => ("title", json().map_or(json!(""), |sticky| sticky["text"].clone())),
        ("todo", Topic::State) => ("items", tasks(kind, news).into_iter().take(TASKS).collect()),
        ("kanban", Topic::State) => ("tasks", tasks(kind, news).into_iter().take(TASKS).collect()),
        ("agent", Topic::Activity) => {
            ("status", json!({"type": "status", "data": {"status": json()?.get("status")?}}))
        }
        ("agent", Topic::Reply) => ("reply", text()),
        ("terminal", Topic::Exit) => ("exit", json!({"type": "exit", "data": json()?})),
        _ => return None,
    })
}

fn each(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// A board that has never been changed has no stored state.
fn columns(state: &[u8]) -> Vec<Value> {
    match serde_json::from_slice::<Value>(state) {
        Ok(board) => each(&board["columns"]).cloned().collect(),
        Err(_) => ["To do", "Doing", "Done"].map(|name| json!({"name": name})).into(),
    }
}

/// On a board, the first column is pending, the last is done, and those between are active.
fn tasks(kind: &str, state: &[u8]) -> Vec<Value> {
    let task = |item: &Value, status: &str| {
        let text: String = item["text"].as_str().unwrap_or_default().chars().take(TASK_CHARS).collect();
        json!({"id": item["id"].to_string(), "text": text, "status": status})
    };
    if kind == "todo" {
        let list: Value = serde_json::from_slice(state).unwrap_or_default();
        return each(&list["items"])
            .map(|it| task(it, if it["done"] == true { "done" } else { "pending" }))
            .collect();
    }
    let (columns, mut tasks) = (columns(state), Vec::new());
    for (at, column) in columns.iter().enumerate() {
        let status = if at == 0 {
            "pending"
        } else if at + 1 == columns.len() {
            "done"
        } else {
            "active"
        };
        for item in each(&column["items"]) {
            let mut task = task(item, status);
            task["column"] = column["name"].clone();
            tasks.push(task);
        }
    }
    tasks
}

/// The column that a task names, or else the one for its status.
fn column_for(task: &Value, columns: &[Value]) -> Option<Value> {
    let plain = |name: &Value| name.as_str().map(|name| name.trim().to_lowercase());
    let named = columns.iter().find(|column| plain(&column["name"]) == plain(&task["column"]));
    let column = named.or_else(|| match task["status"].as_str()? {
        "pending" => columns.first(),
        "active" => columns.get(usize::from(columns.len() > 2)),
        "done" => columns.last(),
        _ => None,
    });
    Some(column?["name"].clone())
}

/// Whether [`calls`] needs the card's stored state.
pub(super) fn needs_state(kind: &str, input: &str) -> bool {
    kind == "kanban" || input == "update"
}

/// The calls that put a value into an input.
pub(super) fn calls(
    kind: &str,
    input: &str,
    data: Value,
    state: &[u8],
) -> Result<Vec<(&'static str, Value)>, Error> {
    Ok(vec![match (kind, input) {
        ("note", "append") => ("note_append", json!({"text": data})),
        ("note", _) => ("note_write", json!({"text": data})),
        ("sticky", _) => ("sticky_write", json!({"text": data})),
        ("agent", _) => ("agent_send", crate::protocol::agents::prompt_arguments(&data)),
        ("terminal", _) => ("terminal_run", json!({"command": data, "timeout_seconds": 5, "detach": true})),
        ("todo", "add") => {
            let items =
                each(&data).map(|task| json!({"text": task["text"], "done": task["status"] == "done"}));
            ("todo_add", json!({"items": items.collect::<Value>()}))
        }
        ("kanban", "add") => {
            let columns = columns(state);
            let items =
                each(&data).map(|task| json!({"text": task["text"], "column": column_for(task, &columns)}));
            ("kanban_add", json!({"items": items.collect::<Value>()}))
        }
        _ => return patch(kind, &data, state),
    }])
}

/// `ref` is an item's id, or else its text.
fn patch(kind: &str, patch: &Value, state: &[u8]) -> Result<Vec<(&'static str, Value)>, Error> {
    let tasks = tasks(kind, state);
    let by = |key| tasks.iter().find(|task| task[key] == patch["ref"]);
    let id = &by("id").or(by("text")).ok_or(Code::NotFound.because("No item has that id or text."))?["id"];
    let text = patch.get("text");
    let calls = if kind == "todo" {
        let done = patch.get("status").map(|status| status == "done");
        [
            (done.is_some() || text.is_some())
                .then(|| ("todo_set", json!({"id": id, "text": text, "done": done}))),
            None,
        ]
    } else {
        let moved =
            column_for(patch, &columns(state)).map(|to| ("kanban_move", json!({"id": id, "column": to})));
        [text.map(|text| ("kanban_set", json!({"id": id, "text": text}))), moved]
    };
    Ok(calls.into_iter().flatten().collect())
}
