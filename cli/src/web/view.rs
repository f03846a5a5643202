//! Joins what the page shows of a card to that card's `Stream::View`. The messages are their own business.

use std::io::ErrorKind;

use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader},
    net::UnixStream,
    sync::Semaphore,
};
use wire::{
    client::Client,
    control::{CardRef, Request},
    home::Home,
    host::Stream,
    limits::MESSAGE_BYTES,
};

use super::{socket::Out, terminal::Handle};
use crate::{Result, session::unexpected};

/// How far the page may fall behind, by what it has acknowledged with `Order::Drawn`, before the host is held up.
const AHEAD_BYTES: usize = 128 << 10;

/// The work ends with the card's host, or when the handle is dropped.
pub(super) fn open(home: Home, page: Out, card: CardRef) -> (Handle, impl Future<Output = Result<()>>) {
    let (handle, mut inputs) = Handle::new();
    let drawn = handle.drawn.clone();
    drawn.add_permits(AHEAD_BYTES);
    let work = async move {
        let request = Request::Open { card, stream: Stream::View };
        let socket =
            Client::connect(&home).await?.ask(request).await?.descriptors.pop().ok_or_else(unexpected)?;
        let socket = std::os::unix::net::UnixStream::from(socket);
        socket.set_nonblocking(true)?;
        let (reader, mut writer) = UnixStream::from_std(socket)?.into_split();
        let telling = async {
            while let Some(input) = inputs.recv().await {
                let length = u32::try_from(input.payload.len())?.to_le_bytes();
                if writer.write_all(&[&length[..], &input.payload].concat()).await.is_err() {
                    break;
                }
            }
            Ok(())
        };
        tokio::select! { ended = telling => ended, ended = show(BufReader::new(reader), &page, &drawn) => ended }
    };
    (handle, work)
}

async fn show(mut reader: impl AsyncRead + Unpin, page: &Out, drawn: &Semaphore) -> Result<()> {
    loop {
        let length = match reader.read_u32_le().await {
            Err(error) if matches!(error.kind(), ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset) => {
                return Ok(());
            }
            length => length?,
        };
        if length as usize > MESSAGE_BYTES {
            return Err(format!(
                "the card drew more than {} at once",
                wire::text::size(MESSAGE_BYTES as u64)
            )
            .into());
        }
        let mut message = vec![0; length as usize];
        reader.read_exact(&mut message).await?;
        page.bytes(&message).await?;
        drawn.acquire_many(length).await?.forget();
    }
}
