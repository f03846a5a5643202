//! A card as a file gives it: only what the user chose, in words that also fit another machine.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use agent_host::adapter::{self, setting};
use wire::{
    canvas::{self, Program, Secret},
    home::Home,
    plan::Limits,
};

use super::format::Card;
use crate::{
    add,
    program::{find_for, user::User},
    server::Record,
};

/// The settings that keys of the file stand for.
const SETTINGS: [&str; 4] =
    [setting::CLI, setting::PROGRAM_WORDS, setting::SKIP_APPROVALS, setting::PERSONAL];
const HIDDEN: &str = "PASSWORD";

/// Without its content and its place. What was left out is added to `notes`.
pub(super) fn describe(user: &User, card: &canvas::Card, notes: &mut Vec<String>) -> Card {
    let canvas::Card { name, kind, spec, .. } = card;
    let is_on = |key| spec.settings.get(key).is_some_and(|value| value == setting::ON);
    let credential = spec.credential.clone().unwrap_or_default();
    let mut described = Card {
        name: name.to_string(),
        kind: kind.clone(),
        external: spec.program.is_none() && kind == "agent",
        cli: spec.settings.get(setting::CLI).cloned(),
        skip_approvals: is_on(setting::SKIP_APPROVALS),
        canvas_mode: spec.canvas_mode,
        my_settings: spec.settings.contains_key(setting::PERSONAL),
        path: spec.folder.as_deref().map(|path| portable(user, path)),
        hosts: spec.hosts.iter().map(ToString::to_string).collect(),
        token: spec.credential.is_some(),
        user: credential.user,
        variables: credential.variables,
        read_only: credential.read_only,
        methods: credential.scope.methods,
        paths: credential.scope.paths,
        ..Card::default()
    };
    if kind == crate::card::KIND {
        super::community::describe(&mut described, spec, |source| spell(user, source), notes);
        return described;
    }
    if let Some((address, secrets)) = spec.program.as_ref().and_then(crate::remote::file::describe) {
        return Card { url: Some(address.url), headers: address.headers, secrets, ..described };
    }
    let others = spec.settings.keys().filter(|key| !SETTINGS.contains(&key.as_str()));
    notes
        .extend(others.map(|key| format!("{name}: a file cannot hold the setting {key}, so it is left out")));
    if let Some(program) = spec.program.as_ref().filter(|_| kind != "browser") {
        describe_program(user, &mut described, program, &spec.settings);
        if let Some(Record { recipe, registry, listens, env, read, .. }) = Record::of(spec) {
            let command = recipe.words().iter().map(|word| spell(user, word)).collect();
            let read = read.iter().map(|path| portable(user, path)).collect();
            described = Card { registry, command, listens, env, read, ..described };
        }
        hide_passwords(&mut described, notes);
    }
    described
}

fn describe_program(user: &User, card: &mut Card, program: &Program, settings: &BTreeMap<String, String>) {
    let mut found = Program::default();
    if let Some(id) = &card.cli {
        let words = settings.get(setting::PROGRAM_WORDS).and_then(|count| count.parse().ok()).unwrap_or(1);
        let (own, arguments) = program.command.split_at(program.command.len().min(words));
        let adapter = Home::find().ok().and_then(|home| adapter::find(&home, id).ok());
        let usual = adapter.map(|adapter| adapter.commands).unwrap_or_default();
        if !usual.iter().any(|command| means(user, std::slice::from_ref(command), own, &mut found)) {
            card.program = own.last().map(|word| spell(user, word));
            means(user, card.program.as_slice(), own, &mut found);
        }
        card.command = arguments.iter().map(|word| from_home(user, word)).collect();
    } else if card.kind != "terminal" || !means(user, &[add::shell()], &program.command, &mut found) {
        card.command = shortest(user, program, &mut found);
    }

    let personal = settings.get(setting::PERSONAL).and_then(|json| serde_json::from_str(json).ok());
    let personal: BTreeMap<String, PathBuf> = personal.unwrap_or_default();
    let comes_anyway = |path: &PathBuf| {
        let real = path.canonicalize().unwrap_or_else(|_| path.clone());
        let mut given = found.reads.iter().chain(personal.values());
        given.any(|other| other == path || real.starts_with(other)) || crate::program::reads::is_system(&real)
    };
    card.read =
        program.reads.iter().filter(|path| !comes_anyway(path)).map(|path| portable(user, path)).collect();
    card.env = program.env.clone();
    card.env.retain(|name, value| found.env.get(name) != Some(value));
    card.secrets = program.secrets.iter().map(secret).collect();

    let (limits, usual) = (program.limits, Limits::default());
    card.memory = (limits.memory_bytes != usual.memory_bytes)
        .then(|| format!("{}M", limits.memory_bytes as f64 / f64::from(1 << 20)));
    card.processes = Some(limits.processes).filter(|count| *count != usual.processes);
    card.open_files = Some(limits.open_files).filter(|count| *count != usual.open_files);
}

