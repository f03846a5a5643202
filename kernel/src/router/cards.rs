//! What the router knows about each running card, and what it tells their keepers.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    net::SocketAddr,
    sync::{Arc, Weak},
};

use policy::{
    Node,
    decide::Party,
    plan::{self, Surroundings},
};
use tokio::{
    sync::{mpsc, watch},
    task::AbortHandle,
};
use wire::{
    ask::Topic,
    canvas::Card,
    control::CardRef,
    host::Down,
    ids::CardId,
    kind::{Gift, Runs},
    plan::Plan,
    record::{Entry, KERNEL, Verdict},
    site::{Host, Rule},
    text,
    time::Time,
    view::{Activity, AgentStatus, Place, Problem, Software, State},
};

use super::{Duty, Effects, PortId, Router, delegation::Recent};
use crate::{
    keeper::{self, Cell, Order, Tail},
    mask::Masker,
    outbox::Outbox,
    plugin,
    store::Slot,
};

const REMARKS: usize = 20;
const REMARK_BYTES: usize = 400;
const QUESTION_BYTES: usize = 2000;
const SOFTWARE_BYTES: usize = 128;
const MEMO_BYTES: usize = 4096;

#[derive(Default)]
pub(crate) struct Presence {
    pub(crate) state: watch::Sender<State>,
    pub(crate) problem: Option<Problem>,
    /// Its last start failed, so calls do not wait for the next.
    pub(crate) failing: bool,
    pub(crate) restarts: u32,
    pub(crate) restart_owed: bool,
    pub(crate) cell: Weak<Cell>,
    pub(crate) stderr: Tail,
    pub(crate) host_pids: BTreeSet<u32>,
    pub(crate) activity: Option<Activity>,
    pub(crate) revision: u64,
    pub(super) server: Option<Software>,
    pub(super) count: super::usage::Count,
    pub(super) told: super::deeds::Told,
    pub(super) place: Option<Place>,
    pub(super) port: Option<PortId>,
    /// The names and fingerprints of the tool list that it last offered.
    pub(crate) offered: Option<BTreeSet<(String, String)>>,
    /// The hosts that the user said no to. They are not listed again.
    pub(super) denied_sites: BTreeSet<Rule>,
    pub(super) has_offered: bool,
    /// The cards whose output it wants.
    pub(super) listens: Vec<CardId>,
    pub(super) edits: Recent,
    pub(super) prompts: Recent,
    pub(super) face: Option<String>,
    pub(super) remarks: VecDeque<String>,
    keeper: Option<mpsc::UnboundedSender<Order>>,
    plugin: Option<AbortHandle>,
}

impl Presence {
    /// The port for calls, nothing if they should wait, or an error if they should not.
    pub(super) fn availability(&self) -> Result<Option<PortId>, ()> {
        match *self.state.borrow() {
            State::Ready => Ok(self.port),
            _ if self.failing => Err(()),
            _ => Ok(None),
        }
    }
}

/// What the canvas gives a card at this moment.
pub(crate) struct Due {
    pub(crate) card: Card,
    pub(crate) memo: String,
    pub(crate) plan: Option<Plan>,
    pub(crate) loopbacks: BTreeMap<SocketAddr, Host>,
    pub(crate) sockets: BTreeMap<std::path::PathBuf, wire::host::Channel>,
    pub(crate) shelf: keeper::Stock,
    /// Its sites that have a token.
    pub(crate) signers: Vec<Card>,
}

impl Router {
    pub(super) fn start_all(&mut self) {
        // Any record would put the present time at the log's end, and so hide a setback.
        let setback = self.setback_while_stopped();
        crate::backup::log_restore(&self.shared.home, &mut self.ledger);
        self.ledger.note(
            Entry::new(KERNEL, KERNEL, "kernel.start", Verdict::Allow).because(env!("CARGO_PKG_VERSION")),
            &[],
        );
        self.open_books();
        self.resume(setback);
        self.settle_derived();
        for card in self.canvas.nodes().map(|node| node.card.id).collect::<Vec<_>>() {
            self.start_card(card);
        }
    }

