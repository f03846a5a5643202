//! Typed ports: which cards have which, and what this card sends through its own.

mod builtin;
mod incoming;
mod types;

use std::{cell::Cell, collections::BTreeMap, rc::Rc, time::Duration};

use serde_json::{Value, json};
use wire::{
    ask::{Act, Ask, Drawer, Topic},
    host::{PORT_MESSAGE, PORT_READ, PORT_REQUEST, Peer},
    ids::CardId,
    json::Object,
};

use super::{
    Protocol,
    envelope::{self, Request, with_raw},
    error::{Answer, Code, Error, Reply, result},
    kernel::{Afterwards, Call, parse},
    settings::OWN_SETTINGS,
};
use crate::manifest::{self, Manifest, Mode, Port};

const RETAINED_UNITS: usize = 256 << 10;
const REQUEST_MS: u64 = 30_000;
/// Retained values are kept beside the settings, where the card's own storage cannot reach them.
const RETAINED: Drawer = OWN_SETTINGS;

#[derive(Default)]
pub(super) struct Ports {
    peers: BTreeMap<CardId, Known>,
    /// What the card has been told of its peers.
    told: Value,
}

struct Known {
    /// Of its package, if it has one.
    hash: Option<String>,
    ports: manifest::Ports,
    /// The status that an agent's output last had.
    status: Value,
}

fn is_custom(peer: &Peer) -> bool {
    peer.kind == "card"
}

fn kind_of(peer: &Peer) -> &str {
    if is_custom(peer) { "custom" } else { &peer.kind }
}

fn find<'a>(ports: &'a [Port], id: &str, what: &str) -> Result<&'a Port, Error> {
    ports
        .iter()
        .find(|port| port.id == id)
        .ok_or_else(|| Code::NotFound.because(format!("There is no {what} {id:?}.")))
}

fn retained_key(port: &str) -> String {
    format!("port:{port}")
}

impl Protocol {
    pub(super) fn review_ports(&mut self) {
        let mut old = std::mem::take(&mut self.ports.peers);
        for peer in &self.peers {
            let hash = peer.package.as_ref().map(|package| package.hash.clone());
            let known = old.remove(&peer.id).filter(|known| known.hash == hash).or_else(|| {
                let ports = match peer.package.as_ref().filter(|_| is_custom(peer)) {
                    Some(package) => Manifest::parse(package.about.as_bytes()).ok()?.ports,
                    None => builtin::ports(&peer.kind)?,
                };
                Some(Known { hash, ports, status: Value::Null })
            });
            self.ports.peers.extend(known.map(|known| (peer.id, known)));
        }
        let infos = self.peer_infos();
        if std::mem::replace(&mut self.ports.told, infos.clone()) != infos {
            self.event("ports.peersChanged", infos);
        }
    }

    fn port_infos(&self, kind: &str, ports: &manifest::Ports) -> Value {
        let info = |port: &Port| {
            let mut info = json!(port);
            info["label"] = self.local(&port.label).into();
            if let Some(description) = &port.description {
                info["description"] = self.local(description).into();
            }
            if let Some(permission) = builtin::permission(kind, &port.id) {
                info["permission"] = permission.into();
            }
            info
        };
        let infos = |ports: &[Port]| ports.iter().map(info).collect::<Value>();
        json!({"inputs": infos(&ports.inputs), "outputs": infos(&ports.outputs)})
    }

    pub(super) fn own_ports(&self) -> Value {
        self.port_infos(&self.card.kind, &self.manifest.ports)
    }

    pub(super) fn peer_infos(&self) -> Value {
        let infos = self.peers.iter().filter_map(|peer| {
            let mut info = self.port_infos(&peer.kind, &self.ports.peers.get(&peer.id)?.ports);
            info["cardId"] = peer.id.0.to_string().into();
            info["kind"] = kind_of(peer).into();
            info["name"] = peer.name.as_str().into();
            info["direction"] = match (peer.downstream, peer.upstream) {
                (true, true) => "both".into(),
                (true, false) => "downstream".into(),
                _ => "upstream".into(),
            };
            if let Some(r#type) = peer.package.as_ref().map(|package| &package.name).or(peer.cli.as_ref()) {
                info["type"] = r#type.as_str().into();
            }
            Some(info)
        });
        infos.collect()
    }

