//! The site and folder cards that go with a permission, and the arrows to them: the picture stays the whole truth.

use std::{
    collections::BTreeSet,
    net::Ipv4Addr,
    path::{Path, PathBuf},
};

use card_host::manifest::{HostPattern, Manifest};
use serde::{Deserialize, Serialize};
use tokio::signal::unix::{SignalKind, signal};
use wire::{
    canvas::{Spec, Terms},
    control::{NewCard, Request, Wish},
    grant::{FS_READ, FS_WRITE, NETWORK, NETWORK_LOCAL},
    ids::{CardId, Name},
    site::{Host, Rule},
    time::Time,
    view::{CardView, Status},
};

use super::{Installed, review};
use crate::{Result, add, arrows, lifecycle, output, session::Session, update};

/// The setting in which a card keeps what its permissions brought with them, as JSON.
const GIVEN: &str = "given";

#[derive(Default, clap::Args)]
pub(super) struct Places {
    /// The folder for fs.read or fs.write
    #[arg(long, value_name = "PATH")]
    folder: Option<PathBuf>,
    /// A port of this machine, for network.local
    #[arg(long = "port", value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    ports: Vec<u16>,
}

/// A site or a folder that a permission is to bring.
pub(super) struct Want {
    permission: &'static str,
    /// How its card's name starts.
    stem: String,
    spec: Spec,
}

#[derive(Clone, Serialize, Deserialize)]
struct Given {
    permission: String,
    card: CardId,
    /// The card was made for this, and goes with its last arrow.
    made: bool,
    /// Those of the arrow whose place it takes.
    #[serde(skip)]
    terms: Option<Terms>,
}

impl Places {
    /// What the user named, once it is known to fit `grants`.
    pub(super) fn wants(&self, session: &Session, grants: &BTreeSet<String>) -> Result<Vec<Want>> {
        for (is_named, option, permission) in
            [(self.folder.is_some(), "--folder", FS_READ), (!self.ports.is_empty(), "--port", NETWORK_LOCAL)]
        {
            if is_named && !grants.contains(permission) {
                return Err(format!(
                    "{option} goes with {permission}, which is not being granted; leave it out"
                )
                .into());
            }
        }
        let folder = self.folder.as_deref().map(add::folder::real).transpose()?;
        session.confirm(&folder.as_deref().map(add::folder::warnings).unwrap_or_default())?;
        let ports = BTreeSet::from_iter(&self.ports).into_iter().map(|port| Want::port(*port));
        Ok(folder.as_deref().map(Want::folder).into_iter().chain(ports).collect())
    }
}

impl Want {
    fn folder(path: &Path) -> Self {
        let stem = path.file_name().unwrap_or_default().to_string_lossy().into();
        Self { permission: FS_READ, stem, spec: Spec { folder: Some(path.into()), ..Spec::default() } }
    }

    fn port(port: u16) -> Self {
        let hosts = vec![Rule::exact(Host::Address(Ipv4Addr::LOCALHOST.into()), port)];
        Self {
            permission: NETWORK_LOCAL,
            stem: format!("port-{port}"),
            spec: Spec { hosts, ..Spec::default() },
        }
    }

    pub(super) fn hosts(name: &Name, manifest: &Manifest) -> Self {
        let hosts = BTreeSet::from_iter(manifest.hosts().iter().map(HostPattern::rule)).into_iter().collect();
        Self { permission: NETWORK, stem: format!("{name}-hosts"), spec: Spec { hosts, ..Spec::default() } }
    }

    pub(super) fn describe(&self) -> String {
        match &self.spec.folder {
            Some(path) => format!("It gets an arrow to the folder {}", path.display()),
            None => format!("It gets an arrow to {}", output::joined(&self.spec.hosts, ", ")),
        }
    }
}

/// Adds a community card with its arrows. If that is refused, nothing is left behind.
pub(super) async fn add(
    session: &Session,
    name: &Name,
    mut spec: Spec,
    wants: Vec<Want>,
) -> Result<CardView> {
    let _whole = ignore_interrupts()?;
    let mut given = Vec::new();
    let added = async {
        provide(session, name, wants, &mut given).await?;
        record(&mut spec, &given)?;
        let now = session.canvas().await?;
        let arrows = given.iter().filter_map(|it| Some((it.name(&now)?, it.wish(&spec.grants)))).collect();
        new_card(session, name.clone(), super::KIND, spec, arrows).await
    };
    let added = added.await;
    if added.is_err() {
        remove_unused(session, &given).await?;
    }
    show_arrows(session, name, &given).await?;
    added
}

