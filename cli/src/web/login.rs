//! Runs `quiver login` on a terminal that the page shows.

use std::{
    fs::File,
    io::{self, Read, Write},
    process::Child,
};

use rustix::{
    process::{Pid, Signal, kill_process},
    pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt},
    termios::{Winsize, tcsetwinsize},
};
use tokio::{sync::mpsc, task::spawn_blocking};
use wire::{
    ids::Name,
    link::Frame,
    terminal::{Input, Size},
};

use super::socket::Out;
use crate::Result;

/// Ends with the command. If the page goes first, the command is told to stop, and removes its cards.
pub(super) async fn run(
    page: Out,
    cli: Name,
    size: Size,
    mut inputs: mpsc::UnboundedReceiver<Frame<Input>>,
) -> Result<()> {
    let (mut child, mut keyboard) = start(&cli, size.bounded())?;
    let (mut screen, (printed, mut output)) = (keyboard.try_clone()?, mpsc::channel(4));
    spawn_blocking(move || {
        let mut bytes = [0; 4096];
        while let Ok(len @ 1..) = screen.read(&mut bytes) {
            let _ = printed.blocking_send(bytes[..len].to_vec());
        }
    });
    let typing = async {
        while let Some(Frame { payload, .. }) = inputs.recv().await {
            keyboard =
                spawn_blocking(move || keyboard.write_all(&payload).map(|()| keyboard)).await.ok()?.ok()?;
        }
        Some(())
    };
    let drawing = async {
        while let Some(bytes) = output.recv().await {
            page.bytes(&bytes).await.ok()?;
        }
        Some(())
    };
    if !tokio::select! { _ = typing => false, ended = drawing => ended.is_some() } {
        let _ = kill_process(Pid::from_child(&child), Signal::TERM);
    }
    drop(output);
    let status = spawn_blocking(move || child.wait()).await??;
    if status.success() { Ok(()) } else { Err("the login did not finish".into()) }
}

fn start(cli: &Name, Size { rows, columns }: Size) -> io::Result<(Child, File)> {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let master = openpt(flags)?;
    unlockpt(&master)?;
    tcsetwinsize(&master, Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 })?;
    let slave = ioctl_tiocgptpeer(&master, flags)?;
    let mut command = crate::version::installed()?;
    command.args(["login", cli.as_str()]).stdin(slave.try_clone()?).stdout(slave.try_clone()?).stderr(slave);
    Ok((command.spawn()?, master.into()))
}
