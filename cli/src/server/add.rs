//! `quiver add mcp`, for a server that has to be installed first.

use std::{collections::BTreeMap, path::PathBuf};

use wire::{
    canvas::{Program, Spec},
    ids::Name,
    plan::Limits,
    view::CardView,
};

use super::{
    Record,
    fetch::{self, Fetched},
    keys::Keys,
    launch::reference,
    paths::Paths,
    recipe::{Recipe, Source},
    registry,
};
use crate::{
    Result,
    add::{draft::Draft, folder, process::Process, secrets},
    output,
    program::{find_for, user::User},
    session::Session,
};

#[derive(clap::Args)]
#[command(next_help_heading = "A server to install")]
#[group(id = "install")]
pub(crate) struct Options {
    /// Install the registry's entry of this name, as `quiver search mcp` lists it
    #[arg(long, value_name = "ID", conflicts_with_all = ["command", "url"])]
    pub(super) registry: Option<String>,
    /// Show the ways to run the entry and what each asks for, and install nothing
    #[arg(long, requires = "registry")]
    pub(super) form: bool,
    /// Which of the entry's ways to use [default: the first that can run]
    #[arg(long, value_name = "WAY", requires = "registry")]
    pub(super) way: Option<String>,
    /// Answer one of the form's questions. A secret one is answered with --secret KEY
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// The package serves HTTP at this address, inside its sandbox, as in http://127.0.0.1:3000/mcp
    #[arg(long, value_name = "URL", conflicts_with = "registry")]
    listens: Option<String>,
    /// If the arguments propose any path, print those and stop. The page shows them, and then passes --give
    #[arg(long, hide = true)]
    propose: bool,
    /// Accept this proposed path, by its real name, even if it has a warning
    #[arg(long, hide = true)]
    give: Vec<PathBuf>,
}

/// A server as the user described it, on its way to being a card.
#[derive(Clone, Default)]
pub(crate) struct Wish {
    pub(crate) command: Vec<String>,
    pub(crate) env: BTreeMap<String, String>,
    pub(crate) keys: Keys,
    pub(crate) paths: Paths,
    /// The user has seen these paths and the warnings, and agreed.
    pub(crate) agreed: Option<Vec<PathBuf>>,
    /// Answers that no form has taken yet.
    pub(crate) set: Vec<(String, String)>,
    pub(crate) registry: Option<String>,
    pub(crate) listens: Option<String>,
    pub(crate) folder: Option<PathBuf>,
    pub(crate) read: Vec<PathBuf>,
    pub(crate) limits: Limits,
}

impl Options {
    /// Whether this command is for here, and not for a program that is installed already.
    pub(crate) fn installs(&self, command: &[String]) -> Result<bool> {
        let installs = self.registry.is_some() || Recipe::parse(command)?.is_some();
        match installs || (self.set.is_empty() && self.listens.is_none()) {
            true => Ok(installs),
            false => Err("--set and --listens are for a server that Quiver installs; leave them out".into()),
        }
    }

    /// Nothing, if only the form was asked for.
    pub(crate) async fn add(
        self,
        session: &Session,
        name: Name,
        process: Process,
        command: &[String],
    ) -> Result<Option<CardView>> {
        let user = User::current()?;
        let entry = self.registry.as_deref().map(|id| registry::Entry::find(&user, id)).transpose()?;
        if let Some(entry) = entry.as_ref().filter(|_| self.form) {
            return entry.show(session, &user, self.way.as_deref()).await.map(|()| None);
        }
        let way = entry.as_ref().map(|entry| entry.way(self.way.as_deref())).transpose()?;
        check_name(session, &name).await?;
        let mut wish = self.wish(session, &user, &process)?;
        if let Some((entry, way)) = entry.as_ref().zip(way) {
            return entry.add(session, &user, name, way, wish).await.map(Some);
        }
        let mut recipe = Recipe::parse(command)?.ok_or("there is nothing to install")?;
        if recipe.source != Source::Bundle {
            wish.keys.lift_arguments(&mut recipe.arguments);
            recipe.arguments.iter_mut().for_each(|word| *word = wish.paths.see(&user, word));
        }
        wish.command = recipe.words();
        wish.add(session, &user, name).await.map(Some)
    }

    fn wish(&self, session: &Session, user: &User, process: &Process) -> Result<Wish> {
        let folder = process.folder.as_deref().map(folder::real).transpose()?;
        let about_folder = folder.iter().flat_map(|path| folder::warnings(path));
        session.confirm(&process.warnings(user).into_iter().chain(about_folder).collect::<Vec<_>>())?;
        // A form's key may be no variable's name, as `api-key` is not.
        let legal = |key: &String| match key.contains(['@', '=']) || wire::plan::is_variable(key) {
            true => key.clone(),
            false => catalog::server::variable_for(key),
        };
        let mut program = Program::default();
        let values = secrets::gather(
            &mut program,
            &process.env,
            &process.secret.iter().map(legal).collect::<Vec<_>>(),
        )?;
        Ok(Wish {
            env: program.env,
            keys: Keys(program.secrets.into_iter().zip(values).collect()),
            set: pairs(&self.set)?,
            listens: self.listens.clone(),
            paths: Paths { only_proposes: self.propose, accepted: self.give.clone(), ..Paths::default() },
            folder,
            read: process.read.iter().map(|path| user.absolute(path)).collect(),
            limits: process.limits(),
            ..Wish::default()
        })
    }
}

