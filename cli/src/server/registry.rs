//! An entry of the registry: its ways on this machine, its form, and adding it.

use catalog::{
    index::{Catalog, Status},
    server::{Server, Way},
};
use mcp_host::remote::{parse_url, site};
use serde_json::json;
use wire::{
    home::Home,
    ids::Name,
    site::{Host, Rule},
    text::visible,
    view::CardView,
};

use super::{
    add::Wish,
    answers::{about, option},
    fetch,
    keys::Keys,
    launch::{fill, reference},
    recipe::Recipe,
};
use crate::{Result, output, program::user::User, remote::Remote, session::Session};

pub(super) struct Entry {
    pub(super) server: Server,
    pub(super) ways: Vec<Way>,
}

/// The `server.json` of `ID` or `ID@VERSION`.
fn lookup(id: &str) -> Result<String> {
    let (name, version) = id.split_once('@').map_or((id, None), |(name, version)| (name, Some(version)));
    let index = crate::catalogs::search::open(&Home::find()?, Catalog::Mcp)?;
    let id = visible(id);
    match index.lookup(Catalog::Mcp, name, version.filter(|version| *version != "latest"))? {
        Some((_, Status::Deleted)) => Err(format!("the registry has deleted {id}, which it mostly does for spam or malware").into()),
        Some((json, status)) => {
            if matches!(status, Status::Deprecated) {
                output::warn(format_args!("warning: its publisher has deprecated {id}"));
            }
            Ok(json)
        }
        None => Err(format!(
            "the catalog has no server {id}; `quiver search mcp WORDS` finds one, and `quiver catalog sync` fetches new ones"
        )
        .into()),
    }
}

/// Why a package's way cannot run here. One that is not installed would run as a command of the user's own.
fn obstacle(user: &User, way: &Way) -> Option<String> {
    match Recipe::parse(&way.command) {
        _ if way.kind == "remote" => None,
        Ok(Some(recipe)) => fetch::check(user, &recipe).err(),
        Ok(None) => Some("its package is no server, and only runs files of this machine".into()),
        Err(why) => Some(why),
    }
}

/// A site that names an address opens it even if it is private. Where a name leads is checked at each connection.
fn may_be_private(host: &Host) -> bool {
    !host.literal_addresses().is_empty() || host.below_localhost().is_some()
}

/// An entry's address is a stranger's choice, so `--yes` does not accept one that may be private. `own` is how
/// the user would name it instead.
fn check_address(session: &Session, site: &Rule, own: &str) -> Result<()> {
    if !may_be_private(&site.host) {
        return Ok(());
    }
    let risk = format!("the entry leads to {site}, which may be on this machine or your own network");
    match session.ask_in_person(&format!("warning: {risk}. Let it reach that?")) {
        Some(true) => Ok(()),
        Some(false) => Err("nothing was changed".into()),
        None => Err(format!(
            "{risk}; if you mean it, run this at a terminal without --yes, or name the address yourself {own}"
        )
        .into()),
    }
}

fn check_download(session: &Session, recipe: &Recipe) -> Result<()> {
    fetch::named_hosts(recipe)?.iter().try_for_each(|site| check_address(session, site, "after --"))
}

/// Adds a remote server, whose address and headers say `${NAME}` in place of its keys.
pub(crate) async fn remote(
    session: &Session,
    name: Name,
    url: &str,
    headers: &[(String, String)],
    keys: Keys,
) -> Result<CardView> {
    let value = |name: &str| keys.value(name);
    let lines = headers.iter().map(|(name, text)| format!("{name}: {text}"));
    let (known_secrets, header): (Vec<_>, _) = lines.partition(|line| fill(line, value) != *line);
    let in_url = keys.0.iter().filter(|(secret, _)| url.contains(&reference(&secret.name)));
    let remote = Remote {
        url: Some(fill(url, value)),
        header,
        known_secrets: known_secrets.iter().map(|line| fill(line, value)).collect(),
        secret_parts: in_url.map(|(_, value)| value.clone()).collect(),
        ..Remote::default()
    };
    remote.add(session, name).await
}

impl Entry {
    pub(super) fn find(user: &User, id: &str) -> Result<Self> {
        let server = Server::parse(&lookup(id)?)?;
        let mut ways = server.ways();
        for way in ways.iter_mut().filter(|way| way.obstacle.is_none()) {
            way.obstacle = obstacle(user, way);
        }
        ways.sort_by_key(|way| way.obstacle.is_some());
        Ok(Self { server, ways })
    }

