//! MCP servers that Quiver installs: from the registry, from an `npx` or `uvx` line, or from a bundle.
//!
//! Each of those becomes a [`Recipe`]. It is installed in a temporary card, and the files that come out are kept
//! under their hash. The server then runs from those files, read-only, with nothing that the installer had.

pub(crate) mod add;
mod answers;
mod fetch;
pub(crate) mod inside;
pub(crate) mod keys;
pub(crate) mod launch;
pub(crate) mod paths;
mod program;
pub(crate) mod recipe;
pub(crate) mod registry;
pub(crate) mod update;

use std::{collections::BTreeMap, path::PathBuf};

use catalog::store::Hold;
use serde::{Deserialize, Serialize};
use wire::canvas::Spec;

use self::recipe::Recipe;
pub(crate) use self::{
    fetch::{check, warnings},
    registry::remote,
};
use crate::{Result, program::user::User, session::Session};

/// What the user chose, from which the server can be installed again. It is the `about` of its package.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Record {
    /// Once it is installed, with exact versions.
    pub(crate) recipe: Recipe,
    /// The recipe's words before they were pinned.
    pub(crate) asked: Vec<String>,
    /// Its name in the registry, which an update follows.
    pub(crate) registry: Option<String>,
    /// The address at which it serves HTTP, inside its sandbox.
    pub(crate) listens: Option<String>,
    pub(crate) env: BTreeMap<String, String>,
    pub(crate) read: Vec<PathBuf>,
}

impl Record {
    pub(crate) fn new(recipe: Recipe) -> Self {
        let asked = recipe.words();
        Self { recipe, asked, registry: None, listens: None, env: BTreeMap::new(), read: Vec::new() }
    }

    pub(crate) fn of(spec: &Spec) -> Option<Self> {
        serde_json::from_str(&spec.package.as_ref().filter(|_| spec.program.is_some())?.about).ok()
    }

    /// Gives `spec` its package and its program, which keeps its secrets and limits. The files are safe from a
    /// sweep while the result lives.
    pub(crate) async fn install(self, session: &Session, spec: &mut Spec) -> Result<Hold> {
        let user = User::current()?;
        fetch::fetch(session, &user, &self.recipe).await?.keep(&user, self, spec)
    }
}
