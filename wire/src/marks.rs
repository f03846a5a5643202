//! The arguments that a tool's schema marks to be repeated in an HTTP header. Both of our MCP sides read them.

use serde_json::Value;

use crate::json::Object;

pub const MARK: &str = "x-mcp-header";

pub struct Mark<'a> {
    /// The names that lead from the arguments to this one.
    pub path: Vec<String>,
    /// What follows `Mcp-Param-`.
    pub word: &'a str,
    pub schema: &'a Value,
}

/// The marks to which a chain of `properties` leads.
pub fn find(schema: &Value) -> Vec<Mark<'_>> {
    let (mut found, mut left) = (Vec::new(), vec![(Vec::new(), schema)]);
    while let Some((path, parent)) = left.pop() {
        for (name, schema) in parent["properties"].as_object().into_iter().flatten() {
            let path = [&path[..], std::slice::from_ref(name)].concat();
            found.extend(schema[MARK].as_str().map(|word| Mark { path: path.clone(), word, schema }));
            left.push((path, schema));
        }
    }
    found
}

/// The JSON of the argument at this path, unless it is an object or a list, which no header repeats.
pub fn argument<'a>(arguments: Option<&'a str>, path: &[String]) -> Option<&'a str> {
    let found = path.iter().fold(arguments, |at, name| Object::parse(at?)?.get(name));
    found.filter(|json| !json.starts_with(['{', '[']))
}