/// Gives a card another spec. It gets what is in `wants`, and loses what came with a permission that it loses.
/// A new list of hosts, or a new folder, takes the place of the old one.
pub(super) async fn change(
    session: &Session,
    old: &Installed,
    mut spec: Spec,
    mut wants: Vec<Want>,
    reason: String,
) -> Result<CardView> {
    let _whole = ignore_interrupts()?;
    let name = &old.name;
    if update::spec(session, name).await? != old.spec {
        return Err(format!("{name} changed in the meantime, so nothing was done; run this again").into());
    }
    let mut before: Vec<Given> =
        old.spec.settings.get(GIVEN).and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
    let is_update = spec.package != old.spec.package;
    let mut terms = None;
    if is_update && old.spec.grants.contains(NETWORK) && wants.iter().any(|it| it.permission == NETWORK) {
        terms = hosts_arrow(&session.canvas().await?, old, &mut before);
        if terms.is_none() {
            wants.retain(|it| it.permission != NETWORK);
            let grant = session.command(&format!("grant {name} {NETWORK}"));
            output::warn(format_args!(
                "note: {name} had no arrow to its hosts, so it gets none; `{grant}` draws one"
            ));
        }
    }
    let mut fresh = Vec::new();
    provide(session, name, wants, &mut fresh).await?;
    fresh.iter_mut().filter(|new| new.permission == NETWORK).for_each(|new| new.terms.clone_from(&terms));
    fresh.iter_mut().for_each(|new| new.made |= before.iter().any(|it| it.card == new.card && it.made));
    let is_replaced = |it: &Given| {
        it.permission != NETWORK_LOCAL && fresh.iter().any(|new| new.permission == it.permission)
    };
    let others = before.into_iter().filter(|it| fresh.iter().all(|new| new.card != it.card));
    let (kept, dropped): (Vec<_>, Vec<_>) =
        others.partition(|it| spec.grants.contains(&it.permission) && !is_replaced(it));
    record(&mut spec, &[&kept[..], &fresh[..]].concat())?;

    // The arrows come first, so that they are there when the card learns of its permission. An old version that
    // could use them already is not given what was agreed to for the new one.
    let grants = spec.grants.clone();
    let (late, early): (Vec<_>, Vec<_>) =
        fresh.iter().partition(|it| is_update && old.spec.grants.contains(&it.permission));
    connect(session, name, &early, &grants).await?;
    // What it loses goes before the change, so that a crash leaves the new version none of it.
    let now = session.canvas().await?;
    let arrow_to = |it: &Given| {
        now.arrows.iter().find(|arrow| arrow.from == *name && Some(&arrow.to) == it.name(&now).as_ref())
    };
    for arrow in dropped.iter().filter_map(arrow_to) {
        session.ask(Request::Disconnect { from: session.card(name.clone()), to: arrow.to.clone() }).await?;
        review::say(session, [format!("removed the arrow to {}", arrow.to)]);
    }
    remove_unused(session, &dropped).await?;
    let view = update::change(session, name, spec, reason).await?;
    connect(session, name, &late, &grants).await?;
    let writing_changes = grants.contains(FS_WRITE) != old.spec.grants.contains(FS_WRITE);
    for (it, arrow) in kept
        .iter()
        .filter(|it| writing_changes && it.permission == FS_READ)
        .filter_map(|it| Some((it, arrow_to(it)?)))
    {
        let wish =
            Wish { lasts: arrow.terms.until.map(|until| Time::now().until(until)), ..it.wish(&grants) };
        session
            .ask(Request::Connect {
                from: session.card(name.clone()),
                to: arrow.to.clone(),
                wish,
                preview: false,
            })
            .await?;
    }
    show_arrows(session, name, &fresh).await?;
    if !late.is_empty() || session.find(name).await?.restart_owed {
        return lifecycle::restart(session, name.clone()).await;
    }
    Ok(view)
}

/// The terms of the user's arrow to the installed version's hosts. One from a canvas file is entered in `given`.
fn hosts_arrow(now: &Status, old: &Installed, given: &mut Vec<Given>) -> Option<Terms> {
    let hosts = Want::hosts(&old.name, &old.manifest).spec.hosts;
    let is_given = |card: &CardView| given.iter().any(|it| it.permission == NETWORK && it.card == card.id);
    let mut sites =
        now.cards.iter().filter(|card| is_given(card) || card.hosts == hosts && card.credential.is_none());
    let (site, arrow) = sites.find_map(|site| {
        let arrow = now.arrows.iter().find(|arrow| arrow.from == old.name && arrow.to == site.name)?;
        (arrow.maker.is_none() && arrow.source.is_none()).then_some((site, arrow))
    })?;
    if !is_given(site) {
        given.push(Given { permission: NETWORK.into(), card: site.id, made: false, terms: None });
    }
    Some(arrow.terms.clone())
}

