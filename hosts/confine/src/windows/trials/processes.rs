//! Trials of starting a process, and of what then holds it.

use std::{
    env, fs,
    io::{self, Read},
    net::TcpListener,
    os::windows::io::AsRawHandle,
    thread,
    time::Duration,
};

use quiver_confine::windows::level::Level;
use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};
use wire::plan::Limits;

use crate::{
    Finding,
    support::{Guest, LONG, folder},
};

pub(crate) fn arguments() -> Finding {
    let words = ["", "a b", "\"", r#"a\"b"#, r"a b\", r"\\", "%GIVEN%", "*", "é😀", "a\tb\nc"];
    assert_eq!(Guest::new(&[&["arguments"], &words[..]].concat()).says(), format!("{words:?}"));
    Finding::Held
}

pub(crate) fn batch() -> Finding {
    let words = ["-y", "@a/b", "a b", "k=v;w", "(a)", "", r"c:\a\"];
    let (mut guest, script) = (Guest::new(&words), folder().join("pass on.cmd"));
    fs::write(&script, format!("@\"{}\" guest arguments %*\r\n", guest.command[0])).unwrap();
    guest.command.splice(..2, [script.to_str().unwrap().into()]);
    assert_eq!(guest.says(), format!("{words:?}"));
    guest.command.push("%GIVEN%".into());
    assert!(guest.talk().err().unwrap().to_string().contains("batch file"));
    Finding::Held
}

pub(crate) fn environment() -> Finding {
    let guest = Guest::new(&["variables", "USERNAME", "GIVEN"]);
    assert_eq!(guest.says_free(), format!("{:?}", [Some(env::var("USERNAME").unwrap()), None]));
    Finding::held_if(guest.says() == format!("{:?}", [None, Some("é 1")]))
}

pub(crate) fn handles() -> Finding {
    let (mut reader, writer) = io::pipe().unwrap();
    let handle = writer.as_raw_handle();
    // SAFETY: the handle is ours, and the call touches no memory.
    assert_ne!(unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT) }, 0);
    let number = (handle as usize).to_string();
    assert_eq!(Guest::new(&["write", &number, "free"]).says_free(), "true");
    Guest::new(&["write", &number, "confined"]).says();
    drop(writer);
    let mut written = String::new();
    reader.read_to_string(&mut written).unwrap();
    assert!(written.starts_with("free"));
    Finding::held_if(written == "free")
}

/// Whether the child of this guest still answers once the guest is killed.
fn outlives(act: &str) -> bool {
    let (mut parent, mut talk) = Guest::new(&[act]).talk_free();
    assert!(talk.echoes());
    parent.kill().unwrap();
    parent.wait().unwrap();
    thread::sleep(Duration::from_millis(500));
    talk.echoes()
}

pub(crate) fn kill() -> Finding {
    assert!(outlives("parent"));
    let (process, mut talk) = Guest::new(&["parent"]).talk().unwrap();
    assert!(talk.echoes());
    assert_eq!(process.wait(Duration::ZERO).unwrap(), None);
    process.kill().unwrap();
    assert_eq!(process.wait(LONG).unwrap(), Some(1));
    let killed = !talk.echoes();

    let (process, mut talk) = Guest::new(&["parent"]).talk().unwrap();
    assert!(talk.echoes());
    drop(process);
    Finding::held_if(killed && talk.line().is_empty())
}

pub(crate) fn owner() -> Finding {
    assert!(outlives("parent"));
    Finding::held_if(!outlives("owner"))
}

/// For a limit that every job has.
fn always_refused(act: &str) -> Finding {
    assert_eq!(Guest::new(&[act]).says_free(), "true");
    Finding::held_if(Guest::new(&[act]).says() == "false")
}

fn refused_under(limits: Limits, act: &str) -> Finding {
    assert_eq!(Guest::new(&[act]).says(), "true");
    Finding::held_if(Guest { limits, ..Guest::new(&[act]) }.says() == "false")
}

pub(crate) fn breakaway() -> Finding {
    always_refused("breakaway")
}

pub(crate) fn desktop() -> Finding {
    always_refused("desktop")
}

pub(crate) fn memory() -> Finding {
    refused_under(Limits { memory_bytes: 64 << 20, ..Limits::default() }, "allocate")
}

pub(crate) fn processes() -> Finding {
    refused_under(Limits { processes: 3, ..Limits::default() }, "spawn")
}

pub(crate) fn container() -> Finding {
    let (file, listener) = (folder().join("private"), TcpListener::bind("127.0.0.1:0").unwrap());
    fs::write(&file, "private").unwrap();
    let mut guest =
        Guest::new(&["reach", file.to_str().unwrap(), &listener.local_addr().unwrap().to_string()]);
    assert_eq!(guest.says(), "true true");
    guest.level = Level::Container { name: "trial" };
    Finding::held_if(guest.says() == "false false")
}
