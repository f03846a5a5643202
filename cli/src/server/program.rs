//! From installed files to the card's program. All that the files say of themselves is a stranger's word.

use std::{fs::File, io::Read, path::Path};

use catalog::{
    server::{Answers, bundle::Manifest},
    store::Hold,
};
use policy::plan::PACKAGE;
use wire::{
    canvas::{Package, Program, Spec},
    home::Home,
    text::{self, visible},
};

use super::{
    Record,
    fetch::{Fetched, python},
    inside::{Found, SITE, folded},
    recipe::{Recipe, Source},
};
use crate::{
    Result, output,
    program::{find_for, user::User},
};

type Variables = std::collections::BTreeMap<String, String>;

fn is_plain(text: &str, marks: &str) -> bool {
    text.len() <= 214 && text.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
}

impl Fetched {
    /// Pins the record, stores the files, and gives `spec` its package and program.
    pub(super) fn keep(self, user: &User, mut record: Record, spec: &mut Spec) -> Result<Hold> {
        let (name, version) = self.identity(&record.recipe)?;
        let (runtime, words, env) = match record.recipe.source {
            Source::Bundle => self.bundle(&record.recipe)?,
            _ => self.command(&mut record).map(|(runtime, words)| (runtime, words, Default::default()))?,
        };
        let mut program = find_runtime(user, runtime.as_deref(), &record)?;
        program.command.extend(words);
        program.env.extend(env.into_iter().chain(record.env.clone()));
        match record.recipe.source {
            Source::Npm => program.path.push(format!("{PACKAGE}/node_modules/.bin").into()),
            Source::Pypi => {
                program.path.push(format!("{PACKAGE}/{SITE}/bin").into());
                program.env.insert("PYTHONPATH".into(), format!("{PACKAGE}/{SITE}"));
            }
            Source::Bundle => {}
        }
        let Program { secrets, limits, .. } = spec.program.take().unwrap_or_default();
        spec.program = Some(Program { secrets, limits, ..program });

        let unpinned = record.recipe.clone();
        match &self.facts.sha256 {
            Some(hash) if unpinned.source == Source::Bundle => {
                record.recipe.set_bundle(unpinned.bundle().0, Some(hash))
            }
            _ => record.recipe.packages.iter_mut().for_each(|package| {
                if let Some(version) = self.found(&unpinned, package).map(|found| &found.1.version) {
                    *package = unpinned.at(package, Some(version.as_str()).filter(|it| is_plain(it, ".+!-")));
                }
            }),
        }
        let source = match unpinned.source {
            Source::Npm => format!("npm:{}", unpinned.at(unpinned.main(), None)),
            Source::Pypi => format!("pypi:{}", unpinned.at(unpinned.main(), None)),
            Source::Bundle => unpinned.bundle().0.into(),
        };
        let (origin, hash) = (record.registry.clone().unwrap_or(source), self.files.hash.clone());
        let about = serde_json::to_string(&record)?;
        spec.package = Some(Package { name, version, origin, hash, about, ..Package::default() });
        Ok(self.files.keep(&Home::find()?).map_err(|why| format!("the package cannot be stored: {why}"))?)
    }

    /// The main package's name and version.
    fn identity(&self, recipe: &Recipe) -> Result<(String, String)> {
        let (name, version) = match recipe.source {
            Source::Bundle => self.manifest().map(|manifest| (manifest.name, manifest.version))?,
            _ => self.main(recipe).map(|(name, found)| (name.clone(), found.version.clone()))?,
        };
        let shown = |text: String| visible(&text::clip(&text, 214)).into_owned();
        Ok((shown(name), shown(version)))
    }

    pub(super) fn manifest(&self) -> Result<Manifest> {
        let json = text::read_file(&self.files.path().join("manifest.json"), 4 << 20)
            .map_err(|why| format!("the bundle's manifest.json cannot be read: {why}"))?;
        Ok(Manifest::parse(&json, PACKAGE).map_err(|why| format!("the bundle cannot run: {why}"))?)
    }

    fn found(&self, recipe: &Recipe, package: &str) -> Option<(&String, &Found)> {
        let wanted = folded(recipe.name(package)?);
        self.facts.packages.iter().find(|(name, _)| folded(name) == wanted)
    }

    fn main(&self, recipe: &Recipe) -> Result<(&String, &Found)> {
        let is_named = |name: &String| {
            recipe.packages.iter().any(|it| self.found(recipe, it).is_some_and(|it| it.0 == name))
        };
        let unnamed = || self.facts.packages.iter().find(|(name, _)| !is_named(name));
        Ok(self
            .found(recipe, recipe.main())
            .or_else(unnamed)
            .ok_or("the installer did not install the package")?)
    }

