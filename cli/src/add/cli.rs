//! An agent CLI with the user's switches for it, as a card's program and settings.

use std::{collections::BTreeMap, path::PathBuf};

use agent_host::adapter::{self, Adapter, setting};
use wire::{canvas::Program, home::Home};

use crate::{Result, clis, login, output, program::user::User};

#[derive(Clone, Copy, clap::Args)]
pub(crate) struct Switches {
    /// Turn off the CLI's own permission questions. Arrows and Quiver's questions still hold
    #[arg(long, requires = "cli")]
    pub(crate) skip_approvals: bool,
    /// Let it open cards and share what it holds, and take away its CLI's own shell and web tools
    #[arg(long)]
    pub(crate) canvas_mode: bool,
    /// Copy in your own global instructions, commands and settings for the CLI. Your login is not among them
    #[arg(long, requires = "cli")]
    pub(crate) my_settings: bool,
}

pub(crate) struct Cli {
    id: String,
    pub(crate) adapter: Adapter,
    settings: BTreeMap<String, String>,
    /// The user's own files, which the program must be able to read.
    pub(crate) reads: Vec<PathBuf>,
}

impl Cli {
    pub(crate) fn new(user: &User, id: &str, switches: Switches) -> Result<Self> {
        let adapter = adapter::find(&Home::find()?, id)?;
        let mut settings = BTreeMap::from([(setting::CLI.to_owned(), id.to_owned())]);
        for (is_on, layer, key) in [
            (switches.skip_approvals, &adapter.skip_approvals, setting::SKIP_APPROVALS),
            (switches.canvas_mode, &adapter.canvas_mode, setting::CANVAS_MODE),
        ] {
            if is_on && layer.is_none() {
                let option = key.replace('_', "-");
                return Err(
                    format!("the adapter for {} has no [{key}]; leave out --{option}", adapter.name).into()
                );
            }
            settings.extend(is_on.then(|| (key.into(), setting::ON.into())));
        }
        settings.remove(setting::CANVAS_MODE);
        let mut reads = Vec::new();
        if switches.my_settings {
            let files = personal(user, &adapter);
            settings.insert(setting::PERSONAL.into(), serde_json::to_string(&files)?);
            reads.extend(files.into_values());
        }
        Ok(Self { id: id.into(), adapter, settings, reads })
    }

    /// Gives the CLI's bare program the user's arguments and the login, and returns the card's settings.
    pub(crate) fn equip(
        &self,
        program: &mut Program,
        arguments: &[String],
    ) -> Result<BTreeMap<String, String>> {
        let mut settings = self.settings.clone();
        if program.command.len() > 1 {
            settings.insert(setting::PROGRAM_WORDS.into(), program.command.len().to_string());
        }
        program.command.extend_from_slice(arguments);
        program.login = login::shared(&self.id, &self.adapter)?;
        Ok(settings)
    }
}

/// The user's instructions and settings that exist, by their path in a home.
fn personal(user: &User, adapter: &Adapter) -> BTreeMap<String, PathBuf> {
    let paths =
        adapter.state.personal.iter().map(|file| (file.0.clone(), clis::own_path(user, adapter, &file.0)));
    let found: BTreeMap<_, _> =
        paths.filter_map(|(name, path)| Some((name, path.canonicalize().ok()?))).collect();
    output::warn(if found.is_empty() {
        format!("note: found no instructions or settings of yours for {}", adapter.name)
    } else {
        let paths = output::joined(found.values().map(|path| path.display()), ", ");
        format!("note: the agent can read {paths}, with any key that you keep there")
    });
    found
}
