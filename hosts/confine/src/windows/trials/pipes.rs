//! Trials of the named pipes.

use std::{
    fs::File,
    io::ErrorKind,
    os::windows::io::{AsHandle, AsRawHandle, FromRawHandle, OwnedHandle},
    process,
    ptr::{null, null_mut},
};

use quiver_confine::windows::{
    Console,
    pipe::{self, Listener},
};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt},
    net::windows::named_pipe::{ClientOptions, ServerOptions},
    runtime::Builder,
};
use windows_sys::Win32::{
    Security::{
        CreateRestrictedToken, GetTokenInformation, ImpersonateLoggedOnUser, RevertToSelf, TOKEN_ALL_ACCESS,
        TOKEN_USER, TokenUser,
    },
    System::Threading::{GetCurrentProcess, OpenProcessToken},
};

use crate::{
    Finding,
    support::{Guest, LONG},
};

fn run(trial: impl Future<Output = Finding>) -> Finding {
    Builder::new_current_thread().enable_all().build().unwrap().block_on(trial)
}

/// A pipe's name, and its path.
fn named(word: &str) -> (String, String) {
    let name = format!("trial-{}-{word}", process::id());
    let path = pipe::path(&name).unwrap();
    (name, path)
}

async fn hears(from: &mut (impl AsyncRead + Unpin), expected: &[u8]) {
    let mut heard = vec![0; expected.len()];
    from.read_exact(&mut heard).await.unwrap();
    assert_eq!(heard, expected);
}

pub(crate) fn control() -> Finding {
    run(async {
        let (name, _) = named("control");
        assert_eq!(pipe::connect(&name).await.unwrap_err().kind(), ErrorKind::NotFound);
        assert_eq!(Listener::bind(r"..\a").err().unwrap().kind(), ErrorKind::InvalidInput);
        let mut listener = Listener::bind(&name).unwrap();
        // The second client finds the pipe busy, and waits.
        let first = pipe::connect(&name).await.unwrap();
        let accept_both = async { [listener.accept().await.unwrap(), listener.accept().await.unwrap()] };
        let (second, servers) = tokio::join!(biased; pipe::connect(&name), accept_both);
        for (mut client, mut server) in [first, second.unwrap()].into_iter().zip(servers) {
            client.write_all(b"ask").await.unwrap();
            hears(&mut server, b"ask").await;
            server.write_all(b"answer").await.unwrap();
            hears(&mut client, b"answer").await;
        }
        Finding::Held
    })
}

pub(crate) fn first() -> Finding {
    run(async {
        let (name, path) = named("first");
        let _taken = [(); 2].map(|()| ServerOptions::new().create(&path).unwrap());
        Finding::held_if(Listener::bind(&name).is_err())
    })
}

/// Acts with all of the user's groups, but not as the user.
fn as_stranger<T>(act: impl FnOnce() -> T) -> T {
    let (mut own, mut less, mut user) = (null_mut(), null_mut(), [0usize; 32]);
    // SAFETY: each call writes only to the variable that it is given, and its handle is then ours. The buffer is
    // aligned, and holds a `TOKEN_USER` and its SID.
    unsafe {
        assert_ne!(OpenProcessToken(GetCurrentProcess(), TOKEN_ALL_ACCESS, &mut own), 0);
        let own = OwnedHandle::from_raw_handle(own);
        let size = size_of_val(&user) as u32;
        assert_ne!(
            GetTokenInformation(own.as_raw_handle(), TokenUser, user.as_mut_ptr().cast(), size, &mut 0),
            0
        );
        let user = &(*user.as_ptr().cast::<TOKEN_USER>()).User;
        assert_ne!(
            CreateRestrictedToken(own.as_raw_handle(), 0, 1, user, 0, null(), 0, null(), &mut less),
            0
        );
        let less = OwnedHandle::from_raw_handle(less);
        assert_ne!(ImpersonateLoggedOnUser(less.as_raw_handle()), 0);
    }
    let outcome = act();
    // SAFETY: the call touches no memory.
    assert_ne!(unsafe { RevertToSelf() }, 0);
    outcome
}

pub(crate) fn stranger() -> Finding {
    run(async {
        let ((name, ours), (_, usual)) = (named("ours"), named("usual"));
        let _pipes = (Listener::bind(&name).unwrap(), ServerOptions::new().create(&usual).unwrap());
        as_stranger(|| File::open(usual)).unwrap();
        let opened = as_stranger(|| File::open(ours)).map_err(|error| error.kind());
        Finding::held_if(opened.err() == Some(ErrorKind::PermissionDenied))
    })
}

/// A pipe that is made with no descriptor belongs to a group, under Wine and for an administrator.
pub(crate) fn impostor() -> Finding {
    run(async {
        let (name, path) = named("impostor");
        let _pipes = [(); 2].map(|()| ServerOptions::new().create(&path).unwrap());
        let _client = ClientOptions::new().open(&path).unwrap();
        Finding::held_if(
            pipe::connect(&name).await.is_err_and(|error| error.to_string().contains("another user")),
        )
    })
}

pub(crate) fn link() -> Finding {
    run(async {
        let (mut near, far) = pipe::link().await.unwrap();
        let host = Guest::new(&["echo"]).start(Console::Handles([far.as_handle(); 3])).unwrap();
        drop(far);
        near.write_all(b"hello\n").await.unwrap();
        hears(&mut near, b"hello\n").await;
        host.kill().unwrap();
        assert!(host.wait(LONG).unwrap().is_some());
        assert_eq!(near.read_u8().await.map_err(|error| error.kind()), Err(ErrorKind::UnexpectedEof));
        Finding::Held
    })
}
