//! The confined step of an install: what it may reach, and what comes back from it.

use std::{
    fs::File,
    io::{self, Read, Seek},
    net::ToSocketAddrs,
    time::Duration,
};

use catalog::server::files::{self, Staged};
use wire::{
    canvas::Program,
    home::Home,
    site::{Host, Rule},
    text::{self, visible},
};

use super::{
    inside::{FACTS, Facts, Order},
    recipe::{Recipe, Source},
};
use crate::{
    Result, approvals,
    errand::{self, Errand, Job, Sandbox},
    output,
    program::{find_for, user::User},
    ready_sites::Ready,
    session::Session,
};

const PATIENCE: Duration = Duration::from_secs(30 * 60);
/// Where the registry lets bundles be kept, with the hosts that their downloads lead to.
const FORGES: [(&str, &[&str]); 2] =
    [("github.com", &["codeload.github.com", "*.githubusercontent.com"]), ("gitlab.com", &[])];

pub(super) struct Fetched {
    pub(super) files: Staged,
    pub(super) facts: Facts,
}

/// The command of the Python that a recipe wants.
pub(super) fn python(recipe: &Recipe) -> String {
    match recipe.python.as_deref() {
        Some(version) if version.starts_with(|c: char| c.is_ascii_digit()) => {
            format!("python{}", output::joined(version.split('.').take(2), "."))
        }
        other => other.unwrap_or("python3").into(),
    }
}

/// Fails if this machine lacks what the recipe needs. Nothing is run.
pub(crate) fn check(user: &User, recipe: &Recipe) -> std::result::Result<(), String> {
    let (tools, what) = match recipe.source {
        Source::Npm => (vec!["node".into(), "npm".into()], "Node.js"),
        Source::Pypi => (vec![python(recipe)], "Python"),
        Source::Bundle => return Ok(()),
    };
    match tools.iter().find(|tool| user.program(tool).is_err()) {
        Some(tool) => {
            Err(format!("it needs {what}, and `{}` is not on PATH; install that first", visible(tool)))
        }
        None => Ok(()),
    }
}

/// The hosts that the recipe itself names.
pub(super) fn named_hosts(recipe: &Recipe) -> Result<Vec<Rule>> {
    let mut hosts = Vec::new();
    for package in recipe.packages.iter().filter(|package| recipe.name(package).is_none()) {
        let start = ["https://", "http://"].iter().find_map(|scheme| package.find(scheme));
        let address = match start {
            Some(start) => &package[start..],
            None if recipe.source == Source::Bundle => continue,
            None if !package.trim_start_matches("github:").contains(':') => "https://github.com",
            None => return Err("a package's address must start with https:// or git+https://".into()),
        };
        let url =
            url::Url::parse(address).map_err(|why| format!("a package's address is not valid: {why}"))?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err(
                "a package's address holds a login, which would be stored and logged; leave it out".into()
            );
        }
        let host = url.host_str().unwrap_or_default();
        if host.contains('*') {
            return Err("a package's address names no single host".into());
        }
        hosts.push(Rule::exact(host.parse()?, url.port_or_known_default().unwrap_or(443)));
        for more in FORGES.iter().filter(|forge| forge.0 == host).flat_map(|forge| forge.1) {
            hosts.push(more.parse()?);
        }
    }
    Ok(hosts)
}

/// What the user should agree to before this install.
pub(crate) fn warnings(recipe: &Recipe) -> Result<Vec<String>> {
    let hosts = named_hosts(recipe)?;
    let is_usual = recipe.source == Source::Bundle
        && FORGES.iter().any(|(forge, _)| recipe.main().starts_with(&format!("https://{forge}/")));
    let warning =
        || format!("the install will reach {}, which is no package registry", output::joined(&hosts, ", "));
    Ok(Vec::from_iter((!hosts.is_empty() && !is_usual).then(warning)))
}

