//! The policy actor. Every message passes here: decide, log, deliver.
//!
//! It owns the canvas and the log, and never waits on a card. [`Router::deliver`] is the only way for one
//! party's words to reach another; everything else that a host is sent is the kernel's own.

mod aides;
mod answers;
mod approvals;
mod batches;
mod calls;
mod cards;
mod deeds;
mod delegation;
mod edits;
mod effects;
mod guests;
mod mutes;
mod pins;
mod recovery;
mod requests;
mod servers;
mod sockets;
mod status;
mod teams;
mod tunnels;
mod usage;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

pub(crate) use aides::FileWish;
pub(crate) use cards::{Due, Presence};
pub(crate) use edits::Origin;
pub(crate) use effects::Effects;
use kameo::{
    Actor,
    actor::{ActorRef, PreparedActor},
    error::Infallible,
    message::{Context, Message},
};
use policy::{
    Canvas,
    decide::{Party, Permit},
};
pub use sockets::check_socket;
use tokio::sync::{oneshot, watch};
use wire::{
    ask::Topic,
    host::{Down, Up},
    ids::{CallId, CardId},
    link::Frame,
    record::{Entry, KERNEL, USER, Verdict},
    time::Time,
};

use crate::{Shared, ledger::Ledger, log::Hashed, outbox::Outbox, vault::Secrets};

pub(crate) struct Router {
    shared: Arc<Shared>,
    pub(crate) canvas: Canvas,
    pub(crate) ledger: Ledger,
    cards: HashMap<CardId, Presence>,
    ports: HashMap<PortId, Port>,
    calls: HashMap<CallId, calls::Call>,
    /// By the number of the record that asked.
    questions: BTreeMap<u64, approvals::Question>,
    books: usage::Books,
    vigil: recovery::Vigil,
    /// The cards that have been told that their output is wanted.
    heard: BTreeSet<CardId>,
    /// The cards that want another's output.
    listeners: BTreeSet<CardId>,
    /// When the next arrow expires, or a spent budget starts anew.
    pub(crate) expiry: watch::Sender<Option<Time>>,
    /// Marked whenever the status or the approvals may have changed.
    pub(crate) changed: watch::Sender<()>,
    /// Its cards are being let go, so it can no longer tell of them.
    pub(crate) is_stopping: bool,
    /// Numbers ports and calls.
    counter: u64,
}

/// One connection, bound to one party. Each start of a card has new ones, so it inherits nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct PortId(u64);

/// What a connection may do.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Duty {
    Calls,
    Tunnels,
}

struct Port {
    owner: Party,
    duty: Duty,
    outbox: Outbox,
    /// Masked in all that it sends.
    secrets: Arc<Secrets>,
    /// The calls that it has made: from its number to ours.
    calls: HashMap<CallId, CallId>,
    tunnels: HashMap<CallId, tunnels::Tunnel>,
    /// The connections that the kernel is making for it.
    dialling: usize,
}

impl Router {
    pub(crate) fn new(shared: Arc<Shared>, canvas: Canvas, ledger: Ledger) -> Self {
        let (cards, ports, calls, questions, books, expiry, changed) = Default::default();
        Self {
            shared,
            canvas,
            ledger,
            cards,
            ports,
            calls,
            questions,
            books,
            vigil: recovery::Vigil::default(),
            heard: BTreeSet::new(),
            listeners: BTreeSet::new(),
            expiry,
            changed,
            is_stopping: false,
            counter: 0,
        }
    }

