//! Requests by which the user reaches into a card. Each is recorded before anything is handed over.

use std::{os::unix::net::UnixStream, sync::Arc};

use bytes::Bytes;
use confine::Stdio;
use policy::{decide::Party, edit};
use wire::{
    control::{CardRef, Exec, Request, Response},
    host::{Channel, Down, Stream},
    ids::CardId,
    kind::Gift,
    link::Frame,
    record::Verdict,
};

use super::{Outcome, Session, cards};
use crate::{
    keeper::Cell,
    outbox::Outbox,
    router::{Duty, Router},
};

pub(super) fn record(
    router: &mut Router,
    card: CardId,
    op: &str,
    reason: &str,
    content: &[u8],
) -> Result<u64, String> {
    let entry = router.entry(Party::User, Party::Card(card), op, Verdict::Allow);
    router.ledger.record(entry.because(reason), content)
}

impl Session {
    pub(super) async fn open(&self, card: CardRef, stream: Stream) -> Outcome {
        let checked = self.shared.router.with(move |router| {
            let node = edit::find(&router.canvas, &card)?;
            let (name, kind) = (node.name(), &node.card.kind);
            match stream {
                Stream::Mcp if !node.takes(Gift::Tools) => {
                    Err(format!("{name} is a {kind} card, and only agents use tools; try `quiver add agent NAME --external`"))
                }
                Stream::Terminal if !node.has_terminal() => Err(format!("{name} has no terminal; `quiver add terminal NAME` makes one")),
                Stream::View if !node.is_guest() && !node.takes(Gift::Ports) => Err(format!("{name} has nothing to draw")),
                _ => Ok(node.card.id),
            }
        });
        let id = checked.await?;
        cards::ready(&self.shared, id).await?;
        let (ours, theirs) = UnixStream::pair().map_err(|error| error.to_string())?;
        let given = self.shared.router.with(move |router| {
            let outbox = router.outbox(id).ok_or("the card has just stopped; try again")?.clone();
            record(
                router,
                id,
                "attach",
                match stream {
                    Stream::Mcp => "MCP over stdio",
                    Stream::Terminal => "its terminal",
                    Stream::View => "its view",
                },
                &[],
            )?;
            outbox.push(Frame::with_descriptors(Down::Give(Channel::Stream(stream)), vec![theirs.into()]));
            Ok(())
        });
        given.await?;
        Ok(Frame::with_descriptors(Response::Descriptors, vec![ours.into()]))
    }

    pub(super) async fn call(&mut self, card: CardRef, tool: String, arguments: Bytes) -> Outcome {
        let (router, outbox) = (self.shared.router.clone(), Outbox::default());
        let queue = outbox.clone();
        let port = router
            .with(|router| Ok(router.open_port(Party::User, Duty::Calls, queue, Arc::default())))
            .await?;
        let outcome = async {
            router.with(move |router| router.call_as_user(port, &card, &tool, arguments)).await?;
            tokio::select! {
                Frame { header: Down::Reply { outcome, .. }, payload, .. } = outbox.next() => Ok(Frame::new(Response::Reply(outcome), payload)),
                _ = self.reader.next() => Err("the call was cancelled".into()),
            }
        };
        let outcome = outcome.await;
        router.run(move |router| router.close_port(port)).await;
        outcome
    }

    pub(super) async fn exec(&mut self, exec: Exec) -> Outcome {
        let Exec { card, command, workdir, terminal } = exec;
        let card = cards::find(&self.shared, card).await?;
        let id = card.id;
        let cell = Cell::borrow(&self.shared, id).await.ok_or_else(|| {
            format!("{} runs no program, so it has no sandbox; use a terminal card", card.name)
        })??;

        let (program, words) = (
            command.first().cloned().ok_or("there is no command to run")?,
            serde_json::Value::from(&command[..]),
        );
        self.shared
            .router
            .with(move |router| record(router, id, "exec", &program, words.to_string().as_bytes()))
            .await?;
        let stdio = terminal.map_or(Stdio::Pipes, |(rows, columns)| Stdio::Terminal { rows, columns });
        let (child, descriptors) = cell.run(command, workdir, stdio).await?;
        let mut is_wanted =
            self.send(Frame::with_descriptors(Response::Descriptors, descriptors)).await.is_ok();
        let status = loop {
            if !is_wanted {
                child.signal(rustix::process::Signal::KILL.as_raw());
            }
            tokio::select! {
                status = child.exited() => break status,
                request = self.reader.next(), if is_wanted => match request {
                    Ok(Some(Frame { header: Request::Signal(signal), .. })) => child.signal(signal),
                    _ => is_wanted = false,
                },
            }
        };
        cell.witness.iter().for_each(|witness| witness.look_soon());
        cell.give_back().await;
        Ok(Response::Exited(status).into())
    }

    pub(super) async fn dial(&self, card: CardRef, port: u16) -> Outcome {
        let card = cards::find(&self.shared, card).await?;
        let (id, name) = (card.id, card.name);
        let cell = self.shared.router.with(move |router| Ok(router.presence(id)?.cell.upgrade())).await?;
        let cell = cell.ok_or_else(|| format!("{name} has no running sandbox; `quiver status` says why"))?;
        if cell.is_ours(port) {
            return Err(format!(
                "port {port} inside {name} is Quiver's own; `quiver status` lists the ports of its programs"
            ));
        }
        self.shared
            .router
            .with(move |router| record(router, id, "forward", &format!("port {port}"), &[]))
            .await?;
        let socket = cell.sandbox.dial(port).await.map_err(|error| error.to_string())?;
        Ok(Frame::with_descriptors(Response::Descriptors, vec![socket]))
    }
}
