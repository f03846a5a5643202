//! The ssh-agent that a sandbox sees. It lists the card's keys and asks the kernel for signatures, and refuses all
//! else. The protocol is that of draft-ietf-sshm-ssh-agent.

use std::{
    collections::HashMap,
    io,
    sync::{
        Mutex,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use base64::{Engine, prelude::BASE64_STANDARD};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::UnixStream,
    sync::oneshot,
};
use wire::{
    host::{Outcome, Up},
    ids::CallId,
    link::{Frame, Sender},
    outside::SIGN,
};

use crate::lock;

const FAILURE: u8 = 5;
const REQUEST_IDENTITIES: u8 = 11;
const IDENTITIES_ANSWER: u8 = 12;
const SIGN_REQUEST: u8 = 13;
const EXTENSION: u8 = 27;
const USERAUTH_REQUEST: u8 = 50;
const REQUEST_BYTES: u32 = 64 << 10;
/// Tunnels count from 1.
const FIRST_ID: CallId = 1 << 62;

type Client = BufReader<UnixStream>;

pub(crate) struct Keys {
    kernel: Sender<Up>,
    next_id: AtomicU64,
    asked: Mutex<HashMap<CallId, oneshot::Sender<(Outcome, String)>>>,
}

impl Keys {
    pub(crate) fn new(kernel: Sender<Up>) -> Self {
        Self { kernel, next_id: AtomicU64::new(FIRST_ID), asked: Mutex::default() }
    }

    pub(crate) fn owns(id: CallId) -> bool {
        id >= FIRST_ID
    }

    pub(crate) fn answer(&self, id: CallId, outcome: Outcome, payload: &[u8]) {
        if let Some(asker) = lock(&self.asked).remove(&id) {
            let _ = asker.send((outcome, String::from_utf8_lossy(payload).into()));
        }
    }

    pub(crate) async fn serve(&self, client: UnixStream) -> io::Result<()> {
        let mut client = BufReader::new(client);
        loop {
            let length = client.read_u32().await?;
            if !(1..=REQUEST_BYTES).contains(&length) {
                self.refuse(format!("an ssh-agent request has 1 to {REQUEST_BYTES} bytes")).await;
                return Ok(());
            }
            let mut request = vec![0; length as usize];
            client.read_exact(&mut request).await?;
            let answer = match request.split_first() {
                Some((&REQUEST_IDENTITIES, _)) => Some(identities(&self.held(&mut client).await?)),
                Some((&SIGN_REQUEST, body)) => self.sign(&mut client, body).await?,
                // ssh offers one on every connection, and does without.
                Some((&EXTENSION, _)) => None,
                _ => self.refuse("a key card only signs: keys cannot be added, removed or locked").await,
            };
            client.write_all(&counted(&answer.unwrap_or(vec![FAILURE]))).await?;
        }
    }

    /// Each key that the card has now, after the name of its card.
    async fn held(&self, client: &mut Client) -> io::Result<Vec<(String, Vec<u8>)>> {
        let (_, lines) = self.ask(client, |id| Up::Keys { id }.into()).await?;
        let key = |line: &str| {
            let mut words = line.split(' ');
            Some((words.next()?.into(), BASE64_STANDARD.decode(words.nth(1)?).ok()?))
        };
        Ok(lines.lines().filter_map(key).collect())
    }

    async fn sign(&self, client: &mut Client, mut body: &[u8]) -> io::Result<Option<Vec<u8>>> {
        let (Some(key), Some(data), Ok(flags)) = (string(&mut body), string(&mut body), body.try_into())
        else {
            return Ok(self.refuse("the request for a signature is malformed").await);
        };
        let Some((card, _)) = self.held(client).await?.into_iter().find(|(_, held)| held == key) else {
            return Ok(self.refuse("no arrow gives this key").await);
        };
        let (purpose, flags, data) = (purpose(data), u32::from_be_bytes(flags), BASE64_STANDARD.encode(data));
        let arguments = format!(r#"{{"purpose":"{purpose}","flags":{flags},"data":"{data}"}}"#);
        let call = |id| Up::Call { id, tool: SIGN.into(), card: Some(card.clone()), wants_progress: false };
        match self.ask(client, |id| Frame::new(call(id), arguments)).await? {
            (Outcome::Text, signed) => Ok(BASE64_STANDARD.decode(signed).ok()),
            // The protocol has no place for a cause.
            (_, why) => {
                self.tell(Up::Remark(format!("{card} did not sign: {why}"))).await;
                Ok(None)
            }
        }
    }

    /// A client that leaves takes its question with it.
    async fn ask(
        &self,
        client: &mut Client,
        frame: impl FnOnce(CallId) -> Frame<Up>,
    ) -> io::Result<(Outcome, String)> {
        let (id, (asker, answered)) = (self.next_id.fetch_add(1, Relaxed), oneshot::channel());
        lock(&self.asked).insert(id, asker);
        let _ = self.kernel.send(frame(id)).await;
        let has_left = async { client.fill_buf().await.map_or(true, <[u8]>::is_empty) };
        tokio::select! {
            answer = answered => answer.map_err(io::Error::other),
            true = has_left => {
                lock(&self.asked).remove(&id);
                self.tell(Up::Cancel { id }).await;
                Err(io::ErrorKind::UnexpectedEof.into())
            }
        }
    }

    async fn refuse(&self, reason: impl Into<String>) -> Option<Vec<u8>> {
        self.tell(Up::Refused { op: "key.use".into(), reason: reason.into() }).await;
        None
    }

    async fn tell(&self, message: Up) {
        let _ = self.kernel.send(message.into()).await;
    }
}

fn identities(keys: &[(String, Vec<u8>)]) -> Vec<u8> {
    let each = keys.iter().flat_map(|(card, key)| [counted(key), counted(card.as_bytes())].concat());
    [IDENTITIES_ANSWER].into_iter().chain((keys.len() as u32).to_be_bytes()).chain(each).collect()
}

/// What a signature of this data is good for. It needs no escaping in JSON.
fn purpose(data: &[u8]) -> String {
    let word = |bytes: &[u8]| -> String {
        let plain =
            |b: &u8| if b.is_ascii_alphanumeric() || b"._@-".contains(b) { char::from(*b) } else { '?' };
        bytes.iter().take(64).map(plain).collect()
    };
    let signed = || string(data.strip_prefix(b"SSHSIG").as_mut()?);
    let login = || {
        let mut rest = data;
        string(&mut rest)?;
        string(rest.strip_prefix(&[USERAUTH_REQUEST]).as_mut()?)
    };
    match (signed(), login()) {
        (Some(b"git"), _) => "a git commit or tag".into(),
        (Some(namespace), _) => format!("a signature in the namespace {}", word(namespace)),
        (None, Some(user)) => format!("an SSH login as {}", word(user)),
        (None, None) => "data of an unknown kind".into(),
    }
}

/// Takes one counted string from the front.
fn string<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (length, after) = rest.split_first_chunk()?;
    let (found, after) = after.split_at_checked(u32::from_be_bytes(*length) as usize)?;
    *rest = after;
    Some(found)
}

fn counted(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_be_bytes(), bytes].concat()
}