    pub(crate) fn stop_all(&mut self) -> Effects {
        self.is_stopping = true;
        let mut effects = Effects::default();
        for card in self.cards.keys().copied().collect::<Vec<_>>() {
            self.stop_card(card, &mut effects);
        }
        effects
    }

    pub(super) fn start_card(&mut self, card: CardId) {
        let Some(kind) = self.canvas.node(card).map(|node| node.kind.clone()) else { return };
        let presence = self.cards.entry(card).or_default();
        presence.place =
            self.ledger.store.get(card, Slot::Place).ok().and_then(|json| serde_json::from_slice(&json).ok());
        match kind.runs {
            Runs::Host { .. } => {
                let (state, stderr) = (presence.state.subscribe(), presence.stderr.clone());
                presence.keeper = Some(keeper::start(self.shared.clone(), card, kind, state, stderr));
                return;
            }
            Runs::Plugin(_) | Runs::Reader(_) | Runs::Outside(_) => {
                let (outbox, store, shared) =
                    (Outbox::default(), self.ledger.store.clone(), self.shared.clone());
                let port = self.open_port(Party::Card(card), Duty::Calls, outbox.clone(), Arc::default());
                self.cards.entry(card).or_default().plugin = Some(match kind.runs {
                    Runs::Outside(choose) => crate::outside::start(choose, shared, port, outbox),
                    runs => plugin::start(runs, store, shared, port, outbox),
                });
            }
            Runs::Nothing => {}
        }
        self.set_state(card, State::Ready);
    }

    pub(super) fn stop_card(&mut self, card: CardId, effects: &mut Effects) {
        self.order(card, Order::Stop(effects.ticket()));
        if let Some(Presence { plugin: Some(task), port: Some(port), .. }) = self.cards.remove(&card) {
            task.abort();
            self.close_port(port);
        }
    }

    /// An order to a card that has no keeper is dropped, which counts as carrying it out.
    pub(crate) fn order(&self, card: CardId, order: Order) {
        if let Some(keeper) = self.cards.get(&card).and_then(|presence| presence.keeper.as_ref()) {
            let _ = keeper.send(order);
        }
    }

    /// For changing. Those who watch are told.
    pub(crate) fn presence(&mut self, card: CardId) -> Result<&mut Presence, String> {
        self.mark_changed();
        self.cards.get_mut(&card).ok_or_else(|| "the card was removed".into())
    }

    pub(crate) fn set_state(&mut self, card: CardId, state: State) {
        if let Ok(presence) = self.presence(card) {
            presence.state.send_replace(state);
            self.release_calls(card);
        }
    }

    pub(super) fn on_ready(&mut self, card: CardId) {
        if let Some(presence) =
            self.cards.get_mut(&card).filter(|presence| *presence.state.borrow() == State::Starting)
        {
            presence.failing = false;
            self.set_state(card, State::Ready);
        }
    }

    /// The outbox of a card's host, for handing it a descriptor.
    pub(crate) fn outbox(&self, card: CardId) -> Option<&Outbox> {
        Some(&self.ports.get(&self.cards.get(&card)?.port?)?.outbox)
    }

    pub(super) fn send_own(&self, card: CardId) {
        if let Some((node, outbox)) = self.canvas.node(card).zip(self.outbox(card)) {
            outbox.push(Down::Own(node.card.clone().into()));
        }
    }

    pub(super) fn send_view(&self, card: CardId) {
        let has_peers =
            |node: &&Node| [Gift::Tools, Gift::Messages, Gift::Ports].iter().any(|it| node.takes(*it));
        if let Some((node, outbox)) = self.canvas.node(card).filter(has_peers).zip(self.outbox(card)) {
            outbox.push(Down::View(policy::tools::peers(&self.canvas, node, Time::now())));
        }
    }

