//! From a file's card to what `add` would make of the same options. Nothing is asked, and none of it is run.

use std::{ops::RangeInclusive, path::Path};

use clap::ValueEnum;
use mcp_host::remote::Address;
use wire::{
    canvas::{Package, Program, Spec},
    credential::{Credential, Scope},
    plan::Limits,
    site::Rule,
};

use super::{
    describe::expand,
    format::{At, CLI, Card},
};
use crate::{
    Result,
    add::{
        self,
        cli::{Cli, Switches},
        folder, model,
        process::{self, Process},
        secrets,
    },
    clis,
    program::user::User,
    ready_sites::{Ready, Site},
    server::{self, Record, recipe::Recipe},
};

#[derive(Default)]
pub(super) struct Resolved {
    pub spec: Spec,
    pub warnings: Vec<String>,
    /// The hosts that an agent needs for its model.
    pub model_hosts: Vec<Rule>,
    pub ready: Site,
    /// A community card's files, and its review in words.
    pub package: Option<(catalog::tree::Tree, Vec<String>)>,
}

pub(super) fn resolve(user: &User, card: &Card, at: At) -> Result<Resolved> {
    let mut resolved = Resolved::default();
    match &*card.kind {
        "folder" => {
            let path = card.path.as_ref().filter(|path| !path.as_os_str().is_empty());
            let path =
                path.ok_or_else(|| at.fault("path", "a folder needs a `path`; \".\" is the file's own"))?;
            let path = folder::real(&user.absolute(path)).map_err(|why| at.fault("path", why))?;
            (resolved.warnings, resolved.spec.folder) = (folder::warnings(&path), Some(path));
        }
        "browser" => resolved.spec = add::browser::spec(user).map_err(|why| at.fault("kind", why))?,
        "site" => {
            let ready = card.ready.as_ref().map(|name| Ready::from_str(name, false)).transpose();
            let ready = ready
                .map_err(|_| at.fault("ready", "there is no such ready site; `quiver sites` lists them"))?;
            let key = if card.hosts.is_empty() { "ready" } else { "hosts" };
            (resolved.spec, resolved.ready) =
                add::site(&card.hosts, ready).map_err(|why| at.fault(key, why))?;
            let Card { token, user, variables, read_only, methods, paths, .. } = card.clone();
            let credential = Credential { user, variables, read_only, scope: Scope { methods, paths } };
            crate::credential::declare(&mut resolved.spec, token, credential)
                .map_err(|why| at.fault("token", why))?;
        }
        "agent" if card.external => {
            at.only("an external agent", |key| ["external", "canvas_mode"].contains(&key))?
        }
        "mcp" if card.url.is_some() || !card.headers.is_empty() => {
            at.only("a remote server", |key| ["url", "headers", "secrets"].contains(&key))?;
            let address =
                Address { url: card.url.clone().unwrap_or_default(), headers: card.headers.clone() };
            let found = crate::remote::file::resolve(&card.name, &address, &card.secrets);
            let (program, warnings) = found.map_err(|why| at.fault("url", why))?;
            (resolved.spec.program, resolved.warnings) = (Some(program), warnings);
        }
        "agent" | "terminal" | "mcp" => resolved = program(user, card, at)?,
        _ => {}
    }
    resolved.spec.canvas_mode = card.canvas_mode;
    Ok(resolved)
}

