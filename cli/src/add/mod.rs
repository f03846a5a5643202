//! `quiver add`.

mod agent;
pub(crate) mod browser;
pub(crate) mod cli;
pub(crate) mod draft;
pub(crate) mod folder;
pub(crate) mod model;
pub(crate) mod outside;
pub(crate) mod process;
mod project;
pub(crate) mod secrets;

use std::path::PathBuf;

use draft::Draft;
use process::Process;
use wire::{canvas::Spec, ids::Name, site::Rule};

use crate::{
    Result, output,
    ready_sites::{Ready, Site},
    session::Session,
    status,
};

#[derive(clap::Subcommand)]
pub(crate) enum Add {
    /// A Markdown note, which connected agents read and write
    Note { name: Name },
    /// A todo list, which connected agents read, add to and tick
    Todo { name: Name },
    /// A kanban board, whose items connected agents add and move between columns
    Kanban { name: Name },
    /// A few words on a coloured square
    Sticky { name: Name },
    /// A folder, which is mounted at its real path for each card that is connected to it
    Folder { name: Name, path: PathBuf },
    /// Hosts that connected cards may reach through the proxy
    Site {
        name: Name,
        /// example.org, *.example.org or 127.0.0.1:5432. Without a port, 80 and 443
        #[arg(required_unless_present_any = ["ready", "any_public", "socket"], value_name = "HOST[:PORT]")]
        hosts: Vec<String>,
        /// Add the hosts of a ready site, as `quiver sites` lists them
        #[arg(long)]
        ready: Option<Ready>,
        /// Add every public host, as the host '*' does. Loopback and private addresses stay out of reach
        #[arg(long)]
        any_public: bool,
        /// One Unix socket, in place of hosts. It appears inside under /run/quiver/sockets/NAME/
        #[arg(long, value_name = "PATH", conflicts_with_all = ["hosts", "ready", "any_public", "token"])]
        socket: Option<PathBuf>,
        #[command(flatten)]
        options: crate::credential::SiteOptions,
    },
    /// One key of your running ssh-agent. Connected cards can sign with it, and never see it
    Key { name: Name, public_key_file: PathBuf },
    /// Exact commands that connected agents can run outside any sandbox
    Command(outside::Commands),
    /// An MCP server, confined. It gets its program, its runtime, a private home, and nothing else
    Mcp {
        /// Its tools appear to agents as NAME__TOOL
        name: Name,
        #[command(flatten)]
        process: Process,
        /// The command that serves MCP on standard input and output. What npx or uvx would fetch is installed first
        #[arg(last = true, required_unless_present_any = ["url", "registry"], conflicts_with = "url")]
        command: Vec<String>,
        #[command(flatten)]
        remote: crate::remote::Remote,
        #[command(flatten)]
        install: crate::server::add::Options,
    },
    /// A Chromium, confined. It reaches only its sites, and the ports of connected terminals and agents
    Browser { name: Name },
    /// A terminal with your shell, confined
    Terminal {
        name: Name,
        #[command(flatten)]
        process: Process,
        /// A shell to run in place of $SHELL
        #[arg(last = true)]
        command: Vec<String>,
    },
    /// A community card, confined. Its permissions are shown before any of it runs
    Card(crate::card::Install),
    /// A skill: instructions and scripts that connected agents load when they apply
    Skill(crate::skill::Install),
    /// An agent: the card that uses other cards' tools
    Agent(agent::Agent),
}

