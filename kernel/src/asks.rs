//! What a host asks of the kernel itself. Each step that decides anything is the router's.

use std::sync::Arc;

use bytes::Bytes;
use serde::Serialize;
use wire::{
    ask::{Act, Ask, Denial, Drawer, Made, Wanted},
    canvas::Card,
    control::{CardRef, NewCard},
    ids::{CallId, CardId},
    view::State,
};

use crate::{
    Shared, blocking,
    control::cards,
    drawers,
    keeper::aides,
    meter,
    router::{FileWish, Origin, PortId},
};

pub(crate) struct Failure(pub(crate) Denial, pub(crate) String);

impl From<String> for Failure {
    fn from(reason: String) -> Self {
        Self(Denial::Other, reason)
    }
}

/// One ask, and the way back to the host that made it.
#[derive(Clone, Copy)]
pub(crate) struct Asker {
    pub(crate) card: CardId,
    pub(crate) port: PortId,
    pub(crate) id: CallId,
}

pub(crate) async fn serve(shared: Arc<Shared>, asker: Asker, ask: Ask, payload: Bytes) {
    let answer = answer(&shared, asker, ask, payload).await;
    if let Some(answer) = answer.transpose() {
        shared.router.run(move |router| router.answer_ask(asker, answer)).await;
    }
}

/// Nothing, where the router has delivered the answer as a flow from another card.
async fn answer(
    shared: &Arc<Shared>,
    asker: Asker,
    ask: Ask,
    payload: Bytes,
) -> Result<Option<String>, Failure> {
    let (router, lead) = (&shared.router, asker.card);
    Ok(Some(match ask {
        Ask::Store(drawer, act) => store(shared, lead, drawer, act, payload).await?,
        Ask::Read(other) => {
            return router.with(move |it| Ok(it.read_for(asker, other))).await?.map(|()| None);
        }
        Ask::Usage => router.with(move |it| Ok(it.usage_for(lead))).await??,
        Ask::Uses { agent, since } => {
            let command = router.with(move |it| Ok(it.meter_for(lead, agent, since))).await??;
            let uses = meter::run(shared, agent, command).await?;
            return router.with(move |it| Ok(it.tell_uses(asker, agent, uses))).await?.map(|()| None);
        }
        Ask::Fetcher => aides::fetcher(shared, asker).await.map(|()| String::new())?,
        Ask::File { op, path } => {
            return aides::file(shared, FileWish { asker, op, path }, payload).await.map(|()| None);
        }
        Ask::Spawn(wanted) => json(&spawn(shared, lead, wanted).await?)?,
        Ask::Connect { from, to, wish } => {
            let (mut made, effects) = router.with(move |it| it.connect_for(lead, from, to, &wish)).await?;
            made.said.extend(effects.settled().await);
            json(&made)?
        }
        Ask::Disconnect { from, to } => {
            router.with(move |it| it.disconnect_for(lead, from, to)).await?.settled().await.join("; ")
        }
        Ask::Remove(name) => {
            let mut said = Vec::new();
            for card in router.with(move |it| it.removable_by(lead, name)).await? {
                said.extend(cards::remove(shared.clone(), card, Some(lead)).await?);
            }
            said.join("; ")
        }
        Ask::Survey => json(&router.with(move |it| it.survey(lead)).await?)?,
        Ask::Search { catalog, query } => {
            let note = format!("{catalog}: {query}");
            router.with(move |it| it.record_search(lead, &note)).await?;
            let (search, home) = (shared.search, shared.home.clone());
            blocking(move || search(&home, &catalog, &query)).await?
        }
    }))
}

pub(crate) fn json(value: &impl Serialize) -> Result<String, String> {
    serde_json::to_string(value).map_err(|error| error.to_string())
}

async fn store(
    shared: &Shared,
    card: CardId,
    drawer: Drawer,
    act: Act,
    value: Bytes,
) -> Result<String, Failure> {
    // What is put in a shared drawer reaches other cards, so it is recorded first.
    let changed = match &act {
        Act::Set(key) | Act::Delete(key) if drawer.shared => Some(Some(key.clone())),
        Act::Clear if drawer.shared => Some(None),
        _ => None,
    };
    let (key, content) = (changed.clone(), value.clone());
    let (owner, store) = shared.router.with(move |it| it.open_drawer(card, key, &content)).await?;
    let answer = blocking(move || Ok(drawers::act(&store, &owner, drawer, &act, &value))).await??;
    if let Some(key) = changed {
        let news = serde_json::json!({"settings": drawer.settings, "key": key}).to_string();
        shared.router.run(move |it| it.tell_package(card, news.into())).await;
    }
    Ok(answer)
}

async fn spawn(shared: &Arc<Shared>, lead: CardId, wanted: Wanted) -> Result<Made, Failure> {
    let (maker, wanted) = shared.router.with(move |it| Ok(it.begin_spawn(lead, wanted))).await??;
    let made = make(shared, maker, wanted).await;
    if let Err(reason) = made.as_ref().map_err(String::clone) {
        shared.router.run(move |it| it.record_refusal(lead, "card.add", &reason)).await;
    }
    Ok(made?)
}

async fn make(shared: &Arc<Shared>, maker: Card, wanted: Wanted) -> Result<Made, String> {
    let lead = maker.id;
    let (kernel, theirs, copy) = (shared.clone(), maker.clone(), wanted.clone());
    let drafted = blocking(move || {
        let Some(spec) = (kernel.draft)(&kernel.home, &theirs, &copy)? else { return Ok(None) };
        let names = spec.program.iter().flat_map(|program| &program.secrets);
        let held = kernel.vault.secrets(&theirs)?;
        let secrets = names.filter_map(|secret| held.get(&secret.name).cloned()).collect();
        Ok(Some((spec, secrets)))
    });
    let (Some((mut spec, secrets)), Some(name)) = (drafted.await?, wanted.name.clone()) else {
        return shared.router.with(move |it| it.request_card(lead, wanted)).await;
    };
    spec.maker = Some(lead);
    let (card, kind) = (CardRef { workspace: maker.workspace, name }, wanted.kind.clone());
    let new = NewCard { card, kind, spec, secrets, arrows: Vec::new(), answers: None };
    let view = cards::add(shared.clone(), new, Origin::Spawned(lead, wanted)).await?;
    let said = match view.problem.filter(|_| view.state != State::Ready) {
        Some(problem) => [format!("{} did not start: {}", view.name, problem.reason)]
            .into_iter()
            .chain(problem.hint)
            .collect(),
        None => Vec::new(),
    };
    Ok(Made { name: Some(view.name), id: Some(view.id), pending: None, said })
}
