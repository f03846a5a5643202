//! Printing a community card's console.

use std::time::Duration;

use serde::Deserialize;
use serde_json::json;
use wire::{
    client::Client,
    control::{CardRef, Request, Response},
    home::Home,
    link::Frame,
    text::clip,
    view::State,
};

use crate::{
    Result, output,
    session::{Session, unexpected},
};

const PAUSE: Duration = Duration::from_millis(100);

#[derive(Deserialize)]
struct Line {
    seq: u64,
    level: String,
    text: String,
}

/// How far it has been read. Each process of the card numbers its lines anew.
#[derive(Default)]
pub(super) struct Console {
    process: Option<u32>,
    after: u64,
    problem: Option<String>,
}

impl Console {
    /// Prints until the card or the kernel is gone. Dropping the future loses no line.
    pub(super) async fn follow(&mut self, session: &Session, card: &CardRef) -> Result<()> {
        loop {
            // This must not start a kernel that the user has stopped.
            let mut client = Client::connect(&Home::find()?).await?;
            let status = Request::Status { workspace: Some(card.workspace.clone()), measure: false };
            let Response::Status(status) = client.ask(status).await?.header else { return Err(unexpected()) };
            let view = status.cards.into_iter().find(|view| view.name == card.name);
            let view = view.ok_or_else(|| format!("{} was removed; run this again to add it", card.name))?;

            let problem = view.problem.filter(|_| view.state != State::Ready).map(|problem| problem.reason);
            if let Some(reason) = problem.as_ref().filter(|_| problem != self.problem) {
                print(session, "stopped", reason);
            }
            self.problem = problem;
            if view.state == State::Ready {
                let process = view.host_pids.first().copied();
                if std::mem::replace(&mut self.process, process) != process {
                    self.after = 0;
                }
                let call = Request::Call { card: card.clone(), tool: "user.console".into() };
                let reply = client.ask(Frame::new(call, json!({"after": self.after}).to_string())).await;
                // The call fails when the card starts again, which the next round sees.
                let lines = reply.ok().and_then(|it| serde_json::from_slice::<Vec<Line>>(&it.payload).ok());
                for Line { seq, level, text } in lines.unwrap_or_default() {
                    print(session, &level, &text);
                    self.after = seq;
                }
            }
            tokio::time::sleep(PAUSE).await;
        }
    }
}

fn print(session: &Session, level: &str, text: &str) {
    if session.json {
        output::json(&json!({"level": level, "text": text}).to_string());
    } else {
        let margin = format!("{:>7} | ", wire::text::visible(&clip(level, 7)));
        output::write(output::quoted(&margin, text).as_bytes());
    }
}
