//! An agent's MCP server, and the screen of a terminal.

#![forbid(unsafe_code)]

pub mod adapter;
pub mod agent;
mod gateway;
pub mod terminal;

use std::io::{self, ErrorKind};

use wire::{
    host::{Channel, Down, Outcome, Stream, Up},
    json::Object,
    link::Frame,
    mutex::lock,
};

pub use crate::gateway::OWN_TOOL_REFUSAL;
use crate::{
    agent::{Agent, Memo, Setup},
    gateway::Gateway,
    terminal::Terminal,
};

/// Runs until the kernel closes the link. Nothing in this loop waits for a client.
pub fn run() -> wire::host::Running {
    Box::pin(follow_link())
}

async fn follow_link() -> io::Result<()> {
    let (mut link, up) = wire::host::connect()?;
    let Some(Frame { header: Down::Start(start), .. }) = link.next().await? else { return Ok(()) };
    let is_agent = start.token.is_some();
    let setup = match Setup::read(&start.setup) {
        Ok(setup) => setup,
        Err(why) => {
            let reason = format!("its adapter cannot be used: {why}");
            let _ = up.send(Up::Fail { reason, retry: false }.into()).await;
            Setup::default()
        }
    };
    let mut gateway = Gateway::new(start.token, setup.tool_pair, up.clone());
    // A hold can come before the terminal does.
    let (mut terminal, mut hold) = (None, None);
    let (mut peers, mut canvas_mode, mut is_heard) = (Vec::new(), false, false);
    while let Some(Frame { header, payload, mut descriptors }) = link.next().await? {
        let mut given = || descriptors.pop().ok_or(io::Error::from(ErrorKind::InvalidData));
        match header {
            Down::Own(card) => {
                canvas_mode = card.spec.canvas_mode;
                gateway.show(peers.clone(), canvas_mode);
            }
            Down::View(now) => {
                peers = now;
                gateway.show(peers.clone(), canvas_mode);
            }
            Down::Answer { id, denial: None } => gateway.reply(id, Outcome::Text, payload),
            Down::Answer { id, .. } => {
                gateway.reply(id, Outcome::Failed, [b"Quiver: ", &payload[..], b"."].concat().into())
            }
            Down::Reply { id, outcome } => gateway.reply(id, outcome, payload),
            Down::Progress { id } => gateway.progress(id, payload),
            Down::Give(Channel::Endpoint) => gateway.serve_http(given()?)?,
            Down::Give(Channel::Stream(Stream::Mcp)) => gateway.serve_stream(given()?)?,
            Down::Give(Channel::Terminal) if is_agent => {
                let agent = Agent::start(given()?, setup.clone(), Memo::read(&start.memo), up.clone())?;
                agent.pty.set_heard(is_heard);
                gateway.agent.insert(agent).hold(hold.clone());
            }
            Down::Give(Channel::Terminal) => {
                terminal.insert(Terminal::start(given()?, up.clone())?).pty().set_heard(is_heard)
            }
            Down::Heard(now) => {
                is_heard = now;
                let agents = gateway.agent.iter().map(|agent| &*agent.pty);
                agents.chain(terminal.as_ref().map(Terminal::pty)).for_each(|pty| pty.set_heard(now));
            }
            Down::Hold(reason) => {
                hold = reason;
                gateway.agent.iter().for_each(|agent| agent.hold(hold.clone()));
            }
            other => match (other, &gateway.agent, &terminal) {
                (Down::Give(Channel::Stream(Stream::Terminal)), Some(agent), _) => agent.pty.attach(given()?),
                (Down::Call { id, tool, caller, .. }, Some(agent), _) => {
                    // A community card that may prompt may not therefore read, so it cannot wait for the answer.
                    let is_card = peers.iter().any(|peer| Some(peer.id) == caller && peer.kind == "card");
                    let narrowed =
                        Object::from_bytes(&payload).filter(|_| is_card).map(|it| it.replace("wait", None));
                    agent.call(
                        id,
                        &tool,
                        narrowed.as_ref().map_or(&payload[..], String::as_bytes),
                        caller.is_none(),
                    )
                }
                (Down::Cancel { id }, Some(agent), _) => agent.cancel(id),
                (Down::Give(Channel::Stream(Stream::Terminal)), _, Some(terminal)) => {
                    terminal.attach(given()?)
                }
                (Down::Call { id, tool, .. }, _, Some(terminal)) => terminal.call(id, &tool, payload),
                (Down::Cancel { id }, _, Some(terminal)) => terminal.cancel(id),
                _ => {}
            },
        }
    }
    Ok(())
}
