//! How the user's own MCP client acts as an agent: `quiver endpoint` and `mcp`.

use std::{
    io::{self, Read},
    net::Shutdown,
    os::unix::net::UnixStream,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
};

use wire::{
    control::{Request, Response},
    host::Stream,
    ids::Name,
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
