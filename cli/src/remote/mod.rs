//! MCP servers that are reached over HTTP. The card's program is our own bridge, `quiver internal remote`.

mod alternatives;
mod bridge;
mod callback;
pub(crate) mod file;
pub(crate) mod login;

use mcp_host::remote::{self, Address, LOGIN_VARIABLE, NEEDS_LOGIN};
use url::{Position, Url, form_urlencoded};
use wire::{
    canvas::{Program, Secret, Spec},
    control::Request,
    ids::Name,
    limits::SECRET_BYTES,
    site::Rule,
    view::{CardView, State},
};

use self::bridge::{BRIDGE, command};
pub(crate) use self::bridge::{Bridge, address, beside, run_step};
use crate::{
    Result,
    add::{
        draft::{Draft, equal_card},
        secrets,
    },
    arrows, output,
    session::Session,
};

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "A remote server")]
pub(crate) struct Remote {
    /// The address of a server that speaks streamable HTTP, or the older SSE. The card gets a site for its host
    #[arg(long)]
    pub(crate) url: Option<String>,
    /// Send this header. One whose name suggests a credential is kept as a secret
    #[arg(long, value_name = "K: V", requires = "url")]
    pub(crate) header: Vec<String>,
    /// Send a header whose value is read from a prompt or standard input, and never shown or logged
    ///
    /// What follows a colon is put before the value, as in --secret-header 'Authorization: Bearer'.
    #[arg(long, value_name = "K", requires = "url")]
    pub(crate) secret_header: Vec<String>,
    #[command(flatten)]
    pub(crate) login: login::Options,
    /// Headers as `Name: value` that are kept as secrets whatever their names, for callers that have the values.
    #[arg(skip)]
    pub(crate) known_secrets: Vec<String>,
    /// Parts of the URL that are kept as secrets, wherever in it they stand.
    #[arg(skip)]
    pub(crate) secret_parts: Vec<String>,
}

impl Remote {
    /// Adds the card and its site, and logs in if the server wants that.
    pub(crate) async fn add(self, session: &Session, name: Name) -> Result<CardView> {
        let url = remote::parse_url(self.url.as_deref().unwrap_or_default())?;
        let site = remote::site(&url)?;
        session.confirm(&warnings(&url)?)?;
        let mut secret_headers = self.known_secrets;
        let names: Vec<_> =
            self.secret_header.iter().map(|it| it.split_once(':').unwrap_or((it, ""))).collect();
        for (name, start) in &names {
            remote::header(&format!("{name}:"))?;
            if start.trim().contains(' ') {
                return Err("--secret-header takes no value, since others can read a command line; type or pipe it in".into());
            }
        }
        let values = secrets::read(&names.iter().map(|(name, _)| name.trim().into()).collect::<Vec<_>>())?;
        for ((name, start), value) in names.into_iter().zip(values) {
            secret_headers.push(format!("{name}: {} {}", start.trim(), value.trim()));
        }
        let mut draft = draft(session, &name, url.as_str(), &self.header, &secret_headers)?;
        hide_parts(&mut draft, &self.secret_parts);

        let (site, is_new) = site_card(session, &format!("{name}-site"), vec![site]).await?;
        draft.peers.push(site.clone());
        let added = draft.add(session, name.clone(), "mcp").await;
        if added.is_err() && is_new {
            let _ = session.ask(Request::Remove(session.card(site.clone()))).await;
        }
        let view = added?;
        show_arrow(session, &name, &site).await?;
        let problem = view.problem.as_ref().filter(|_| view.state != State::Ready);
        let is_wanted = problem.map_or(self.login.client_id.is_some(), |it| it.reason.contains(NEEDS_LOGIN));
        if !is_wanted {
            return Ok(view);
        }
        self.login.log_in(session, &name).await.map_err(|error| {
            let [again, remove] = ["login", "rm"].map(|verb| session.command(&format!("{verb} {name}")));
            format!("{error}\nThe card stays: try again with `{again}`, or remove it with `{remove}`.").into()
        })
    }
}

