//! One server of another program's settings, as a wish for a card. Its keys are taken out on the way.

use std::{collections::BTreeMap, path::PathBuf};

use catalog::server::{is_reserved, says_secret};
use serde_json::Value;
use wire::{canvas::Secret, limits::SECRET_BYTES, plan::is_variable, text::visible};

use super::files::Settings;
use crate::{
    add::folder,
    program::{find_for, user::User},
    server::{
        self,
        add::Wish,
        launch::fill,
        recipe::{Recipe, Source, bare},
    },
};

/// Stands for an answer that has not been asked for yet.
const UNKNOWN: &str = "(to be asked)";

pub(super) struct Entry {
    pub(super) wish: Wish,
    /// A remote server's address and headers.
    pub(super) remote: Option<(String, Vec<(String, String)>)>,
    /// As the user's surroundings are for this server.
    pub(super) user: User,
    /// The inputs and variables that have no value.
    pub(super) questions: Vec<String>,
    /// What a program of this machine reads in order to start.
    pub(super) reads: Vec<PathBuf>,
    pub(super) notes: Vec<String>,
    pub(super) warnings: Vec<String>,
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

fn table(given: &Value, key: &str) -> Result<Vec<(String, String)>, String> {
    let pairs = given[key].as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    let pairs: Option<_> =
        pairs.map(|(name, value)| Some((name.trim().to_owned(), scalar(value)?))).collect();
    pairs
        .filter(|_| given[key].is_null() || given[key].is_object())
        .ok_or(format!("its `{key}` is not a table of texts"))
}

struct Reader<'a> {
    entry: Entry,
    settings: &'a Settings,
    answers: &'a BTreeMap<String, String>,
    fault: Option<String>,
}

pub(super) fn read(
    user: &User,
    settings: &Settings,
    given: &Value,
    answers: &BTreeMap<String, String>,
) -> Result<Entry, String> {
    let user =
        User { home: user.home.clone(), folder: settings.folder.clone(), variables: user.variables.clone() };
    let (wish, questions, reads, notes, warnings) = Default::default();
    let entry = Entry { wish, remote: None, user, questions, reads, notes, warnings };
    let mut reader = Reader { entry, settings, answers, fault: None };
    match ["url", "serverUrl", "httpUrl"].iter().find_map(|key| given[key].as_str()) {
        Some(url) if given["command"].is_null() => reader.remote(url, given)?,
        _ => reader.local(given)?,
    }
    if ["enabled_tools", "disabled_tools", "disabledTools"].iter().any(|key| !given[key].is_null()) {
        reader
            .entry
            .notes
            .push("its choice of tools is not carried over; an arrow takes one with --tools".into());
    }
    reader.fault.map_or(Ok(reader.entry), Err)
}

