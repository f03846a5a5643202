//! The values that ports carry, and which can become which. A value is JSON text, so that its keys keep their order.

use serde_json::{Value, json};
use wire::json::quote;

use crate::{
    manifest::{Mode, Port},
    protocol::{
        check,
        envelope::{self, MESSAGE_UNITS, characters},
        error::{Code, Error},
        shapes::*,
    },
};

pub(super) const TASKS: usize = 200;
pub(super) const TASK_CHARS: usize = 500;

type Conversion = fn(&str) -> String;

/// A custom type has only the schema of its port.
fn shape(r#type: &str) -> Value {
    let status = || ("status?", one_of("pending active done error"));
    let column = || ("column?", text(0, 64));
    let task = || {
        object([
            ("text", text(1, 500)),
            ("id?", text(0, 128)),
            status(),
            column(),
            ("assignee?", text(0, 128)),
        ])
    };
    match r#type {
        "ns:text" | "ns:markdown" => text(0, 1_000_000),
        "ns:number" => number(),
        "ns:boolean" => flag(),
        "ns:json" => json!({"type": ["object", "array"]}),
        "ns:url" => uri(8192),
        "ns:image" => {
            object([("mimeType", image_type()), ("data", text(0, 1_000_000)), ("alt?", text(0, 500))])
        }
        "ns:file-ref" => object([("path", text(1, 1024)), ("line?", at_least(1))]),
        "ns:task" => task(),
        "ns:tasks" => list(task(), 0, TASKS),
        "ns:task-patch" => object([("ref", text(1, 500)), ("text?", text(1, 500)), status(), column()]),
        "ns:table" => {
            let row = list(json!({"type": ["string", "number", "boolean", "null"]}), 0, 64);
            object([("columns", list(text(0, 200), 0, 64)), ("rows", list(row, 0, 5000))])
        }
        "ns:event" => object([("type", text(1, 64)), ("data?", any()), ("at?", number())]),
        "ns:trigger" => nothing(),
        _ => any(),
    }
}