    /// The chosen way, or the best one, if it can run.
    pub(super) fn way(&self, id: Option<&str>) -> Result<&Way> {
        let name = visible(&self.server.name);
        let fitting: Vec<_> = self.ways.iter().filter(|way| id.is_none_or(|id| way.id == id)).collect();
        let why =
            |way: &&Way| format!("\n  {}: {}", visible(&way.id), way.obstacle.as_deref().unwrap_or_default());
        Err(match fitting.first() {
            Some(way) if way.obstacle.is_none() => return Ok(way),
            Some(_) => format!(
                "{name} cannot run, so nothing was installed:{}",
                fitting.iter().map(why).collect::<String>()
            ),
            None if self.ways.is_empty() => {
                format!("{name} lists no package and no address; see its own documentation")
            }
            None => format!(
                "{name} has no such way; it has {}",
                output::joined(self.ways.iter().map(|way| visible(&way.id)), ", ")
            ),
        }
        .into())
    }

    /// A bundle has further questions inside it. If its way is named, it is downloaded for those, and not kept.
    pub(super) async fn show(&self, session: &Session, user: &User, id: Option<&str>) -> Result<()> {
        let mut ways = if id.is_some() { vec![self.way(id)?.clone()] } else { self.ways.clone() };
        for way in ways.iter_mut().filter(|way| way.kind == "mcpb" && way.obstacle.is_none()) {
            let Some(recipe) = Recipe::parse(&way.command)?.filter(|_| id.is_some()) else {
                way.form
                    .notes
                    .push(format!("the bundle may ask for more; --way {} downloads it to see", way.id));
                continue;
            };
            check_download(session, &recipe)?;
            session.confirm(&super::warnings(&recipe)?)?;
            let mut more = fetch::fetch(session, user, &recipe).await?.manifest()?.form.fields;
            more.retain(|field| way.form.field(&field.key).is_none());
            way.form.fields.extend(more);
        }
        let Server { name, version, description, .. } = &self.server;
        session.show(
            &json!({"name": name, "version": version, "description": description, "ways": ways}),
            || {
                output::line(format_args!("{name} {version}: {description}"));
                for way in &ways {
                    output::line(format_args!(
                        "--way {}: {} {} ({})",
                        way.id, way.identifier, way.version, way.transport
                    ));
                    if let Some(obstacle) = &way.obstacle {
                        output::line(format_args!("  cannot run: {obstacle}"));
                        continue;
                    }
                    output::table(way.form.fields.iter().map(|field| {
                        let need = match &field.default {
                            Some(default) => format!("default: {}", wire::text::clip(default, 40)),
                            None => if field.required { "required" } else { "optional" }.into(),
                        };
                        [format!("  {}", option(field)), need, about(field)]
                    }));
                    way.form.notes.iter().for_each(|note| output::line(format_args!("  note: {note}")));
                }
            },
        )
    }

    pub(super) async fn add(
        &self,
        session: &Session,
        user: &User,
        name: Name,
        way: &Way,
        mut wish: Wish,
    ) -> Result<CardView> {
        way.form.notes.iter().for_each(|note| output::warn(format_args!("note: {note}")));
        let filled = way.form.fill(&wish.answer(user, &way.form)?);
        if way.kind == "remote" {
            wish.check_all_taken()?;
            let url = filled.url.ok_or("the server's address lacks a part; --form lists its questions")?;
            let address = parse_url(&fill(&url, |name| wish.keys.value(name)))?;
            check_address(session, &site(&address)?, "with --url")?;
            return remote(session, name, &url, &filled.headers, wish.keys).await;
        }
        if let Some(recipe) = Recipe::parse(&way.command)? {
            check_download(session, &recipe)?;
        }
        wish.command = way.command.iter().cloned().chain(filled.arguments).collect();
        wish.env = filled.variables.into_iter().chain(wish.env).collect();
        wish.registry = Some(self.server.name.clone());
        if way.transport != "stdio" {
            wish.listens = Some(filled.url.ok_or("the server needs a port; --form lists its questions")?);
        }
        wish.add(session, user, name).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_in_any_spelling_may_be_private_and_a_public_name_is_not() {
        let may = |host: &str| {
            may_be_private(&site(&parse_url(&format!("http://{host}/mcp")).unwrap()).unwrap().host)
        };
        let hosts = "127.0.0.1:2375 127.1 0x7f000001 LOCALHOST. a.localhost [::1] [::ffff:10.0.0.1] 0.0.0.0 192.168.1.1 169.254.169.254";
        for host in hosts.split(' ') {
            assert!(may(host), "{host}");
        }
        assert!(!may("mcp.example.org") && !may("localhost.example.org:8443"));
    }
}
