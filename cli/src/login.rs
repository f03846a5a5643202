//! `quiver login`: one login for all agents of a CLI.
//!
//! The CLI's own flow runs in a card that lasts as long as the command. That card shares the login as any agent
//! does, so the kernel keeps what the flow saves.

use std::{
    collections::BTreeSet,
    fs,
    io::{self, Write},
    net::Ipv4Addr,
    path::{Path, PathBuf},
    process::ExitCode,
    time::Duration,
};

use agent_host::adapter::{self, Adapter};
use tokio::{net::TcpListener, task::JoinSet};
use wire::{
    canvas::{self, Program, Spec},
    control::{CardRef, Request},
    home::{Home, private_folder},
    ids::Name,
    limits::LOGIN_BYTES,
    text,
};

use crate::{
    Result,
    add::draft::Draft,
    clis,
    console::{exec::Exec, forward},
    output,
    program::{self, user::User},
    remote::{self, login::Account},
    session::Session,
    status,
};

/// Linux tells nobody when a program starts to listen, so the flow's ports are looked up this often.
const PORT_PAUSE: Duration = Duration::from_millis(250);
const PORTS: usize = 8;

#[derive(clap::Args)]
pub(crate) struct Login {
    /// A CLI as `quiver clis` lists it, or the card of a remote MCP server
    #[arg(value_name = "CLI|CARD")]
    id: String,
    /// Copy the login that you use outside Quiver. If its token is single-use, one of the two will be logged out
    #[arg(long, conflicts_with_all = ["forget", "args"])]
    copy: bool,
    /// Take the login away from all agents
    #[arg(long, conflicts_with = "args")]
    forget: bool,
    /// The CLI's program, if it is not the one on PATH
    #[arg(long, value_name = "PATH")]
    program: Option<PathBuf>,
    /// One more host that the flow may reach, such as your company's sign-in server
    #[arg(long, value_name = "HOST[:PORT]")]
    site: Vec<wire::site::Rule>,
    #[command(flatten)]
    oauth: remote::login::Options,
    /// More arguments for the CLI's login command
    #[arg(last = true)]
    args: Vec<String>,
}

/// What the agents of a CLI share.
pub(crate) fn shared(id: &str, adapter: &Adapter) -> Result<Option<canvas::Login>> {
    let Some(login) = &adapter.login else { return Ok(None) };
    Ok(Some(canvas::Login {
        name: id.parse()?,
        files: login.files.iter().map(|file| file.0.clone()).collect(),
    }))
}

pub(crate) fn exists(home: &Home, login: Option<&canvas::Login>) -> bool {
    login.is_some_and(|login| stored(home, login).iter().any(Option::is_some))
}

/// Some CLIs save an empty object before anyone has logged in.
fn stored(home: &Home, login: &canvas::Login) -> Vec<Option<Vec<u8>>> {
    let read = |file| fs::read(home.login(&login.name).join(file)).ok();
    login.files.iter().map(|file| read(file).filter(|bytes| bytes.trim_ascii() != b"{}")).collect()
}

impl Login {
    pub(crate) async fn run(self, session: &Session) -> Result<()> {
        let (home, user, id) = (Home::find()?, User::current()?, &self.id);
        if let Ok(name) = id.parse::<Name>()
            && let Some(account) = Account::find(session, &name).await
        {
            return match self.forget {
                true => account.forget().await,
                false => status::report(session, "logged in", self.oauth.log_in(session, &name).await?),
            };
        }
        let adapter = adapter::find(&home, id)?;
        let (Some(login), Some(flow)) = (shared(id, &adapter)?, &adapter.login) else {
            let key = adapter
                .model
                .keys
                .first()
                .map(|key| format!("add them with --secret {}, or ", key.variable.0));
            let next = format!("{}log in inside each with `quiver attach`", key.unwrap_or_default());
            return Err(format!("{} has no login that agents can share; {next}", adapter.name).into());
        };
        let store = home.login(&login.name);
        if self.forget {
            for path in login.files.iter().map(|file| store.join(file)).filter(|path| path.exists()) {
                fs::remove_file(path)?;
            }
            return session.said(&[format!("the agents of {id} have no login now; restart those that run")]);
        }
        if self.copy {
            copy(&user, &adapter, &login, &store)?;
            if !exists(&home, Some(&login)) {
                return Err(format!(
                    "you have no login for {} in a file; run `quiver login {id}`",
                    adapter.name
                )
                .into());
            }
        } else {
            let before = stored(&home, &login);
            let mut program =
                program::find(&[clis::require(&user, &adapter, self.program.as_deref())?.word()], &[])?;
            program.env.extend(flow.env.iter().map(|(name, value)| (name.0.clone(), value.clone())));
            program.login = Some(login.clone());
            let succeeded = self.run_flow(session, &adapter, flow, program).await?;
            if !exists(&home, Some(&login)) || !succeeded && stored(&home, &login) == before {
                let next =
                    "`quiver log --denied` lists any host that it was refused, and --site HOST allows one";
                return Err(format!("{} saved no login; {next}", adapter.name).into());
            }
        }
        session.said(&[format!("all agents of {id} now share this login; one that runs may need a restart")])
    }

