//! The server of a community card's folder, in a sandbox that holds that folder and has no network.
//!
//! A request is a line of `[ID, OP, PATH]`, a tab and the host's payload. An answer is the id, a tab and the payload
//! for the host.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use bytes::Bytes;
use confine::{Child, Sandbox, Stdio};
use tokio::{net::unix::pipe, sync::oneshot};
use wire::{
    ask::FileOp,
    lines::{Line, Lines, write_line},
    plan::{Folder, HOME, Limits, Plan},
};

use super::Post;
use crate::mutex::lock;

const COMMAND: [&str; 3] = ["/run/quiver/bin/quiver", "internal", "files"];
const LIMITS: Limits = Limits { memory_bytes: 1 << 30, processes: 32, open_files: 256 };

/// The requests that wait for their answers. `None` once the server has ended.
type Waiting = Arc<Mutex<Option<HashMap<u64, oneshot::Sender<Bytes>>>>>;

pub(crate) struct FileServer {
    pub(super) folder: Folder,
    sandbox: Sandbox,
    _child: Child,
    /// With the last id.
    input: tokio::sync::Mutex<(pipe::Sender, u64)>,
    waiting: Waiting,
}

impl FileServer {
    pub(super) async fn start(post: &Post, folder: Folder) -> Result<Arc<Self>, String> {
        let home = &post.shared.home;
        let plan = Plan {
            workdir: HOME.into(),
            home: home.card(post.card),
            folders: vec![folder.clone()],
            hidden: vec![home.path().into()],
            limits: LIMITS,
            runs_only_ours: true,
            ..Plan::default()
        };
        let sandbox = post.shared.spawner().sandbox(&plan).await.map_err(|error| error.to_string())?;
        let started = async {
            let (command, workdir) = (COMMAND.map(String::from).into(), folder.path.clone());
            let run = confine::Run { command, env: plan.env, workdir, stdio: Stdio::Pipes };
            let (child, pipes) = sandbox.run(run).await.map_err(|error| error.to_string())?;
            let [input, output, _] = <[_; 3]>::try_from(pipes).map_err(|_| "its pipes did not arrive")?;
            let input = pipe::Sender::from_owned_fd(input).map_err(|error| error.to_string())?;
            Ok::<_, String>((
                child,
                input,
                pipe::Receiver::from_owned_fd(output).map_err(|error| error.to_string())?,
            ))
        };
        let (child, input, output) = match started.await {
            Ok(started) => started,
            Err(reason) => {
                sandbox.kill().await;
                return Err(reason);
            }
        };
        let waiting = Arc::new(Mutex::new(Some(HashMap::new())));
        tokio::spawn(listen(Lines::new(output), waiting.clone()));
        Ok(Arc::new(Self { folder, sandbox, _child: child, input: (input, 0).into(), waiting }))
    }

    pub(super) fn is_running(&self) -> bool {
        lock(&self.waiting).is_some()
    }

    pub(super) async fn ask(&self, op: FileOp, path: &str, request: Bytes) -> Result<Bytes, String> {
        let ended = || "the server of the card's folder has ended; try again".to_owned();
        let (answer, answered) = oneshot::channel();
        {
            let (input, id) = &mut *self.input.lock().await;
            *id += 1;
            lock(&self.waiting).as_mut().ok_or_else(ended)?.insert(*id, answer);
            let head = crate::asks::json(&(*id, op, path))? + "\t";
            write_line(input, vec![head.into(), request]).await.map_err(|_| ended())?;
        }
        answered.await.map_err(|_| ended())
    }

    pub(super) async fn end(&self) {
        self.sandbox.kill().await;
    }
}

async fn listen(mut output: Lines<pipe::Receiver>, waiting: Waiting) {
    while let Ok(Some(Line::Whole(line))) = output.next().await
        && let Some(tab) = line.iter().position(|byte| *byte == b'\t')
    {
        let id = str::from_utf8(&line[..tab]).ok().and_then(|id| id.parse().ok());
        if let Some(answer) = id.and_then(|id: u64| lock(&waiting).as_mut()?.remove(&id)) {
            let _ = answer.send(line.slice(tab + 1..));
        }
    }
    lock(&waiting).take();
}
