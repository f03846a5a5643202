//! Ways to use tools from outside: `quiver endpoint`, `mcp` and `call`.

use std::{
    io::{self, Read},
    net::Shutdown,
    os::unix::net::UnixStream,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
};

use serde_json::{Value, json};
use wire::{
    control::{Request, Response},
    host::{Outcome, Stream},
    ids::Name,
    json::Object,
    limits::MESSAGE_BYTES,
    lines::over_limit,
    link::Frame,
};

use crate::{
    Result,
    inside::tunnel::pump,
    output,
    session::{Session, unexpected},
};

#[derive(clap::Args)]
pub(crate) struct Endpoint {
    agent: Name,
    /// Replace the token and the address. The old ones stop working at once
    #[arg(long)]
    renew: bool,
}

impl Endpoint {
    pub(crate) async fn run(self, session: &Session) -> Result<()> {
        let request = Request::Endpoint { card: session.card(self.agent), renew: self.renew };
        let Response::Endpoint(endpoint) = session.ask(request).await? else { return Err(unexpected()) };
        session.show(&endpoint, || {
            let header = format!("Authorization: Bearer {}", endpoint.token);
            let rows = [
                ("Quiver's tools", &endpoint.url),
                ("MCP servers' tools", &endpoint.third_party_url),
                ("header", &header),
            ];
            output::table(rows.map(|(label, value)| [label.into(), value.clone()]));
        })
    }
}

/// Copies bytes between standard input and output and the agent's host, which does the parsing.
pub(crate) async fn serve_stdio(session: &Session, agent: Name) -> Result<()> {
    let request = Request::Open { card: session.card(agent.clone()), stream: Stream::Mcp };
    let mut host = UnixStream::from(
        session.connect().await?.ask(request).await?.descriptors.pop().ok_or_else(unexpected)?,
    );
    let (mut to_host, input_ended) = (host.try_clone()?, Arc::new(AtomicBool::new(false)));
    let ended = input_ended.clone();
    std::thread::spawn(move || {
        ended.store(pump(io::stdin().lock(), &mut to_host).is_ok(), SeqCst);
        to_host.shutdown(Shutdown::Write)
    });
    let mut chunk = vec![0; 64 << 10];
    while let Ok(count @ 1..) = host.read(&mut chunk) {
        output::write(&chunk[..count]);
    }
    if input_ended.load(SeqCst) {
        Ok(())
    } else {
        Err(format!("{agent} was stopped or removed; start this command again").into())
    }
}

#[derive(clap::Args)]
pub(crate) struct Call {
    card: Name,
    /// As `quiver status CARD` lists it
    tool: String,
    /// A JSON object, or - to read one from standard input
    #[arg(default_value = "{}")]
    arguments: String,
}

impl Call {
    pub(crate) async fn run(self, session: &Session) -> Result<()> {
        let arguments = arguments(self.arguments)?;
        let request = Request::Call { card: session.card(self.card), tool: self.tool };
        let reply = session.connect().await?.ask(Frame::new(request, arguments)).await?;
        let Response::Reply(outcome) = reply.header else { return Err(unexpected()) };
        let text = String::from_utf8_lossy(&reply.payload);
        let result = match outcome {
            Outcome::Result => text.into_owned(),
            Outcome::Text => json!({"content": [{"type": "text", "text": text}]}).to_string(),
            Outcome::Error | Outcome::Failed | Outcome::NoSuchTool => {
                return Err(text.trim_start_matches("Quiver: ").into());
            }
        };
        show_result(session, result)
    }
}

/// The text itself, or all of standard input for `-`.
pub(crate) fn or_input(given: String) -> Result<String> {
    if given != "-" {
        return Ok(given);
    }
    let mut bytes = Vec::new();
    if io::stdin().take(MESSAGE_BYTES as u64 + 1).read_to_end(&mut bytes)? > MESSAGE_BYTES {
        return Err(format!("{}; send less at once", over_limit("standard input")).into());
    }
    Ok(String::from_utf8(bytes).map_err(|_| "standard input is not UTF-8; convert it first")?)
}

/// A JSON object from the command line, or from standard input for `-`.
pub(crate) fn arguments(given: String) -> Result<String> {
    let arguments = or_input(given)?;
    if Object::parse(&arguments).is_none() {
        return Err(r#"the arguments must be one JSON object, as in '{"text": "hello"}'"#.into());
    }
    Ok(arguments)
}

/// Prints an MCP result, and fails if it is an error.
pub(crate) fn show_result(session: &Session, result: String) -> Result<()> {
    let parsed: Value = serde_json::from_str(&result)?;
    if session.json {
        output::json(&String::from_utf8_lossy(&wire::json::one_line(result.into())));
    } else {
        for part in parsed["content"].as_array().into_iter().flatten() {
            output::write(
                output::quoted("", &part["text"].as_str().map_or_else(|| part.to_string(), String::from))
                    .as_bytes(),
            );
        }
    }
    if parsed["isError"] == true { Err("the tool reported an error".into()) } else { Ok(()) }
}
