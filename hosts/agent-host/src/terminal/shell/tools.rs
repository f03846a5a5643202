//! The three tools of a terminal card.

use std::{sync::Arc, time::Duration};

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::json;
use tokio::{
    sync::{Mutex, watch},
    time::{Instant, timeout, timeout_at},
};
use wire::{kind::BuiltinTool, text};

use super::{Dialect, Job, Shell, Stage};
use crate::terminal::pty::{Pty, keys};

const USUAL_SECONDS: f64 = 30.0;
const MOST_SECONDS: f64 = 3600.0;
/// How long a command waits for a program that no call is waiting for.
const BUSY_WAIT: Duration = Duration::from_secs(5);
const TYPING: Duration = Duration::from_secs(10);
/// A command, or the text and keys of one call.
const INPUT_BYTES: usize = 64 << 10;
const EXITED: &str =
    "The shell has exited. The terminal starts a new one, without the old one's folder and variables.";

pub(crate) fn definitions() -> Vec<BuiltinTool> {
    vec![
        BuiltinTool::new(
            "terminal_run",
            true,
            "Runs a command in the terminal's shell, where the user sees it, and returns its output and exit status. \
             The folder and variables last from one command to the next. If it still runs at the timeout, you get \
             the output so far and it goes on: follow it with terminal_read, or answer or stop it with \
             terminal_send_keys.",
            json!({
                "command": {"type": "string", "description": "One or more lines, in the language of the shell."},
                "timeout_seconds": {
                    "type": "number",
                    "description": format!("How long to wait: {USUAL_SECONDS} unless given, at most {MOST_SECONDS}."),
                },
            }),
            &["command"],
        ),
        BuiltinTool::new(
            "terminal_read",
            false,
            "Returns the terminal's screen as text, and says whether a command is running.",
            crate::terminal::lines_argument(),
            &[],
        ),
        BuiltinTool::new(
            "terminal_send_keys",
            true,
            "Types into the terminal, first `text` and then `keys`, and returns the screen. Use it to answer a \
             question, work a full-screen program, or stop a command with C-c.",
            json!({
                "text": {"type": "string", "description": "Typed as it is. No Enter is added."},
                "keys": {
                    "type": "array",
                    "items": {"type": "string"},
                    "description": format!("Each is one of: {}.", keys::NAMES),
                },
            }),
            &[],
        ),
    ]
}

#[derive(Deserialize)]
struct Run {
    command: String,
    timeout_seconds: Option<f64>,
    /// Answer with JSON. Like `detach` and `raw`, this is for community cards, and is not offered to models.
    structured: Option<bool>,
    /// Answer once the command is typed.
    detach: Option<bool>,
}

#[derive(Deserialize)]
struct Read {
    lines: Option<std::num::NonZeroUsize>,
    structured: Option<bool>,
}

#[derive(Deserialize)]
struct SendKeys {
    text: Option<String>,
    keys: Option<Vec<String>>,
    /// Typed in place of the others, control characters and all. The answer is empty.
    raw: Option<String>,
}

pub(crate) struct Tools {
    pub(crate) pty: Arc<Pty>,
    shell: watch::Sender<Shell>,
    /// Commands run in the order in which they came.
    turn: Mutex<()>,
}

impl Tools {
    pub(in crate::terminal) fn new(pty: Arc<Pty>, shell: watch::Sender<Shell>) -> Self {
        Self { pty, shell, turn: Mutex::new(()) }
    }

    /// Dropping the future interrupts a command that it started.
    pub(crate) async fn call(&self, tool: &str, arguments: &[u8]) -> Result<String, String> {
        match tool {
            "terminal_run" => self.run(parse(arguments)?).await,
            "terminal_read" => Ok(match parse(arguments)? {
                Read { lines, structured: Some(true) } => {
                    json!({"screen": self.pty.screen(|screen| screen.text(lines.map(Into::into)))})
                        .to_string()
                }
                Read { lines, .. } => self.read(lines.map(Into::into)),
            }),
            "terminal_send_keys" => self.send_keys(parse(arguments)?).await,
            _ => Err(format!("A terminal has no tool named {}.", text::visible(tool))),
        }
    }

