//! Connected agents and terminals: their status, output and input, and the subscriptions to their news.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde::Serialize;
use serde_json::{Value, json};
use wire::{
    ask::{Ask, Topic},
    grant,
    host::{Peer, Up},
    ids::CardId,
    view::{Activity, AgentStatus},
};

use super::{
    Protocol,
    envelope::Request,
    error::{Answer, Code, Error, Reply, result},
    kernel::{Call, parse},
};

/// Changes of status that are remembered for each agent.
const HISTORY: usize = 1000;
const SCREEN_LINES: u64 = 100;
const RUN_MS: u64 = 30_000;
/// How long a prompt may wait in an agent's queue.
const QUEUE_SECONDS: u64 = 3600;

#[derive(Default)]
pub(super) struct Agents {
    pub(super) watched: BTreeMap<CardId, History>,
    /// Those whose first status is on its way.
    unknown: BTreeSet<CardId>,
    /// The requests that wait for that, each with the agent that it asks about, if only one.
    early: Vec<(u64, Option<String>)>,
    heard: Vec<CardId>,
    /// The agents that the card has been told of.
    told: Vec<(CardId, String)>,
}

/// Each status that an agent has had since this card's start, and from when. It is never empty.
pub(super) struct History(pub(super) VecDeque<(AgentStatus, u64)>);

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Turn {
    /// Nothing, if it was under way when the history began.
    pub(super) started_at: Option<u64>,
    pub(super) ended_at: Option<u64>,
    pub(super) ended_as: Option<AgentStatus>,
    /// It began with a prompt, and not with the answer to a question.
    #[serde(skip)]
    pub(super) is_prompted: bool,
}

impl History {
    pub(super) fn status(&self) -> AgentStatus {
        self.0.back().map_or(AgentStatus::Idle, |(status, _)| *status)
    }

    pub(super) fn turns(&self) -> impl Iterator<Item = Turn> {
        let working = self.0.iter().enumerate().filter(|(_, (status, _))| *status == AgentStatus::Working);
        working.map(|(at, (_, from))| {
            let (before, after) = (at.checked_sub(1).and_then(|at| self.0.get(at)), self.0.get(at + 1));
            Turn {
                started_at: before.map(|_| *from),
                ended_at: after.map(|(_, from)| *from),
                ended_as: after.map(|(status, _)| *status),
                is_prompted: before.is_some_and(|(status, _)| *status != AgentStatus::NeedsInput),
            }
        })
    }
}

fn is_agent(peer: &Peer) -> bool {
    peer.kind == "agent"
}

fn is_runner(peer: &Peer) -> bool {
    is_agent(peer) || peer.kind == "terminal"
}

pub(super) fn harness(peer: &Peer) -> &str {
    peer.cli.as_deref().unwrap_or(if is_agent(peer) { "custom" } else { "shell" })
}

/// It is answered with the `screen`, and for an agent with the last `reply`.
pub(super) fn look(peer: &Peer, lines: u64) -> Call {
    let tool = if is_agent(peer) { "agent_read" } else { "terminal_read" };
    Call::new(peer, tool, json!({"lines": lines, "structured": true}))
}

pub(super) fn prompt_arguments(text: &Value) -> Value {
    json!({"text": text, "when_busy": "queue", "timeout_seconds": QUEUE_SECONDS})
}

impl Protocol {
    pub(super) fn review_agents(&mut self) {
        let runners = self.peers.iter().filter(|peer| is_runner(peer) && self.may(grant::AGENTS_READ));
        let runners: BTreeMap<_, _> = runners.map(|peer| (peer.id, is_agent(peer))).collect();
        self.agents.watched.retain(|id, _| runners.contains_key(id));
        for (id, is_agent) in runners {
            if !is_agent {
                self.agents.watched.entry(id).or_insert(History([(AgentStatus::Idle, self.now.0)].into()));
            } else if !self.agents.watched.contains_key(&id) && self.agents.unknown.insert(id) {
                self.ask(Ask::Read(id), "", move |protocol, heard| {
                    protocol.agents.unknown.remove(&id);
                    heard.into_iter().for_each(|activity| _ = protocol.learn_status(id, &activity));
                    protocol.answer_early();
                });
            }
        }
        self.tell_agents();
    }

