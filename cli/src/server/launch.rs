//! Starting a server: its files are checked, and a launcher is put first if it needs one.

use std::{convert::Infallible, env, os::unix::process::CommandExt, process::Command};

use serde::{Deserialize, Serialize};
use wire::{kind::Launch, plan::Plan};

use super::Record;
use crate::Result;

/// A secret's value is in no stored command or variable. Those say `${NAME}`, which the launcher fills in.
#[derive(Serialize, Deserialize)]
struct Launcher {
    secrets: Vec<String>,
    /// The variables whose values name a secret.
    variables: Vec<String>,
}

pub(crate) fn reference(secret: &str) -> String {
    format!("${{{secret}}}")
}

/// This runs in the kernel, before each start of an MCP server.
pub(crate) fn prepare(launch: &mut Launch<'_>, plan: &mut Plan) -> std::result::Result<(), String> {
    let (spec, ours) = (&launch.card.spec, [agent_host::agent::PROGRAM, "internal"]);
    if let Some(package) = &spec.package
        && catalog::server::files::hash(&launch.home.package(&package.hash)).ok().as_ref()
            != Some(&package.hash)
    {
        let update = policy::edit::command(&launch.card.workspace, &format!("update {}", launch.card.name));
        return Err(format!(
            "its installed files have changed and no longer match their hash; `{update}` installs it again"
        ));
    }
    let names = spec.program.iter().flat_map(|program| &program.secrets).map(|secret| secret.name.clone());
    let secrets: Vec<_> = names.collect();
    let names_one = |text: &String| secrets.iter().any(|name| text.contains(&reference(name)));
    let variables: Vec<_> =
        plan.env.iter().filter(|(_, value)| names_one(value)).map(|it| it.0.clone()).collect();
    let mut first = Vec::new();
    if let Some(url) = Record::of(spec).and_then(|record| record.listens) {
        first.extend(crate::remote::beside(&url).map_err(|why| why.to_string())?);
    }
    if !variables.is_empty() || plan.command.iter().any(names_one) {
        let launcher =
            serde_json::to_string(&Launcher { secrets, variables }).map_err(|why| why.to_string())?;
        first.extend(ours.into_iter().chain(["fill-secrets", &launcher, "--"]).map(String::from));
    }
    plan.command.splice(..0, first);
    Ok(())
}

/// `quiver internal fill-secrets`, inside the server's sandbox.
pub(crate) fn run(launcher: &str, command: &[String]) -> Result<Infallible> {
    let Launcher { secrets, variables } = serde_json::from_str(launcher)?;
    let value =
        |name: &str| secrets.iter().find(|secret| *secret == name).and_then(|name| env::var(name).ok());
    let (program, arguments) = command.split_first().ok_or("there is no command")?;
    let variables = variables.iter().filter_map(|name| Some((name, fill(&env::var(name).ok()?, value))));
    let error = Command::new(fill(program, value))
        .args(arguments.iter().map(|word| fill(word, value)))
        .envs(variables)
        .exec();
    Err(format!("cannot run {program}: {error}").into())
}

/// Replaces each `${NAME}` that has a value, in one pass.
pub(crate) fn fill(text: &str, mut value: impl FnMut(&str) -> Option<String>) -> String {
    let mut parts = text.split("${");
    let mut filled = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        match part.split_once('}').and_then(|(name, rest)| Some(value(name)? + rest)) {
            Some(done) => filled += &done,
            None => filled.extend(["${", part]),
        }
    }
    filled
}
