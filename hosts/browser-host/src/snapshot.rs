//! The accessibility tree as indented lines, each with a reference.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::{Result, browser::Browser, line};

const PAGE_BYTES: usize = 20 << 10;
const TEXT_BYTES: usize = 1000;
const FRAMES: usize = 8;
const INDENTS: usize = 16;
const REFERENCES: usize = 200_000;
/// Without a name these say nothing, and their children take their place.
const PLAIN: [&str; 7] = ["generic", "none", "paragraph", "LabelText", "MenuListPopup", "rowgroup", "group"];
const LEFT_OUT: [&str; 3] = ["InlineTextBox", "LineBreak", "ListMarker"];
const STATES: [&str; 8] =
    ["checked", "pressed", "selected", "expanded", "disabled", "required", "focused", "level"];

/// A line, and Chromium's id of its node.
type Row = (String, Option<u64>);

/// The rows of the front tab, and after them those of its frames. A frame of another site is not among them.
pub(crate) async fn read(browser: &Browser) -> Result<Vec<Row>> {
    let mut all = rows(&browser.ask("Accessibility.getFullAXTree", json!({})).await?);
    let tree = browser.ask("Page.getFrameTree", json!({})).await?;
    let mut frames: Vec<_> = list(&tree["frameTree"]["childFrames"]).iter().rev().collect();
    for _ in 0..FRAMES {
        let Some(next) = frames.pop() else { break };
        frames.extend(list(&next["childFrames"]).iter().rev());
        let frame = &next["frame"];
        if let Ok(tree) = browser.ask("Accessibility.getFullAXTree", json!({"frameId": frame["id"]})).await {
            all.push((format!("Frame {}", line(&frame["url"], 200)), None));
            all.extend(rows(&tree));
        }
    }
    Ok(all)
}

/// As many rows from `offset` on as fit, with their references.
pub(crate) fn write(browser: &Browser, rows: &[Row], offset: usize) -> String {
    let state = &mut *browser.state();
    let (mut text, Some(tab)) = (String::new(), state.tabs.last_mut()) else { return String::new() };
    if tab.references.len() > REFERENCES {
        tab.references.clear();
    }
    for (at, (row, node)) in rows.iter().enumerate().skip(offset) {
        if text.len() + row.len() > PAGE_BYTES {
            return text
                + &format!("({} more lines: call browser_snapshot with offset {at})", rows.len() - at);
        }
        let reference = node.map(|node| {
            *tab.references.entry(node).or_insert_with(|| {
                state.last_reference += 1;
                state.last_reference
            })
        });
        text += &reference.map_or_else(|| format!("{row}\n"), |number| format!("{row} [ref=e{number}]\n"));
    }
    if text.is_empty() { "(nothing to read)".into() } else { text }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn rows(tree: &Value) -> Vec<Row> {
    let nodes = list(&tree["nodes"]);
    // A node is taken out when it is visited, so no tree can make this loop.
    let mut unseen: HashMap<&str, _> =
        nodes.iter().filter_map(|node| Some((node["nodeId"].as_str()?, node))).collect();
    let mut children = |node: &Value, depth: usize, above: &str| {
        let ids = list(&node["childIds"]).iter().rev();
        let found = ids.filter_map(|id| unseen.remove(id.as_str()?));
        found.map(|child| (child, depth, above.to_owned())).collect::<Vec<_>>()
    };
    let mut stack = nodes.first().map(|root| children(root, 0, "")).unwrap_or_default();
    let mut rows = Vec::new();
    while let Some((node, depth, above)) = stack.pop() {
        let (role, name) = (line(&node["role"]["value"], 40), line(&node["name"]["value"], TEXT_BYTES));
        let is_text = role == "StaticText";
        if LEFT_OUT.contains(&role.as_str()) || (is_text && above.contains(&name)) {
            continue;
        }
        let is_plain =
            PLAIN.contains(&role.as_str()) && name.is_empty() && property(node, "focusable") != true;
        if node["ignored"] == true || is_plain {
            stack.extend(children(node, depth, &above));
            continue;
        }
        let value = word(&node["value"]["value"]);
        let mut row =
            format!("{}- {}", "  ".repeat(depth.min(INDENTS)), if is_text { "text" } else { &role });
        row.extend((!name.is_empty()).then(|| format!(" {name:?}")));
        row.extend((!value.is_empty()).then(|| format!(" value={value:?}")));
        for state in STATES.into_iter().filter(|state| *state != "level" || role == "heading") {
            match word(property(node, state)).as_str() {
                "" | "false" => {}
                "true" => row += &format!(" [{state}]"),
                other => row += &format!(" [{state}={}]", wire::text::clip(other, 20)),
            }
        }
        row.extend((role == "link").then(|| format!(" url={:?}", line(property(node, "url"), 200))));
        rows.push((row, node["backendDOMNodeId"].as_u64()));
        stack.extend(children(node, depth + 1, &format!("{name} {value}")));
    }
    rows
}

fn property<'a>(node: &'a Value, name: &str) -> &'a Value {
    list(&node["properties"])
        .iter()
        .find(|it| it["name"] == name)
        .map_or(&Value::Null, |it| &it["value"]["value"])
}

fn word(value: &Value) -> String {
    if value.is_boolean() || value.is_number() { value.to_string() } else { line(value, TEXT_BYTES) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_cannot_forge_a_line_or_make_the_walk_loop() {
        let node = |id: &str, role: &str, name: &str, children: &[&str]| json!({"nodeId": id, "role": {"value": role}, "name": {"value": name}, "childIds": children});
        let tree = json!({"nodes": [
            node("1", "RootWebArea", "Title", &["2"]),
            node("2", "generic", "", &["3", "5", "2"]),
            node("3", "button", "Buy", &["4"]),
            node("4", "StaticText", "Buy", &[]),
            node("5", "StaticText", "a\"\n- button", &[]),
        ]});
        let lines: Vec<_> = rows(&tree).into_iter().map(|(row, _)| row).collect();
        assert_eq!(lines, [r#"- button "Buy""#, r#"- text "a\" - button""#]);
    }
}
