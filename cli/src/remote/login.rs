//! Logging in to a remote server. The browser's part is done here, and every request in the card's sandbox.

use std::{
    io::{self, IsTerminal},
    process::{Command, Stdio},
    time::Duration,
};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use mcp_host::remote::{
    self, Address, NEEDS_LOGIN,
    oauth::{
        ACCESS_TOKEN, CLIENT_SECRET, Found, GRANT, Grant, Provider, REFRESH_TOKEN, Registered, Step, Tokens,
    },
};
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use url::Url;
use wire::{
    canvas::Secret,
    control::{Request, Wish},
    ids::Name,
    link::Frame,
    site::Rule,
    text,
    view::{CardView, State},
};

use super::{
    alternatives::with_token,
    callback::{Callback, Query},
};
use crate::{
    Result,
    add::secrets,
    errand::{Job, Sandbox},
    output,
    session::{Session, unexpected},
    update,
};

const LOGIN_TIME: Duration = Duration::from_secs(600);
/// How often discovery may lead to further hosts.
const HOPS: usize = 4;

#[derive(Clone, Default, clap::Args)]
#[group(id = "oauth")]
pub(crate) struct Options {
    /// Log in as this OAuth client, which you have registered with the server's operator
    #[arg(long, value_name = "ID")]
    pub(crate) client_id: Option<String>,
    /// Read that client's secret from a prompt or standard input
    #[arg(long, requires = "client_id")]
    client_secret: bool,
    /// The port in that client's redirect address, http://127.0.0.1:PORT/callback [default: any free one]
    #[arg(long, value_name = "PORT")]
    callback_port: Option<u16>,
    /// Ask for these OAuth scopes too
    #[arg(long)]
    scope: Vec<String>,
}

/// One remote server's card.
pub(crate) struct Account<'a> {
    session: &'a Session,
    name: Name,
    address: Address,
    grant: Option<Grant>,
}

impl<'a> Account<'a> {
    /// Nothing, unless the card is a remote server.
    pub(crate) async fn find(session: &'a Session, name: &Name) -> Option<Self> {
        let program = update::spec(session, name).await.ok()?.program?;
        let grant = program.env.get(GRANT).and_then(|json| serde_json::from_str(json).ok());
        Some(Self { session, name: name.clone(), address: super::address(&program.command)?, grant })
    }

    async fn step<T: DeserializeOwned>(&self, step: Step) -> Result<T> {
        let (sandbox, mut answer) = (Sandbox { session: self.session, card: self.name.clone() }, Vec::new());
        sandbox
            .run(&Job::step("the login", &["oauth"]), &serde_json::to_vec(&step)?[..], &mut answer)
            .await?;
        Ok(serde_json::from_slice(&answer).map_err(|_| "the login's step gave no answer")?)
    }

    /// Stops the card until it has a login.
    async fn suspend(&self) -> Result<()> {
        let why = format!(
            "the server {NEEDS_LOGIN}; run `{}`",
            self.session.command(&format!("login {}", self.name))
        );
        let card = self.session.card(self.name.clone());
        self.session.ask(Request::Unfinished { card, reason: Some(why) }).await.map(drop)
    }

    async fn discover(&self) -> Result<Provider> {
        let (session, name) = (self.session, &self.name);
        let own = remote::site(&remote::parse_url(&self.address.url)?)?;
        for round in 0..=HOPS {
            let status = session.canvas().await?;
            let is_held = |card: &CardView| {
                status.arrows.iter().any(|arrow| arrow.from == *name && arrow.to == card.name)
            };
            let sites = status
                .cards
                .iter()
                .filter(|card| is_held(card))
                .flat_map(|card| card.hosts.clone())
                .collect();
            let hosts = match self.step(Step::Discover { address: self.address.clone(), sites }).await? {
                Found::Provider(provider) => return Ok(*provider),
                Found::Nothing => {
                    return Err(format!("{own} describes no OAuth login. {}", with_token(&own)).into());
                }
                Found::Needs(_) if round == HOPS => break,
                Found::Needs(hosts) => hosts,
            };
            let listed = output::joined(&hosts, ", ");
            if !hosts.iter().all(|host| may_suggest(&own, host)) {
                let next = format!("if you mean it, add a site with that address and connect {name} to it");
                return Err(format!(
                    "the server sends its login to {listed}, which may be on your own network; {next}"
                )
                .into());
            }
            session
                .confirm(&[format!("to log in and to stay logged in, {name} must also reach {listed}")])?;
            let (site, _) = super::site_card(session, &format!("{name}-login"), hosts).await?;
            let (from, to) = (session.card(name.clone()), site.clone());
            session.ask(Request::Connect { from, to, wish: Wish::default(), preview: false }).await?;
            super::show_arrow(session, name, &site).await?;
        }
        Err("the server's login leads to ever more hosts".into())
    }

