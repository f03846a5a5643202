//! Settings files: reading, writing and merging them.

use std::{collections::BTreeMap, io::ErrorKind, path::Path};

use serde_json::Value;

const SERVERS_BYTES: u64 = 1 << 20;

/// Tables are merged and lists are joined without repeats. Any other value of `more` wins.
pub(super) fn merge(base: &mut Value, more: &Value) {
    match (base, more) {
        (Value::Object(base), Value::Object(more)) => {
            more.iter().for_each(|(key, value)| merge(base.entry(key).or_insert(Value::Null), value));
        }
        (Value::Array(base), Value::Array(more)) => {
            let new: Vec<_> = more.iter().filter(|item| !base.contains(item)).cloned().collect();
            base.extend(new);
        }
        (base, more) => *base = more.clone(),
    }
}

/// Takes out what [`merge`] put in, unless it has been changed since. Returns whether nothing is left.
pub(super) fn unmerge(base: &mut Value, merged: &Value) -> bool {
    match (base, merged) {
        (Value::Object(base), Value::Object(merged)) => {
            base.retain(|key, value| !merged.get(key).is_some_and(|ours| unmerge(value, ours)));
            base.is_empty()
        }
        (Value::Array(base), Value::Array(merged)) => {
            base.retain(|item| !merged.contains(item));
            base.is_empty()
        }
        (base, merged) => base == merged,
    }
}

/// Text as it is, and a table in the format of the file's name. JSON is YAML too.
pub(super) fn write(name: &str, value: &Value) -> Result<String, String> {
    match value {
        Value::String(text) => Ok(text.clone()),
        _ if name.ends_with(".toml") => toml::to_string(value).map_err(|error| format!("{name}: {error}")),
        Value::Object(_) | Value::Array(_) => Ok(format!("{value:#}\n")),
        _ => Ok(value.to_string()),
    }
}

pub(super) fn read(name: &str, text: &str) -> Result<Value, String> {
    if text.trim().is_empty() {
        Ok(Value::Null)
    } else if name.ends_with(".toml") {
        toml::from_str(text).map_err(|error| error.message().into())
    } else if name.ends_with(".yaml") || name.ends_with(".yml") {
        serde_yaml_ng::from_str(text).map_err(|error| error.to_string())
    } else {
        json(text)
    }
}

/// JSON as editors and CLIs keep it, with comments and trailing commas.
fn json(text: &str) -> Result<Value, String> {
    serde_json::from_str(text).or_else(|strict| {
        super::check_nesting(text)?;
        json5::from_str(text).map_err(|_| strict.to_string())
    })
}

/// The servers in a file like `.mcp.json`, by name. A missing file has none.
pub fn listed_servers(path: &Path) -> Result<BTreeMap<String, Value>, String> {
    let file = match wire::text::read_file(path, SERVERS_BYTES) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(BTreeMap::new()),
        read => json(&read.map_err(|error| error.to_string())?)?,
    };
    let listed = file.get("mcpServers").or(file.get("servers")).unwrap_or(&file);
    Ok(listed.as_object().ok_or("it holds no object of servers")?.clone().into_iter().collect())
}

/// A value as it stands on one line of TOML.
pub(super) fn inline_toml(value: &Value) -> Result<String, String> {
    Ok(toml::Value::try_from(value).map_err(|error| error.to_string())?.to_string())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_was_merged_can_be_taken_out_and_the_rest_stays() {
        let saved = json!({"theme": "dark", "tools": {"off": ["Mine"]}, "mode": "a"});
        let ours = json!({"tools": {"off": ["Bash"]}, "mcp": {"q": {"url": "u"}}, "mode": "b"});
        let mut file = saved.clone();
        merge(&mut file, &ours);
        merge(&mut file, &ours);
        assert_eq!(file["tools"]["off"], json!(["Mine", "Bash"]));
        file["mode"] = "a".into();
        unmerge(&mut file, &ours);
        assert_eq!(file, saved);
    }

    #[test]
    fn any_text_comes_back_from_each_format() {
        let text = "a \"b\" 'c' \\ \n # {d} = é";
        let value = json!({text: {"key": text}});
        for name in ["a.json", "a.toml", "a.yaml"] {
            assert_eq!(read(name, &write(name, &value).unwrap()).unwrap(), value, "{name}");
        }
        assert_eq!(read("a.toml", &format!("k={}", inline_toml(&value).unwrap())).unwrap()["k"], value);
    }
}