/// The card without its site. Credentials in the headers and in the URL's query become its secrets.
pub(crate) fn draft(
    session: &Session,
    name: &Name,
    url: &str,
    headers: &[String],
    secret_headers: &[String],
) -> Result<Draft> {
    let mut kept = Vec::<(String, String)>::new();
    let mut hide = |stem: &str, value: &str| {
        let mut variable = stem.to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        while kept.iter().any(|(taken, _)| *taken == variable) {
            variable.push('_');
        }
        kept.push((variable.clone(), value.into()));
        format!("{{{{{variable}}}}}")
    };
    let url = remote::parse_url(url)?;
    let pairs =
        url.query().into_iter().flat_map(|query| query.split('&')).map(|pair| match form_urlencoded::parse(
            pair.as_bytes(),
        )
        .next()
        .filter(|(key, value)| looks_secret(key, value))
        {
            Some((key, value)) => {
                format!("{}={}", pair.split('=').next().unwrap_or(&key), hide(&format!("url_{key}"), &value))
            }
            None => pair.into(),
        });
    let query = output::joined(pairs, "&");
    let mark = if query.is_empty() { "" } else { "?" };
    let mut address =
        Address { url: format!("{}{mark}{query}", &url[..Position::AfterPath]), headers: Vec::new() };
    for (line, is_secret) in
        headers.iter().map(|line| (line, false)).chain(secret_headers.iter().map(|line| (line, true)))
    {
        remote::header(line)?;
        let (name, value) =
            line.split_once(':').map(|(name, value)| (name.trim(), value.trim())).unwrap_or_default();
        // The token alone is the secret, so that it is masked also where it stands without its scheme.
        let has_scheme =
            |(word, _): &(&str, &str)| word.len() < 12 && word.bytes().all(|byte| byte.is_ascii_alphabetic());
        let token = value.split_once(' ').filter(has_scheme).map_or(value, |(_, token)| token.trim());
        address.headers.push(match is_secret || looks_secret(name, token) {
            true => format!(
                "{name}: {}{}",
                &value[..value.len() - token.len()],
                hide(&format!("header_{name}"), token)
            ),
            false => format!("{name}: {value}"),
        });
    }
    let program = Program {
        command: command(&address),
        env: [(LOGIN_VARIABLE.into(), session.command(&format!("login {name}")))].into(),
        secrets: kept.iter().map(|(name, _)| Secret { name: name.clone(), service: None }).collect(),
        ..Program::default()
    };
    let secrets = kept.into_iter().map(|(_, value)| value).collect();
    Ok(Draft { secrets, ..Draft::new(Spec { program: Some(program), ..Spec::default() }) })
}

/// The URL was parsed with these values in it, so that the site is for the real host.
fn hide_parts(draft: &mut Draft, parts: &[String]) {
    let Some(program) = &mut draft.spec.program else { return };
    for (at, part) in parts.iter().enumerate() {
        if let Some(url) = program.command.get_mut(BRIDGE.len()).filter(|url| url.contains(part)) {
            let name = format!("URL_PART_{}", at + 1);
            *url = url.replace(part, &format!("{{{{{name}}}}}"));
            program.secrets.push(Secret { name, service: None });
            draft.secrets.push(part.clone());
        }
    }
}

fn warnings(url: &Url) -> Result<Vec<String>> {
    let site = remote::site(url)?;
    let warning = format!("{site} is reached without HTTPS, so others on the way can read all that is sent");
    Ok(Vec::from_iter((url.scheme() == "http" && !site.host.is_loopback()).then_some(warning)))
}

fn looks_secret(name: &str, value: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["authorization", "auth", "cookie", "key", "token", "secret", "password"]
        .iter()
        .any(|word| name.ends_with(word))
        && SECRET_BYTES.contains(&value.len())
}

/// A site card with just these hosts, and whether it had to be added.
async fn site_card(session: &Session, stem: &str, hosts: Vec<Rule>) -> Result<(Name, bool)> {
    let (cards, spec) = (session.canvas().await?.cards, Spec { hosts, ..Spec::default() });
    if let Some(known) = equal_card(&cards, "site", &spec) {
        return Ok((known.name.clone(), false));
    }
    let name = policy::edit::free_name(stem, |name| cards.iter().any(|card| card.name.as_str() == name));
    Ok((Draft::new(spec).add(session, name, "site").await?.name, true))
}

async fn show_arrow(session: &Session, from: &Name, to: &Name) -> Result<()> {
    let all = session.canvas().await?.arrows;
    let drawn = all.iter().filter(|arrow| arrow.from == *from && arrow.to == *to && !session.json);
    drawn.map(arrows::describe).for_each(output::line);
    Ok(())
}