    /// Replaces the card's login. Without tokens it has none. `kept` says that its client's secret stays as it is.
    async fn store(
        &self,
        grant: Option<&Grant>,
        values: Vec<(&str, String)>,
        kept: bool,
    ) -> Result<CardView> {
        let (session, card) = (self.session, self.session.card(self.name.clone()));
        // A running bridge could renew the old tokens over the new ones.
        self.suspend().await?;
        let mut client = session.connect().await?;
        let secret = |name: &str, value: &str| {
            Frame::new(Request::Secret { card: card.clone(), name: name.into() }, value.to_owned())
        };
        let mut spec = update::spec(session, &self.name).await?;
        let program = spec.program.as_mut().ok_or_else(unexpected)?;
        let is_old =
            |name: &str| [ACCESS_TOKEN, REFRESH_TOKEN].contains(&name) || name == CLIENT_SECRET && !kept;
        let mut old: Vec<_> = program.secrets.extract_if(.., |secret| is_old(&secret.name)).collect();
        for (name, value) in &values {
            client.ask(secret(name, value)).await?;
            program.secrets.push(Secret { name: (*name).into(), service: None });
            old.retain(|secret| secret.name != *name);
        }
        program.env.remove(GRANT);
        if let Some(grant) = grant {
            program.env.insert(GRANT.into(), serde_json::to_string(grant)?);
            spec.unfinished = None;
        }
        let reason = if grant.is_some() { "the user logged in" } else { "the user logged out" }.into();
        client.ask(Request::Change { card: card.clone(), spec: spec.into(), reason }).await?;
        for Secret { name, .. } in old {
            client.ask(secret(&name, "")).await?;
        }
        session.find(&self.name).await
    }

    pub(crate) async fn forget(&self) -> Result<()> {
        self.store(None, Vec::new(), false).await?;
        self.session.said(&[format!(
            "{} has no login now; its tokens were deleted here, and not revoked at the server",
            self.name
        )])
    }
}

impl Options {
    pub(crate) async fn log_in(self, session: &Session, name: &Name) -> Result<CardView> {
        let account =
            Account::find(session, name).await.ok_or_else(|| format!("{name} is not a remote server"))?;
        if session.find(name).await?.state != State::Ready {
            account.suspend().await?;
        }
        let mut secret =
            secrets::read(self.client_secret.then(|| "the client's secret".into()).as_slice())?.pop();
        let provider = account.discover().await?;
        let given = account.grant.clone().filter(|old| old.is_given && self.client_id.is_none());
        if given.as_ref().is_some_and(|old| old.issuer != provider.issuer) {
            let now = text::clip(&provider.issuer, 200);
            return Err(format!(
                "the server now logs in at {now}, where your client is not known; give one with --client-id"
            )
            .into());
        }
        let earlier = account.grant.iter().filter(|old| old.issuer == provider.issuer).map(|old| &old.scope);
        let mut scopes = Vec::new();
        for scope in
            provider.scopes.iter().chain(earlier).chain(&self.scope).flat_map(|it| it.split_whitespace())
        {
            scopes.extend((!scopes.contains(&scope)).then_some(scope));
        }
        let mut grant = Grant {
            issuer: provider.issuer.clone(),
            token_endpoint: provider.token_endpoint.clone(),
            resource: provider.resource.clone(),
            scope: scopes.join(" "),
            client_id: self.client_id.or(given.as_ref().map(|old| old.client_id.clone())).unwrap_or_default(),
            has_secret: given.as_ref().map_or(secret.is_some(), |old| old.has_secret),
            secret_in_body: provider.wants_secret_in_body(),
            is_given: true,
            callback_port: self.callback_port.or(given.as_ref().and_then(|old| old.callback_port)),
        };
        let callback = Callback::listen(grant.callback_port).await?;
        let redirect = callback.url()?;
        if grant.client_id.is_empty() {
            let step = Step::Register {
                provider: provider.clone().into(),
                redirect: redirect.clone(),
                scope: grant.scope.clone(),
            };
            let registered: std::result::Result<Registered, String> = account.step(step).await?;
            let Registered { client_id, client_secret, secret_in_body } = match registered {
                Ok(client) => client,
                Err(why) => return Err(refused(&account, &why)?.into()),
            };
            secret = client_secret;
            grant =
                Grant { client_id, secret_in_body, has_secret: secret.is_some(), is_given: false, ..grant };
        }

        let (state, verifier) = (random()?, random()?);
        show(session, name, &link(&provider, &grant, &redirect, &state, &verifier)?);
        let late = |_| format!("nobody logged in within {} minutes", LOGIN_TIME.as_secs() / 60);
        let code =
            code(tokio::time::timeout(LOGIN_TIME, callback.wait(&state)).await.map_err(late)??, &provider)?;
        let step = Step::Exchange { grant: grant.clone(), secret: secret.clone(), code, verifier, redirect };
        let Tokens { access_token, refresh_token } = account.step(step).await?;
        let values =
            [(ACCESS_TOKEN, Some(access_token)), (REFRESH_TOKEN, refresh_token), (CLIENT_SECRET, secret)];
        let values = values.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
        account.store(Some(&grant), values, given.is_some()).await
    }
}