    /// The runtime, if one is needed, and the words after it.
    fn command(&self, record: &mut Record) -> Result<(Option<String>, Vec<String>)> {
        let recipe = &mut record.recipe;
        let (name, main) = self.main(recipe)?;
        // The registry has no field for the command, so entries give it as their first argument.
        if record.registry.is_some()
            && recipe.command.is_none()
            && recipe.arguments.first().is_some_and(|word| main.commands.contains_key(word))
        {
            recipe.command = Some(recipe.arguments.remove(0));
        }
        let runtime = if recipe.source == Source::Npm { "node".into() } else { python(recipe) };
        let with =
            |words: &[&str]| words.iter().map(ToString::to_string).chain(recipe.arguments.clone()).collect();
        let short = folded(name.rsplit('/').next().unwrap_or(name));
        let mut all =
            main.commands.iter().chain(self.facts.packages.values().flat_map(|found| &found.commands));
        let only = |test: fn(&str) -> bool| {
            let mut fitting = main.commands.iter().filter(|(command, _)| test(command));
            fitting.next().filter(|first| fitting.all(|other| other.1 == first.1))
        };
        let chosen = match recipe.command.as_deref() {
            Some("python" | "python3" | "node") => return Ok((Some(runtime), with(&[]))),
            Some(wanted) => all.find(|(command, _)| *command == wanted),
            None => (main.commands.iter().find(|(command, _)| folded(command) == short))
                .or_else(|| only(|_| true))
                .or_else(|| only(|command| command.contains("mcp"))),
        };
        let module = short.replace('-', "_");
        let Some((_, path)) = chosen else {
            if recipe.command.is_none() && self.has(&format!("{SITE}/{module}/__main__.py")) {
                return Ok((Some(runtime), with(&["-m", &module])));
            }
            let example = Recipe { command: Some("COMMAND".into()), arguments: Vec::new(), ..recipe.clone() };
            let (known, example) = (output::joined(main.commands.keys(), ", "), example.words().join(" "));
            return Err(visible(&match known.is_empty() {
                true => format!("{name} has no command to run; see its documentation for the right package"),
                false => format!("{name} has the commands {known}; choose one, as in `-- {example}`"),
            })
            .into());
        };
        let head = self.first_line(path)?;
        let runtime = match recipe.source {
            _ if head.starts_with("\x7fELF") => None,
            Source::Pypi => Some(runtime).filter(|_| head.contains("python") || head == "#!/bin/sh"),
            _ if !head.starts_with("#!") || head.contains("node") => Some(runtime),
            _ => ["bun", "deno"]
                .into_iter()
                .find(|other| head.contains(&format!(" {other}")))
                .map(String::from),
        };
        Ok((runtime, with(&[&format!("{PACKAGE}/{path}")])))
    }

    fn bundle(&self, recipe: &Recipe) -> Result<(Option<String>, Vec<String>, Variables)> {
        let (Manifest { program, form, .. }, mut answers) = (self.manifest()?, Answers::new());
        for (key, value) in recipe.arguments.iter().filter_map(|word| word.split_once('=')) {
            answers.entry(key.into()).or_default().push(value.into());
        }
        if let Some(field) = form.missing(&answers).first() {
            return Err(format!(
                "the bundle needs the setting {0}; add the server again with {0}=VALUE",
                field.key
            )
            .into());
        }
        let filled = form.fill(&answers);
        let (runtime, own) = match &*program {
            "node" | "bun" | "deno" | "sh" | "bash" => (Some(program), None),
            "python" | "python3" => (Some("python3".into()), None),
            path => {
                let inner = path
                    .strip_prefix(PACKAGE)
                    .unwrap_or(path)
                    .trim_start_matches("./")
                    .trim_start_matches('/');
                let head = self.first_line(inner)?;
                let runtime = [("node", "node"), ("python", "python3")]
                    .into_iter()
                    .find(|it| head.starts_with("#!") && head.contains(it.0));
                (runtime.map(|it| it.1.into()), Some(format!("{PACKAGE}/{inner}")))
            }
        };
        Ok((runtime, own.into_iter().chain(filled.arguments).collect(), filled.variables))
    }

    fn has(&self, path: &str) -> bool {
        wire::plan::is_inner(path) && self.files.path().join(path).is_file()
    }

    fn first_line(&self, path: &str) -> Result<String> {
        if !self.has(path) {
            return Err(format!("it wants to run {}, which is not in the package", visible(path)).into());
        }
        let mut head = Vec::new();
        File::open(self.files.path().join(path))?.take(256).read_to_end(&mut head)?;
        Ok(String::from_utf8_lossy(&head).lines().next().unwrap_or_default().into())
    }
}

/// The runtime as a program. A Python is the real one, without the environment or the packages of the user's.
fn find_runtime(user: &User, runtime: Option<&str>, record: &Record) -> Result<Program> {
    let Some(runtime) = runtime else {
        let reads = record.read.iter().map(|path| user.absolute(path).canonicalize());
        return Ok(Program { reads: reads.collect::<std::io::Result<_>>()?, ..Program::default() });
    };
    let found = user.program(runtime).map_err(|why| format!("the server needs a runtime: {why}"))?;
    let is_python = record.recipe.source == Source::Pypi || runtime == "python3";
    let path = if is_python { found.canonicalize()? } else { found };
    let mut program = find_for(user, &[path.to_string_lossy().into()], &record.read)?;
    if let Some(base) = program.env.remove("PYTHONUSERBASE") {
        program.reads.retain(|path| !(path.starts_with(Path::new(&base)) && path.ends_with("site-packages")));
    }
    Ok(program)
}
