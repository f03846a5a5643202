//! A command that the page has started: its progress, and its end.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    process::{Child, Command, Output, Stdio},
    sync::{Arc, Mutex},
};

use tokio::sync::mpsc;

use super::socket::Out;
use crate::Result;

/// The lines that the page is sent as they come. All the output follows at the end.
const LINES: usize = 2000;
const LINE_BYTES: usize = 8 << 10;
/// The one line of standard output that is of use before the end.
const LOGIN_LINE: &[u8] = br#"{"login_url""#;

/// Only `cancel` ends the command. A page that goes away lets it finish.
#[derive(Clone, Default)]
pub(super) struct Running(Arc<Mutex<Option<Child>>>);

impl Running {
    pub(super) fn cancel(&self) {
        if let Some(child) = self.0.lock().ok().as_deref_mut().and_then(Option::as_mut) {
            let _ = child.kill();
        }
    }

    /// Each line of progress is a binary message, after a byte with the number of its descriptor.
    pub(super) async fn finish(self, mut command: Command, input: Vec<u8>, page: &Out) -> Result<Output> {
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        *self.0.lock().map_err(|_| "the command was lost")? = Some(child);
        let (news, mut lines) = mpsc::unbounded_channel();
        let work = tokio::task::spawn_blocking(move || {
            let (stdout, stderr) = std::thread::scope(|scope| {
                scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(&input)));
                let stderr = scope.spawn(|| relay(stderr, 2, b"", &news));
                (relay(stdout, 1, LOGIN_LINE, &news), stderr.join().unwrap_or_default())
            });
            let child = self.0.lock().ok().and_then(|mut child| child.take());
            let status = child.ok_or_else(|| io::Error::other("the command was lost"))?.wait()?;
            io::Result::Ok(Output { status, stdout, stderr })
        });
        while let Some(line) = lines.recv().await {
            page.bytes(&line).await?;
        }
        Ok(work.await??)
    }
}

/// Reads to the end, and passes on the lines that have this start.
fn relay(
    from: Option<impl Read>,
    descriptor: u8,
    start: &[u8],
    news: &mpsc::UnboundedSender<Vec<u8>>,
) -> Vec<u8> {
    let (Some(mut from), mut all, mut sent) = (from.map(BufReader::new), Vec::new(), 0) else {
        return Vec::new();
    };
    while let Ok(count @ 1..) = from.read_until(b'\n', &mut all) {
        let line = &all[all.len() - count..];
        if sent < LINES && count <= LINE_BYTES && line.starts_with(start) {
            sent += 1;
            let _ = news.send([&[descriptor], line].concat());
        }
    }
    all
}
