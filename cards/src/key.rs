//! One key of the user's ssh-agent. The request to the agent is built here, around the card's own key, so no
//! caller can name another key or ask for anything but a signature.

use std::{
    io::{self, Read, Write},
    os::unix::net::UnixStream,
    time::Duration,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::Deserialize;
use serde_json::json;
use wire::{
    canvas::{Card, Spec},
    home::Home,
    kind::{BuiltinTool, Gift, Kind, Runs, Tools},
    outside::{FINGERPRINT, PUBLIC_KEY, SIGN},
};

/// The setting with the agent's socket, as it was when the card was added.
pub const AGENT: &str = "agent";

const REQUEST_IDENTITIES: u8 = 11;
const SIGN_REQUEST: u8 = 13;
const SIGN_RESPONSE: u8 = 14;
const ANSWER_BYTES: u32 = 256 << 10;
/// A hardware key waits for a touch.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Deserialize)]
struct Sign {
    data: String,
    flags: u32,
}

pub(crate) fn kind() -> Kind {
    let properties = json!({"data": {"type": "string"}, "flags": {"type": "integer"}});
    let tool =
        BuiltinTool::new(SIGN, true, "Signs base64 data with the key.", properties, &["data", "flags"]);
    Kind { runs: Runs::Reader(sign), tools: Tools::Builtin(vec![tool]), ..crate::resource("key", Gift::Key) }
}

/// Answers with the agent's whole response, in base64.
fn sign(card: &Card, _: &Home, tool: &str, arguments: &[u8]) -> Result<String, String> {
    let Sign { data, flags } = crate::parse(tool, arguments)?;
    let data = BASE64_STANDARD.decode(data).map_err(|error| format!("the data is not base64: {error}"))?;
    let (mut agent, key) = holder(&card.spec)?;
    let request = [&[SIGN_REQUEST][..], &counted(&key), &counted(&data), &flags.to_be_bytes()].concat();
    match exchange(&mut agent, &request)? {
        answer if answer.first() == Some(&SIGN_RESPONSE) => Ok(BASE64_STANDARD.encode(answer)),
        _ => Err("your ssh-agent refused to sign: the key needs a confirmation, or is limited to some hosts"
            .into()),
    }
}

/// Fails, with the cause, unless an agent has the card's key now.
pub fn check(spec: &Spec) -> Result<(), String> {
    holder(spec).map(drop)
}

/// A connection to the agent that has the key, and the key.
fn holder(spec: &Spec) -> Result<(UnixStream, Vec<u8>), String> {
    let setting = |name| spec.settings.get(name).cloned();
    let key = setting(PUBLIC_KEY).and_then(|line| BASE64_STANDARD.decode(line.split(' ').nth(1)?).ok());
    let key = key.ok_or("the card has no public key; remove it and add it again")?;
    // After a new login the agent is elsewhere, and a kernel that was started since knows where.
    let paths: Vec<_> = setting(AGENT).into_iter().chain(std::env::var("SSH_AUTH_SOCK").ok()).collect();
    let mut agent = paths.iter().find_map(|path| UnixStream::connect(path).ok()).ok_or_else(|| {
        format!(
            "no ssh-agent is running at {}; start one and load the key with `ssh-add`. If its socket has moved, add the key card again",
            paths.first().map_or("SSH_AUTH_SOCK", String::as_str)
        )
    })?;
    let (listed, wanted) = (exchange(&mut agent, &[REQUEST_IDENTITIES])?, counted(&key));
    if !listed.windows(wanted.len()).any(|part| part == wanted) {
        return Err(format!(
            "the key {} is not loaded in your ssh-agent, or the agent is locked; load it with `ssh-add`",
            setting(FINGERPRINT).unwrap_or_default()
        ));
    }
    Ok((agent, key))
}

fn exchange(agent: &mut UnixStream, request: &[u8]) -> Result<Vec<u8>, String> {
    let mut talk = || {
        agent.set_read_timeout(Some(PATIENCE))?;
        agent.set_write_timeout(Some(PATIENCE))?;
        agent.write_all(&counted(request))?;
        let mut length = [0; 4];
        agent.read_exact(&mut length)?;
        let length = Some(u32::from_be_bytes(length)).filter(|length| *length <= ANSWER_BYTES);
        let mut answer = vec![0; length.ok_or(io::ErrorKind::InvalidData)? as usize];
        agent.read_exact(&mut answer).map(|()| answer)
    };
    talk().map_err(|error| format!("your ssh-agent did not answer: {error}; check it with `ssh-add -l`"))
}

fn counted(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_be_bytes(), bytes].concat()
}
