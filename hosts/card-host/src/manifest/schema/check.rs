//! Whether a schema keeps to the subset.

use serde_json::Value;

use super::{Fault, MAX_FAULTS, format, one_or_many, resolve, step};

const MAX_NODES: usize = 500;
const MAX_DEPTH: usize = 16;
const TYPES: [&str; 7] = ["null", "boolean", "object", "array", "number", "integer", "string"];

/// What is wrong with `schema`. The paths point into the schema.
pub fn check(schema: &Value) -> Vec<Fault> {
    let mut walk = Walk { root: schema, nodes: 0, faults: Vec::new() };
    walk.node(schema, "", 1);
    walk.faults
}

struct Walk<'a> {
    root: &'a Value,
    nodes: usize,
    faults: Vec<Fault>,
}

impl Walk<'_> {
    fn fault(&mut self, path: &str, keyword: &str, message: &str) {
        if self.faults.len() < MAX_FAULTS {
            self.faults.push(Fault { path: path.into(), keyword: keyword.into(), message: message.into() });
        }
    }

    fn node(&mut self, schema: &Value, path: &str, depth: usize) {
        self.nodes += 1;
        if self.nodes == MAX_NODES + 1 {
            self.fault("", "schema", &format!("has more than {MAX_NODES} schemas in it"));
        }
        match schema.as_object() {
            _ if self.nodes > MAX_NODES => {}
            _ if depth > MAX_DEPTH => {
                self.fault(path, "schema", &format!("is more than {MAX_DEPTH} levels deep"))
            }
            None => self.fault(path, "schema", "must be a schema, written as an object"),
            Some(keywords) => {
                for (keyword, value) in keywords {
                    let path = step(path, keyword);
                    if let Err(message) = self.keyword(keyword, value, &path, depth) {
                        self.fault(&path, keyword, &message);
                    }
                }
            }
        }
    }

    fn keyword(&mut self, keyword: &str, value: &Value, path: &str, depth: usize) -> Result<(), String> {
        let need = |met: bool, what: &str| if met { Ok(()) } else { Err(format!("must be {what}")) };
        let among = |names: &[&str], value: &Value| value.as_str().is_some_and(|name| names.contains(&name));
        let count = value.as_array().map_or(0, Vec::len);
        match keyword {
            "$id" | "$schema" | "$comment" | "title" | "description" | "default" | "examples"
            | "deprecated" | "readOnly" | "writeOnly" => {}
            "type" => {
                let types = one_or_many(value);
                let known =
                    (1..=TYPES.len()).contains(&types.len()) && types.iter().all(|t| among(&TYPES, t));
                need(known, &format!("one or a list of {}", TYPES.join(", ")))?;
            }
            "format" => need(among(&format::ALL, value), &format!("one of {}", format::ALL.join(", ")))?,
            "enum" => {
                let fits = (1..=256).contains(&count) && value.to_string().len() <= 16 << 10;
                need(fits, "a list of 1 to 256 values, of at most 16 KiB in all")?;
            }
            "const" => need(value.to_string().len() <= 4 << 10, "at most 4 KiB")?,
            "required" => {
                need(
                    value.as_array().is_some_and(|names| names.iter().all(Value::is_string)),
                    "a list of names",
                )?;
            }
            "uniqueItems" => need(value.is_boolean(), "true or false")?,
            "minProperties" | "maxProperties" | "minItems" | "maxItems" | "minLength" | "maxLength" => {
                need(
                    value.as_f64().is_some_and(|n| n >= 0.0 && n.fract() == 0.0),
                    "a whole number, 0 or more",
                )?;
            }
            "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => {
                need(value.is_number(), "a number")?
            }
            "multipleOf" => need(value.as_f64().is_some_and(|n| n > 0.0), "a number above 0")?,
            "$ref" => {
                let found = value.as_str().and_then(|reference| resolve(self.root, reference));
                need(found.is_some(), "# or #/$defs/NAME, with NAME in the top schema's $defs")?;
            }
            "additionalProperties" if value.is_boolean() => {}
            "additionalProperties" | "items" => self.node(value, path, depth + 1),
            "properties" | "$defs" => {
                for (name, schema) in value.as_object().ok_or("must be an object of schemas")? {
                    self.node(schema, &step(path, name), depth + 1);
                }
            }
            "anyOf" | "oneOf" => {
                need((1..=16).contains(&count), "a list of 1 to 16 schemas")?;
                for (index, branch) in one_or_many(value).iter().enumerate() {
                    self.node(branch, &format!("{path}/{index}"), depth + 1);
                }
            }
            _ => {
                return Err(
                    "is not a keyword that cards can use; leave it out and check in the card's code".into()
                );
            }
        }
        Ok(())
    }
}
