//! A community card's manifest: NeuroSquad's `neurosquad-card.json`, version 1.
//!
//! [`Manifest::parse`] checks the shape against `shape.json`, fills in the defaults, and applies the rules that a
//! schema cannot state. A manifest serialises to JSON that parses to the same manifest.

mod names;
pub mod permission;
mod port;
mod rules;
pub mod schema;
mod setting;
#[cfg(test)]
mod tests;
mod text;

use std::{collections::BTreeSet, fmt};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use wire::{
    json::{Object, items},
    text::{Decoded, clip, decode_lossy, json_fault},
};

pub use self::{
    names::{claims_authority, is_bad_segment, is_color, is_version, path_fault},
    permission::{HostPattern, Permission, Risk},
    port::{Mode, Port, Ports, Response, VALUE_TYPES},
    setting::{Choice, Scope, Setting, SettingType},
    text::Text,
};

pub const FILE: &str = "neurosquad-card.json";
pub const MAX_BYTES: usize = 256 << 10;
pub const PROTOCOL: u32 = 1;
/// The NeuroSquad version whose cards run here. `minAppVersion` is compared with this, not with Quiver's own.
pub const APP_VERSION: &str = "0.1.270";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Manifest {
    pub manifest_version: u32,
    pub name: String,
    pub display_name: Text,
    pub version: String,
    pub protocol: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub author: Option<Author>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub license: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub homepage: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub icon: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_app_version: Option<String>,
    #[serde(default = "default_entry")]
    pub entry: String,
    #[serde(default)]
    pub card: Sizes,
    /// Each id once, in the order of [`permission::ALL`]. What they imply is not listed.
    #[serde(default, deserialize_with = "permission::entries")]
    pub permissions: Vec<Permission>,
    #[serde(default)]
    pub settings: Vec<Setting>,
    #[serde(default)]
    pub ports: Ports,
    #[serde(default)]
    pub tools: Vec<Tool>,
    #[serde(default)]
    pub keywords: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Author {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Size {
    pub w: u32,
    pub h: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Sizes {
    pub default_size: Size,
    pub min_size: Size,
    pub max_size: Size,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Tool {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    pub description: String,
    pub input_schema: Value,
    #[serde(default)]
    pub read_only: bool,
    #[serde(default = "default_timeout")]
    pub timeout_ms: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Problem {
    /// A JSON pointer into the manifest. It is empty for the whole file.
    pub path: String,
    pub message: String,
    pub code: Code,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Code {
    Schema,
    Semantic,
    /// The card needs a newer host.
    Protocol,
}

impl Manifest {
    pub fn parse(bytes: &[u8]) -> Result<Self, Vec<Problem>> {
        let whole = |message: String| vec![Problem::new(Code::Schema, "", message)];
        let mut json = read(bytes).map_err(whole)?;
        make_whole(&mut json);
        // A newer manifest has keys that are unknown here. Its protocol is the cause, not they.
        if let Some(newer) =
            json["protocol"].as_u64().filter(|p| (u64::from(PROTOCOL) + 1..=1000).contains(p))
        {
            let message =
                format!("the card needs protocol {newer}, and Quiver speaks {PROTOCOL}; update Quiver");
            return Err(vec![Problem::new(Code::Protocol, "/protocol", message)]);
        }
        let shape = serde_json::from_str(include_str!("shape.json")).map_err(|e| whole(e.to_string()))?;
        let faults = schema::validate(&shape, &json);
        if !faults.is_empty() {
            return Err(faults.into_iter().map(|f| Problem::new(Code::Schema, f.path, f.message)).collect());
        }
        let mut manifest = Self::deserialize(&json).map_err(|error| whole(error.to_string()))?;
        let problems = rules::problems(&manifest);
        if !problems.is_empty() {
            return Err(problems);
        }
        manifest.permissions = permission::merge(&manifest.permissions);
        Ok(manifest)
    }

    /// What is allowed but worth a look.
    pub fn warnings(&self) -> Vec<Problem> {
        rules::warnings(self)
    }

    pub fn permission(&self, id: &str) -> Option<&Permission> {
        self.permissions.iter().find(|permission| permission.id == id)
    }

    /// What installing grants: the required permissions and all that they imply.
    pub fn required(&self) -> BTreeSet<String> {
        permission::implied(self.permissions.iter().filter(|p| !p.optional).map(|p| p.id.as_str()))
    }

    /// All that the card can ever be granted.
    pub fn grantable(&self) -> BTreeSet<String> {
        permission::implied(self.permissions.iter().map(|p| p.id.as_str()))
    }

    /// The hosts of its `network` permission.
    pub fn hosts(&self) -> Vec<HostPattern> {
        let listed = self.permission(wire::grant::NETWORK).and_then(|p| p.hosts.as_ref());
        listed.into_iter().flatten().filter_map(|host| host.parse().ok()).collect()
    }

    pub fn setting(&self, key: &str) -> Option<&Setting> {
        self.settings.iter().find(|setting| setting.key == key)
    }

    pub fn input(&self, id: &str) -> Option<&Port> {
        self.ports.inputs.iter().find(|port| port.id == id)
    }

    pub fn output(&self, id: &str) -> Option<&Port> {
        self.ports.outputs.iter().find(|port| port.id == id)
    }

    pub fn tool(&self, name: &str) -> Option<&Tool> {
        self.tools.iter().find(|tool| tool.name == name)
    }

    /// The name under which agents see one of its tools.
    pub fn exposed_name(&self, tool: &str) -> String {
        format!("{}_{tool}", self.name.replace('-', "_")).chars().take(64).collect()
    }
}

impl Default for Sizes {
    fn default() -> Self {
        Self {
            default_size: Size { w: 420, h: 320 },
            min_size: Size { w: 200, h: 120 },
            max_size: Size { w: 2400, h: 1800 },
        }
    }
}

impl Problem {
    pub fn new(code: Code, path: impl Into<String>, message: impl Into<String>) -> Self {
        Self { path: path.into(), message: message.into(), code }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.path.as_str() {
            "" => f.write_str(&self.message),
            path => write!(f, "{path}: {}", self.message),
        }
    }
}

fn default_entry() -> String {
    "index.html".into()
}

fn default_timeout() -> u64 {
    30_000
}

fn read(bytes: &[u8]) -> Result<Value, String> {
    if bytes.len() > MAX_BYTES {
        return Err(format!("{FILE} is larger than {} KiB", MAX_BYTES >> 10));
    }
    // Other hosts of these cards read nothing but UTF-8.
    let Decoded { text, is_utf16, damage } = decode_lossy(bytes);
    if is_utf16 || damage.is_some() {
        return Err(format!("{FILE} is not UTF-8 text; save it as UTF-8"));
    }
    let json = serde_json::from_str(&text).map_err(|error| match text.trim() {
        "" => format!("{FILE} is empty"),
        _ => format!("{FILE} is not plain JSON: {}", json_fault(&text, &error)),
    })?;
    repeated_key(&text).map_or(Ok(json), |key| Err(format!("{FILE} has the key {key:?} twice; keep one")))
}

/// One who reviews the file could read the first, while the last counts.
fn repeated_key(json: &str) -> Option<String> {
    let Some(object) = Object::parse(json) else { return items(json)?.into_iter().find_map(repeated_key) };
    let mut seen = BTreeSet::new();
    object.members().iter().find_map(|(key, value)| {
        let key: String = serde_json::from_str(key).ok()?;
        seen.replace(key).map(|key| clip(&key, 60).into()).or_else(|| repeated_key(value))
    })
}

/// To JavaScript, `420.0` is an integer.
fn make_whole(json: &mut Value) {
    match json {
        Value::Array(items) => items.iter_mut().for_each(make_whole),
        Value::Object(members) => members.values_mut().for_each(make_whole),
        _ => {
            if let Some(whole) = json.as_f64().filter(|n| n.fract() == 0.0 && n.abs() < 9e15) {
                *json = (whole as i64).into();
            }
        }
    }
}