pub(super) async fn fetch(session: &Session, user: &User, recipe: &Recipe) -> Result<Fetched> {
    let failed = |why| format!("{} was not installed: {why}", visible(recipe.bundle().0));
    check(user, recipe).map_err(failed)?;
    let (mut errand, mut input): (_, Box<dyn Read>) = (Errand::named("install"), Box::new(io::empty()));
    let registry = match recipe.source {
        Source::Npm => Some((Ready::Npm, "npm".into())),
        Source::Pypi => Some((Ready::Pip, python(recipe))),
        Source::Bundle => None,
    };
    if let Some((ready, tool)) = registry {
        let site = ready.find().map_err(|why| failed(why.replace(", or list the hosts yourself", "")))?;
        errand.program = find_for(user, &[tool], &[]).map_err(failed)?;
        errand.program.env.extend(site.mirror.env);
        let internal = internal_addresses(session, &site.hosts)?;
        errand.hosts = [site.hosts, internal].concat();
    } else if let (path, _) = recipe.bundle()
        && !path.contains("://")
    {
        let file = Some(path)
            .filter(|path| std::path::Path::new(path).is_file())
            .and_then(|path| File::open(path).ok());
        input = Box::new(file.ok_or_else(|| failed("there is no such file to read; check the path".into()))?);
    }
    errand.hosts.extend(named_hosts(recipe)?);
    let Program { command: tool, .. } = errand.program.clone();
    let order = Order { recipe: Recipe { arguments: Vec::new(), ..recipe.clone() }, tool };
    let job = Job::step("the install", &["install", &serde_json::to_string(&order)?]);
    let job = Job { output_bytes: files::MAX_BYTES + (files::MAX_FILES << 11), patience: PATIENCE, ..job };
    let reach = if errand.hosts.is_empty() { "no host".into() } else { output::joined(&errand.hosts, ", ") };
    output::warn(format_args!(
        "installing {}, in a sandbox that reaches {reach}",
        visible(recipe.bundle().0)
    ));

    let mut stream = errand::scratch()?;
    let work = async |card: Sandbox| {
        let outcome = card.run(&job, input, &mut stream).await;
        if let Some(hosts) = refused(&card).await.ok().filter(|hosts| !hosts.is_empty()) {
            output::warn(format_args!("note: the install was refused {}", output::joined(hosts, ", ")));
        }
        outcome
    };
    errand.with(session, work).await.map_err(|why| failed(why.to_string()))?;
    stream.rewind()?;
    let files = Staged::unpack(&Home::find()?, stream).map_err(|why| failed(why.to_string()))?;
    let facts = text::read_file(&files.path().join(FACTS), 1 << 20).ok();
    let facts = facts.and_then(|json| serde_json::from_str(&json).ok());
    Ok(Fetched { files, facts: facts.ok_or_else(|| failed("the installer's answer makes no sense".into()))? })
}

/// A registry on the user's own network is reached only if its address is listed too, and that is the user's
/// to say. No host that a recipe names comes here.
fn internal_addresses(session: &Session, registries: &[Rule]) -> Result<Vec<Rule>> {
    let (mut rules, mut warnings) = (Vec::new(), Vec::new());
    for registry in
        registries.iter().filter(|rule| !rule.wildcard && rule.host.literal_addresses().is_empty())
    {
        let found = (registry.host.to_string(), 0).to_socket_addrs().into_iter().flatten();
        for address in found.map(|found| found.ip()).filter(|address| net_host::is_internal(*address)) {
            let rule = Rule { host: Host::Address(address), ..registry.clone() };
            if !rules.contains(&rule) {
                warnings.push(format!("your registry {registry} is at {address}, which is no public address; the install will reach it"));
                rules.push(rule);
            }
        }
    }
    session.confirm(&warnings).map(|()| rules)
}

/// The hosts that the card asked for in vain. Its requests go when it does.
async fn refused(card: &Sandbox<'_>) -> Result<Vec<String>> {
    let all = approvals::all(&mut card.session.connect().await?, Some(card.session.workspace())).await?;
    Ok(all.into_iter().filter(|request| request.from == card.card).filter_map(|request| request.to).collect())
}
