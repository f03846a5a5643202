//! Skills: the kind as the kernel gets it, and their half of `add`, `check` and `update`.

mod install;
mod review;
mod update;

use std::path::Path;

pub(crate) use cards::skill::KIND;
use catalog::{skill, store};
use wire::{canvas::Card, home::Home, kind::Kind};

pub(crate) use self::{
    install::Install,
    review::{check, is_meant},
    update::update,
};

pub(crate) fn kind() -> Kind {
    cards::skill::kind(answer)
}

/// The hash is checked for each call, on the very bytes that answer it.
fn answer(card: &Card, home: &Home, tool: &str, arguments: &[u8]) -> Result<String, String> {
    let package = card.spec.package.as_ref().ok_or("the card has no files; remove it and add it again")?;
    let tree = store::read(home, &package.hash).map_err(|why| {
        let update = policy::edit::command(&card.workspace, &format!("update {}", card.name));
        format!("the skill {} cannot be used: {why}; the user can put them back with `{update}`", card.name)
    })?;
    let files = cards::skill::Files {
        main: skill::main_file(&tree).map_or(skill::MAIN, |(path, _)| path),
        all: tree.files().collect(),
        folder: format!("{}/{}", policy::plan::SKILLS, card.name),
        decode: |bytes| Some(skill::decode(bytes)?.0),
    };
    cards::skill::answer(&files, tool, arguments)
}

/// The kernel's `copy_package`.
pub(crate) fn copy(home: &Home, hash: &str, to: &Path) -> Result<(), String> {
    let tree = store::read(home, hash).map_err(|error| error.0)?;
    store::write(&tree, to, false).map_err(|error| error.to_string())
}
