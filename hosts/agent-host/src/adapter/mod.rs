//! Adapters: how each agent CLI is started, as data.
//!
//! [`prepare`] runs in the kernel, and touches nothing in the agent's home. What belongs there is written from
//! inside the sandbox, by [`start`].

mod document;
mod format;
mod library;
mod nesting;
mod starter;
mod template;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

pub use document::listed_servers;
pub use format::{Adapter, Key, Login, Tested};
use format::{Layer, Resume};
pub use library::{Entry, all, find};
pub use nesting::check_nesting;
use serde_json::Value;
pub use starter::start;
use starter::{ORDERS_FILE, Orders};
use template::{Blanks, Document};
use wire::{canvas::Program, kind::Launch, plan::Plan};

use crate::agent::{self, Memo, PROGRAM};

/// The settings of an agent's card that its launch depends on.
pub mod setting {
    /// The adapter's ID. Without one, the command runs as it is.
    pub use wire::canvas::CLI;
    /// How many words of the command name the program, if more than one. The rest are the user's arguments.
    pub const PROGRAM_WORDS: &str = "program_words";
    pub const SKIP_APPROVALS: &str = "skip_approvals";
    /// Not stored: a launch has it when the card is in canvas mode.
    pub const CANVAS_MODE: &str = "canvas_mode";
    /// The folder to start in.
    pub const WORKDIR: &str = "workdir";
    /// The user's own files to copy in, as a JSON object: for each path in the home, the real one.
    pub const PERSONAL: &str = "personal";
    pub const ON: &str = "on";
}

type Settings = BTreeMap<String, String>;

/// The `Prepare` of the agent kind.
pub fn prepare(launch: &mut Launch<'_>, plan: &mut Plan) -> Result<(), String> {
    let spec = &launch.card.spec;
    agent::equip(plan);
    if let Some(workdir) = spec.settings.get(setting::WORKDIR) {
        plan.workdir = std::path::Path::new(wire::plan::HOME).join(workdir);
    }
    let (Some(id), Some(program)) = (spec.settings.get(setting::CLI), &spec.program) else { return Ok(()) };
    let adapter = find(launch.home, id)?;
    launch.setup = serde_json::to_string(&adapter.status).map_err(|error| error.to_string())?;
    let mut settings = spec.settings.clone();
    settings.insert(setting::CANVAS_MODE.into(), if spec.canvas_mode { setting::ON } else { "off" }.into());
    apply(&adapter, program, &settings, &Memo::read(launch.memo), plan)
}

fn apply(
    adapter: &Adapter,
    program: &Program,
    settings: &Settings,
    memo: &Memo,
    plan: &mut Plan,
) -> Result<(), String> {
    let layers = layers(adapter, program, settings)?;
    let (env, workdir) = (plan.env.clone(), plan.workdir.to_string_lossy().into_owned());
    let blanks = Blanks { env: &env, workdir: &workdir };

    let variables = layers.iter().flat_map(|layer| &layer.env).map(|(name, value)| (&name.0, value));
    for (name, value) in merged(variables, &blanks)? {
        if !program.env.contains_key(&name) {
            let text = value.as_str().map_or_else(|| value.to_string(), String::from);
            plan.env.insert(name, text);
        }
    }
    plan.files.extend(library::PLUGINS.map(|(name, code)| (name.into(), code.into())));
    let files = layers.iter().flat_map(|layer| &layer.files).map(|(name, value)| (&name.0, &value.0));
    for (name, value) in merged(files, &blanks)? {
        plan.files.insert(name.clone(), document::write(&name, &value)?);
    }

    let words = settings.get(setting::PROGRAM_WORDS).and_then(|count| count.parse().ok()).unwrap_or(1);
    let (cli, users) = program.command.split_at_checked(words).ok_or("its command is incomplete")?;
    let ours = arguments(&layers, &blanks)?;
    let resume = adapter.resume.as_ref().and_then(|resume| Some((resume, resumption(resume, memo)?)));
    let home = layers.iter().flat_map(|layer| &layer.home).map(|(name, value)| (&name.0, &value.0));
    let orders = Orders {
        personal: (settings.get(setting::PERSONAL).map(|json| serde_json::from_str(json)).transpose())
            .map_err(|error| format!("its setting `{}` is damaged: {error}", setting::PERSONAL))?
            .unwrap_or_default(),
        home: merged(home, &blanks)?,
        resume: resume.map(|(resume, which)| [cli, &resume.subcommand, &ours, users, &which].concat()),
        stale: adapter.state.stale.clone(),
        login: (adapter.login.iter()).find_map(|login| login.files.first().cloned().zip(login.part.clone())),
        project: adapter.project.clone(),
        fresh: [cli, &ours, users].concat(),
    };
    plan.files.insert(ORDERS_FILE.into(), serde_json::to_string(&orders).map_err(|error| error.to_string())?);
    plan.command = [PROGRAM, "internal", "start-agent"].map(String::from).into();
    Ok(())
}

