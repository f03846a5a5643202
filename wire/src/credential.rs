//! A site whose token Quiver adds to each request, and which requests those may be.

use serde::{Deserialize, Serialize};

use crate::{
    canvas::Spec,
    site::{Host, Rule},
};

/// The name of the token among its site's secrets.
pub const TOKEN: &str = "site-token";
/// What programs hold in its place.
pub const PLACEHOLDER: &str = "quiver-token-placeholder";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Credential {
    /// The token is this user's password in a `Basic` login.
    pub user: Option<String>,
    /// Further variables that hold the placeholder.
    pub variables: Vec<String>,
    pub read_only: bool,
    pub scope: Scope,
}

/// The requests that a site with a token, or an arrow to one, is narrowed to. `None` is any.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Scope {
    pub methods: Option<Vec<String>>,
    /// Each stands for itself and all that is below it.
    pub paths: Option<Vec<String>>,
}

impl Scope {
    pub fn is_any(&self) -> bool {
        self.methods.is_none() && self.paths.is_none()
    }
}

/// The one host and port that a site's token goes to. Its other entries are addresses that this name may have.
pub fn target(spec: &Spec) -> Option<(&Host, u16)> {
    let Rule { host, port, .. } = spec.hosts.first().filter(|_| spec.credential.is_some())?;
    Some((host, port.unwrap_or(443)))
}

/// As much of a request as its decision needs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Head {
    pub method: String,
    /// As it is sent.
    pub path: String,
    /// Never logged.
    pub query: String,
    pub content_type: String,
}

/// What net-host needs to stand in for one host before one sandbox.
#[derive(Clone, Serialize, Deserialize)]
pub struct Front {
    pub host: Host,
    pub port: u16,
    /// DER, as is the key.
    pub certificate: Vec<u8>,
    pub key: Vec<u8>,
}

/// A token, for one request that has been allowed.
#[derive(Clone, Serialize, Deserialize)]
pub struct Token {
    pub value: String,
    pub user: Option<String>,
    /// The command with which the user replaces it.
    pub renewal: String,
}

impl std::fmt::Debug for Front {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Front").field("host", &self.host).finish_non_exhaustive()
    }
}

impl std::fmt::Debug for Token {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Token").finish_non_exhaustive()
    }
}
