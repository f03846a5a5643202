//! The client of one MCP server.
//!
//! rmcp opens the connection. Tool lists and calls then pass as raw JSON, since its types would change them.

#![forbid(unsafe_code)]

mod calls;
mod fingerprint;
mod listing;
mod opening;
mod output;
pub mod remote;
mod server;
mod vetting;

use std::{
    io::{self, ErrorKind},
    os::fd::OwnedFd,
    sync::Arc,
};

use tokio::net::unix::pipe;
use wire::{
    host::{Channel, Down, Up},
    link::{Frame, Sender},
    mutex::lock,
};

use crate::{calls::Calls, listing::Listing, opening::Memo, server::Server};

/// Runs until the kernel closes the link. Nothing in this loop waits for the server.
pub fn run() -> wire::host::Running {
    Box::pin(follow_link())
}

async fn follow_link() -> io::Result<()> {
    let (mut link, up) = wire::host::connect()?;
    let Some(Frame { header: Down::Start(start), .. }) = link.next().await? else { return Ok(()) };
    let mut calls = None;
    while let Some(Frame { header, payload, descriptors }) = link.next().await? {
        match (header, &calls) {
            (Down::Give(Channel::Pipes), None) => {
                let server = attach(descriptors, Memo::parse(&start.memo), &up)?;
                calls = Some(Calls::new(server, up.clone()));
            }
            (Down::Call { id, tool, wants_progress, .. }, Some(calls)) => {
                calls.start(id, tool, payload, wants_progress);
            }
            (Down::Cancel { id }, Some(calls)) => calls.cancel(id),
            _ => {}
        }
    }
    Ok(())
}

/// Starts to talk to the server. If that ever ends, the kernel is told why.
fn attach(pipes: Vec<OwnedFd>, memo: Memo, up: &Sender<Up>) -> io::Result<Arc<Server>> {
    let [input, output] = <[OwnedFd; 2]>::try_from(pipes).map_err(|_| ErrorKind::InvalidData)?;
    for pipe in [&input, &output] {
        rustix::io::ioctl_fionbio(pipe, true)?;
    }
    let gauge = input.try_clone()?;
    // The checking forms use a kind of `stat` that a host may not call.
    let input = pipe::Sender::from_owned_fd_unchecked(input)?;
    let output = pipe::Receiver::from_owned_fd_unchecked(output)?;
    let (server, up) = (Server::new(input, gauge), up.clone());
    let attached = server.clone();
    tokio::spawn(async move {
        // A task of its own, so that a reply does not poll it.
        let mut keeper = tokio::spawn(keep_open(server.clone(), memo, up.clone()));
        let (reason, ended) = tokio::select! {
            biased;
            reason = &mut keeper => (reason.unwrap_or_else(|error| error.to_string()), false),
            ended = output::read(&server, output, &up) => match ended {
                Ok(()) => ("the server closed its output".into(), true),
                Err(error) => (format!("the server's output cannot be read: {error}"), false),
            },
        };
        keeper.abort();
        let mut retry = false;
        if ended && !server.is_open() {
            let next;
            (next, retry) = memo.after_exit(server.was_probed());
            up.send(Up::Remember(next.as_str().into()).into()).await?;
        }
        up.send(Up::Fail { reason, retry }.into()).await
    });
    Ok(attached)
}

/// Opens the server and keeps its tools on offer. Returns only why that failed.
async fn keep_open(server: Arc<Server>, memo: Memo, up: Sender<Up>) -> String {
    let opened = match opening::open(&server, memo).await {
        Ok(opened) => opened,
        Err(reason) => return reason,
    };
    if opened.memo != memo {
        let _ = up.send(Up::Remember(opened.memo.as_str().into()).into()).await;
    }
    let _ = up.send(Up::Introduce(opened.software).into()).await;
    let mut listing = Listing::new(server.clone(), up.clone(), opened.has_tools);
    let _subscription = if opened.must_subscribe { Some(listing.subscribe().await) } else { None };
    if let Err(reason) = listing.offer().await {
        return reason;
    }
    server.set_open();
    let _ = up.send(Up::Ready.into()).await;
    match listing.follow().await {}
}
