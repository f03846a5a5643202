//! `quiver web`: the canvas in a browser. It is a client of the kernel, as every other command is.

mod export;
mod folders;
mod frame;
mod guard;
mod http;
mod jobs;
mod live;
mod login;
mod page;
mod picker;
mod running;
mod socket;
mod terminal;
mod view;
mod window;

use std::{net::Ipv4Addr, sync::Arc, time::Duration};

use serde_json::json;
use tokio::{net::TcpListener, sync::Semaphore};
use wire::home::Home;

use crate::{Result, output, session::Session};

/// Connections that have not become a WebSocket. More wait their turn.
const CONNECTIONS: usize = 128;

#[derive(clap::Args)]
pub(crate) struct Web {
    /// The port on 127.0.0.1. Without it, a free one is chosen
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    port: u16,
    /// Serve the window of quiver-desktop, and end when standard input does
    #[arg(long, hide = true, conflicts_with = "port")]
    window: bool,
}

struct Server {
    home: Home,
    page: page::Page,
    token: String,
    is_window: bool,
}

fn secret() -> Result<String> {
    let mut secret = [0; 32];
    getrandom::fill(&mut secret).map_err(|error| format!("cannot make a token: {error}"))?;
    Ok(hex::encode(secret))
}

impl Web {
    pub(crate) async fn run(self, session: &Session) -> Result<()> {
        let (page, home) = (page::Page::find()?, Home::find()?);
        let listener = if self.window {
            window::end_with_input();
            window::listen(&home).await?
        } else {
            TcpListener::bind((Ipv4Addr::LOCALHOST, self.port)).await.map_err(|error| {
                format!("cannot listen on port {}: {error}; choose another --port", self.port)
            })?
        };
        session.connect().await?;

        let server = Arc::new(Server { home, page, token: secret()?, is_window: self.window });
        let mut url = format!("http://{}/?token={}", listener.local_addr()?, server.token);
        url.extend(session.workspace.iter().map(|workspace| format!("#{workspace}")));
        let mut said = json!({"url": url});
        if self.window {
            said["storage"] = serde_json::to_value(window::storage(&server.home))?;
        }
        session.show(&said, || {
            output::line(&url);
            output::warn("Open this link in a browser, and keep it to yourself: whoever has it acts as you.");
            output::warn("Ctrl+C stops serving the page. The cards keep running.");
        })?;

        let seats = Arc::new(Semaphore::new(CONNECTIONS));
        loop {
            let seat = seats.clone().acquire_owned().await?;
            match listener.accept().await {
                Ok((stream, _)) => drop(tokio::spawn(http::serve(server.clone(), stream, seat))),
                Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
            }
        }
    }
}