    fn tell_agents(&mut self) {
        let listed = self.peers.iter().filter(|peer| self.agents.watched.contains_key(&peer.id));
        let listed: Vec<_> = listed.map(|peer| (peer.id, peer.name.to_string())).collect();
        if std::mem::replace(&mut self.agents.told, listed) != self.agents.told
            && self.may(grant::AGENTS_READ)
        {
            self.news("agents.changed", json!({"agents": self.agent_infos()}));
        }
    }

    fn news(&mut self, topic: &str, data: Value) {
        if self.topics.contains(topic) {
            self.event(topic, data);
        }
    }

    /// Returns the status before and the new one, if it has changed.
    fn learn_status(&mut self, id: CardId, activity: &[u8]) -> Option<(Option<AgentStatus>, AgentStatus)> {
        self.peers.iter().find(|peer| peer.id == id && self.may(grant::AGENTS_READ))?;
        let status = parse::<Option<Activity>>(activity).ok()?.map_or(AgentStatus::Idle, |it| it.status);
        let History(history) = self.agents.watched.entry(id).or_insert(History(VecDeque::new()));
        let before = history.back().map(|(status, _)| *status);
        if before == Some(status) {
            return None;
        }
        history.push_back((status, self.now.0));
        history.drain(..history.len().saturating_sub(HISTORY));
        self.tell_agents();
        Some((before, status))
    }

    pub(super) fn on_activity(&mut self, from: CardId, activity: &[u8]) {
        let Some((before, status)) = self.learn_status(from, activity) else { return };
        let (id, at) = (from.0.to_string(), self.now.0);
        self.news("agents.status", json!({"agentId": id, "status": status, "at": at}));
        let phase = match (before, status) {
            (_, AgentStatus::Working) => Some("start"),
            (Some(AgentStatus::Working), AgentStatus::Finished | AgentStatus::NeedsInput) => Some("end"),
            _ => None,
        };
        phase
            .into_iter()
            .for_each(|phase| self.news("agents.turn", json!({"agentId": id, "phase": phase, "at": at})));
        self.on_builtin_output(from, Topic::Activity, activity);
    }

    pub(super) fn on_output(&mut self, from: CardId, text: &[u8]) {
        let text = String::from_utf8_lossy(text);
        self.news("agents.output", json!({"agentId": from.0.to_string(), "text": text, "at": self.now.0}));
    }

    pub(super) fn subscribe(&mut self, request: &Request) -> Answer {
        let is_allowed = |topic: &&str| match *topic {
            "storage.changed" => true,
            "agents.output" => self.may(grant::AGENTS_OUTPUT),
            _ => self.may(grant::AGENTS_READ),
        };
        let topics: Vec<_> = request.texts("topics").filter(is_allowed).collect();
        if topics.contains(&"agents.output") {
            let ids = request.texts("agentIds").map(|id| self.runner(id, None).map(|peer| peer.id));
            let ids = ids.collect::<Result<Vec<_>, _>>()?;
            if ids.is_empty() {
                return Err(Code::InvalidParams.because("The topic agents.output needs `agentIds`."));
            }
            self.listen(ids);
        }
        self.topics.extend(topics.iter().map(|topic| (*topic).into()));
        result(json!({"topics": topics}))
    }

    pub(super) fn unsubscribe(&mut self, request: &Request) -> Answer {
        self.topics.retain(|topic| request.texts("topics").all(|gone| gone != topic));
        if !self.topics.contains("agents.output") {
            self.listen(Vec::new());
        }
        Ok(Reply::Done)
    }

    fn listen(&mut self, ids: Vec<CardId>) {
        if std::mem::replace(&mut self.agents.heard, ids.clone()) != ids {
            self.tell(Up::Listen(ids));
        }
    }

    /// A connected agent or terminal. `wanted` is the kind, if only one will do.
    pub(super) fn runner(&self, id: &str, wanted: Option<&str>) -> Result<&Peer, Error> {
        let peer =
            Some(self.peer(id)?).filter(|peer| wanted.map_or(is_runner(peer), |kind| peer.kind == kind));
        peer.ok_or_else(|| {
            Code::NotFound.because(format!("That card is no {}.", wanted.unwrap_or("agent or terminal")))
        })
    }

