//! The paths among a server's arguments. It sees none of them unless the user agrees.

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::{
    Result,
    add::folder,
    output,
    program::{reads::is_system, user::User},
    session::Session,
};

/// Real paths, each once.
#[derive(Clone, Default)]
pub(crate) struct Paths {
    pub(crate) found: Vec<PathBuf>,
    /// Those that are not there.
    pub(crate) lost: Vec<String>,
    /// The page asks the user, so the command stops at them.
    pub(crate) only_proposes: bool,
    /// Those that the user has accepted there, with their warnings in view.
    pub(crate) accepted: Vec<PathBuf>,
}

impl Paths {
    /// Notes the paths in `PATH`, `A,B` or `--option=PATH`, and spells them as a sandbox sees them.
    pub(crate) fn see(&mut self, user: &User, word: &str) -> String {
        if let Some((option, value)) = word.split_once('=').filter(|(option, _)| option.starts_with('-')) {
            return format!("{option}={}", self.see(user, value));
        }
        let is_path = |text: &str| {
            [".", "..", "~"].contains(&text) || ["/", "./", "../", "~/"].iter().any(|it| text.starts_with(it))
        };
        if word.contains(',') && word.split(',').all(is_path) {
            output::joined(word.split(',').map(|part| self.take(user, part)), ",")
        } else if is_path(word) || (word.contains('/') && user.absolute(Path::new(word)).exists()) {
            self.take(user, word)
        } else {
            word.into()
        }
    }

    /// The same, for a text that is known to be one path.
    pub(crate) fn take(&mut self, user: &User, text: &str) -> String {
        let path = user.absolute(Path::new(text));
        match path.canonicalize().ok().and_then(|real| real.into_os_string().into_string().ok()) {
            Some(real) if is_system(real.as_ref()) => text.into(),
            Some(real) => {
                if !self.found.iter().any(|known| *known == Path::new(&real)) {
                    self.found.push(real.clone().into());
                }
                real
            }
            // One word after a slash is more often the path of a URL, as `/mcp` is.
            None if text.starts_with("/run/quiver/") || text.rfind('/') == Some(0) => text.into(),
            None => {
                self.lost.push(path.display().to_string());
                path.display().to_string()
            }
        }
    }

    pub(crate) fn describe(path: &Path) -> String {
        match path.is_dir() {
            true => format!("an arrow to the folder {}, to read and write", path.display()),
            false => format!("the file {}, to read", path.display()),
        }
    }

    pub(crate) fn stop_to_propose(&self) -> Result<()> {
        if !self.only_proposes || self.found.is_empty() {
            return Ok(());
        }
        let row = |path: &PathBuf| json!({"path": path, "is_folder": path.is_dir(), "warnings": folder::warnings(path)});
        output::json(&json!({"proposed": Vec::from_iter(self.found.iter().map(row))}).to_string());
        Err("nothing was changed; accept the proposed paths with --give".into())
    }

    /// The folders and the files that the user gives. With `agreed`, the user has seen that list and said yes.
    /// Neither that nor `--yes` gives a path that the list lacks, or that has a warning.
    pub(crate) fn offer(
        self,
        session: &Session,
        name: &str,
        agreed: Option<&[PathBuf]>,
    ) -> (Vec<PathBuf>, Vec<PathBuf>) {
        for path in &self.lost {
            output::warn(format_args!("note: {path} does not exist, so {name} is not given it"));
        }
        let accepts = |path: &PathBuf| {
            let (warnings, gift) = (folder::warnings(path), Self::describe(path));
            warnings.iter().for_each(|warning| output::warn(format_args!("warning: {warning}")));
            let question = format!("Give {name} {gift}?");
            let answer = match warnings.is_empty() && agreed.is_none_or(|shown| shown.contains(path)) {
                _ if self.accepted.contains(path) => Some(true),
                true if agreed.is_some() => Some(true),
                true => session.offer(&question),
                false => session.ask_in_person(&question),
            };
            let shown = path.display();
            if answer.is_none() && path.is_dir() {
                let [add, connect] = [format!("add folder FOLDER {shown}"), format!("connect {name} FOLDER")]
                    .map(|it| session.command(&it));
                output::warn(format_args!(
                    "note: {name} cannot see {shown}; to give it that: `{add}`, then `{connect}`"
                ));
            } else if answer.is_none() {
                output::warn(format_args!(
                    "note: {name} cannot see {shown}; to give it that, add it with --read"
                ));
            }
            answer == Some(true)
        };
        self.found.into_iter().filter(accepts).partition(|path| path.is_dir())
    }
}
