//! Protocol 1: what a community card may ask of its host, and what it is told. Nothing here does I/O.
//!
//! Feed [`Protocol::hear`], send all that [`Protocol::poll`] then yields, and feed [`Input::Tick`] at
//! [`Protocol::deadline`]. The checks here give the protocol's exact errors; the kernel makes its own.

mod agents;
mod calls;
mod chrome;
mod console;
mod envelope;
mod error;
mod files;
mod host;
mod kernel;
mod limits;
mod methods;
mod net;
mod page;
mod permissions;
mod ports;
mod rate;
mod settings;
mod shapes;
mod spawn;
mod storage;
mod theme;
mod tools;
mod usage;

use std::collections::{BTreeSet, VecDeque};

use bytes::Bytes;
use serde_json::{Value, json};
use wire::{
    canvas::Card,
    fetch::{News, Order},
    host::{Down, Peer, Start, Up},
    link::Frame,
    time::Time,
};

use self::{
    envelope::Request,
    error::{Answer, Code, Error, Reply},
    methods::METHODS,
    rate::{Rate, Rates},
};
use crate::manifest::{Manifest, schema};

const IN_FLIGHT: usize = 64;
/// How many of a card's refusals are put in the log.
const REFUSALS: Rate = Rate { calls: 120, span_ms: 60_000 };

/// Tells apart the pages that show the card. The caller chooses the numbers.
pub type Viewer = u64;