    async fn run(&self, Run { command, timeout_seconds, structured, detach }: Run) -> Result<String, String> {
        let command = typeable(&command, "command")?;
        let command = command.trim_start().trim_end_matches('\n');
        if command.is_empty() {
            return Err("The command is empty.".into());
        }
        let seconds = timeout_seconds.unwrap_or(USUAL_SECONDS);
        if !(0.0..=MOST_SECONDS).contains(&seconds) {
            return Err(format!("timeout_seconds must be between 0 and {MOST_SECONDS}."));
        }
        let deadline = Instant::now() + Duration::from_secs_f64(seconds);
        let _turn = timeout_at(deadline, self.turn.lock()).await.map_err(|_| self.busy())?;
        let dialect = self.prompt(deadline.min(Instant::now() + BUSY_WAIT)).await?;
        if !self.pty.inject(dialect.keys(command, self.pty.screen(|screen| screen.takes_paste()))) {
            return Err(self.busy());
        }
        self.shell.send_modify(|shell| {
            shell.begin_job();
            shell.typed = Some(command.into());
        });
        let (running, is_detached) = (Running(self), detach == Some(true));
        let awaited = if is_detached { Stage::Printing } else { Stage::Done };
        let mut shell = self.shell.subscribe();
        let _ =
            timeout_at(deadline, shell.wait_for(|shell| shell.ended || shell.stage() >= Some(awaited))).await;
        let job = running.take_job().unwrap_or_default();
        Ok(match structured {
            _ if is_detached => String::new(),
            Some(true) => {
                let (is_cut, is_late) =
                    (job.output.is_cut(), job.stage < Stage::Printed && !self.shell.borrow().ended);
                json!({"exitCode": job.status, "output": job.output.text(), "truncated": is_cut, "timedOut": is_late}).to_string()
            }
            _ => self.report(job, seconds),
        })
    }

    /// Waits until the shell can take a command.
    async fn prompt(&self, deadline: Instant) -> Result<Dialect, String> {
        let mut watcher = self.shell.subscribe();
        let waited = timeout_at(deadline, watcher.wait_for(|shell| shell.ended || shell.is_ready())).await;
        match waited.ok().and_then(Result::ok).map(|shell| (shell.ended, shell.dialect)) {
            Some((true, _)) => Err(format!("{EXITED} The command was not run; try it again.")),
            Some((_, Some(Dialect::Other) | None)) => {
                Err("This terminal's program is not an interactive bash, zsh, \
                fish or sh. Use terminal_send_keys and terminal_read."
                    .into())
            }
            Some((_, Some(dialect))) => Ok(dialect),
            None => Err(self.busy()),
        }
    }

    fn busy(&self) -> String {
        format!(
            "The terminal is busy, so the command was not run. Try again later, or use terminal_send_keys to answer \
             what is running or to stop it with C-c. Its last lines:\n{}",
            self.pty.screen(|screen| screen.text(Some(10)))
        )
    }

    fn report(&self, job: Job, seconds: f64) -> String {
        let ended = self.shell.borrow().ended;
        let mut output = job.output.text();
        let state = match job.status {
            Some(status) if ended => format!("exit status {status}. {EXITED}"),
            Some(status) => format!("exit status {status}"),
            None if ended => EXITED.into(),
            None if job.stage == Stage::Done => "finished; the shell did not say with which status".into(),
            None => {
                if let Some(full) = self.pty.screen(|screen| screen.is_alternate().then(|| screen.text(None)))
                {
                    output = full;
                }
                format!(
                    "still running after {seconds} s; follow it with terminal_read, or use terminal_send_keys"
                )
            }
        };
        with_state(&output, &state)
    }