fn program(user: &User, card: &Card, at: At) -> Result<Resolved> {
    let mut process = options(card, at)?;
    if let Some(lost) =
        card.read.iter().find(|path| path.as_os_str().is_empty() || !user.absolute(path).exists())
    {
        return Err(at
            .fault("read", format_args!("there is no {:?}; check the path", lost.display()))
            .into());
    }
    let mut command = expand(user, &card.command);
    let Card { skip_approvals, canvas_mode, my_settings, .. } = *card;
    let cli =
        card.cli.as_ref().map(|id| Cli::new(user, id, Switches { skip_approvals, canvas_mode, my_settings }));
    let cli = cli.transpose().map_err(|why| at.fault("cli", why))?;
    let mut arguments = Vec::new();
    if let Some(cli) = &cli {
        // `add` asks a named program for its version. A file's program must not run before the user agrees.
        let word = match &card.program {
            Some(path) => user.absolute(Path::new(path)).to_string_lossy().into(),
            None => clis::require(&User::current()?, &cli.adapter, None)
                .map_err(|why| at.fault("cli", why))?
                .word(),
        };
        arguments = std::mem::replace(&mut command, vec![word]);
        process.read.extend(cli.reads.iter().cloned());
    } else {
        at.only("an agent without `cli`", |key| key == "canvas_mode" || !CLI.contains(&key))?;
        match &*card.kind {
            _ if !command.is_empty() => {}
            "terminal" => command.push(add::shell()),
            "agent" => {
                return Err(at.fault("", "an agent needs `cli`, `command` or `external = true`").into());
            }
            _ => return Err(at.fault("command", "a server needs a `command`, as a list of words").into()),
        }
    }
    if command.iter().chain(&arguments).chain(card.env.values()).any(|word| word.contains('\0')) {
        return Err(at.fault("", "a command or a variable cannot hold the character U+0000").into());
    }

    let key = if cli.is_some() { "program" } else { "command" };
    let mut record = record(user, card, &command, at)?;
    let program = match &record {
        Some(record) => Ok(Program {
            command: record.asked.clone(),
            reads: record.read.clone(),
            limits: process.limits(),
            ..Program::default()
        }),
        None => process.program(user, &command),
    };
    let mut program = program.map_err(|why| at.fault(key, why))?;
    secrets::declare(&mut program, &process.env, &[]).map_err(|why| at.fault("env", why))?;
    if let Some(secret) = program.secrets.first() {
        let why = format_args!(
            "{} looks like a secret, which no file should hold; name it in `secrets`",
            secret.name
        );
        return Err(at.fault("env", why).into());
    }
    secrets::declare(&mut program, &[], &card.secrets).map_err(|why| at.fault("secrets", why))?;

    let mut resolved = Resolved { warnings: process.warnings(user), ..Resolved::default() };
    if let Some(cli) = cli {
        resolved.spec.settings = cli.equip(&mut program, &arguments)?;
        resolved.model_hosts =
            model::settle(&cli.adapter, &mut program).map_err(|why| at.fault("env", why))?;
    }
    if let Some(record) = &mut record {
        record.env = program.env.clone();
        resolved.warnings.extend(server::warnings(&record.recipe).map_err(|why| at.fault(key, why))?);
        resolved.spec.package = Some(Package { about: serde_json::to_string(record)?, ..Package::default() });
    }
    resolved.spec.program = Some(program);
    Ok(resolved)
}

/// For a server that is installed once the user has agreed. Until then, its program is only for show.
fn record(user: &User, card: &Card, command: &[String], at: At) -> Result<Option<Record>> {
    let whole = |word: &String| match word == "." || word.starts_with("./") {
        true => user.absolute(Path::new(word)).display().to_string(),
        false => word.clone(),
    };
    let words: Vec<_> = command.iter().filter(|_| card.kind == "mcp").map(whole).collect();
    let Some(mut recipe) = Recipe::parse(&words).map_err(|why| at.fault("command", why))? else {
        at.only("a program that Quiver does not install", |key| !["registry", "listens"].contains(&key))?;
        return Ok(None);
    };
    server::add::locate(user, &mut recipe);
    server::check(user, &recipe).map_err(|why| at.fault("command", why))?;
    card.listens.as_deref().map(crate::remote::beside).transpose().map_err(|why| at.fault("listens", why))?;
    let (registry, listens) = (card.registry.clone(), card.listens.clone());
    let read = card.read.iter().map(|path| user.absolute(path)).collect();
    Ok(Some(Record { registry, listens, read, ..Record::new(recipe) }))
}

fn options(card: &Card, at: At) -> Result<Process> {
    let within = |key, given: Option<u64>, usual, range: RangeInclusive<u64>| match given.unwrap_or(usual) {
        count if range.contains(&count) => Ok(count),
        _ => Err(at.fault(key, format_args!("`{key}` is from {} to {}", range.start(), range.end()))),
    };
    if card.env.keys().any(|name| name.contains('=')) {
        return Err(at.fault("env", "a variable's name cannot hold '='").into());
    }
    let usual = Limits::default();
    Ok(Process {
        env: card.env.iter().map(|(name, value)| format!("{name}={value}")).collect(),
        read: card.read.clone(),
        memory: card
            .memory
            .as_deref()
            .map(process::size)
            .transpose()
            .map_err(|why| at.fault("memory", why))?,
        processes: within("processes", card.processes, usual.processes, process::PROCESSES)?,
        open_files: within("open_files", card.open_files, usual.open_files, process::OPEN_FILES)?,
        ..Process::default()
    })
}