pub enum Input<'a> {
    /// The JSON text of what the card posted on its port.
    Card(&'a str),
    /// Any message after the first `Down::Own`. A `Down::Give` is passed over.
    Kernel(Down, Bytes),
    /// The `MESSAGE` of a page's `{"app": MESSAGE}`.
    Page(Viewer, &'a Value),
    PageClosed(Viewer),
    /// The card's scripts have run, as far as they can before it is answered.
    Loaded,
    /// `level` is `debug`, `info`, `warn` or `error`.
    Console {
        level: &'a str,
        text: &'a str,
    },
    /// The card reached for something that it cannot have here, such as `WebGL`.
    Lacks(&'a str),
    /// A sentence for its frame about what has gone wrong, or that nothing is wrong any more.
    Trouble(Option<&'a str>),
    /// From its net-host, about one request.
    Fetched(u64, News, Bytes),
    /// Its net-host has ended, or another has taken its place.
    FetcherGone,
    Tick,
}

pub enum Output {
    /// JSON text, to be parsed in the card's realm and posted on its port.
    Card(String),
    Kernel(Frame<Up>),
    /// For its net-host.
    Fetch(Frame<Order>),
    /// To be sent as `{"app": MESSAGE}`.
    Page(Viewer, Value),
}

pub struct Protocol {
    card: Card,
    manifest: Manifest,
    peers: Vec<Peer>,
    now: Time,
    outputs: VecDeque<Output>,
    rates: Rates,
    /// The requests that are not answered yet, and their methods.
    open: Vec<(u64, &'static str)>,
    topics: BTreeSet<String>,
    agents: agents::Agents,
    calls: calls::Calls,
    chrome: chrome::Chrome,
    console: console::Console,
    fetches: net::Fetches,
    host: host::Host,
    pages: page::Pages,
    ports: ports::Ports,
    settings: settings::Settings,
    waits: kernel::Waits,
    watches: files::Watches,
}

impl Protocol {
    /// `card` is the first `Down::Own`. The first output offers its tools, and must be sent before its code runs.
    pub fn new(start: &Start, card: Card, now: Time) -> Result<Self, String> {
        let about = &card.spec.package.as_ref().ok_or("the card has no package")?.about;
        let manifest =
            Manifest::parse(about.as_bytes()).map_err(|_| "its manifest is not valid; add it again")?;
        let host = host::Host::new(&start.memo);
        let mut protocol = Self {
            pages: page::Pages::new(&manifest, &host.memo),
            chrome: chrome::Chrome::new(&card, &host.memo),
            card,
            manifest,
            host,
            now,
            peers: Vec::new(),
            outputs: VecDeque::new(),
            rates: Rates::default(),
            open: Vec::new(),
            topics: BTreeSet::new(),
            agents: agents::Agents::default(),
            calls: calls::Calls::default(),
            console: console::Console::default(),
            ports: ports::Ports::default(),
            settings: settings::Settings::default(),
            waits: kernel::Waits::default(),
            fetches: net::Fetches::default(),
            watches: files::Watches::default(),
        };
        protocol.offer_tools();
        protocol.show_face();
        protocol.load_settings();
        Ok(protocol)
    }

    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    pub fn hear(&mut self, input: Input<'_>, now: Time) {
        self.now = now;
        match input {
            Input::Card(text) => self.on_request(text),
            Input::Kernel(header, payload) => self.on_kernel(header, payload),
            Input::Page(viewer, message) => self.on_page(viewer, message),
            Input::PageClosed(viewer) => self.on_page_closed(viewer),
            Input::Loaded => self.announce(),
            Input::Console { level, text } => self.write_console(level, text),
            Input::Lacks(what) => self.set_lack(what),
            Input::Trouble(trouble) => {
                self.set_trouble(trouble);
                self.announce();
            }
            Input::Fetched(id, news, payload) => self.on_fetched(id, news, payload),
            Input::FetcherGone => self.on_fetcher_gone(),
            Input::Tick => {
                self.expire_waits();
                self.expire_calls();
                self.expire_ping();
            }
        }
    }

    pub fn poll(&mut self) -> Option<Output> {
        self.outputs.pop_front()
    }

    /// An idle card has none.
    pub fn deadline(&self) -> Option<Time> {
        [self.waits.deadline(), self.calls.deadline(), self.host.deadline()].into_iter().flatten().min()
    }

    fn on_request(&mut self, text: &str) {
        match envelope::read(text) {
            Ok(request) => {
                let method = METHODS.iter().find(|method| method.name == request.method);
                self.open.push((request.id, method.map_or("", |method| method.name)));
                let answer = self.serve(method, &request);
                self.answer(request.id, answer);
            }
            Err((Some(id), error)) => self.outputs.push_back(Output::Card(envelope::failure(id, &error))),
            Err((None, error)) => self.write_console("warn", &error.message),
        }
    }

    /// The checks after those of the envelope, in the protocol's order.
    fn serve(&mut self, method: Option<&methods::Method>, request: &Request) -> Answer {
        if !self.host.is_connected && request.method != "host.ready" {
            return Err(Code::NotReady.because("The card must call host.ready first."));
        }
        let unknown = || Code::MethodNotFound.because(format!("There is no method {}.", request.method));
        let method = method.ok_or_else(unknown)?;
        check(&(method.params)(), &request.params, &format!("The parameters of {}", method.name))?;
        if let Some(first) =
            method.permissions.first().filter(|_| !method.permissions.iter().any(|id| self.may(id)))
        {
            return Err(Error::denied(first));
        }
        if method.needs_sight && !self.pages.is_visible() {
            return Err(Code::NotVisible.because("This works only while the card is on screen."));
        }
        if self.open.len() > IN_FLIGHT {
            return Err(Error::limited(std::time::Duration::from_millis(100)));
        }
        self.rates.admit_any(self.now).map_err(Error::limited)?;
        if let Some((name, rate)) = method.rate {
            self.rates.admit(name, rate, self.now).map_err(Error::limited)?;
        }
        (method.serve)(self, request)
    }

    /// A request that has been answered already is passed over.
    fn answer(&mut self, id: u64, answer: Answer) {
        let Some(at) = self.open.iter().rposition(|(open, _)| *open == id) else { return };
        let method = self.open[at].1;
        let is_large = ["net.fetch", "fs.list", "fs.read"].contains(&method);
        let limit = if is_large { envelope::LARGE_MESSAGE_UNITS } else { envelope::MESSAGE_UNITS };
        let text = match answer {
            Ok(Reply::Later) => return,
            Ok(Reply::Done) => envelope::success(id, None),
            Ok(Reply::Json(json)) if envelope::is_over(&json, limit) => {
                envelope::failure(id, &envelope::too_large("result", limit))
            }
            Ok(Reply::Json(json)) => envelope::success(id, Some(&json)),
            Err(error) => {
                self.log_refusal(method, &error);
                envelope::failure(id, &error)
            }
        };
        self.open.remove(at);
        self.outputs.push_back(Output::Card(text));
    }

    fn log_refusal(&mut self, method: &str, error: &Error) {
        if error.code.is_refusal()
            && !error.is_logged
            && self.rates.admit("refusals", REFUSALS, self.now).is_ok()
        {
            let plain =
                |c: char| c.is_ascii_uppercase().then_some('_').into_iter().chain([c.to_ascii_lowercase()]);
            self.tell(Up::Refused {
                op: method.chars().flat_map(plain).collect(),
                reason: error.message.clone(),
            });
        }
    }

    fn event(&mut self, name: &str, data: Value) {
        self.raw_event(name, &data.to_string());
    }

    /// Before the handshake there is nobody to tell, and its answer has all that has changed.
    fn raw_event(&mut self, name: &str, data: &str) {
        if self.host.is_connected {
            self.outputs.push_back(Output::Card(envelope::event(name, data)));
        }
    }

    fn may(&self, permission: &str) -> bool {
        self.card.spec.grants.contains(permission)
    }

    fn require(&self, permission: &str) -> Result<(), Error> {
        if self.may(permission) { Ok(()) } else { Err(Error::denied(permission)) }
    }

    /// The card with this id, if an arrow joins the two. Whether it exists otherwise is not the card's to know.
    fn peer(&self, id: &str) -> Result<&Peer, Error> {
        let found = self.peers.iter().find(|peer| peer.id.0.to_string() == id);
        found.ok_or_else(|| Code::NotConnected.because("No arrow joins this card to that one."))
    }
}

fn check(shape: &Value, value: &Value, what: &str) -> Result<(), Error> {
    let issues = schema::validate(shape, value);
    let Some(first) = issues.first() else { return Ok(()) };
    let message = format!("{what} do not fit: {}.", format!("{} {}", first.path, first.message).trim());
    Err(Code::InvalidParams.because(message).with(json!(issues)))
}
