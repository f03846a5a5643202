//! Finds a command's program, and what it must be able to read in order to start.
//!
//! Nothing found here is run. A shebang, a link, a `pyvenv.cfg` and a library path may all be a stranger's
//! words, so they only ever lead to things that are recognised as installed software.

mod arguments;
mod header;
mod native;
mod node;
mod python;
pub(crate) mod reads;
#[cfg(test)]
pub(crate) mod tests;
pub(crate) mod user;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use wire::{canvas::Program, text::visible};

use self::{
    arguments::Source,
    header::Header,
    reads::{Reads, is_system},
    user::User,
};

/// How many interpreters and launchers may stand between a command and a native program.
const DEPTH: usize = 8;

/// The command with absolute paths, and its `reads`, `path` and `env`. `extra_reads` are the user's own.
pub(crate) fn find(command: &[String], extra_reads: &[PathBuf]) -> Result<Program, String> {
    find_for(&User::current()?, command, extra_reads)
}

pub(crate) fn find_for(user: &User, command: &[String], extra_reads: &[PathBuf]) -> Result<Program, String> {
    let mut finder = Finder {
        user,
        reads: Reads::new(user),
        path: Vec::new(),
        env: BTreeMap::new(),
        venv: None,
        depth: 0,
    };
    for path in extra_reads {
        finder.reads.chosen(&user.absolute(path))?;
    }
    let command = finder.command(command)?;
    let Finder { reads, path, env, .. } = finder;
    Ok(Program { command, env, reads: reads.finish()?, path, ..Program::default() })
}

struct Finder<'a> {
    user: &'a User,
    reads: Reads<'a>,
    path: Vec<PathBuf>,
    env: BTreeMap<String, String>,
    /// The virtual environment that the program runs in.
    venv: Option<PathBuf>,
    depth: usize,
}

impl Finder<'_> {
    fn command(&mut self, words: &[String]) -> Result<Vec<String>, String> {
        let (first, rest) = words.split_first().ok_or("there is no command; give it after `--`")?;
        let named = self.user.program(first)?;
        let mut command = self.executable(&named)?;
        let mut rest = rest.to_vec();
        let sources = arguments::sources(name(&named), &rest);
        let alone = sources.len() == 1 && self.venv.is_none();
        for source in sources {
            match source {
                Source::Command(at) => {
                    let inner = self.command(&rest.split_off(at))?;
                    rest.extend(inner);
                }
                Source::Script(at) => rest[at] = self.script(&rest[at], name(&named), alone)?,
                Source::Module(module) => self.python_module(&module)?,
            }
        }
        command.extend(rest);
        Ok(command)
    }

    /// Grants a file that is run directly, and returns the words that run it.
    fn executable(&mut self, named: &Path) -> Result<Vec<String>, String> {
        self.depth += 1;
        if self.depth > DEPTH {
            return Err(format!(
                "{} is behind more than {DEPTH} interpreters; name the real one",
                shown(named)
            ));
        }
        let real = real(named)?;
        let (interpreter, by_env, options) = match Header::read(&real)? {
            Header::Native => return Ok(vec![word(&self.native(named, &real)?)?]),
            Header::NodeLauncher(script) => return self.executable(&node::launched(named, &script)?),
            Header::Script { interpreter, by_env, options } => (interpreter, by_env, options),
        };
        self.reads.file(named);
        let runner = self.interpreter(&real, &interpreter, by_env)?;
        if node::runs_javascript(name(&runner)) || node::modules_root(&real).is_some() {
            self.node_project(&real);
        }
        // Node and Python look for a script's libraries beside its real path. A shell script may go by its name.
        let script = word(if arguments::is_shell(name(&runner)) { named } else { &real })?;
        if by_env || runner == Path::new(&interpreter) {
            return Ok(vec![script]);
        }
        Ok([word(&runner)?].into_iter().chain(options).chain([script]).collect())
    }

    /// Grants the interpreter that a script asks for, and returns its path.
    fn interpreter(&mut self, script: &Path, wanted: &str, by_env: bool) -> Result<PathBuf, String> {
        let fault =
            |why: String| format!("{} needs the interpreter {}: {why}", shown(script), visible(wanted));
        let on_path = by_env && !wanted.contains('/');
        if !on_path && !wanted.starts_with('/') {
            return Err(fault(
                "that is not an absolute path; put the interpreter first in the command".into(),
            ));
        }
        let found = self.user.program(wanted).map_err(fault)?;
        let target = real(&found)?;
        let is_installed = is_system(&target) || node::modules_root(&target).is_some();
        if !is_installed && !matches!(Header::read(&target), Ok(Header::Native)) {
            return Err(fault(
                "that is not a native program; put it first in the command if you mean it".into(),
            ));
        }
        if let Some(venv) = python::venv_of(&found)
            && !on_path
            && !self.belongs_to(script, &venv)
        {
            return Err(fault(
                "it is not part of that environment; put that Python first in the command".into(),
            ));
        }
        self.executable(&found)?;
        if on_path {
            self.put_on_path(parent(&found));
        }
        Ok(found)
    }

    /// Grants a script that is an argument, and returns its new spelling. It is `alone` if no other code runs.
    fn script(&mut self, argument: &str, runner: &str, alone: bool) -> Result<String, String> {
        let named = self.user.absolute(Path::new(argument));
        if !named.exists() && !arguments::has_script_extension(&named) {
            return Ok(argument.into());
        }
        let real = real(&named)?;
        if !self.reads.covers(&real) {
            if !real.is_file() {
                let next = "name the script in it, or add `--read` with the folder";
                return Err(format!("{} is not a file; {next}", shown(&named)));
            }
            // A link could show the user's file to code that runs beside it, or in an error message.
            let is_script = arguments::has_script_extension(&real) || header::has_shebang(&real);
            if !(self.reads.stays_near(&named, &real) || is_script && alone) {
                let next = "name that file itself if you mean it";
                return Err(format!("{} is a link to {}; {next}", shown(&named), shown(&real)));
            }
            if let Some(warning) = crate::add::folder::warnings(&real).first() {
                return Err(format!("{}; add `--read` with it if it is a script", visible(warning)));
            }
        }
        self.reads.file(&named);
        if node::runs_javascript(runner) {
            self.node_project(&real);
        }
        word(&real)
    }

    fn put_on_path(&mut self, folder: &Path) {
        let fits = folder.to_str().is_some_and(|folder| !folder.contains(':'));
        if fits && !self.path.iter().any(|known| known == folder) {
            self.path.push(folder.into());
        }
    }
}

fn real(path: &Path) -> Result<PathBuf, String> {
    path.canonicalize().map_err(|error| format!("cannot open {}: {error}; check the path", shown(path)))
}

fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

fn parent(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

fn shown(path: &Path) -> String {
    visible(&path.to_string_lossy()).into_owned()
}

fn word(path: &Path) -> Result<String, String> {
    path.to_str().map(Into::into).ok_or_else(|| format!("{} is not UTF-8; rename it", shown(path)))
}