    fn read(&self, lines: Option<usize>) -> String {
        let screen = self.pty.screen(|screen| screen.text(lines));
        let state = match *self.shell.borrow() {
            Shell { ended: true, .. } => "the program has exited".into(),
            Shell { dialect: None | Some(Dialect::Other), .. } => return screen,
            Shell { at_prompt: false, .. } => "a command is running".into(),
            Shell { last_status: Some(status), .. } => format!("at the prompt; last exit status {status}"),
            Shell { last_status: None, .. } => "at the prompt".into(),
        };
        with_state(&screen, &state)
    }

    async fn send_keys(&self, SendKeys { text, keys, raw }: SendKeys) -> Result<String, String> {
        if let Some(raw) = raw {
            fits(&raw, "text")?;
            let typed = timeout(TYPING, self.pty.press(raw.as_bytes())).await;
            return typed.map(|()| String::new()).map_err(|_| "The program is not reading its input.".into());
        }
        let text = typeable(&text.unwrap_or_default(), "text")?.replace('\n', "\r");
        let application_cursor = self.pty.screen(|screen| screen.has_application_cursor());
        let keys = keys.unwrap_or_default();
        if (text.is_empty() && keys.is_empty()) || keys.len() > 1000 {
            return Err("Give `text`, or up to 1000 `keys`, or both.".into());
        }
        let mut presses = vec![text];
        for name in &keys {
            presses.push(keys::encode(name, application_cursor).ok_or_else(|| {
                let name = text::clip(name, 40);
                format!(
                    "Nothing was typed: {name:?} is no key. Put text in `text`. A key is {}.",
                    keys::NAMES
                )
            })?);
        }
        let typing = async {
            for keys in presses {
                self.pty.press(keys.as_bytes()).await;
                if keys == "\x1b" {
                    // Without a pause, a program takes Escape and the next key for Alt and that key.
                    tokio::time::sleep(Duration::from_millis(60)).await;
                }
            }
        };
        timeout(TYPING, typing)
            .await
            .map_err(|_| "Not all keys were typed in 10 s: the program may not be reading its input.")?;
        self.pty.settle(Duration::from_millis(200), Duration::from_secs(1)).await;
        Ok(self.read(None))
    }
}

/// A command that a call is waiting for.
struct Running<'a>(&'a Tools);

impl Running<'_> {
    fn take_job(&self) -> Option<Job> {
        let mut job = None;
        self.0.shell.send_modify(|shell| job = shell.job.take());
        job
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        if self.take_job().is_some_and(|job| job.stage < Stage::Printed) {
            self.0.pty.inject(*b"\x03");
        }
    }
}

fn with_state(text: &str, state: &str) -> String {
    if text.is_empty() { format!("[{state}]") } else { format!("{text}\n[{state}]") }
}

fn parse<T: DeserializeOwned>(arguments: &[u8]) -> Result<T, String> {
    serde_json::from_slice(if arguments.is_empty() { b"{}" } else { arguments }).map_err(|error| {
        format!("The arguments do not fit the tool: {}.", text::clip(&error.to_string(), 300))
    })
}

fn fits(input: &str, what: &str) -> Result<(), String> {
    if input.len() > INPUT_BYTES {
        let limit = text::size(INPUT_BYTES as u64);
        return Err(format!("The {what} is over the limit of {limit}. Send it in parts."));
    }
    Ok(())
}

/// The text with plain newlines, unless a terminal would take a part of it for a key.
fn typeable(input: &str, what: &str) -> Result<String, String> {
    fits(input, what)?;
    let input = input.replace("\r\n", "\n");
    match input.chars().find(|&c| c.is_control() && c != '\n' && c != '\t') {
        Some(control) => Err(format!(
            "The {what} has the control character {}, so nothing was typed. Write it as an escape for printf, or \
             press it with `keys` of terminal_send_keys.",
            control.escape_default()
        )),
        None => Ok(input),
    }
}