/// Says which of these permissions give nothing yet, since the user has named no place for them.
pub(super) async fn note_idle(session: &Session, name: &Name, grants: &BTreeSet<String>) -> Result<()> {
    let now = session.canvas().await?;
    let is_peer =
        |card: &&CardView| now.arrows.iter().any(|arrow| arrow.from == *name && arrow.to == card.name);
    let peers = || now.cards.iter().filter(is_peer);
    let has_port = peers().flat_map(|card| &card.hosts).any(|rule| rule.host.is_loopback());
    for (permission, is_met, option) in [
        (FS_READ, peers().any(|card| card.path.is_some()), "--folder PATH"),
        (NETWORK_LOCAL, has_port, "--port N"),
    ] {
        if grants.contains(permission) && !is_met {
            let grant = session.command(&format!("grant {name} {permission} {option}"));
            output::warn(format_args!("note: {permission} gives nothing until you run `{grant}`"));
        }
    }
    Ok(())
}

impl Given {
    /// Nothing, if the user has removed the card.
    fn name(&self, now: &Status) -> Option<Name> {
        now.cards.iter().find(|card| card.id == self.card).map(|card| card.name.clone())
    }

    fn wish(&self, grants: &BTreeSet<String>) -> Wish {
        let lasts = self.terms.as_ref().and_then(|terms| terms.until).map(|until| Time::now().until(until));
        Wish { read_only: self.permission == FS_READ && !grants.contains(FS_WRITE), lasts, ..Wish::default() }
    }
}

/// From here to the command's end, a few requests belong together.
fn ignore_interrupts() -> Result<impl Sized> {
    Ok((signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?, signal(SignalKind::hangup())?))
}

fn record(spec: &mut Spec, given: &[Given]) -> Result<()> {
    spec.settings.remove(GIVEN);
    if !given.is_empty() {
        spec.settings.insert(GIVEN.into(), serde_json::to_string(given)?);
    }
    Ok(())
}

/// Finds or makes a card for each want.
async fn provide(session: &Session, owner: &Name, wants: Vec<Want>, given: &mut Vec<Given>) -> Result<()> {
    for Want { permission, stem, spec } in wants {
        let (cards, kind) =
            (session.canvas().await?.cards, if spec.folder.is_some() { "folder" } else { "site" });
        let (card, made) = match add::draft::equal_card(&cards, kind, &spec) {
            Some(known) => (known.id, false),
            None => {
                let is_taken = |name: &str| {
                    name == owner.as_str() || cards.iter().any(|card| card.name.as_str() == name)
                };
                (
                    new_card(session, policy::edit::free_name(&stem, is_taken), kind, spec, Vec::new())
                        .await?
                        .id,
                    true,
                )
            }
        };
        given.push(Given { permission: permission.into(), card, made, terms: None });
    }
    Ok(())
}

async fn new_card(
    session: &Session,
    name: Name,
    kind: &str,
    spec: Spec,
    arrows: Vec<(Name, Wish)>,
) -> Result<CardView> {
    let answers = session.answers.clone().filter(|_| kind == super::KIND);
    let new =
        NewCard { card: session.card(name), kind: kind.into(), spec, secrets: Vec::new(), arrows, answers };
    session.ask_card(Request::Add(new.into())).await
}

async fn connect(session: &Session, name: &Name, given: &[&Given], grants: &BTreeSet<String>) -> Result<()> {
    let now = session.canvas().await?;
    let wishes = given.iter().filter_map(|it| Some((it.name(&now)?, it.wish(grants))));
    for (to, wish) in wishes.filter(|(_, wish)| wish.lasts.is_none_or(|span| !span.is_zero())) {
        session.ask(Request::Connect { from: session.card(name.clone()), to, wish, preview: false }).await?;
    }
    Ok(())
}

async fn remove_unused(session: &Session, given: &[Given]) -> Result<()> {
    let now = session.canvas().await?;
    let made = given.iter().filter(|it| it.made).filter_map(|it| it.name(&now));
    for name in made.filter(|name| now.arrows.iter().all(|arrow| arrow.to != *name)) {
        session.ask(Request::Remove(session.card(name))).await?;
    }
    Ok(())
}

async fn show_arrows(session: &Session, name: &Name, given: &[Given]) -> Result<()> {
    let now = session.canvas().await?;
    let names: Vec<_> = given.iter().filter_map(|it| it.name(&now)).collect();
    let drawn = now.arrows.iter().filter(|arrow| arrow.from == *name && names.contains(&arrow.to));
    review::say(session, drawn.map(arrows::describe));
    Ok(())
}
