//! The options of a card that runs a program.

use std::{ops::RangeInclusive, path::PathBuf};

use wire::{
    canvas::{Program, Spec},
    ids::Name,
    plan::Limits,
    view::CardView,
};

use super::{draft::Draft, folder, secrets};
use crate::{
    Result,
    program::{self, user::User},
    session::Session,
    toolchains,
};

pub(crate) const PROCESSES: RangeInclusive<u64> = 4..=1 << 22;
pub(crate) const OPEN_FILES: RangeInclusive<u64> = 16..=1 << 20;

#[derive(Default, clap::Args)]
pub(crate) struct Process {
    /// Set a variable. One whose name ends in KEY, TOKEN, SECRET or PASSWORD is kept as a secret
    #[arg(long, value_name = "K=V")]
    pub(crate) env: Vec<String>,
    /// Set a variable whose value is read from a prompt or standard input, and never shown or logged
    ///
    /// With K@URL_VAR=URL the value stays outside the sandbox: K holds a placeholder, URL_VAR a local base URL,
    /// and Quiver puts the value into the requests that it passes on to URL. The card needs a site for that host.
    #[arg(long, value_name = "K")]
    pub(crate) secret: Vec<String>,
    /// Let it read one more file or folder
    #[arg(long, value_name = "PATH")]
    pub(crate) read: Vec<PathBuf>,
    /// Add a folder card for PATH and connect it, read-write
    #[arg(long = "in", value_name = "PATH")]
    pub(crate) folder: Option<PathBuf>,
    /// The most memory for all of its processes, as in 512M or 2G [default: 8G]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    pub(crate) memory: Option<u64>,
    /// The most processes and threads
    #[arg(long, value_name = "N", default_value_t = Limits::default().processes, value_parser = clap::value_parser!(u64).range(PROCESSES))]
    pub(crate) processes: u64,
    /// The most open files for each process
    #[arg(long, value_name = "N", default_value_t = Limits::default().open_files, value_parser = clap::value_parser!(u64).range(OPEN_FILES))]
    pub(crate) open_files: u64,
}

impl Process {
    pub(super) async fn add(
        self,
        session: &Session,
        name: Name,
        kind: &str,
        command: &[String],
    ) -> Result<CardView> {
        let draft = self.draft(session, command)?;
        if kind == "terminal" {
            toolchains::offer(session).await?;
        }
        draft.add(session, name, kind).await
    }

    /// Finds the program, has the user confirm what is risky, and reads the secrets.
    pub(super) fn draft(&self, session: &Session, command: &[String]) -> Result<Draft> {
        let user = User::current()?;
        let mut program = self.program(&user, command)?;
        let folder = self.folder.as_deref().map(folder::real).transpose()?;
        let warnings =
            self.warnings(&user).into_iter().chain(folder.iter().flat_map(|path| folder::warnings(path)));
        session.confirm(&warnings.collect::<Vec<_>>())?;
        let secrets = secrets::gather(&mut program, &self.env, &self.secret)?;
        Ok(Draft { secrets, folder, ..Draft::new(Spec { program: Some(program), ..Spec::default() }) })
    }

    /// With its reads and limits, and as yet without the user's variables.
    pub(crate) fn program(&self, user: &User, command: &[String]) -> Result<Program> {
        Ok(Program { limits: self.limits(), ..program::find_for(user, command, &self.read)? })
    }

    pub(crate) fn limits(&self) -> Limits {
        let memory_bytes = self.memory.unwrap_or(Limits::default().memory_bytes);
        Limits { memory_bytes, processes: self.processes, open_files: self.open_files }
    }

    /// About the paths that it may read.
    pub(crate) fn warnings(&self, user: &User) -> Vec<String> {
        let granted = self.read.iter().filter_map(|path| user.absolute(path).canonicalize().ok());
        granted.flat_map(|path| folder::warnings(&path)).collect()
    }
}

pub(crate) fn size(text: &str) -> Result<u64> {
    Ok(bytes(text)
        .filter(|bytes| *bytes >= 16 << 20)
        .ok_or("write a size of 16M or more, as in 512M or 1.5G")?)
}

/// An amount with its unit, M or G.
pub(crate) fn bytes(text: &str) -> Option<u64> {
    let upper = text.trim().to_ascii_uppercase();
    let digits = upper.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let unit = match upper[digits.len()..].trim_end_matches('B').trim_end_matches('I') {
        "M" => 1u64 << 20,
        "G" => 1 << 30,
        _ => return None,
    };
    let amount = digits.trim().parse::<f64>().ok().filter(|amount| *amount >= 0.0)?;
    Some((amount * unit as f64) as u64).filter(|bytes| *bytes <= 1 << 44)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_need_a_unit() {
        assert_eq!(["512M", "512mb", "512 MiB", "0.5g"].map(|text| size(text).unwrap()), [512 << 20; 4]);
        for bad in ["512", "", "G", "-1G", "1M", "1e99G", "2X"] {
            assert!(size(bad).is_err(), "{bad}");
        }
    }
}