/// The word may be a secret, so no error repeats it.
fn pairs(words: &[String]) -> Result<Vec<(String, String)>> {
    let pair = |word: &String| word.split_once('=').map(|(key, value)| (key.into(), value.into()));
    Ok(words
        .iter()
        .map(pair)
        .collect::<Option<_>>()
        .ok_or("an answer is written KEY=VALUE, and one has no '='")?)
}

/// An install takes long, so what the kernel would refuse afterwards is refused first.
async fn check_name(session: &Session, name: &Name) -> Result<()> {
    let canvas = crate::canvas_file::current(session).await?;
    let (id, workspace) = (wire::ids::CardId(u64::MAX), session.workspace());
    let card =
        wire::canvas::Card { id, workspace, name: name.clone(), kind: "mcp".into(), spec: Spec::default() };
    Ok(policy::edit::check_new(&canvas, &card)?)
}

impl Wish {
    /// Installs the server if it needs that, and adds its card.
    pub(crate) async fn add(mut self, session: &Session, user: &User, name: Name) -> Result<CardView> {
        let (mut recipe, mut fetched) = (Recipe::parse(&self.command)?, None);
        if let Some(url) = &self.listens {
            crate::remote::beside(url)?;
        }
        if let Some(recipe) = &mut recipe {
            super::check(user, recipe).map_err(|why| format!("{name} cannot run: {why}"))?;
            session.confirm(&if self.agreed.is_some() { Vec::new() } else { super::warnings(recipe)? })?;
            if recipe.source == Source::Bundle {
                fetched = Some(self.open_bundle(session, user, recipe).await?);
            }
        }
        self.check_all_taken()?;
        let words = recipe.iter_mut().flat_map(|recipe| &mut recipe.arguments);
        words.chain(self.env.values_mut()).for_each(|text| self.keys.hide(text));
        self.env.retain(|name, value| *value != reference(name) || !self.keys.has(name));
        let (secrets, values): (Vec<_>, Vec<_>) = self.keys.0.iter().cloned().unzip();
        let program = Program { secrets, limits: self.limits, ..Program::default() };
        let mut spec = Spec { program: Some(program.clone()), ..Spec::default() };
        kernel::check_secrets(&spec, values.clone())?;

        let given: Vec<_> =
            self.folder.iter().chain(&self.read).filter_map(|path| path.canonicalize().ok()).collect();
        self.paths.found.retain(|path| !given.iter().any(|known| path.starts_with(known)));
        self.paths.stop_to_propose()?;
        let (folders, files) = self.paths.offer(session, name.as_str(), self.agreed.as_deref());
        let read: Vec<_> = self.read.into_iter().chain(files).collect();
        let _held = match recipe {
            Some(recipe) => {
                let (registry, listens, env) = (self.registry, self.listens, self.env);
                let record = Record { registry, listens, env, read, ..Record::new(recipe) };
                Some(match fetched {
                    Some(fetched) => fetched.keep(user, record, &mut spec)?,
                    None => record.install(session, &mut spec).await?,
                })
            }
            None => {
                let mut found = find_for(user, &self.command, &read)?;
                found.env.extend(self.env);
                spec.program = Some(Program { secrets: program.secrets, limits: program.limits, ..found });
                None
            }
        };
        // A password such as `postgres` may well be part of the program's path.
        spec.program
            .iter_mut()
            .flat_map(|program| &mut program.command)
            .for_each(|word| self.keys.hide(word));
        if let Some(package) = &spec.package {
            output::warn(format_args!(
                "installed {} {}, pinned to {}",
                package.name, package.version, package.hash
            ));
        }
        let draft = Draft { secrets: values, folder: self.folder, more_folders: folders, ..Draft::new(spec) };
        draft.add(session, name, "mcp").await
    }

    /// A bundle's form is inside it. Fetching it runs none of its code.
    async fn open_bundle(&mut self, session: &Session, user: &User, recipe: &mut Recipe) -> Result<Fetched> {
        locate(user, recipe);
        self.set.extend(pairs(&recipe.arguments)?);
        let fetched = fetch::fetch(session, user, recipe).await?;
        let answers = self.answer(user, &fetched.manifest()?.form)?;
        let words =
            answers.iter().flat_map(|(key, values)| values.iter().map(move |value| format!("{key}={value}")));
        recipe.arguments = words.collect();
        Ok(fetched)
    }

    pub(super) fn check_all_taken(&self) -> Result<()> {
        match self.set.first() {
            Some((key, _)) => {
                Err(format!("the server asks nothing named {key:?}; --form lists its questions").into())
            }
            None => Ok(()),
        }
    }
}

/// Gives a bundle that is a file its whole path.
pub(crate) fn locate(user: &User, recipe: &mut Recipe) {
    let old = recipe.clone();
    if let (Source::Bundle, (place, hash)) = (old.source, old.bundle())
        && !place.contains("://")
    {
        recipe.set_bundle(&user.absolute(place.as_ref()).to_string_lossy(), hash);
    }
}
