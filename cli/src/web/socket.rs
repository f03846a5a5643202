//! One page's WebSocket, and the jobs that share it.

use std::collections::HashMap;

use bytes::{Buf, Bytes};
use futures_util::{SinkExt, StreamExt};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    sync::mpsc,
    task::JoinHandle,
};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{
        Message,
        protocol::{Role, WebSocketConfig},
    },
};
use wire::{
    home::Home,
    limits::MESSAGE_BYTES,
    link::Frame,
    terminal::Input,
    web::{Event, Order},
};

use super::{export, jobs, live, login, picker, running::Running, terminal, view};
use crate::{Result, add};

/// Jobs that one page may have open. Each terminal on the screen is one.
const JOBS: usize = 256;

/// One job's way to the page.
#[derive(Clone)]
pub(super) struct Out {
    job: u32,
    queue: mpsc::Sender<Message>,
}

impl Out {
    pub(super) async fn send(&self, event: Event) -> Result<()> {
        Ok(self.queue.send(serde_json::to_string(&(self.job, event))?.into()).await?)
    }

    pub(super) async fn bytes(&self, bytes: &[u8]) -> Result<()> {
        Ok(self.queue.send([&self.job.to_le_bytes(), bytes].concat().into()).await?)
    }
}

struct Job {
    task: JoinHandle<()>,
    terminal: Option<terminal::Handle>,
    command: Option<Running>,
}

impl Drop for Job {
    fn drop(&mut self) {
        // A terminal ends by itself, once its last keys are sent.
        if self.terminal.is_none() {
            self.task.abort();
        }
    }
}

struct Jobs {
    home: Home,
    queue: mpsc::Sender<Message>,
    open: HashMap<u32, Job>,
}

pub(super) async fn serve(home: Home, stream: impl AsyncRead + AsyncWrite + Unpin) {
    let largest = Some(2 * MESSAGE_BYTES);
    let config = WebSocketConfig::default()
        .max_message_size(largest)
        .max_frame_size(largest)
        .read_buffer_size(16 << 10);
    let (mut sink, mut source) =
        WebSocketStream::from_raw_socket(stream, Role::Server, Some(config)).await.split();
    let (queue, mut queued) = mpsc::channel(32);
    let mut jobs = Jobs { home, queue, open: HashMap::new() };
    let writing = async {
        while let Some(message) = queued.recv().await {
            sink.feed(message).await.ok()?;
            if queued.is_empty() {
                sink.flush().await.ok()?;
            }
        }
        Some(())
    };
    let reading = async {
        loop {
            match source.next().await?.ok()? {
                Message::Text(text) => jobs.obey(&text).await?,
                Message::Binary(bytes) => jobs.type_keys(bytes)?,
                _ => {}
            }
        }
    };
    let _: Option<()> = tokio::select! { ended = writing => ended, ended = reading => ended };
}

impl Jobs {
    /// `None` if the message cannot be from our page.
    async fn obey(&mut self, text: &str) -> Option<()> {
        let (job, order): (u32, &serde_json::value::RawValue) = serde_json::from_str(text).ok()?;
        let out = Out { job, queue: self.queue.clone() };
        let outcome = match serde_json::from_str(order.get()) {
            Ok(order) => self.start(out.clone(), order),
            // Our page sends what the user typed, which may be no name.
            Err(error) => Err(error.to_string().split(" at line 1 column ").next()?.into()),
        };
        match outcome {
            Ok(()) => Some(()),
            Err(reason) => out.send(Event::Failed(reason)).await.ok(),
        }
    }

    fn start(&mut self, out: Out, order: Order) -> std::result::Result<(), String> {
        let (home, page) = (self.home.clone(), out.clone());
        match order {
            Order::Cancel => {
                self.open.remove(&out.job).iter().flat_map(|job| &job.command).for_each(Running::cancel)
            }
            Order::Resize(size) => {
                self.terminal(out.job, |terminal| terminal.send(Input::Resize(size).into()))
            }
            Order::Drawn(bytes) => self.terminal(out.job, |terminal| terminal.drawn(bytes)),
            Order::Live => self.spawn(out, None, live::serve(home, page))?,
            Order::Ask { request, payload } => {
                self.spawn(out, None, jobs::ask(home, page, request, payload))?
            }
            Order::Run { workspace, arguments, input } => {
                let (job, running) = (out.job, Running::default());
                self.spawn(out, None, jobs::run(home, page, running.clone(), workspace, arguments, input))?;
                self.open.entry(job).and_modify(|job| job.command = Some(running));
            }
            Order::Warnings(path) => self.spawn(out, None, async move {
                let path = add::folder::real(&path).unwrap_or(path);
                page.send(Event::Warnings(add::folder::warnings(&path))).await
            })?,
            Order::Export { query, csv } => self.spawn(out, None, export::offer(home, page, query, csv))?,
            Order::Folder(path) => self.spawn(out, None, picker::list(page, path))?,
            Order::View(card) => {
                let (handle, work) = view::open(home, page, card);
                self.spawn(out, Some(handle), work)?
            }
            Order::Login { cli, size } => {
                let (handle, inputs) = terminal::Handle::new();
                self.spawn(out, Some(handle), login::run(page, cli, size, inputs))?
            }
            Order::Terminal { card, size } => {
                let (handle, work) = terminal::open(home, page, card, size);
                self.spawn(out, Some(handle), work)?
            }
        }
        Ok(())
    }

    fn spawn(
        &mut self,
        out: Out,
        terminal: Option<terminal::Handle>,
        work: impl Future<Output = Result<()>> + Send + 'static,
    ) -> std::result::Result<(), String> {
        self.open.retain(|_, job| !job.task.is_finished());
        if self.open.len() >= JOBS {
            return Err(format!("this page has {JOBS} requests open, which is the limit; try again"));
        }
        let job = out.job;
        let task = tokio::spawn(async move {
            let _ = out
                .send(work.await.map_or_else(|error| Event::Failed(error.to_string()), |()| Event::Done))
                .await;
        });
        self.open.insert(job, Job { task, terminal, command: None });
        Ok(())
    }

    fn terminal(&self, job: u32, act: impl FnOnce(&terminal::Handle)) {
        if let Some(terminal) = self.open.get(&job).and_then(|job| job.terminal.as_ref()) {
            act(terminal);
        }
    }

    fn type_keys(&self, mut bytes: Bytes) -> Option<()> {
        let job = bytes.try_get_u32_le().ok()?;
        self.terminal(job, |terminal| terminal.send(Frame::new(Input::Keys, bytes)));
        Some(())
    }
}