    fn hear(&mut self, id: PortId, frame: Frame<Up>) {
        let Some(port) = self.ports.get(&id) else { return };
        let (owner, secrets) = (port.owner, port.secrets.clone());
        let payload = secrets.masker.bytes(frame.payload);
        match (port.duty, owner, frame.header) {
            (_, Party::Card(card), Up::Call { id: call, tool, card: target, wants_progress }) => {
                self.on_call(
                    calls::Origin { port: id, id: call, wants_progress },
                    card,
                    &tool,
                    target.as_deref(),
                    payload,
                );
            }
            (Duty::Calls, _, Up::Reply { id: call, outcome }) => {
                self.on_reply(id, call, Some(outcome), payload)
            }
            (Duty::Calls, _, Up::Progress { id: call }) => self.on_reply(id, call, None, payload),
            (_, _, Up::Cancel { id: call }) => self.on_cancel(id, call),
            (Duty::Calls, Party::Card(card), Up::Ready) => self.on_ready(card),
            (Duty::Calls, Party::Card(card), Up::Offer(tools)) => self.on_offer(card, tools, &secrets.masker),
            (Duty::Calls, Party::Card(card), Up::Introduce(server)) => {
                self.on_introduce(card, server, &secrets.masker)
            }
            (Duty::Calls, Party::Card(card), Up::Activity(activity)) => {
                self.on_activity(card, activity, &secrets.masker)
            }
            (Duty::Calls, Party::Card(card), Up::Remember(memo)) => self.on_remember(card, &memo),
            (
                Duty::Calls,
                Party::Card(card),
                Up::Notice(topic @ (Topic::Output | Topic::Exit | Topic::Reply)),
            ) => {
                if topic == Topic::Exit {
                    self.witness(card, |witness| witness.look_soon());
                }
                self.tell(card, topic, payload)
            }
            (Duty::Calls, Party::Card(card), Up::Deed { deed, tool, failed }) => {
                self.on_deed(card, deed, tool, failed, &payload)
            }
            (Duty::Calls, Party::Card(card), Up::Listen(to)) => self.on_listen(card, to),
            (Duty::Calls, Party::Card(card), Up::Face(face)) => {
                self.on_face(card, secrets.masker.text(&face))
            }
            (Duty::Calls, Party::Card(card), Up::Hide(tools)) => self.on_hide(card, tools),
            (Duty::Tunnels, Party::Card(card), Up::Dial { id: call, host, port, how }) => {
                self.on_dial(id, call, card, (host, port), how);
            }
            (Duty::Tunnels, Party::Card(card), Up::Request { id: call, host, port, head }) => {
                self.on_request(id, call, card, (host, port), head);
            }
            (Duty::Tunnels, Party::Card(card), Up::Join { id: call, site }) => {
                self.on_join(id, call, card, site)
            }
            (Duty::Tunnels, Party::Card(card), Up::Keys { id: call }) => self.on_keys(id, call, card),
            (Duty::Tunnels, _, Up::Closed { id: call, sent, received, end }) => {
                self.on_closed(id, call, (sent, received), end)
            }
            (_, Party::Card(card), Up::Remark(remark)) => self.remark(card, &secrets.masker.text(&remark)),
            (_, _, Up::Refused { op, reason }) => {
                // A host chooses this word, so it is kept from looking like anything but an operation.
                let op: String =
                    op.chars().filter(|c| c.is_ascii_lowercase() || "._/".contains(*c)).take(32).collect();
                let entry = self.entry_to_kernel(owner, &op, Verdict::Deny);
                self.ledger.note(entry.because(reason), &[]);
            }
            _ => tracing::warn!("{owner:?} sent a message that is not its to send"),
        }
    }

    /// Writes the record, and only then hands the frame over. Returns the record's number.
    fn deliver(
        &mut self,
        permit: Permit,
        port: PortId,
        entry: Entry,
        frame: Frame<Down>,
    ) -> Result<u64, String> {
        // A tunnel's far end is outside, so its permit goes to the host that dials.
        let is_reply = matches!(frame.header, Down::Reply { .. });
        let is_for = |port: &&Port| {
            port.owner == if port.duty == Duty::Tunnels && !is_reply { permit.from() } else { permit.to() }
        };
        let port =
            self.ports.get(&port).filter(is_for).ok_or_else(|| format!("{} is no longer there", entry.to))?;
        if frame.payload.len() > wire::limits::MESSAGE_BYTES {
            let limit = wire::text::size(wire::limits::MESSAGE_BYTES as u64);
            return Err(format!(
                "with its secrets masked, the message is over the message size limit of {limit}"
            ));
        }
        if !port.outbox.has_room(frame.payload.len()) {
            return Err(format!("{} has too much waiting for it already; try again later", entry.to));
        }
        let seq = self.ledger.record(Entry { arrow: permit.arrow(), ..entry }, &frame.payload)?;
        port.outbox.push(frame);
        Ok(seq)
    }

    /// Sends a host the kernel's own words.
    fn notify(&self, port: PortId, frame: impl Into<Frame<Down>>) {
        if let Some(port) = self.ports.get(&port) {
            port.outbox.push(frame);
        }
    }

    /// The start of a record about two parties.
    pub(crate) fn entry(&self, from: Party, to: Party, op: &str, verdict: Verdict) -> Entry {
        let node = |party| if let Party::Card(id) = party { self.canvas.node(id) } else { None };
        let name = |party| node(party).map_or(USER, |node| node.name().as_str());
        let workspace = node(from).or(node(to)).map(|node| node.card.workspace.clone());
        Entry { workspace, ..Entry::new(name(from), name(to), op, verdict) }
    }

    pub(crate) fn entry_to_kernel(&self, from: Party, op: &str, verdict: Verdict) -> Entry {
        Entry { to: KERNEL.into(), ..self.entry(from, Party::User, op, verdict) }
    }

