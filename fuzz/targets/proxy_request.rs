//! What a sandbox says to its net-host: HTTP, SOCKS5 and ssh-agent requests. And the swapping of secrets in a body.
//! All of it stays in memory, or on a socket pair. Nothing is resolved or dialled.

#![cfg_attr(fuzzing, no_main)]

#[allow(dead_code)]
#[path = "../../hosts/net-host/src/keys.rs"]
mod keys;
#[path = "../../hosts/net-host/src/swap.rs"]
mod swap;

use std::net::IpAddr;

use base64::{Engine, prelude::BASE64_STANDARD};
use http_body_util::BodyExt;
use hyper::{Request, body::Incoming};
use net_host::fuzzed;
use quiver_fuzz::{Trickle, assert_printable, block_on, contains, first_line, pieces, serve_http, with_body};
use serde_json::Value;
use tokio::{io::AsyncWriteExt, net::UnixStream, sync::mpsc};
use wire::{
    host::{Outcome, Up},
    mutex::lock,
    site::{Host, Rule},
};

quiver_fuzz::target!(check);

fn check(data: &[u8]) {
    match data {
        [5, ..] => block_on(socks(data)),
        [0, ..] => block_on(ssh_agent(data)),
        [b'=', rest @ ..] => block_on(swapped(rest)),
        [b' ', typed @ ..] => rule(&String::from_utf8_lossy(typed)),
        _ => block_on(serve_http(data, async |request| http(request))),
    }
}

/// The kernel decides on the same host that would be dialled, and no resolver can take a name for an address.
fn assert_one_spelling(host: &Host, port: u16) {
    assert_ne!(port, 0);
    assert_eq!(host.to_string().parse().as_ref(), Ok(host));
    match host {
        Host::Address(address) => assert_eq!(*address, address.to_canonical()),
        Host::Name(name) => {
            assert!(name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_' | b'.')));
            let is_number =
                |part: &str| part.starts_with("0x") || part.bytes().all(|byte| byte.is_ascii_digit());
            assert!(name.parse::<IpAddr>().is_err() && !name.split('.').all(is_number), "{name}");
        }
    }
}

fn rule(typed: &str) {
    match typed.parse::<Rule>() {
        Ok(rule) => {
            assert_eq!(rule.to_string().parse().as_ref(), Ok(&rule));
            assert!(rule.is_any_public() || rule.covers(&rule.host, rule.ports()[0]) != rule.wildcard);
        }
        Err(why) => assert!(fuzzed::refusal(&why.to_string()).headers().contains_key("quiver-reason")),
    }
}

fn http(mut request: Request<Incoming>) {
    match fuzzed::http_target(request.method(), request.uri()) {
        Ok((host, port)) => {
            assert_one_spelling(&host, port);
            // hyper's own reading of the address, which a server behind the proxy would share.
            assert_eq!(request.uri().host().unwrap().parse(), Ok(host));
            assert!(request.uri().port_u16().is_none_or(|named| named == port));
        }
        Err(why) => assert!(fuzzed::refusal(&why).headers().contains_key("quiver-reason")),
    }
    fuzzed::strip(request.headers_mut());
    let has = |name| request.headers().contains_key(name);
    assert!(!has("proxy-authorization") && !has("connection") && !has("upgrade"));
    assert!(!(has("content-length") && has("transfer-encoding")));
}

async fn socks(stream: &[u8]) {
    let (mut whole, mut cut) =
        (tokio::io::join(stream, Vec::new()), tokio::io::join(Trickle::new(stream), Vec::new()));
    let target = fuzzed::socks_target(&mut whole).await.ok();
    assert_eq!(fuzzed::socks_target(&mut cut).await.ok(), target);
    assert_eq!(whole.writer(), cut.writer());
    if let Some(Some((host, port))) = target {
        assert_one_spelling(&host, port);
        // What follows the port is the tunnel's, and must be left unread.
        assert!(stream[..stream.len() - whole.reader().len()].ends_with(&port.to_be_bytes()));
    }
}

/// The kernel is asked to sign only with the key that the card holds, and only what the client sent.
async fn ssh_agent(stream: &[u8]) {
    let ((near, mut far), (kernel, mut asked)) = (UnixStream::pair().unwrap(), mpsc::channel(1));
    let keys = keys::Keys::new(kernel);
    far.write_all(stream).await.unwrap();
    // The agent drops the question of a client that has left. This one ends by being refused.
    far.write_all(&[0; 4]).await.unwrap();
    far.shutdown().await.unwrap();
    let answer = async {
        while let Some(frame) = asked.recv().await {
            match frame.header {
                Up::Keys { id } => keys.answer(id, Outcome::Text, b"held ssh-ed25519 a2V5"),
                Up::Call { id, card, .. } => {
                    let arguments: Value = serde_json::from_slice(&frame.payload).unwrap();
                    let data = BASE64_STANDARD.decode(arguments["data"].as_str().unwrap()).unwrap();
                    let sent = [b"\x0d\0\0\0\x03key", &(data.len() as u32).to_be_bytes()[..], &data].concat();
                    assert!(card.unwrap() == "held" && contains(&[stream, &[0; 4]].concat(), &sent));
                    assert_eq!(arguments.as_object().unwrap().len(), 3);
                    assert_printable(arguments["purpose"].as_str().unwrap());
                    keys.answer(id, Outcome::Text, b"c2lnbmVk");
                }
                _ => {}
            }
        }
    };
    let mut nowhere = tokio::io::sink();
    let read = async {
        let _ = tokio::io::copy(&mut far, &mut nowhere).await;
    };
    tokio::select! {
        biased;
        _ = keys.serve(near) => {}
        _ = async { tokio::join!(answer, read) } => {}
    }
}

/// The first line has the secrets, with spaces between them. No cut in the body lets one through.
async fn swapped(data: &[u8]) {
    let (secrets, body) = first_line(data);
    let secrets: Vec<_> = secrets.split(|byte| *byte == b' ').filter(|it| !it.is_empty()).take(4).collect();
    let swap = || {
        let mut swap = swap::Swap::default();
        // No secret has a space, so none can be made of a mask and its neighbours.
        secrets.iter().for_each(|secret| swap.add(*secret, " "));
        swap
    };
    let read = async |body| swap::Swapped::new(body, swap()).collect().await.unwrap().to_bytes();
    let streamed = with_body(&pieces(body), read).await;
    assert_eq!(streamed, swap().whole(body));
    assert!(!secrets.iter().any(|secret| contains(&streamed, secret)));
}