pub(super) fn validate(r#type: &str, schema: Option<&Value>, data: &str) -> Result<(), Error> {
    if envelope::is_over(data, MESSAGE_UNITS) || !envelope::is_modest(data) {
        return Err(envelope::too_large("value", MESSAGE_UNITS));
    }
    let value =
        serde_json::from_str(data).map_err(|_| Code::InvalidParams.because("The value is not JSON."))?;
    let what = format!("The data for a port of the type {type}");
    check(&shape(r#type), &value, &what)?;
    schema.map_or(Ok(()), |schema| check(schema, &value, &what))
}

pub(super) fn fits(port: &Port, data: &str) -> Result<(), Error> {
    validate(&port.r#type, port.schema.as_ref(), data)
}

fn conversion(from: &str, to: &str) -> Option<Conversion> {
    let same: Conversion = |data| data.into();
    if from == to || to == "ns:any" {
        return Some(same);
    }
    Some(match (from.strip_prefix("ns:")?, to.strip_prefix("ns:")?) {
        ("markdown" | "url", "text") | ("text" | "url", "markdown") => same,
        ("table" | "tasks" | "task" | "event" | "file-ref" | "task-patch", "json") => same,
        // JSON and JavaScript write these alike.
        ("number" | "boolean", "text") | ("number", "markdown") => |data| quote(data.trim()),
        ("json", "text") => |data| quote(&indented(data)),
        ("json", "markdown") => |data| quote(&format!("```json\n{}\n```", indented(data))),
        ("table", "markdown") => |data| quote(&table(data)),
        ("tasks", "markdown") => |data| quote(&checklist(data)),
        ("task", "tasks") => |data| format!("[{data}]"),
        ("text" | "markdown", "tasks") => tasks,
        ("event" | "text" | "number" | "boolean" | "json", "trigger") => |_| "{}".into(),
        _ => return None,
    })
}

/// The stream input that gets an output's values: the one named, or else the best.
pub(super) fn pick<'a>(inputs: &'a [Port], output: &Port, named: Option<&str>) -> Option<&'a Port> {
    let takes =
        |input: &&Port| input.mode == Mode::Stream && conversion(&output.r#type, &input.r#type).is_some();
    let fitting = inputs.iter().filter(takes).filter(|input| named.is_none_or(|id| id == input.id));
    fitting.min_by_key(|input| (!input.default, input.r#type != output.r#type))
}

/// A value that fits `output`, as `input` gets it.
pub(super) fn coerce(output: &Port, input: &Port, data: &str) -> Result<String, Error> {
    let convert = conversion(&output.r#type, &input.r#type);
    let data = convert.ok_or(Code::InvalidParams.because("The types of the two ports do not fit."))?(data);
    fits(input, &data).map(|()| data)
}

/// As `JSON.stringify(value, null, 2)` writes it.
fn indented(json: &str) -> String {
    let (mut text, mut depth) = (String::new(), 0_usize);
    let mut rest = characters(json).filter(|(c, is_text)| *is_text || !c.is_whitespace()).peekable();
    let new_line = |depth| format!("\n{}", "  ".repeat(depth));
    while let Some((c, is_text)) = rest.next() {
        if !is_text && "]}".contains(c) {
            depth = depth.saturating_sub(1);
            text += &new_line(depth);
        }
        text.push(c);
        match c {
            _ if is_text => {}
            '[' | '{' => match rest.next_if(|(next, _)| "]}".contains(*next)) {
                Some((end, _)) => text.push(end),
                None => {
                    depth += 1;
                    text += &new_line(depth);
                }
            },
            ',' => text += &new_line(depth),
            ':' => text.push(' '),
            _ => {}
        }
        // Too long for any port already.
        if text.len() > 4 * MESSAGE_UNITS {
            break;
        }
    }
    text
}

fn table(json: &str) -> String {
    fn member<'a>(table: &wire::json::Object<'a>, key: &str) -> Vec<&'a str> {
        table.get(key).and_then(wire::json::items).unwrap_or_default()
    }
    let Some(table) = wire::json::Object::parse(json) else { return String::new() };
    let columns = member(&table, "columns");
    let line = |cells: &[&str]| {
        let cell = |at: usize| {
            let raw: &str = cells.get(at).filter(|raw| **raw != "null").unwrap_or(&"");
            let text: String = serde_json::from_str(raw).unwrap_or_else(|_| raw.into());
            text.replace('|', "\\|").replace("\r\n", " ").replace(['\r', '\n'], " ")
        };
        format!("| {} |", (0..columns.len()).map(cell).collect::<Vec<_>>().join(" | "))
    };
    let rows =
        member(&table, "rows").into_iter().map(|row| line(&wire::json::items(row).unwrap_or_default()));
    [line(&columns), line(&vec!["---"; columns.len()])].into_iter().chain(rows).collect::<Vec<_>>().join("\n")
}

fn checklist(json: &str) -> String {
    let line = |task: Value| {
        let tick = if task["status"] == "done" { 'x' } else { ' ' };
        format!("- [{tick}] {}", task["text"].as_str().unwrap_or_default())
    };
    serde_json::from_str::<Vec<Value>>(json).into_iter().flatten().map(line).collect::<Vec<_>>().join("\n")
}

fn tasks(json: &str) -> String {
    let text: String = serde_json::from_str(json).unwrap_or_default();
    let lines = text.lines().map(without_bullet).filter(|line| !line.is_empty()).take(TASKS);
    lines
        .map(|line| json!({"text": line.chars().take(TASK_CHARS).collect::<String>()}))
        .collect::<Value>()
        .to_string()
}

fn without_bullet(line: &str) -> &str {
    let start = line.trim_start();
    let numbered = start.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = if numbered == start {
        start.strip_prefix(['-', '*', '+'])
    } else {
        numbered.strip_prefix(['.', ')'])
    };
    let Some(rest) = rest.filter(|rest| rest.starts_with(char::is_whitespace)).map(str::trim) else {
        return line.trim();
    };
    ["[ ]", "[x]", "[X]"].iter().find_map(|tick| rest.strip_prefix(tick)).unwrap_or(rest).trim()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::manifest::VALUE_TYPES;

    fn port(id: &str, r#type: &str) -> Port {
        serde_json::from_value(json!({"id": id, "label": "x", "type": format!("ns:{type}")})).unwrap()
    }

    fn coerced(from: &str, to: &str, data: &str) -> Value {
        fits(&port("a", from), data).unwrap();
        serde_json::from_str(&coerce(&port("a", from), &port("b", to), data).unwrap()).unwrap()
    }

    #[test]
    fn only_the_listed_pairs_of_different_types_connect() {
        let sources = |to: &str| {
            let from = VALUE_TYPES.iter().filter(|from| **from != to && conversion(from, to).is_some());
            let mut names: Vec<_> = from.map(|from| &from[3..]).collect();
            names.sort_unstable();
            names.join(" ")
        };
        for to in VALUE_TYPES.iter().filter(|to| **to != "ns:any") {
            let expected = match &to[3..] {
                "text" => "boolean json markdown number url",
                "markdown" => "json number table tasks text url",
                "tasks" => "markdown task text",
                "json" => "event file-ref table task task-patch tasks",
                "trigger" => "boolean event json number text",
                _ => "",
            };
            assert_eq!(sources(to), expected, "{to}");
        }
        let custom = ["a/b", "ns:any", "a/c", "ns:json"].map(|to| conversion("a/b", to).is_some());
        assert_eq!(custom, [true, true, false, false]);
    }

    #[test]
    fn json_becomes_text_as_javascript_writes_it() {
        let data = r#"{"z":[1e+21,{}],"a":{"k:":"],\"{"},"e":[]}"#;
        let text = "{\n  \"z\": [\n    1e+21,\n    {}\n  ],\n  \"a\": {\n    \"k:\": \"],\\\"{\"\n  },\n  \"e\": []\n}";
        assert_eq!(coerced("json", "text", data), text);
        assert_eq!(coerced("json", "markdown", "[]"), "```json\n[]\n```");
        assert_eq!(
            [coerced("number", "text", "1e+21"), coerced("boolean", "text", "true")],
            ["1e+21", "true"]
        );
        assert_eq!(coerced("event", "trigger", r#"{"type":"go"}"#), json!({}));
    }

    #[test]
    fn tables_and_tasks_become_markdown() {
        let data = json!({"columns": ["a|b", "c"], "rows": [["x\r\ny", 1.5, "surplus"], [null]]}).to_string();
        assert_eq!(
            coerced("table", "markdown", &data),
            "| a\\|b | c |\n| --- | --- |\n| x y | 1.5 |\n|  |  |"
        );
        let data = json!([{"text": "a", "status": "done"}, {"text": "b", "status": "active"}]).to_string();
        assert_eq!(coerced("tasks", "markdown", &data), "- [x] a\n- [ ] b");
    }

    #[test]
    fn lines_become_tasks() {
        let tasks =
            coerced("markdown", "tasks", &quote("- [x] a\r\n\n 12) b \n* [ ] c\n-d\n[x] e\n3.5 kg\n- "));
        let texts: Vec<_> = tasks.as_array().unwrap().iter().map(|task| task["text"].clone()).collect();
        assert_eq!(texts, ["a", "b", "c", "-d", "[x] e", "3.5 kg"]);
        let many = coerced("text", "tasks", &quote(&format!("{}\n", "я".repeat(501)).repeat(201)));
        assert_eq!((many.as_array().unwrap().len(), &many[0]), (200, &json!({"text": "я".repeat(500)})));
    }

    #[test]
    fn the_default_input_wins_and_then_the_same_type() {
        let mut inputs =
            vec![port("number", "number"), port("any", "any"), port("text", "text"), port("md", "markdown")];
        let picked =
            |inputs: &[Port], named| pick(inputs, &port("out", "text"), named).map(|it| it.id.clone());
        assert_eq!(picked(&inputs[..2], None).unwrap(), "any");
        assert_eq!(picked(&inputs, None).unwrap(), "text");
        inputs[3].default = true;
        assert_eq!(picked(&inputs, None).unwrap(), "md");
        assert_eq!(
            (picked(&inputs, Some("any")).unwrap(), picked(&inputs, Some("number"))),
            ("any".into(), None)
        );
    }
}
