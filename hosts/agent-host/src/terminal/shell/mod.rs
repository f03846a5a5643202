//! What the shell in a terminal is doing, as told by the marks that its integration sends.
//!
//! A mark is `TAG;WHAT[;DETAIL]`. The shell picks the tag at random and says it in its first mark, so that a
//! printed file cannot pass for the shell. This guards against accidents: the card's programs can learn it.

pub(super) mod dialect;
pub(super) mod tools;
mod transcript;

use tokio::sync::{mpsc, watch};

use self::{dialect::Dialect, transcript::Transcript};
use super::pty::Listener;

/// The longest half-typed line that is remembered for a shell without an editor.
const DRAFT_BYTES: usize = 4096;

#[derive(Default)]
pub(super) struct Shell {
    tag: String,
    /// Known from the first mark on.
    dialect: Option<Dialect>,
    at_prompt: bool,
    /// bash draws its old prompt again while it takes a command of ours, whose call may have left by then.
    repeats_prompt: bool,
    ended: bool,
    last_status: Option<i32>,
    /// The command of the `terminal_run` whose turn it is.
    job: Option<Job>,
    /// The keys pressed at this prompt.
    draft: Vec<u8>,
    /// The keys that bring back a line which was set aside.
    owed: Option<Vec<u8>>,
    /// What has been drawn since the prompt, until a command starts.
    echo: Option<Transcript>,
    /// The command that a call has typed, until it starts.
    typed: Option<String>,
    running: Option<String>,
    /// Takes the JSON of each command's end.
    exits: Option<mpsc::Sender<String>>,
}

#[derive(Default)]
struct Job {
    stage: Stage,
    output: Transcript,
    status: Option<i32>,
}

#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
enum Stage {
    #[default]
    Typed,
    /// The shell has cleared its line, so the next command to start is this one.
    Next,
    Printing,
    Printed,
    /// The shell is back at its prompt.
    Done,
}

impl Shell {
    pub(super) fn telling(exits: mpsc::Sender<String>) -> Self {
        Self { exits: Some(exits), ..Self::default() }
    }

    /// Whether the card can be used.
    pub(super) fn is_ready(&self) -> bool {
        self.at_prompt || self.dialect == Some(Dialect::Other)
    }

    fn begin_job(&mut self) {
        self.at_prompt = false;
        self.repeats_prompt = self.dialect == Some(Dialect::Bash);
        self.job = Some(Job::default());
        if self.dialect == Some(Dialect::Posix) && !self.draft.is_empty() {
            self.owed = Some(std::mem::take(&mut self.draft));
        }
    }

    fn stage(&self) -> Option<Stage> {
        self.job.as_ref().map(|job| job.stage)
    }

    fn advance(&mut self, from: Stage, to: Stage) {
        if let Some(job) = self.job.as_mut().filter(|job| job.stage == from) {
            job.stage = to;
        }
    }

    fn mark(&mut self, mark: &str) -> Option<Vec<u8>> {
        let (tag, rest) = mark.split_once(';')?;
        let (what, detail) = rest.split_once(';').unwrap_or((rest, ""));
        if self.dialect.is_none() && what == "hello" {
            (self.tag, self.dialect) = (tag.into(), Some(Dialect::named(detail)));
        }
        match what {
            _ if tag != self.tag => {}
            "clear" => self.advance(Stage::Typed, Stage::Next),
            "kept" => self.owed = Some(dialect::GIVE_BACK.into()),
            "start" => {
                (self.at_prompt, self.repeats_prompt) = (false, false);
                self.advance(Stage::Next, Stage::Printing);
                let echo = self.echo.take().map(|echo| echo.text().trim().into());
                self.running = self.typed.take().or(echo).or(self.running.take());
            }
            "end" => self.advance(Stage::Printing, Stage::Printed),
            "done" | "exit" => {
                self.repeats_prompt = false;
                self.ended |= what == "exit";
                self.last_status = detail.parse().ok();
                if let Some((command, exits)) = self.running.take().zip(self.exits.as_ref()) {
                    let _ = exits.try_send(
                        serde_json::json!({"command": command, "exitCode": self.last_status}).to_string(),
                    );
                }
                self.advance(Stage::Printing, Stage::Printed);
                if let Some(job) = self.job.as_mut().filter(|job| job.stage == Stage::Printed) {
                    job.status = self.last_status;
                }
            }
            "prompt" if !self.repeats_prompt && self.stage().is_none_or(|stage| stage >= Stage::Printing) => {
                self.advance(Stage::Printing, Stage::Printed);
                self.advance(Stage::Printed, Stage::Done);
                (self.at_prompt, self.echo) = (true, Some(Transcript::default()));
                self.draft = self.owed.clone().unwrap_or_default();
                return self.owed.take();
            }
            _ => {}
        }
        None
    }

    fn press(&mut self, keys: &[u8]) {
        // The line may be running already, or the shell may want more of it.
        self.at_prompt &= !keys.contains(&b'\r') && !keys.contains(&b'\n');
        if self.at_prompt && self.draft.len() < DRAFT_BYTES {
            // Typed again, these would signal or end the shell.
            self.draft.extend(keys.iter().filter(|key| !b"\x03\x04\x1a\x1c".contains(key)));
        }
    }
}

impl Listener for watch::Sender<Shell> {
    fn drawn(&self, drawn: &[u8]) {
        self.send_if_modified(|shell| {
            if let Some(job) = shell.job.as_mut().filter(|job| job.stage == Stage::Printing) {
                job.output.push(drawn);
            }
            shell.echo.iter_mut().for_each(|echo| echo.push(drawn));
            false
        });
    }

    fn marked(&self, mark: &str) -> Option<Vec<u8>> {
        let mut keys = None;
        self.send_modify(|shell| keys = shell.mark(mark));
        keys
    }

    fn pressed(&self, keys: &[u8]) {
        self.send_modify(|shell| shell.press(keys));
    }

    fn ended(&self) {
        self.send_modify(|shell| shell.ended = true);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kept_line_comes_back_only_after_the_command_even_if_its_call_has_left() {
        let mut shell = Shell::default();
        shell.mark("t;hello;bash");
        shell.mark("t;prompt");
        shell.begin_job();
        shell.job = None;
        for mark in ["t;clear", "t;kept", "t;prompt", "t;start", "other;prompt", "t;done;0"] {
            assert_eq!((shell.mark(mark), shell.at_prompt), (None, false), "{mark}");
        }
        assert_eq!((shell.mark("t;prompt").as_deref(), shell.at_prompt), (Some(dialect::GIVE_BACK), true));
    }
}