    fn agent_infos(&self) -> Vec<Value> {
        let infos = self.peers.iter().filter_map(|peer| {
            let history = self.agents.watched.get(&peer.id)?;
            let mut info = json!({
                "id": peer.id.0.to_string(),
                "name": peer.name,
                "harness": harness(peer),
                "kind": if is_agent(peer) { "ai" } else { "shell" },
                "status": history.status(),
                "connected": true,
            });
            if let Some(Turn { started_at: Some(at), ended_at: None, .. }) = history.turns().last() {
                info["turnStartedAt"] = at.into();
            }
            let has_ended =
                |turn: &Turn| matches!(turn.ended_as, Some(AgentStatus::Finished | AgentStatus::NeedsInput));
            if let Some(turn) = history.turns().filter(has_ended).last() {
                info["lastTurn"] = json!(turn);
            }
            Some(info)
        });
        infos.collect()
    }

    /// With an `agentId`, only that one.
    pub(super) fn list_agents(&mut self, request: &Request) -> Answer {
        self.agents.early.push((request.id, request.params["agentId"].as_str().map(Into::into)));
        self.answer_early();
        Ok(Reply::Later)
    }

    fn answer_early(&mut self) {
        if !self.agents.unknown.is_empty() {
            return;
        }
        for (request, only) in std::mem::take(&mut self.agents.early) {
            let infos = self.agent_infos();
            let found = match only {
                None => Some(infos.into()),
                Some(id) => infos.into_iter().find(|info| info["id"] == id),
            };
            self.answer(
                request,
                found.ok_or(Code::NotFound.because("No such agent is connected.")).and_then(result),
            );
        }
    }

    pub(super) fn read_screen(&mut self, request: &Request) -> Answer {
        let call = look(
            self.runner(request.text("agentId"), None)?,
            request.number("lines").unwrap_or(SCREEN_LINES),
        );
        self.call_for(request.id, call, |_, seen| result(json!({"text": parse::<Value>(&seen)?["screen"]})))
    }

    pub(super) fn last_reply(&mut self, request: &Request) -> Answer {
        self.call_for(request.id, look(self.runner(request.text("agentId"), None)?, 1), |_, seen| {
            let reply = &parse::<Value>(&seen)?["reply"];
            result(json!({"text": reply["text"], "at": reply["at"]}))
        })
    }

    pub(super) fn prompt(&mut self, request: &Request) -> Answer {
        let mut arguments = prompt_arguments(&request.params["text"]);
        if request.text("whenBusy") == "fail" {
            arguments["when_busy"] = "fail".into();
        }
        let is_inserted = request.params["submit"] == false;
        if is_inserted {
            arguments["submit"] = false.into();
        }
        let mut call =
            Call::new(self.runner(request.text("agentId"), Some("agent"))?, "agent_send", arguments);
        call.ends_at_progress = true;
        self.call_for(request.id, call, move |_, said| {
            let is_queued = parse::<Value>(&said).is_ok_and(|progress| progress["message"] == "queued");
            result(json!({"delivered": if is_queued { "queued" } else if is_inserted { "inserted" } else { "sent" }}))
        })
    }

    pub(super) fn run_command(&mut self, request: &Request) -> Answer {
        let seconds = request.number("timeoutMs").unwrap_or(RUN_MS) as f64 / 1000.0;
        let arguments =
            json!({"command": request.text("command"), "timeout_seconds": seconds, "structured": true});
        let call =
            Call::new(self.runner(request.text("agentId"), Some("terminal"))?, "terminal_run", arguments);
        self.call_for(request.id, call, |_, report| result(parse(&report)?))
    }

    pub(super) fn type_text(&mut self, request: &Request) -> Answer {
        let enter = if request.params["submit"] == true { "\r" } else { "" };
        let arguments = json!({"raw": format!("{}{enter}", request.text("text"))});
        let call = Call::new(
            self.runner(request.text("agentId"), Some("terminal"))?,
            "terminal_send_keys",
            arguments,
        );
        self.call_for(request.id, call, |_, _| Ok(Reply::Done))
    }
}
