//! A community card's side of the protocol. Each line of the input is one step:
//!
//! `METHOD PARAMS` a request · `{…` raw text from the card · `<TEXT` the answer to its oldest open question ·
//! `>TOOL ARGUMENTS` a call from another card · `@JSON` from a page · `!NN TEXT` news of a peer, by its number and
//! topic · `+` ten seconds pass · `-` its permissions go · `_` its arrows go.

#![cfg_attr(fuzzing, no_main)]

use std::{collections::VecDeque, sync::LazyLock, time::Duration};

use bytes::Bytes;
use card_host::{
    manifest::Manifest,
    protocol::{Input, Output, Protocol},
};
use serde_json::{Value, json};
use wire::{
    ask::{Ask, Topic},
    canvas::Card,
    grant,
    host::{Down, Outcome, Peer, Start, Up},
    ids::CardId,
    json::{Object, quote},
    time::Time,
};

quiver_fuzz::target!(check);

const KINDS: [&str; 8] = ["card", "agent", "terminal", "note", "todo", "kanban", "sticky", "folder"];
const TOPICS: [Topic; 6] =
    [Topic::State, Topic::Activity, Topic::Output, Topic::Exit, Topic::Reply, Topic::Stored];

static CARD: LazyLock<Card> = LazyLock::new(|| {
    let about = include_str!("../seeds/card.json");
    let grants = Manifest::parse(about.as_bytes()).unwrap().grantable();
    let spec = json!({"package": {"name": "sample", "about": about}, "grants": grants});
    serde_json::from_value(
        json!({"id": 99, "workspace": "default", "name": "own", "kind": "card", "spec": spec}),
    )
    .unwrap()
});

/// One of each kind, named for it, with the ids from 0.
fn peers() -> Vec<Peer> {
    let peer = |(id, kind): (u64, &str)| Peer {
        id: CardId(id),
        name: kind.parse().unwrap(),
        kind: kind.into(),
        cli: None,
        package: CARD.spec.package.clone().filter(|_| kind == "card"),
        downstream: true,
        upstream: true,
        terms: Default::default(),
        third_party: kind == "card",
        tools: Vec::new(),
        folder: (kind == "folder").then(|| "/work".into()),
        hosts: Vec::new(),
    };
    (0..).zip(KINDS).map(peer).collect()
}

struct Run {
    protocol: Protocol,
    now: Time,
    card: Card,
    has_arrows: bool,
    /// The ids of the card's requests that have had no answer.
    requests: Vec<String>,
    /// The ids of the calls to it that have had no reply.
    calls: Vec<u64>,
    /// What it has asked, and whether of the kernel itself.
    questions: VecDeque<(u64, bool)>,
}