/// Whether these words, in a file, lead to this command. If so, `found` is what they bring with them.
fn means(user: &User, words: &[String], command: &[String], found: &mut Program) -> bool {
    let program = find_for(user, &expand(user, words), &[]).ok().filter(|program| program.command == command);
    program.map(|program| *found = program).is_some()
}

/// Takes each shorter spelling of a word that leads to the very same command.
fn shortest(user: &User, program: &Program, found: &mut Program) -> Vec<String> {
    let mut words: Vec<_> = program.command.iter().map(|word| from_home(user, word)).collect();
    means(user, &words, &program.command, found);
    for (at, word) in program.command.iter().enumerate() {
        // A program on PATH is often a link with another name, which is among the reads.
        let links = program.reads.iter().map(PathBuf::as_path).chain([Path::new(word)]).filter(|_| at == 0);
        let names = links.filter(|path| path.is_file()).filter_map(|path| path.file_name()?.to_str());
        let relative = Some(spell(user, word)).filter(|relative| *relative != words[at]);
        for shorter in names.map(String::from).chain(relative) {
            let longer = std::mem::replace(&mut words[at], shorter);
            if means(user, &words, &program.command, found) {
                break;
            }
            words[at] = longer;
        }
    }
    words
}

/// A command's words with `~` put in, as a shell would.
pub(super) fn expand(user: &User, words: &[String]) -> Vec<String> {
    let whole = |word: &String| match word.strip_prefix('~') {
        Some(rest) if rest.is_empty() || rest.starts_with('/') => format!("{}{rest}", user.home.display()),
        _ => word.clone(),
    };
    words.iter().map(whole).collect()
}

fn from_home(user: &User, word: &str) -> String {
    let rest = user.home.to_str().and_then(|home| word.strip_prefix(home));
    rest.filter(|rest| rest.is_empty() || rest.starts_with('/'))
        .map_or(word.into(), |rest| format!("~{rest}"))
}

/// From the file's folder if it is in there, and otherwise from the home folder.
fn spell(user: &User, word: &str) -> String {
    match Path::new(word).strip_prefix(&user.folder) {
        Ok(rest) if !user.home.starts_with(&user.folder) => {
            format!("./{}", rest.display()).trim_end_matches('/').into()
        }
        _ => from_home(user, word),
    }
}

fn portable(user: &User, path: &Path) -> PathBuf {
    spell(user, &path.to_string_lossy()).into()
}

/// As `--secret` takes it.
fn secret(Secret { name, service }: &Secret) -> String {
    service
        .as_ref()
        .map_or(name.clone(), |service| format!("{name}@{}={}", service.url_variable, url(service)))
}

pub(super) fn url(service: &canvas::Service) -> String {
    let (scheme, usual) = if service.tls { ("https", 443) } else { ("http", 80) };
    let port = Some(service.port).filter(|port| *port != usual);
    format!(
        "{scheme}://{}{}",
        wire::site::Rule { host: service.host.clone(), wildcard: false, port },
        service.path
    )
}

/// A password in a URL was never declared a secret, but must not get into a file that is passed around.
fn hide_passwords(card: &mut Card, notes: &mut Vec<String>) {
    let name = &card.name;
    for (variable, _) in card.env.extract_if(.., |_, value| without_password(value).is_some()) {
        notes.push(format!("{name}: {variable} holds a password, so the file lists it as a secret"));
        card.secrets.push(variable);
    }
    for word in &mut card.command {
        if let Some(hidden) = without_password(word) {
            notes.push(format!("{name}: the file has {HIDDEN} in place of a password in the command"));
            *word = hidden;
        }
    }
}

fn without_password(text: &str) -> Option<String> {
    let (scheme, rest) = text.split_once("://")?;
    let at = rest.split(['/', ' ']).next()?.rfind('@')?;
    let (user, _) = rest[..at].split_once(':').filter(|(_, password)| !password.starts_with("${"))?;
    Some(format!("{scheme}://{user}:{HIDDEN}{}", &rest[at..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_spelled_from_the_nearest_place_that_another_machine_has_too() {
        let user =
            |folder: &str| User { home: "/h/me".into(), folder: folder.into(), variables: BTreeMap::new() };
        let spelled = ["/h/me/app", "/h/me/app/a b", "/h/me/apples", "/h/me", "/h/meg", "-v"];
        let expected = [".", "./a b", "~/apples", "~", "/h/meg", "-v"];
        assert_eq!(spelled.map(|word| spell(&user("/h/me/app"), word)), expected);
        assert_eq!(spell(&user("/"), "/h/me/app"), "~/app");
    }

    #[test]
    fn only_a_password_is_hidden() {
        assert_eq!(without_password("--db=pg://me:a@b@host/x").unwrap(), "--db=pg://me:PASSWORD@host/x");
        for plain in ["https://host:80/@scope", "ssh://git@host/a:b", "a:b@c"] {
            assert_eq!(without_password(plain), None, "{plain}");
        }
    }
}
