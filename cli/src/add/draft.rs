//! A card that is about to be added, with the folder and the site that it starts with.

use std::path::PathBuf;

use wire::{
    canvas::Spec,
    control::{NewCard, Request, Wish},
    ids::Name,
    site::Rule,
    time::Time,
    view::{ArrowView, CardView},
};

use crate::{Result, arrows, output, session::Session};

#[derive(Default)]
pub(crate) struct Draft {
    pub(crate) spec: Spec,
    /// The values of the program's secrets, in their order.
    pub(crate) secrets: Vec<String>,
    pub(crate) folder: Option<PathBuf>,
    pub(crate) more_folders: Vec<PathBuf>,
    /// A name for a site card, and the model hosts that it lists.
    pub(crate) site: Option<(String, Vec<Rule>)>,
    /// Further cards to connect it to.
    pub(crate) peers: Vec<Name>,
    /// Another card's arrows, which it gets too.
    pub(crate) copied: Vec<ArrowView>,
}

impl Draft {
    pub(crate) fn new(spec: Spec) -> Self {
        Self { spec, ..Self::default() }
    }

    /// Adds the card, and waits until it is ready or has failed. If it is refused, nothing is left behind.
    pub(crate) async fn add(self, session: &Session, name: Name, kind: &str) -> Result<CardView> {
        let mut made = Vec::new();
        let added = self.add_all(session, name, kind, &mut made).await;
        if added.is_err() {
            for card in made {
                let _ = session.ask(Request::Remove(session.card(card))).await;
            }
        }
        added
    }

    async fn add_all(
        self,
        session: &Session,
        name: Name,
        kind: &str,
        made: &mut Vec<Name>,
    ) -> Result<CardView> {
        let folders = self.folder.into_iter().chain(self.more_folders).map(|path| {
            let stem = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            (stem, "folder", Spec { folder: Some(path), ..Spec::default() })
        });
        let folders: Vec<_> = folders.collect();
        let site = self
            .site
            .map(|(stem, hosts)| (stem, "site", Spec { hosts, model_host: true, ..Spec::default() }));
        let is_shown = (!folders.is_empty() || site.is_some() || !self.copied.is_empty()) && !session.json;
        let mut peers = self.peers;
        for (stem, kind, spec) in folders.into_iter().chain(site) {
            let cards = session.canvas().await?.cards;
            if let Some(known) = equal_card(&cards, kind, &spec) {
                peers.push(known.name.clone());
                continue;
            }
            let mut taken = cards.iter().map(|card| &card.name).collect::<Vec<_>>();
            taken.push(&name);
            let fresh =
                policy::edit::free_name(&stem, |name| taken.iter().any(|other| other.as_str() == name));
            peers.push(add(session, fresh.clone(), kind, spec, Vec::new(), Vec::new()).await?.name);
            made.push(fresh);
        }
        let mut arrows: Vec<_> = peers.into_iter().map(|peer| (peer, Wish::default())).collect();
        // These come last, so that their narrowing holds.
        arrows.extend(self.copied.into_iter().filter_map(same_again));
        let view = add(session, name, kind, self.spec, self.secrets, arrows).await?;
        if is_shown {
            let all = session.canvas().await?.arrows;
            all.iter().filter(|arrow| arrow.from == view.name).map(arrows::describe).for_each(output::line);
        }
        Ok(view)
    }
}

/// A folder or site card that gives just what `spec` would.
pub(crate) fn equal_card<'a>(cards: &'a [CardView], kind: &str, spec: &Spec) -> Option<&'a CardView> {
    let given = |card: &CardView| Spec {
        folder: card.path.clone(),
        hosts: card.hosts.clone(),
        credential: card.credential.clone(),
        model_host: card.model_host,
        temporary: card.temporary,
        ..Spec::default()
    };
    cards.iter().find(|card| card.kind == kind && given(card).serves_as(spec))
}

/// The wish for an arrow like this one, unless it has expired. A tool that was excused from asking asks again.
fn same_again(ArrowView { to, terms, .. }: ArrowView) -> Option<(Name, Wish)> {
    let lasts = terms.until.map(|until| Time::now().until(until));
    let wish = Wish {
        read_only: terms.read_only,
        tools: terms.tools,
        ask: Some(terms.ask),
        lasts,
        git_write: terms.git_write,
        scope: terms.scope,
    };
    lasts.is_none_or(|left| !left.is_zero()).then_some((to, wish))
}

async fn add(
    session: &Session,
    name: Name,
    kind: &str,
    spec: Spec,
    secrets: Vec<String>,
    arrows: Vec<(Name, Wish)>,
) -> Result<CardView> {
    let new = NewCard {
        card: session.card(name),
        kind: kind.into(),
        spec,
        secrets,
        arrows,
        answers: session.answers.clone(),
    };
    session.ask_card(Request::Add(new.into())).await
}

#[cfg(test)]
mod tests {
    use super::*;

    fn folder(name: &str, temporary: bool) -> CardView {
        let view = serde_json::json!({
            "id": 1, "name": name, "workspace": "default", "kind": "folder", "state": "ready", "path": "/work",
            "temporary": temporary, "restarts": 0, "revision": 0, "stderr": "", "settings": {},
            "restart_owed": false, "unconfined": false, "canvas_mode": false, "paused": false,
            "host_pids": [], "ports": [], "command": [], "secrets": [], "hosts": [], "muted": [], "tools": [],
            "remarks": [], "grants": [], "model_host": false,
        });
        serde_json::from_value(view).unwrap()
    }

    #[test]
    fn a_new_card_is_not_given_the_temporary_folder_of_another_command() {
        let spec = Spec { folder: Some("/work".into()), ..Spec::default() };
        let cards = [folder("git-1-folder", true), folder("work", false)];
        assert!(equal_card(&cards[..1], "folder", &spec).is_none());
        assert_eq!(equal_card(&cards, "folder", &spec).unwrap().name.as_str(), "work");
    }
}