impl Reader<'_> {
    fn remote(&mut self, url: &str, given: &Value) -> Result<(), String> {
        let mut headers = Vec::new();
        for (name, value) in table(given, "headers")?.into_iter().chain(table(given, "http_headers")?) {
            let value = self.expand(&value);
            headers.push((name.clone(), self.entry.wish.keys.lift(&name, &value)));
        }
        for (name, variable) in table(given, "env_http_headers")? {
            headers.push((name, self.variable(&variable, None, true)));
        }
        if let Some(variable) = given["bearer_token_env_var"].as_str() {
            headers.push(("Authorization".into(), format!("Bearer {}", self.variable(variable, None, true))));
        }
        let url = self.expand(url.trim());
        if !url.starts_with("http://") && !url.starts_with("https://") && self.entry.questions.is_empty() {
            return Err("its `url` is no web address".into());
        }
        self.entry.remote = Some((self.entry.wish.keys.lift("", &url), headers));
        Ok(())
    }

    fn local(&mut self, given: &Value) -> Result<(), String> {
        let list = |value: &Value| value.as_array()?.iter().map(scalar).collect::<Option<Vec<_>>>();
        let arguments = if given["args"].is_null() { Some(Vec::new()) } else { list(&given["args"]) };
        let arguments = arguments.ok_or("its `args` is not a list of texts")?;
        let command = match given["command"].as_str().map(str::trim) {
            // Cursor takes a whole line here.
            Some(line)
                if line.contains(' ')
                    && !line.contains(['"', '\'', '\\'])
                    && !line.starts_with(['/', '~', '.', '$']) =>
            {
                line.split_whitespace().map(String::from).collect()
            }
            Some(word) if !word.is_empty() => vec![word.into()],
            _ => list(&given["command"])
                .filter(|words| !words.is_empty())
                .ok_or("it has no `command` and no `url`")?,
        };
        if let Some(folder) = given["cwd"].as_str().map(|folder| self.expand(folder)) {
            self.entry.user.folder = self.entry.wish.paths.take(&self.entry.user, &folder).into();
        }
        self.variables(given)?;
        let mut words =
            bare(&command.iter().chain(&arguments).map(|word| self.expand(word)).collect::<Vec<_>>());
        let Entry { wish, user, warnings, questions, reads, .. } = &mut self.entry;
        if words.first().is_some_and(|word| {
            ["docker", "podman", "docker.exe"].contains(&word.rsplit('/').next().unwrap_or_default())
        }) {
            return Err(
                "it runs in a container, and Quiver runs none; look for its package with `quiver search mcp`"
                    .into(),
            );
        }
        let mut recipe = Recipe::parse(&words)?;
        let is_bundle = recipe.as_ref().is_some_and(|recipe| recipe.source == Source::Bundle);
        let arguments =
            recipe.as_mut().map_or(words.get_mut(1..).unwrap_or_default(), |recipe| &mut recipe.arguments);
        wish.keys.lift_arguments(arguments);
        for word in arguments.iter_mut() {
            *word = match word.split_once('=').filter(|_| is_bundle) {
                Some((key, value)) => format!("{key}={}", wish.paths.see(user, value)),
                None => wish.paths.see(user, word),
            };
        }
        arguments.iter_mut().chain(wish.env.values_mut()).for_each(|text| wish.keys.hide(text));
        if let Some(recipe) = &recipe {
            server::check(user, recipe)?;
            *warnings = server::warnings(recipe).map_err(|why| why.to_string())?;
        } else {
            *reads = match find_for(user, &words, &[]) {
                Ok(program) => program.reads,
                // The answers may mend it.
                Err(_) if !questions.is_empty() => Vec::new(),
                Err(why) => return Err(why),
            };
            let mut real = reads.iter().filter_map(|path| path.canonicalize().ok());
            if let Some(warning) = real.find_map(|path| folder::warnings(&path).pop()) {
                return Err(format!("{warning}; if you mean it, add this server with `quiver add mcp`"));
            }
            wish.paths.found.retain(|path| path.is_dir() || !reads.iter().any(|read| path.starts_with(read)));
        }
        wish.command = recipe.map_or(words, |recipe| recipe.words());
        Ok(())
    }

    fn variables(&mut self, given: &Value) -> Result<(), String> {
        let mut all = BTreeMap::new();
        if let Some(file) = given["envFile"].as_str().map(|file| self.expand(file)) {
            let file = self.entry.user.absolute(file.as_ref());
            let text = wire::text::read_file(&file, 1 << 20)
                .map_err(|why| format!("cannot read its `envFile`: {why}"))?;
            let lines = text.lines().map(|line| line.trim().trim_start_matches("export "));
            for (name, value) in
                lines.filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once('='))
            {
                let quoted = ['"', '\'']
                    .iter()
                    .find_map(|mark| Some(value.trim().strip_prefix(*mark)?.rsplit_once(*mark)?.0));
                all.insert(
                    name.trim().into(),
                    quoted.unwrap_or(value.split(" #").next().unwrap_or_default().trim()).into(),
                );
            }
            self.entry.notes.push(format!("takes the variables of {}", file.display()));
        }
        for named in given["env_vars"].as_array().into_iter().flatten() {
            let name =
                named.as_str().or(named["name"].as_str()).ok_or("its `env_vars` is not a list of names")?;
            if self.entry.user.variables.contains_key(std::ffi::OsStr::new(name)) && !is_reserved(name) {
                all.insert(name.into(), self.variable(name, None, false));
            }
        }
        for (name, value) in table(given, "env")? {
            let value = if is_reserved(&name) { value } else { self.expand(&value) };
            all.insert(name, value);
        }
        let Entry { wish, user, notes, .. } = &mut self.entry;
        for (name, value) in all {
            if !is_variable(&name) || is_reserved(&name) {
                notes.push(format!("leaves out the variable {:?}", wire::text::clip(&name, 40)));
                continue;
            }
            let is_key = says_secret(&name) && SECRET_BYTES.contains(&value.len()) && !value.contains("${");
            if is_key && !wish.keys.has(&name) && !std::path::Path::new(&value).exists() {
                wish.keys.0.push((Secret { name, service: None }, value));
                continue;
            }
            let value = wish.keys.lift(&name, &value);
            wish.env.insert(name, if value.contains(':') { value } else { wish.paths.see(user, &value) });
        }
        // A secret is a variable too, so one that is only part of the variable of its name needs another.
        for (secret, _) in &mut wish.keys.0 {
            let (old, new) = (server::launch::reference(&secret.name), format!("{}_SECRET", secret.name));
            if wish.env.get(&secret.name).is_some_and(|value| *value != old) {
                wish.env
                    .values_mut()
                    .for_each(|value| *value = value.replace(&old, &server::launch::reference(&new)));
                secret.name = new;
            }
        }
        Ok(())
    }

    /// Fills in the placeholders of VS Code, Cursor and Claude Code.
    fn expand(&mut self, text: &str) -> String {
        if self.settings.is_literal {
            return text.into();
        }
        let (folder, home) = (&self.settings.folder, self.entry.user.home.clone());
        fill(text, |name| {
            Some(match name.split_once(':') {
                None if ["workspaceFolder", "workspaceRoot", "cwd", "CLAUDE_PROJECT_DIR"].contains(&name) => {
                    folder.display().to_string()
                }
                None if name == "workspaceFolderBasename" => folder.file_name()?.to_string_lossy().into(),
                None if name == "userHome" => home.display().to_string(),
                None if name == "/" || name == "pathSeparator" => "/".into(),
                None if is_variable(name) => self.variable(name, None, false),
                Some(("env", variable)) => self.variable(variable, None, false),
                Some(("input", id)) => self.input(id),
                Some((variable, default)) if default.starts_with('-') => {
                    self.variable(variable, Some(&default[1..]), false)
                }
                _ => {
                    self.fault = Some(format!("only its own editor can fill in ${{{}}}", visible(name)));
                    return None;
                }
            })
        })
    }

    fn variable(&mut self, name: &str, default: Option<&str>, is_secret: bool) -> String {
        let found =
            self.entry.user.variables.get(std::ffi::OsStr::new(name)).and_then(|value| value.to_str());
        let found = found.filter(|value| !value.is_empty()).map(String::from);
        self.entry.notes.extend(found.as_ref().map(|_| format!("takes {name} from your environment")));
        // What the user's environment holds is not in the file, so all but a path is treated as a key.
        let is_private = found
            .as_ref()
            .is_some_and(|value| !value.starts_with('/') && !value.contains("://") && value.len() >= 16);
        self.value(name, found.or(default.map(String::from)), is_secret || is_private || says_secret(name))
    }

    fn input(&mut self, id: &str) -> String {
        let input = self.settings.inputs.iter().find(|input| input["id"] == id).unwrap_or(&Value::Null);
        self.value(id, scalar(&input["default"]), input["password"] == true || says_secret(id))
    }

    fn value(&mut self, name: &str, known: Option<String>, is_secret: bool) -> String {
        match known.or_else(|| self.answers.get(name).cloned()) {
            Some(value) if is_secret => self.entry.wish.keys.keep(name, &value),
            Some(value) => value,
            None => {
                if !self.entry.questions.iter().any(|known| known == name) {
                    self.entry.questions.push(name.into());
                }
                UNKNOWN.into()
            }
        }
    }
}