    /// A card that an arrow joins to this one in the right direction, and its ports.
    fn end(&self, id: &str, downstream: bool) -> Result<(&Peer, &manifest::Ports), Error> {
        let peer = self.peer(id)?;
        let known = self
            .ports
            .peers
            .get(&peer.id)
            .filter(|_| if downstream { peer.downstream } else { peer.upstream });
        Ok((
            peer,
            &known.ok_or(Code::NotConnected.because("The arrow to that card points the other way."))?.ports,
        ))
    }

    pub(super) fn describe_ports(&mut self, _: &Request) -> Answer {
        result(self.own_ports())
    }

    pub(super) fn list_peers(&mut self, _: &Request) -> Answer {
        result(self.peer_infos())
    }

    /// The output that a request names, if its data fit.
    fn own_output(&self, request: &Request) -> Result<Port, Error> {
        let output = find(&self.manifest.ports.outputs, request.text("port"), "output")?;
        if output.retain && envelope::is_over(request.raw("data"), RETAINED_UNITS) {
            return Err(envelope::too_large("value of a retained output", RETAINED_UNITS));
        }
        types::fits(output, request.raw("data")).map(|()| output.clone())
    }

    fn retain(&mut self, output: &Port, data: &str) {
        if output.retain {
            let value = with_raw(json!({"at": self.now.0}), "data", data);
            self.ask(Ask::Store(RETAINED, Act::Set(retained_key(&output.id))), &value, |protocol, heard| {
                heard.err().into_iter().for_each(|error| protocol.write_console("warn", &error.message));
            });
        }
    }

    /// The peer, its input and the value as that gets it, or nothing if no input fits.
    fn route(
        &self,
        to: &str,
        output: &Port,
        named: Option<&str>,
        data: &str,
    ) -> Result<Option<(Peer, String, String)>, Error> {
        let (peer, ports) = self.end(to, true)?;
        named.map(|id| find(&ports.inputs, id, "input")).transpose()?;
        let Some(input) = types::pick(&ports.inputs, output, named) else { return Ok(None) };
        builtin::permission(&peer.kind, &input.id).map(|permission| self.require(permission)).transpose()?;
        let coerced = types::coerce(output, input, data)?;
        // A community card's host trusts neither the check nor the conversion, and makes both again.
        let message = || with_raw(json!({"output": output.id, "input": input.id}), "data", data);
        Ok(Some((peer.clone(), input.id.clone(), if is_custom(peer) { message() } else { coerced })))
    }

    pub(super) fn emit(&mut self, request: &Request) -> Answer {
        let (id, output, data) = (request.id, self.own_output(request)?, request.raw("data"));
        self.retain(&output, data);
        let routes = self
            .peers
            .iter()
            .filter_map(|peer| self.route(&peer.id.0.to_string(), &output, None, data).ok()?);
        let routes: Vec<_> = routes.collect();
        if routes.is_empty() {
            return result(json!({"delivered": 0}));
        }
        let tally = Rc::new(Cell::new((routes.len(), 0)));
        for route in routes {
            let tally = tally.clone();
            self.deliver(
                route,
                Box::new(move |protocol, sent| {
                    let (left, delivered) = tally.get();
                    tally.set((left - 1, delivered + usize::from(sent.is_ok())));
                    if let (0, delivered) = tally.get() {
                        protocol.answer(id, result(json!({"delivered": delivered})));
                    }
                }),
            );
        }
        Ok(Reply::Later)
    }

    pub(super) fn send(&mut self, request: &Request) -> Answer {
        let (id, output, data) = (request.id, self.own_output(request)?, request.raw("data"));
        self.retain(&output, data);
        let Some(route) = self.route(request.text("to"), &output, request.params["input"].as_str(), data)?
        else {
            return result(json!({"delivered": 0}));
        };
        self.deliver(
            route,
            Box::new(move |it, sent| it.answer(id, sent.and_then(|()| result(json!({"delivered": 1}))))),
        );
        Ok(Reply::Later)
    }