fn check(data: &[u8]) {
    let Ok(text) = str::from_utf8(data) else { return };
    let (memo, setup, token, network) = Default::default();
    let (start, now) = (Start { name: CARD.name.clone(), memo, setup, token, network }, Time(1 << 40));
    let protocol = Protocol::new(&start, CARD.clone(), now).unwrap();
    let (requests, calls, questions) = Default::default();
    let mut run = Run { protocol, now, card: CARD.clone(), has_arrows: true, requests, calls, questions };
    run.kernel(Down::View(peers()), "");
    while !run.questions.is_empty() {
        run.answer("");
    }
    run.step(1000, r#"host.ready {"sdkVersion":"1","protocol":1}"#);
    assert!(run.requests.is_empty(), "the handshake is not answered");
    (1..=100).zip(text.lines()).for_each(|(number, line)| run.step(number, line));
}

impl Run {
    fn step(&mut self, number: u64, line: &str) {
        let (word, rest) = line.split_once(' ').unwrap_or((line, "null"));
        match word.as_bytes() {
            [b'{', ..] => self.post(line),
            [b'<', ..] => self.answer(&line[1..]),
            [b'>', ..] => {
                self.calls.push(number);
                let caller = Some(CardId(0)).filter(|_| !word.starts_with(">user."));
                self.kernel(
                    Down::Call { id: number, tool: word[1..].into(), wants_progress: true, caller },
                    rest,
                );
            }
            [b'@', ..] => self.hear(Input::Page(1, &serde_json::from_str(&line[1..]).unwrap_or_default())),
            [b'!', peer, topic] => {
                let (from, topic) = (CardId(u64::from(peer % 8)), TOPICS[usize::from(topic % 6)]);
                self.kernel(Down::Notice { from, topic }, rest);
            }
            b"+" => {
                self.now = self.now.after(Duration::from_secs(10));
                self.hear(Input::Tick);
            }
            b"-" => {
                self.card.spec.grants.clear();
                self.kernel(Down::Own(self.card.clone().into()), "");
            }
            b"_" => {
                self.has_arrows = false;
                self.kernel(Down::View(Vec::new()), "");
            }
            _ => self.post(&format!(
                r#"{{"ns":"nscard","v":1,"kind":"req","id":{number},"method":{},"params":{rest}}}"#,
                quote(word)
            )),
        }
    }

    fn post(&mut self, text: &str) {
        self.requests.extend(Object::parse(text).and_then(|request| request.get("id")).map(String::from));
        self.protocol.hear(Input::Card(text), self.now);
        self.drain(true);
    }

    /// The kernel answers with JSON or nothing. Another card may reply with anything.
    fn answer(&mut self, text: &str) {
        match self.questions.pop_front() {
            Some((id, true)) => {
                let is_json = serde_json::from_str::<Value>(text).is_ok();
                self.kernel(Down::Answer { id, denial: None }, if is_json { text } else { "" });
            }
            Some((id, false)) => self.kernel(Down::Reply { id, outcome: Outcome::Text }, text),
            None => {}
        }
    }

    fn kernel(&mut self, header: Down, payload: &str) {
        self.hear(Input::Kernel(header, Bytes::copy_from_slice(payload.as_bytes())));
    }

    fn hear(&mut self, input: Input<'_>) {
        self.protocol.hear(input, self.now);
        self.drain(false);
    }

    fn drain(&mut self, is_asked_for: bool) {
        while let Some(output) = self.protocol.poll() {
            if is_asked_for {
                self.assert_allowed(&output);
            }
            match output {
                Output::Card(text) => self.assert_envelope(&text),
                Output::Kernel(frame) => match frame.header {
                    Up::Ask { id, .. } => self.questions.push_back((id, true)),
                    Up::Call { id, .. } => self.questions.push_back((id, false)),
                    Up::Reply { id, .. } => take(&mut self.calls, &id),
                    Up::Face(face) => assert!(face.len() <= wire::limits::FACE_BYTES),
                    _ => {}
                },
                Output::Fetch(_) | Output::Page(..) => {}
            }
        }
    }

    /// The kernel checks all of this again, but for the clipboard.
    fn assert_allowed(&self, output: &Output) {
        let needs = |permission| assert!(self.card.spec.grants.contains(permission), "it lacks {permission}");
        match output {
            Output::Page(_, message) if message["type"] == "copy" => needs("clipboard.write"),
            Output::Fetch(_) => needs(grant::NETWORK),
            Output::Kernel(frame) => match &frame.header {
                Up::Ask { ask: Ask::Fetcher, .. } => needs(grant::NETWORK),
                Up::Ask { ask: Ask::File { .. }, .. } => needs(grant::FS_READ),
                Up::Ask { ask: Ask::Spawn(_), .. } => needs(grant::CANVAS_SPAWN),
                Up::Call { card, .. } => {
                    assert!(self.has_arrows, "it calls {card:?} without an arrow");
                    match card.as_deref().unwrap() {
                        "card" => {}
                        "agent" | "terminal" => needs(grant::AGENTS_READ),
                        _ => needs(grant::CARDS_CONNECTED),
                    }
                }
                _ => {}
            },
            _ => {}
        }
    }

    /// Envelopes are put together from raw JSON, which must not be able to break out of its place.
    fn assert_envelope(&mut self, text: &str) {
        let envelope = Object::parse(text).unwrap_or_else(|| panic!("the card is sent {text}"));
        let mut keys: Vec<_> = envelope.members().iter().map(|(key, _)| key.trim_matches('"')).collect();
        keys.sort_unstable();
        match keys[..] {
            ["data", "event", "kind", "ns", "v"] => {}
            ["error", "id", "kind", "ns", "ok", "v"]
            | ["id", "kind", "ns", "ok", "result", "v"]
            | ["id", "kind", "ns", "ok", "v"] => {
                take(&mut self.requests, &envelope.get("id").unwrap().into())
            }
            _ => panic!("the card is sent {text}"),
        }
    }
}

#[track_caller]
fn take<T: PartialEq>(open: &mut Vec<T>, id: &T) {
    open.remove(open.iter().position(|open| open == id).expect("an answer comes twice, or unasked"));
}