    async fn run_flow(
        &self,
        session: &Session,
        adapter: &Adapter,
        flow: &adapter::Login,
        mut program: Program,
    ) -> Result<bool> {
        let hosts: BTreeSet<_> =
            adapter.model.hosts.iter().chain(&flow.hosts).chain(&self.site).cloned().collect();
        let reach = if hosts.is_empty() { "no host".into() } else { output::joined(&hosts, ", ") };
        output::warn(format_args!("{} runs confined, and can reach {reach}.", adapter.name));
        output::warn("It cannot open your browser, so open any address that it shows yourself.");
        flow.tip.iter().for_each(output::warn);

        let words = std::mem::replace(&mut program.command, vec!["/bin/sh".into()]);
        let command = [words, flow.args.clone(), self.args.clone()].concat();
        let [card, site]: [Name; 2] =
            [format!("login-{}", self.id).parse()?, format!("login-{}-hosts", self.id).parse()?];
        clear(session, &self.id).await?;
        let mark = Spec { settings: [(MARK.into(), self.id.clone())].into(), ..Spec::default() };
        let outcome = async {
            let mut draft = Draft::new(Spec { program: Some(program), ..mark.clone() });
            if !hosts.is_empty() {
                let spec = Spec { hosts: hosts.into_iter().collect(), ..mark };
                draft.peers.push(Draft::new(spec).add(session, site, "site").await?.name);
            }
            status::check_started(session, &draft.add(session, card.clone(), "terminal").await?)?;
            tokio::select! {
                status = (Exec { card: card.clone(), command }).run(session) => Ok(status? == ExitCode::SUCCESS),
                Err(error) = carry_callbacks(session, session.card(card)) => Err(error),
            }
        };
        let outcome = outcome.await;
        clear(session, &self.id).await.and(outcome)
    }
}

/// The setting by which the cards of a flow are known.
const MARK: &str = "login_flow";

/// Removes a flow's cards, also those of one that was cut short.
async fn clear(session: &Session, id: &String) -> Result<()> {
    let cards = session.canvas().await?.cards;
    for card in cards.into_iter().filter(|card| card.settings.get(MARK) == Some(id)) {
        session.ask(Request::Remove(session.card(card.name))).await?;
    }
    Ok(())
}

/// Puts each port that the flow listens on at the same port of the user's loopback, for the browser to call.
async fn carry_callbacks(session: &Session, card: CardRef) -> Result<()> {
    let (mut seen, mut listeners) = (BTreeSet::new(), JoinSet::new());
    loop {
        for port in forward::ports(session, &card).await? {
            if seen.len() >= PORTS || !seen.insert(port) {
                continue;
            }
            match TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await {
                Ok(listener) => drop(listeners.spawn(serve(listener, Home::find()?, card.clone(), port))),
                Err(error) => output::warn(format_args!(
                    "warning: your browser cannot call back, as port {port} is not free ({error}); free it and try again"
                )),
            }
        }
        tokio::time::sleep(PORT_PAUSE).await;
    }
}

async fn serve(listener: TcpListener, home: Home, card: CardRef, port: u16) {
    while let Ok((near, _)) = listener.accept().await {
        tokio::spawn(forward::carry(home.clone(), card.clone(), port, near));
    }
}

fn copy(user: &User, adapter: &Adapter, login: &canvas::Login, store: &Path) -> Result<()> {
    let part = adapter.login.as_ref().and_then(|flow| flow.part.as_ref());
    let own = || {
        login.files.iter().map(|file| (file, clis::own_path(user, adapter, part.map_or(file, |it| &it.of.0))))
    };
    if !own().any(|(_, path)| path.exists()) {
        let (paths, id) =
            (output::joined(own().map(|(_, path)| path.display().to_string()), " or "), &login.name);
        return Err(format!(
            "there is no {paths}; your login may be in a keyring, so run `quiver login {id}`"
        )
        .into());
    }
    for (file, path) in own().filter(|(_, path)| path.exists()) {
        let content = text::read_file(&path, LOGIN_BYTES).map_err(|error| error.to_string());
        let content =
            content.and_then(|text| part.map_or(Ok(text.clone()), |part| Ok(part.pick(&text)?.to_string())));
        let content = content.map_err(|error| format!("cannot copy {}: {error}", path.display()))?;
        put(&store.join(file), &content)?;
    }
    Ok(())
}

fn put(path: &Path, content: &str) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    private_folder(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(content.as_bytes())?;
    Ok(draft.persist(path).map(drop)?)
}