    fn deliver(&mut self, (peer, input, payload): (Peer, String, String), mut then: Afterwards) {
        // The sender does not wait for the user. What it is not told goes to its console.
        if peer.terms.ask && peer.terms.excused.is_empty() {
            then(self, Ok(()));
            then = Box::new(|it, sent| {
                sent.err().into_iter().for_each(|error| it.write_console("warn", &error.message))
            });
        }
        if is_custom(&peer) {
            return self.call(Call::new(&peer, PORT_MESSAGE, payload), |it, heard| then(it, heard.map(drop)));
        }
        let (from, needs_state) = (peer.id, builtin::needs_state(&peer.kind, &input));
        let go_on = move |protocol: &mut Self, state: Result<bytes::Bytes, Error>| {
            let data = serde_json::from_str(&payload).unwrap_or_default();
            match state.and_then(|state| builtin::calls(&peer.kind, &input, data, &state)) {
                Ok(calls) => protocol.call_each(peer, calls, then),
                Err(error) => then(protocol, Err(error)),
            }
        };
        if needs_state { self.ask(Ask::Read(from), "", go_on) } else { go_on(self, Ok(Default::default())) }
    }

    fn call_each(&mut self, peer: Peer, mut calls: Vec<(&'static str, Value)>, then: Afterwards) {
        let Some((tool, arguments)) = calls.pop() else { return then(self, Ok(())) };
        let mut call = Call::new(&peer, tool, arguments);
        call.ends_at_progress = true;
        self.call(call, move |protocol, heard| match heard {
            Ok(_) => protocol.call_each(peer, calls, then),
            Err(error) => then(protocol, Err(error)),
        });
    }

    pub(super) fn request_port(&mut self, request: &Request) -> Answer {
        let (peer, ports) = self.end(request.text("to"), true)?;
        let input = find(&ports.inputs, request.text("input"), "input")?;
        let response = input.response.clone().filter(|_| input.mode == Mode::Request);
        let response = response.ok_or(Code::NotFound.because("That input takes no requests."))?;
        types::fits(input, request.raw("data"))?;
        let timeout = request.number("timeoutMs").unwrap_or(REQUEST_MS);
        let payload = with_raw(json!({"input": input.id, "timeoutMs": timeout}), "data", request.raw("data"));
        let mut call = Call::new(peer, PORT_REQUEST, payload);
        call.until = Some(self.now.after(Duration::from_millis(timeout)));
        self.call_for(request.id, call, move |_, reply| {
            let reply =
                Object::from_bytes(&reply).ok_or(Code::Internal.because("The answer cannot be read."))?;
            if let Some(error) = reply.string("error") {
                return Err(Code::Internal.because(wire::text::clip(&error, 4000)));
            }
            let data = reply.get("data").unwrap_or("null");
            types::validate(&response.r#type, response.schema.as_ref(), data)?;
            Ok(Reply::Json(with_raw(json!({}), "data", data)))
        })
    }

    pub(super) fn read_port(&mut self, request: &Request) -> Answer {
        let (peer, ports) = self.end(request.text("from"), false)?;
        let (peer, output) = (peer.clone(), find(&ports.outputs, request.text("port"), "output")?.clone());
        builtin::permission(&peer.kind, &output.id).map(|permission| self.require(permission)).transpose()?;
        match (peer.kind.as_str(), output.id.as_str()) {
            _ if !output.retain => result(Value::Null),
            _ if is_custom(&peer) => self.call_for(
                request.id,
                Call::new(&peer, PORT_READ, json!({"port": output.id})),
                move |_, kept| {
                    let Some(kept) = Object::from_bytes(&kept) else { return result(Value::Null) };
                    let (data, at) =
                        (kept.get("data").unwrap_or("null"), kept.get("at").and_then(|at| at.parse().ok()));
                    types::fits(&output, data)?;
                    Ok(Reply::Json(with_raw(json!({"at": at.unwrap_or(0_u64)}), "data", data)))
                },
            ),
            (_, "reply") => self.call_for(request.id, super::agents::look(&peer, 1), |_, seen| {
                let reply = parse::<Value>(&seen)?["reply"].take();
                result(json!(reply["text"].as_str().map(|text| json!({"data": text, "at": reply["at"]}))))
            }),
            (kind, _) => {
                let topic = if kind == "agent" { Topic::Activity } else { Topic::State };
                self.ask_for(request.id, Ask::Read(peer.id), "", move |protocol, state| {
                    let value = builtin::output(&peer.kind, topic, &state);
                    result(json!(value.map(|(_, data)| json!({"data": data, "at": protocol.now.0}))))
                })
            }
        }
    }
}