    pub(crate) fn entry_from_kernel(&self, to: CardId, op: &str, verdict: Verdict) -> Entry {
        Entry { from: KERNEL.into(), ..self.entry(Party::User, Party::Card(to), op, verdict) }
    }

    fn mark_changed(&self) {
        self.changed.send_replace(());
    }

    fn number(&mut self) -> u64 {
        self.counter += 1;
        self.counter
    }

    pub(crate) fn open_port(
        &mut self,
        owner: Party,
        duty: Duty,
        outbox: Outbox,
        secrets: Arc<Secrets>,
    ) -> PortId {
        let id = PortId(self.number());
        self.ports.insert(
            id,
            Port {
                owner,
                duty,
                outbox,
                secrets,
                calls: HashMap::new(),
                tunnels: HashMap::new(),
                dialling: 0,
            },
        );
        if let (Party::Card(card), Duty::Calls, Some(presence)) = (owner, duty, self.presence_of(owner)) {
            (presence.port, presence.listens, presence.has_offered) = (Some(id), Vec::new(), false);
            self.heard.remove(&card);
            self.send_own(card);
            self.send_view(card);
            self.review_listeners();
            self.on_hide(card, Vec::new());
            self.greet_host(card);
        }
        id
    }

    /// Masks one more value in what a connection sends and in the log, beside the one that it replaces.
    pub(crate) fn learn_secret(&mut self, card: CardId, port: PortId, name: &str, value: String) {
        let Some(port) = self.ports.get_mut(&port) else { return };
        let mut values = port.secrets.values.clone();
        let old = values.insert(name.into(), value);
        values.extend(old.map(|old| (format!("{name}_BEFORE"), old)));
        port.secrets = Arc::new(Secrets::new(values));
        self.ledger.learn_secrets(card, port.secrets.clone());
    }

    /// Ends all that was going on over a connection. Its host must be gone.
    pub(crate) fn close_port(&mut self, id: PortId) {
        self.end_calls_at(id);
        self.end_tunnels_at(id);
        if let Some(port) = self.ports.remove(&id)
            && let Some(presence) = self.presence_of(port.owner)
        {
            presence.port.take_if(|current| *current == id);
        }
    }

    fn presence_of(&mut self, party: Party) -> Option<&mut Presence> {
        if let Party::Card(card) = party { self.cards.get_mut(&card) } else { None }
    }
}

/// The way to the router.
#[derive(Clone)]
pub(crate) struct Handle(ActorRef<Router>);

impl Handle {
    pub(crate) fn prepare() -> (Self, PreparedActor<Router>) {
        let prepared = PreparedActor::new(kameo::mailbox::bounded(64));
        (Self(prepared.actor_ref().clone()), prepared)
    }

    /// Passes on what a host sent. It waits while the router is busy, which slows only that host.
    pub(crate) async fn hear(&self, port: PortId, frame: Frame<Up>) {
        let hashed = Hashed::if_large(&frame.payload).await;
        let _ = self.0.tell(Heard(port, frame, hashed)).await;
    }

    /// Runs `job` inside the actor, between two messages.
    pub(crate) async fn with<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Router) -> Result<T, String> + Send + 'static,
    ) -> Result<T, String> {
        let (sender, result) = oneshot::channel();
        let _ = self.0.tell(Job(Box::new(move |router| drop(sender.send(job(router)))))).await;
        result.await.unwrap_or_else(|_| Err("the kernel is stopping; try again".into()))
    }

    /// The same for a job with no result.
    pub(crate) async fn run(&self, job: impl FnOnce(&mut Router) + Send + 'static) {
        let done = self.with(|router| {
            job(router);
            Ok(())
        });
        let _ = done.await;
    }
}

struct Heard(PortId, Frame<Up>, Option<Hashed>);
struct Job(Box<dyn FnOnce(&mut Router) + Send>);

impl Actor for Router {
    type Args = Self;
    type Error = Infallible;

    async fn on_start(mut router: Self, _: ActorRef<Self>) -> Result<Self, Infallible> {
        router.start_all();
        Ok(router)
    }
}

impl Message<Heard> for Router {
    type Reply = ();

    async fn handle(&mut self, Heard(port, frame, hashed): Heard, _: &mut Context<Self, ()>) {
        self.mind_clock();
        self.ledger.log.hashed = hashed;
        self.hear(port, frame);
        self.ledger.log.hashed = None;
        self.mind_disk();
    }
}

impl Message<Job> for Router {
    type Reply = ();

    async fn handle(&mut self, Job(job): Job, _: &mut Context<Self, ()>) {
        self.mind_clock();
        job(self);
        self.mind_disk();
    }
}
