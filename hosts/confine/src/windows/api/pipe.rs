//! Named pipes that only their owner can open, and only from this machine. All of it needs a tokio runtime.

use std::{
    fs::File,
    io::{self, ErrorKind},
    mem,
    os::windows::{
        fs::OpenOptionsExt,
        io::{AsHandle, OwnedHandle},
    },
    time::Duration,
};

use tokio::net::windows::named_pipe::{ClientOptions, NamedPipeClient, NamedPipeServer, ServerOptions};
use windows_sys::Win32::{
    Foundation::ERROR_PIPE_BUSY,
    Security::SECURITY_ATTRIBUTES,
    Storage::FileSystem::{FILE_FLAG_OVERLAPPED, SECURITY_IDENTIFICATION},
};

use super::identity;

/// The control socket. It always has an instance open, so nobody else can take its name.
pub struct Listener {
    path: String,
    next: NamedPipeServer,
}

impl Listener {
    /// Fails if anyone has a pipe of this name already.
    pub fn bind(name: &str) -> io::Result<Self> {
        let path = path(name)?;
        Ok(Self { next: create(&path, ServerOptions::new().first_pipe_instance(true))?, path })
    }

    /// Safe to cancel.
    pub async fn accept(&mut self) -> io::Result<NamedPipeServer> {
        let outcome = self.next.connect().await;
        let taken = mem::replace(&mut self.next, create(&self.path, &mut ServerOptions::new())?);
        outcome.map(|()| taken)
    }
}

/// Any user can make a pipe of any name, so one that is not the user's own is refused before a byte is sent.
pub async fn connect(name: &str) -> io::Result<NamedPipeClient> {
    let path = path(name)?;
    for _ in 0..500 {
        // With this flag the server may learn who we are, but not act as us.
        match ClientOptions::new().security_qos_flags(SECURITY_IDENTIFICATION).open(&path) {
            Ok(pipe) if identity::is_the_users(pipe.as_handle())? => return Ok(pipe),
            Ok(_) => {
                return Err(io::Error::new(ErrorKind::PermissionDenied, "the pipe belongs to another user"));
            }
            Err(error) if error.raw_os_error() != Some(ERROR_PIPE_BUSY.cast_signed()) => return Err(error),
            Err(_) => tokio::time::sleep(Duration::from_millis(10)).await,
        }
    }
    Err(io::Error::new(ErrorKind::TimedOut, "the pipe stays busy"))
}

/// A host's link: our end, and the overlapped end for the host to inherit. Those two use up its one instance.
pub async fn link() -> io::Result<(NamedPipeServer, OwnedHandle)> {
    let path = path(&format!("link-{:016x}{:016x}", getrandom::u64()?, getrandom::u64()?))?;
    let near = create(&path, ServerOptions::new().first_pipe_instance(true).max_instances(1))?;
    let far = File::options().read(true).write(true).custom_flags(FILE_FLAG_OVERLAPPED).open(path)?;
    near.connect().await?;
    Ok((near, far.into()))
}

/// Where the pipe of this name is.
pub fn path(name: &str) -> io::Result<String> {
    if !(1..=200).contains(&name.len()) || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
        let rule = "a pipe's name must be 1 to 200 ASCII letters, digits or `-`";
        return Err(io::Error::new(ErrorKind::InvalidInput, rule));
    }
    Ok(format!(r"\\.\pipe\quiver-{name}"))
}

fn create(path: &str, options: &mut ServerOptions) -> io::Result<NamedPipeServer> {
    let descriptor = identity::only_the_user()?;
    let mut attributes = SECURITY_ATTRIBUTES {
        nLength: size_of::<SECURITY_ATTRIBUTES>() as u32,
        lpSecurityDescriptor: descriptor.raw(),
        bInheritHandle: 0,
    };
    options.reject_remote_clients(true);
    // SAFETY: the attributes and their descriptor are whole, and outlive the call.
    unsafe { options.create_with_security_attributes_raw(path, (&raw mut attributes).cast()) }
}
