//! A line of the log, and the masking of secrets in what the log keeps.

#![cfg_attr(fuzzing, no_main)]
#![allow(dead_code)]

#[path = "../../kernel/src/log/chain.rs"]
mod chain;
#[path = "../../kernel/src/mask.rs"]
mod mask;

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use quiver_fuzz::{contains, first_line};
use wire::{json::quote, limits::SECRET_BYTES, record::Entry, time::Time};

quiver_fuzz::target!(check);

fn check(data: &[u8]) {
    match data {
        [b'=', rest @ ..] => masked(rest),
        [b'@', typed @ ..] => drop(Time::parse(&String::from_utf8_lossy(typed), Time(1 << 40))),
        _ => {
            // A damaged file can hold any line.
            let _ = (chain::unseal(data), chain::start_of(data), chain::changing(data));
            serde_json::from_slice(data).iter().for_each(|entry| sealed(entry, data.len()));
        }
    }
}

/// No text in an entry can forge a record or a change, and no byte of its line can be changed unseen.
fn sealed(entry: &Entry, number: usize) {
    let (seq, time, prev) = (number as u64, Time(1 << 40), &chain::Head::default().hash);
    let unsealed = chain::Unsealed { seq, time, entry, size: 0, sha256: prev, kept: None, prev };
    let (mut line, head) = unsealed.seal().unwrap();
    assert_eq!(memchr::memchr(b'\n', &line), Some(line.len() - 1));
    let record = chain::unseal(&line).unwrap();
    assert_eq!((record.seq, record.time, &record.entry, record.hash), (seq, time, entry, head.hash));
    assert_eq!(chain::start_of(&line).unwrap().0, seq);
    assert_eq!(chain::changing(&line), entry.change.as_ref().map(|_| seq));
    let at = number * 31 % line.len();
    line[at] ^= 1 << (number % 8);
    assert!(chain::unseal(&line).is_none());
}

/// The first line is the secret. The rest stands on both sides of it.
fn masked(data: &[u8]) {
    let (secret, around) = first_line(data);
    let (Ok(secret), Ok(around)) = (str::from_utf8(secret), str::from_utf8(around)) else { return };
    if !(*SECRET_BYTES.start()..40).contains(&secret.len()) {
        return;
    }
    let (masker, text) = (mask::Masker::new([("KEY", secret)]), format!("{around}{secret}{around}"));
    let spellings = [text.clone(), quote(&text), quote(&quote(&text))];
    // Less than two whole groups of base64 would be found all over ordinary text.
    for spelled in spellings.into_iter().chain((secret.len() >= 8).then(|| BASE64_STANDARD.encode(&text))) {
        let hidden = masker.text(&spelled);
        assert!(hidden.contains("[secret KEY]") || hidden.contains("99999"), "{spelled}");
        let between = hidden.split("[secret KEY]").flat_map(|part| part.split("99999"));
        between.for_each(|part| assert!(!contains(part.as_bytes(), secret.as_bytes()), "{hidden}"));
        assert_eq!(masker.bytes(Bytes::from(spelled.clone())), hidden);
        // Wherever the kept start ends, it has no part of a secret.
        for length in (0..spelled.len()).step_by(1 + spelled.len() / 16) {
            assert!(hidden.as_bytes().starts_with(&masker.start_of(spelled.as_bytes(), length)));
        }
    }
}
