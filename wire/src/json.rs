//! JSON that is looked into, but never rebuilt: numbers, unknown fields and their order stay as written.

use std::fmt;

use bytes::Bytes;
use serde::{Deserialize, Deserializer, de};
use serde_json::value::RawValue;

use crate::abridged::Abridged;

/// One level of a JSON object. Each value is its source text.
pub struct Object<'a> {
    text: &'a str,
    members: Vec<(&'a str, &'a str)>,
}

impl<'a> Object<'a> {
    /// `None` unless the whole text is one valid object.
    pub fn parse(text: &'a str) -> Option<Self> {
        let members = match Abridged::of(text) {
            None => serde_json::from_str::<Members<'_>>(text).ok()?.0,
            Some(short) => {
                let Members(members) = serde_json::from_str(&short.text).ok()?;
                members.iter().map(|(key, value)| (short.restore(key), short.restore(value))).collect()
            }
        };
        Some(Self { text, members })
    }

    pub fn from_bytes(bytes: &'a [u8]) -> Option<Self> {
        Self::parse(str::from_utf8(bytes).ok()?)
    }

    /// Keys, with their quotes, and values.
    pub fn members(&self) -> &[(&'a str, &'a str)] {
        &self.members
    }

    /// A member that is not `null`. Of two with one name the last counts, as in JavaScript and Python.
    pub fn get(&self, name: &str) -> Option<&'a str> {
        let (_, value) = self.members.iter().rfind(|(key, _)| is_named(key, name))?;
        Some(*value).filter(|value| *value != "null")
    }

    pub fn object(&self, name: &str) -> Option<Object<'a>> {
        Self::parse(self.get(name)?)
    }

    pub fn string(&self, name: &str) -> Option<String> {
        serde_json::from_str(self.get(name)?).ok()
    }

    /// The text with a new value for each member of this name, or without them. No other byte changes.
    pub fn replace(&self, name: &str, new: Option<&str>) -> String {
        let start = |part: &str| part.as_ptr().addr() - self.text.as_ptr().addr();
        let mut done = self.members.first().map_or(0, |(key, _)| start(key));
        let mut text = self.text[..done].to_owned();
        let mut first = true;
        for &(key, value) in &self.members {
            if let Some(kept) = if is_named(key, name) { new } else { Some(value) } {
                text += &self.text[if first { start(key) } else { done }..start(value)];
                text += kept;
                first = false;
            }
            done = start(value) + value.len();
        }
        text + &self.text[done..]
    }
}

fn is_named(key: &str, name: &str) -> bool {
    key.get(1..key.len() - 1) == Some(name)
        || key.contains('\\') && serde_json::from_str::<String>(key).is_ok_and(|key| key == name)
}

/// The source text of each item, if the whole text is one valid array.
pub fn items(text: &str) -> Option<Vec<&str>> {
    let items: Vec<&RawValue> = serde_json::from_str(text).ok()?;
    Some(items.into_iter().map(RawValue::get).collect())
}

/// The text as a JSON string.
pub fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// Valid JSON on one line. A raw line break in it can only be spacing.
pub fn one_line(json: Bytes) -> Bytes {
    if memchr::memchr2(b'\n', b'\r', &json).is_none() {
        return json;
    }
    json.iter().map(|&byte| if matches!(byte, b'\n' | b'\r') { b' ' } else { byte }).collect()
}

struct Members<'a>(Vec<(&'a str, &'a str)>);

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        source.deserialize_map(Members(Vec::new()))
    }
}

impl<'de> de::Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: de::MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = map.next_entry::<&RawValue, &RawValue>()? {
            self.0.push((key.get(), value.get()));
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replacing_a_member_changes_no_other_byte() {
        let object = Object::parse(r#"{ "a" : 1.10, "b":[ 2 ] ,"c": 18446744073709551617 }"#).unwrap();
        assert_eq!(object.replace("b", Some("0")), r#"{ "a" : 1.10, "b":0 ,"c": 18446744073709551617 }"#);
        assert_eq!(object.replace("a", None), r#"{ "b":[ 2 ] ,"c": 18446744073709551617 }"#);
        assert_eq!(object.replace("c", None), r#"{ "a" : 1.10, "b":[ 2 ] }"#);
        assert_eq!(Object::parse("{ }").unwrap().replace("a", None), "{ }");
    }

    #[test]
    fn a_name_cannot_hide_behind_an_escape_or_a_twin() {
        let object = Object::parse(r#"{"name":"a","n\u0061me":"b"}"#).unwrap();
        assert_eq!(object.string("name").unwrap(), "b");
        assert_eq!(object.replace("name", None), "{}");
    }

    #[test]
    fn only_one_whole_object_parses() {
        for bad in ["", "[]", "1", r#"{},"name":"x""#, "{}{}", r#"{"a":NaN}"#, "{\"a\":\"\n\"}"] {
            assert!(Object::parse(bad).is_none(), "{bad}");
        }
    }
}
