//! The subset of JSON Schema in which cards describe their ports and tools.
//!
//! Both the schema and the value are a stranger's, so the work and the depth are bounded.

mod check;
mod format;
#[cfg(test)]
mod tests;
mod validate;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::{check::check, validate::validate};

/// No more faults than this are reported.
const MAX_FAULTS: usize = 50;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fault {
    /// A JSON pointer to what is wrong.
    pub path: String,
    pub keyword: String,
    pub message: String,
}

/// One more step on a JSON pointer.
fn step(path: &str, key: &str) -> String {
    format!("{path}/{}", wire::text::clip(key, 200).replace('~', "~0").replace('/', "~1"))
}

fn resolve<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    match reference {
        "#" => Some(root),
        _ => root.get("$defs")?.get(reference.strip_prefix("#/$defs/")?),
    }
}

/// The values of a keyword that takes one or a list.
fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}
