//! Joins a terminal on the page to its card's host.

use std::sync::Arc;

use futures_util::FutureExt;
use tokio::sync::{Semaphore, mpsc};
use wire::{
    client::Client,
    control::{CardRef, Request},
    home::Home,
    host::Stream,
    link::{self, Descriptors, Frame, Reader},
    terminal::{Input, Output, Size},
    web::Event,
};

use super::socket::Out;
use crate::{Result, session::unexpected};

/// No more output is added to a batch of this size.
const BATCH_BYTES: usize = 64 << 10;

pub(super) struct Handle {
    /// Only the user fills this, and no key may be lost.
    input: mpsc::UnboundedSender<Frame<Input>>,
    /// Bytes that the page has drawn, and that have not been waited for yet.
    pub(super) drawn: Arc<Semaphore>,
}

impl Handle {
    pub(super) fn new() -> (Self, mpsc::UnboundedReceiver<Frame<Input>>) {
        let (input, inputs) = mpsc::unbounded_channel();
        (Self { input, drawn: Arc::new(Semaphore::new(0)) }, inputs)
    }

    pub(super) fn send(&self, input: Frame<Input>) {
        let _ = self.input.send(input);
    }

    pub(super) fn drawn(&self, bytes: u32) {
        self.drawn.add_permits((bytes as usize).min(Semaphore::MAX_PERMITS - self.drawn.available_permits()));
    }
}

/// The work ends with the program, or when the handle is dropped.
pub(super) fn open(
    home: Home,
    page: Out,
    card: CardRef,
    size: Option<Size>,
) -> (Handle, impl Future<Output = Result<()>>) {
    let (handle, mut inputs) = Handle::new();
    let drawn = handle.drawn.clone();
    let work = async move {
        let request = Request::Open { card, stream: Stream::Terminal };
        let socket =
            Client::connect(&home).await?.ask(request).await?.descriptors.pop().ok_or_else(unexpected)?;
        let (reader, mut writer) = link::split::<Output, Input>(socket, Descriptors::Refuse)?;
        writer.send(Input::Open(size)).await?;
        let typing = async {
            while let Some(input) = inputs.recv().await {
                writer.send(input).await?;
            }
            Ok(())
        };
        tokio::select! { ended = typing => ended, ended = draw(reader, &page, &drawn) => ended }
    };
    (handle, work)
}

/// Sends what output there is, and reads no more until the page has drawn it. If that takes long, the host skips
/// ahead to a fresh screen.
async fn draw(mut reader: Reader<Output>, page: &Out, drawn: &Semaphore) -> Result<()> {
    let mut batch = Vec::new();
    loop {
        let next = match batch.len() {
            0 => Some(reader.next().await?),
            BATCH_BYTES.. => None,
            _ => reader.next().now_or_never().transpose()?,
        };
        if !batch.is_empty() && !matches!(next, Some(Some(Frame { header: Output::Draw, .. }))) {
            let batch = std::mem::take(&mut batch);
            page.bytes(&batch).await?;
            drawn.acquire_many(batch.len().try_into()?).await?.forget();
        }
        let Some(next) = next else { continue };
        let Some(Frame { header, payload, .. }) = next else { return Ok(()) };
        match header {
            Output::Screen(size) => page.send(Event::Screen(size.bounded())).await?,
            Output::Resized(size) => page.send(Event::Resized(size.bounded())).await?,
            Output::Draw => {}
        }
        batch.extend_from_slice(&payload);
    }
}