/// Canvas mode comes last, so that skipping approvals brings nothing back.
fn layers<'a>(
    adapter: &'a Adapter,
    program: &Program,
    settings: &Settings,
) -> Result<Vec<&'a Layer>, String> {
    let mode = |key: &str, layer: &'a Option<Layer>| match settings.get(key).map(String::as_str) {
        Some(setting::ON | "true") => {
            layer.as_ref().map(Some).ok_or_else(|| format!("the adapter for {} has no [{key}]", adapter.name))
        }
        _ => Ok(None),
    };
    let is_set = |name: &String| {
        let mut secrets = program.secrets.iter();
        program.env.contains_key(name)
            || secrets.any(|it| it.name == *name || it.service.iter().any(|to| to.url_variable == *name))
    };
    let mut layers = vec![&adapter.launch];
    layers.extend(adapter.when.iter().filter(|(variable, _)| is_set(&variable.0)).map(|(_, layer)| layer));
    layers.push(mode(setting::SKIP_APPROVALS, &adapter.skip_approvals)?.unwrap_or(&adapter.ask));
    layers.extend(mode(setting::CANVAS_MODE, &adapter.canvas_mode)?);
    Ok(layers)
}

fn merged<'a, const MAY_HOLD_TOKEN: bool>(
    documents: impl Iterator<Item = (&'a String, &'a Document<MAY_HOLD_TOKEN>)>,
    blanks: &Blanks<'_>,
) -> Result<BTreeMap<String, Value>, String> {
    let mut all = BTreeMap::new();
    for (name, more) in documents {
        document::merge(all.entry(name.clone()).or_default(), &blanks.value(&more.0)?);
    }
    Ok(all)
}

fn arguments(layers: &[&Layer], blanks: &Blanks<'_>) -> Result<Vec<String>, String> {
    let plain = layers.iter().flat_map(|layer| &layer.args);
    let mut words = plain.map(|word| blanks.text(&word.0)).collect::<Result<Vec<_>, _>>()?;
    let flags: std::collections::BTreeSet<_> = layers.iter().flat_map(|layer| layer.options.keys()).collect();
    for flag in flags {
        for (key, value) in
            merged(layers.iter().filter_map(|layer| layer.options.get(flag)).flatten(), blanks)?
        {
            words.extend([flag.clone(), format!("{key}={}", document::inline_toml(&value)?)]);
        }
    }
    Ok(words)
}

/// The arguments that choose the last conversation, if there was one.
fn resumption(resume: &Resume, memo: &Memo) -> Option<Vec<String>> {
    match (&resume.by_id, &memo.session) {
        _ if !memo.had_turn => None,
        (Some(words), Some(session)) => Some(words.iter().chain([session]).cloned().collect()),
        _ => resume.last.clone(),
    }
}
