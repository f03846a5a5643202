//! Tries the Windows layer with real processes. `scripts/windows --wine` builds and runs this.
//!
//! A trial of a limit first does the thing without the limit, and panics if that fails. The arguments are the
//! findings to expect of a system that is not Windows, as `TRIAL=FINDING`. Every other trial must hold.
//! `absent` is for a trial that cannot run, because the system ends a program that makes its call.

#![allow(unsafe_code, reason = "the trials make calls that the product does not")]
#![allow(clippy::panic, clippy::unwrap_used, reason = "it is a test")]

mod guest;
mod pipes;
mod processes;
mod support;
mod terminals;

use std::{env, fs, panic, process::ExitCode, sync::mpsc, thread, time::Duration};

/// What a trial saw.
#[derive(Clone, Copy, Debug)]
enum Finding {
    Held,
    /// The system took the limit, and let the thing happen all the same.
    Ignored,
    /// The system has only a stub of the call, and the layer returned an error.
    Missing,
}

impl Finding {
    fn held_if(held: bool) -> Self {
        if held { Self::Held } else { Self::Ignored }
    }
}

type Trial = fn() -> Finding;

const TRIALS: &[(&str, Trial)] = &[
    ("arguments", processes::arguments),
    ("batch", processes::batch),
    ("environment", processes::environment),
    ("handles", processes::handles),
    ("kill", processes::kill),
    ("owner", processes::owner),
    ("breakaway", processes::breakaway),
    ("memory", processes::memory),
    ("processes", processes::processes),
    ("desktop", processes::desktop),
    ("container", processes::container),
    ("control", pipes::control),
    ("first", pipes::first),
    ("stranger", pipes::stranger),
    ("impostor", pipes::impostor),
    ("link", pipes::link),
    ("terminal", terminals::terminal),
    ("resize", terminals::resize),
];

fn main() -> ExitCode {
    let arguments = Vec::from_iter(env::args().skip(1));
    if let [first, act, rest @ ..] = &arguments[..]
        && first == "guest"
    {
        return guest::main(act, rest);
    }
    fs::create_dir_all(support::folder()).unwrap();
    let mut outcome = ExitCode::SUCCESS;
    for &(name, trial) in TRIALS {
        let expected =
            arguments.iter().find_map(|it| it.strip_prefix(name)?.strip_prefix('=')).unwrap_or("held");
        if expected == "absent" {
            println!("{name:12} not tried");
            continue;
        }
        let (tell, told) = mpsc::channel();
        thread::spawn(move || tell.send(panic::catch_unwind(trial)));
        let found = match told.recv_timeout(Duration::from_secs(20)) {
            Ok(Ok(finding)) => format!("{finding:?}").to_lowercase(),
            Ok(Err(_)) => "failed".into(),
            Err(_) => "hung".into(),
        };
        if found == expected {
            println!("{name:12} {found}");
        } else {
            println!("{name:12} {found}, but should be: {expected}");
            outcome = ExitCode::FAILURE;
        }
    }
    let _ = fs::remove_dir_all(support::folder());
    outcome
}