    pub(crate) fn remark(&mut self, card: CardId, remark: &str) {
        let remark = text::clip(remark, REMARK_BYTES).into_owned();
        if let Ok(Presence { remarks, .. }) = self.presence(card) {
            remarks.retain(|older| *older != remark);
            remarks.push_back(remark);
            remarks.drain(..remarks.len().saturating_sub(REMARKS));
        }
    }

    pub(super) fn on_activity(&mut self, card: CardId, mut activity: Activity, masker: &Masker) {
        for said in [&mut activity.question, &mut activity.waiting].into_iter().flatten() {
            *said = text::clip(&masker.text(said), QUESTION_BYTES).into();
        }
        if let Ok(presence) = self.presence(card) {
            let status = activity.status;
            let news = serde_json::to_vec(&activity).unwrap_or_default();
            let before = presence.activity.replace(activity).map(|before| before.status);
            self.on_status(card, before, status);
            self.witness(card, |it| {
                it.turn(matches!(status, AgentStatus::Working | AgentStatus::NeedsInput))
            });
            self.tell(card, Topic::Activity, news.into());
        }
    }

    pub(super) fn on_face(&mut self, card: CardId, face: String) {
        if let Some(presence) = self.presence(card).ok().filter(|_| face.len() <= wire::limits::FACE_BYTES) {
            presence.face = Some(face);
        }
    }

    pub(super) fn on_introduce(&mut self, card: CardId, server: Option<Software>, masker: &Masker) {
        if let Ok(presence) = self.presence(card) {
            presence.server = server.map(|Software { name, version }| {
                Software::new(&masker.text(&name), &masker.text(&version), SOFTWARE_BYTES)
            });
        }
    }

    /// A card that has gone meanwhile is passed over.
    pub(crate) fn place(&mut self, places: Vec<(CardRef, Place)>) -> Result<Effects, String> {
        let mut stored = Vec::new();
        for (card, place) in places {
            if let Ok(id) = policy::edit::find(&self.canvas, &card).map(|node| node.card.id) {
                self.presence(id)?.place = Some(place);
                stored.push((id, serde_json::to_vec(&place).map_err(|error| error.to_string())?));
            }
        }
        self.ledger
            .store
            .put(Slot::Place, &stored)
            .map_err(|error| format!("the layout was not saved: {error}"))?;
        Ok(Effects::default())
    }

    pub(super) fn on_remember(&mut self, card: CardId, memo: &str) {
        let store = &self.ledger.store;
        let is_new = store.get(card, Slot::Memo).is_ok_and(|old| old != memo.as_bytes());
        if is_new
            && memo.len() <= MEMO_BYTES
            && self.cards.contains_key(&card)
            && let Err(error) = store.put(Slot::Memo, &[(card, memo.into())])
        {
            tracing::warn!("cannot store a card's memo: {error}");
        }
    }

    pub(crate) fn due(&self, card: CardId) -> Result<Due, String> {
        let (node, now) = (self.canvas.node(card).ok_or("the card was removed")?, Time::now());
        let (home, ambient) = (&self.shared.home, &self.shared.ambient);
        let plan = plan::plan(
            &self.canvas,
            node,
            Surroundings {
                home: home.card(card),
                hidden: home.path(),
                package: &|hash| home.package(hash),
                ambient,
            },
            now,
        );
        let memo =
            String::from_utf8_lossy(&self.ledger.store.get(card, Slot::Memo).unwrap_or_default()).into();
        let (loopbacks, shelf) =
            (plan::loopbacks(&self.canvas, node, now), plan::shelf(&self.canvas, node, now));
        let sites = self.canvas.gifts(node, now).map(|(_, site)| &site.card);
        let signers = sites.filter(|site| site.spec.credential.is_some()).cloned().collect();
        let sockets = policy::outside::sockets(&self.canvas, node, now);
        Ok(Due { card: node.card.clone(), sockets, memo, plan, loopbacks, shelf, signers })
    }
}