impl Add {
    pub(crate) async fn run(self, session: &Session) -> Result<()> {
        let plain = async |name, kind, spec| Draft::new(spec).add(session, name, kind).await;
        let view = match self {
            Self::Note { name } => plain(name, "note", Spec::default()).await?,
            Self::Todo { name } => plain(name, "todo", Spec::default()).await?,
            Self::Kanban { name } => plain(name, "kanban", Spec::default()).await?,
            Self::Sticky { name } => plain(name, "sticky", Spec::default()).await?,
            Self::Folder { name, path } => {
                let path = folder::real(&path)?;
                folder::warnings(&path)
                    .iter()
                    .for_each(|warning| output::warn(format_args!("warning: {warning}")));
                plain(name, "folder", Spec { folder: Some(path), ..Spec::default() }).await?
            }
            Self::Browser { name } => {
                let spec = browser::spec(&crate::program::user::User::current()?)?;
                let view = plain(name, "browser", spec).await?;
                output::warn(format_args!("note: {}", browser_host::OWN_SANDBOX));
                view
            }
            Self::Key { name, public_key_file } => {
                plain(name, "key", outside::key(&public_key_file)?).await?
            }
            Self::Command(commands) => commands.add(session).await?,
            Self::Site { name, socket: Some(path), options, .. } => {
                let mut spec = outside::socket(session, &path)?;
                options.gather(&name, &mut spec)?;
                plain(name, "site", spec).await?
            }
            Self::Site { name, mut hosts, socket: None, ready, any_public, options } => {
                hosts.extend(any_public.then(|| "*".into()));
                let (mut spec, ready) = site(&hosts, ready)?;
                let secrets = options.gather(&name, &mut spec)?;
                let view = Draft { secrets, ..Draft::new(spec) }.add(session, name, "site").await?;
                if view.credential.is_none() {
                    output::warn(format_args!("note: {}", crate::credential::CAN_UPLOAD));
                }
                ready.follow_up(session).await?;
                view
            }
            Self::Mcp { name, remote, .. } if remote.url.is_some() => remote.add(session, name).await?,
            Self::Mcp { name, process, command, install, .. } if install.installs(&command)? => {
                let Some(view) = install.add(session, name, process, &command).await? else { return Ok(()) };
                view
            }
            Self::Mcp { name, process, command, .. } => process.add(session, name, "mcp", &command).await?,
            Self::Terminal { name, process, mut command } => {
                if command.is_empty() {
                    command.push(shell());
                }
                process.add(session, name, "terminal", &command).await?
            }
            Self::Card(card) => card.run(session).await?,
            Self::Skill(skill) => skill.run(session).await?,
            Self::Agent(agent) => agent.add(session).await?,
        };
        status::report(session, "added", view)
    }
}

/// A site with these hosts, and those of the ready one.
pub(crate) fn site(hosts: &[String], ready: Option<Ready>) -> Result<(Spec, Site)> {
    let (mut hosts, ready) = (rules(hosts)?, ready.map(Ready::find).transpose()?.unwrap_or_default());
    hosts.retain(|rule| !ready.hosts.contains(rule));
    hosts.extend(ready.hosts.clone());
    Ok((Spec { hosts, ..Spec::default() }, ready))
}

/// Hosts are parsed here and not by clap, which would repeat a password that a URL holds.
fn rules(words: &[String]) -> Result<Vec<Rule>> {
    let mut rules = Vec::new();
    for word in words.iter().flat_map(|word| {
        if word.contains("://") { vec![&word[..]] } else { word.split_terminator(',').collect() }
    }) {
        let rule: Rule = word.parse()?;
        if word.rsplit("://").next().is_some_and(|rest| rest.trim_end_matches('/').contains('/')) {
            output::warn(format_args!(
                "note: a site is a whole host, so the path is left out: this gives all of {rule}"
            ));
        }
        if rule.is_any_public() {
            output::warn("warning: a card that has any public site can send all that it reads to anyone");
        }
        if !rules.contains(&rule) {
            rules.push(rule);
        }
    }
    Ok(rules)
}

pub(crate) fn shell() -> String {
    let is_usable = |path: &String| {
        !path.ends_with("/nologin") && !path.ends_with("/false") && PathBuf::from(path).is_file()
    };
    std::env::var("SHELL")
        .into_iter()
        .chain(["/bin/bash".into()])
        .find(is_usable)
        .unwrap_or_else(|| "/bin/sh".into())
}
