//! What the page may ask of the kernel, and which commands it may run.

use base64::{Engine, prelude::BASE64_STANDARD};
use wire::{
    client::Client,
    control::{Request, Response},
    home::Home,
    ids::Name,
    link::Frame,
    web::{Event, Ran},
};

use super::{running::Running, socket::Out};
use crate::Result;

/// The commands that have logic of their own, and end by themselves.
const COMMANDS: &[&str] = &[
    "add",
    "apply",
    "approve",
    "catalog",
    "check",
    "clis",
    "connect",
    "diff",
    "export",
    "grant",
    "import",
    "login",
    "merge",
    "put",
    "report",
    "revoke",
    "rm",
    "search",
    "send",
    "set",
    "settings",
    "sites",
    "toolchains",
    "update",
    "usage",
];
/// Only these run while the kernel is away. The others would start one that the user has stopped.
const WITHOUT_KERNEL: &[&str] = &["doctor", "up"];

/// Requests that pass descriptors, or that a command must check first, are left out.
fn is_offered(request: &Request) -> bool {
    matches!(
        request,
        Request::Status { .. }
            | Request::AddWorkspace(_)
            | Request::RemoveWorkspace(_)
            | Request::Remove(_)
            | Request::Restart(_)
            | Request::Set { .. }
            | Request::Secret { .. }
            | Request::CanvasMode { .. }
            | Request::Pause { .. }
            | Request::Place { .. }
            | Request::Read(_)
            | Request::Tools(_)
            | Request::Connect { .. }
            | Request::Disconnect { .. }
            | Request::Endpoint { .. }
            | Request::Call { .. }
            | Request::Answer { .. }
            | Request::Mute(_)
            | Request::Unmute { .. }
            | Request::Past { .. }
            | Request::Log(_)
            | Request::Usage { .. }
            | Request::Budget { .. }
            | Request::Verify
            | Request::Why { .. }
            | Request::Reach(_)
    )
}

pub(super) async fn ask(home: Home, page: Out, request: Request, payload: String) -> Result<()> {
    if !is_offered(&request) {
        return Err("the page cannot make this request; use the command line".into());
    }
    let mut client = Client::connect(&home).await?;
    let mut answer = client.ask(Frame::new(request, payload)).await?;
    loop {
        let has_more = matches!(answer.header, Response::Records);
        let payload = String::from_utf8_lossy(&answer.payload).into_owned();
        page.send(Event::Response { response: answer.header.into(), payload }).await?;
        if !has_more {
            return Ok(());
        }
        answer = client.next().await?;
    }
}

pub(super) async fn run(
    home: Home,
    page: Out,
    running: Running,
    workspace: Option<Name>,
    arguments: Vec<String>,
    input: String,
) -> Result<()> {
    let name = arguments.first().map_or("", String::as_str);
    if COMMANDS.contains(&name) {
        Client::connect(&home).await?;
    } else if !WITHOUT_KERNEL.contains(&name) {
        return Err(format!("the page cannot run {name:?}; use the command line").into());
    }
    let mut command = crate::version::installed()?;
    command.arg("--json").args(workspace.map(|name| format!("--workspace={name}"))).args(arguments);
    let input = BASE64_STANDARD.decode(input)?;
    let done = running.finish(command, input, &page).await?;
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let ran = Ran { ok: done.status.success(), stdout: text(&done.stdout), stderr: text(&done.stderr) };
    page.send(Event::Ran(ran)).await
}
