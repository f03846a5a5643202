//! `quiver send`: a prompt for an agent.

use std::time::Duration;

use serde_json::{Value, json};
use wire::{
    control::{Request, Response},
    host::Outcome,
    ids::Name,
    link::Frame,
    view::{Activity, AgentStatus, State},
};

use crate::{
    Result, output,
    session::{Session, unexpected},
};

/// A shorter wait needs no explaining. It is also the least time between two looks at the agent.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub(crate) struct Send {
    agent: Name,
    /// The prompt, or - to read it from standard input
    text: String,
    /// Also wait for the turn to end, and print the agent's answer
    #[arg(long)]
    wait: bool,
    /// Give up after this long, as in 90s or 10m. A prompt that is still queued is then withdrawn
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    timeout: Option<Duration>,
}

impl Send {
    pub(crate) async fn run(self, session: &Session) -> Result<()> {
        let agent = &self.agent;
        match session.lookup(agent).await? {
            Some(card) if card.unconfined && card.kind == "agent" => {
                return Err(format!("{agent} runs outside Quiver, so give it the prompt there").into());
            }
            Some(card) if card.kind != "agent" => {
                let status = session.command(&format!("status {agent}"));
                return Err(
                    format!("{agent} is a {}, not an agent; `{status}` lists its tools", card.kind).into()
                );
            }
            _ => {}
        }
        let text = crate::call::or_input(self.text)?;
        let seconds = self.timeout.map(|timeout| timeout.as_secs_f64());
        let arguments = json!({"text": text, "wait": self.wait, "timeout_seconds": seconds}).to_string();
        let call = Request::Call { card: session.card(agent.clone()), tool: "agent_send".into() };
        let mut client = session.connect().await?;
        let reply = tokio::select! {
            reply = client.ask(Frame::new(call, arguments)) => reply?,
            () = async { let _ = explain(session, agent).await; std::future::pending().await } => return Ok(()),
        };
        let said = String::from_utf8_lossy(&reply.payload);
        match reply.header {
            Response::Reply(Outcome::Text) if self.wait => {
                show_answer(session, agent, &serde_json::from_str(&said)?)
            }
            Response::Reply(Outcome::Text) => session.said(&[format!("sent the prompt to {agent}")]),
            Response::Reply(_) => Err(said.trim_start_matches("Quiver: ").into()),
            _ => Err(unexpected()),
        }
    }
}

/// Says on standard error what holds things up, whenever that changes.
async fn explain(session: &Session, agent: &Name) -> Result<()> {
    let mut changes = session.connect().await?;
    changes.ask(Request::Watch).await?;
    let mut told = None;
    loop {
        tokio::time::sleep(PATIENCE).await;
        let Some(card) = session.lookup(agent).await? else { return Ok(()) };
        let news = match card.activity.filter(|_| card.state == State::Ready) {
            None => Some(format!("waiting for {agent}: it is starting")),
            Some(Activity { status: AgentStatus::NeedsInput, question, .. }) => {
                let attach = session.command(&format!("attach {agent}"));
                let question = question.as_deref().unwrap_or("it has asked a question");
                Some(format!("waiting for you to answer {agent} in `{attach}`: {question}"))
            }
            Some(activity) => activity.waiting.map(|why| format!("waiting for {agent}: {why}")),
        };
        if news != told {
            news.iter().for_each(|news| output::warn(wire::text::visible(news)));
            told = news;
        }
        changes.next().await?;
    }
}

fn show_answer(session: &Session, agent: &Name, report: &Value) -> Result<()> {
    session.show(report, || {
        let text = report["answer"].as_str().or(report["screen"].as_str()).unwrap_or_default();
        output::write(output::quoted("", text).as_bytes());
    })?;
    let how = match report["status"].as_str() {
        Some("finished" | "idle") => return Ok(()),
        Some("exited") => "has exited",
        _ => "has not finished in time",
    };
    Err(format!(
        "{agent} took the prompt, but {how}; `{}` says more",
        session.command(&format!("status {agent}"))
    )
    .into())
}
