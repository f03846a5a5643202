//! `quiver export` and `apply`: a workspace as a TOML file.

mod apply;
mod community;
mod content;
mod describe;
mod export;
mod format;
mod plan;
mod preview;
mod resolve;
mod write;

use std::path::Path;

pub(crate) use apply::Apply;
pub(crate) use export::Export;
use policy::Canvas;
pub(crate) use preview::counted;
use wire::{
    canvas::Change,
    control::{Request, Response},
};

use crate::{
    Result, kinds,
    program::user::User,
    session::{Session, unexpected},
};

/// The changes that make the kernel's canvas.
async fn changes(session: &Session) -> Result<Vec<Change>> {
    let reply = session.connect().await?.ask(Request::Canvas).await?;
    let Response::State = reply.header else { return Err(unexpected()) };
    Ok(serde_json::from_slice(&reply.payload)?)
}

/// A copy of the kernel's canvas.
pub(crate) async fn current(session: &Session) -> Result<Canvas> {
    Ok(replay(&changes(session).await?))
}

/// A canvas of our own, on which the policy can be asked and nothing takes effect.
fn replay(changes: &[Change]) -> Canvas {
    let mut canvas = Canvas::new(kinds::all());
    changes.iter().cloned().for_each(|change| canvas.apply(change));
    canvas
}

/// The user, as if they stood in the file's folder.
fn user_beside(file: &Path) -> Result<User> {
    let user = User::current()?;
    let file = user.absolute(file);
    let folder = file.parent().unwrap_or(&file);
    let folder = folder
        .canonicalize()
        .map_err(|error| format!("cannot use the folder {}: {error}; check the path", folder.display()))?;
    Ok(User { folder, ..user })
}