/// A site that names an address opens it even if it is private, so `--yes` must not accept one from a stranger.
fn may_suggest(server: &Rule, host: &Rule) -> bool {
    host.host.literal_addresses().is_empty()
        || host.host == server.host
        || host.host.is_loopback() && server.host.is_loopback()
}

fn random() -> Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(|error| error.to_string())?;
    Ok(BASE64.encode(bytes))
}

fn link(provider: &Provider, grant: &Grant, redirect: &str, state: &str, verifier: &str) -> Result<Url> {
    let mut link = remote::parse_url(&provider.authorization_endpoint)?;
    link.query_pairs_mut()
        .extend_pairs([
            ("response_type", "code"),
            ("client_id", &grant.client_id),
            ("redirect_uri", redirect),
        ])
        .extend_pairs([("state", state), ("resource", &grant.resource), ("code_challenge_method", "S256")])
        .append_pair("code_challenge", &BASE64.encode(Sha256::digest(verifier)))
        .extend_pairs(Some(("scope", &grant.scope)).filter(|_| !grant.scope.is_empty()));
    Ok(link)
}

fn show(session: &Session, name: &Name, link: &Url) {
    if session.json {
        return output::json(&serde_json::json!({"login_url": link.as_str()}).to_string());
    }
    output::warn(format_args!("To log {name} in, open this in a browser on this machine:\n{link}"));
    if io::stderr().is_terminal()
        && ["DISPLAY", "WAYLAND_DISPLAY"].iter().any(|name| std::env::var_os(name).is_some())
    {
        let mut open = Command::new("xdg-open");
        open.arg(link.as_str()).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        std::thread::spawn(move || open.status());
    }
}

/// An answer from another issuer is not even shown: it could be a code of one server, meant for another's eyes.
fn code(mut answer: Query, provider: &Provider) -> Result<String> {
    if answer.get("iss").map_or(provider.names_itself, |issuer| *issuer != provider.issuer) {
        return Err("the answer did not come from the authorization server that was asked".into());
    }
    if answer.contains_key("error") {
        let why = output::joined(
            ["error", "error_description"].into_iter().filter_map(|key| answer.get(key)),
            ": ",
        );
        return Err(format!("the login was refused ({})", text::visible(&text::clip(&why, 300))).into());
    }
    Ok(answer.remove("code").ok_or("the authorization server sent no code")?)
}

fn refused(account: &Account<'_>, why: &str) -> Result<String> {
    let own = remote::site(&remote::parse_url(&account.address.url)?)?;
    let again =
        account.session.command(&format!("login {} --client-id ID --callback-port PORT", account.name));
    Ok(format!(
        "{own} lets only apps that its operator knows log in, and did not register Quiver ({why}).\n\
         If you can register an OAuth app there, give it the redirect address http://127.0.0.1:PORT/callback \
         and run `{again}`.\n{}",
        with_token(&own)
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_public_server_cannot_point_the_login_at_an_address() {
        let may = |server: &str, host: &str| may_suggest(&server.parse().unwrap(), &host.parse().unwrap());
        assert!(
            may("a.test", "b.test") && may("10.0.0.1:1", "10.0.0.1:2") && may("localhost:1", "127.0.0.1:2")
        );
        for host in ["127.0.0.1:80", "localhost:80", "10.0.0.1", "169.254.169.254", "[::1]:80"] {
            assert!(!may("a.test", host), "{host}");
        }
    }
}
