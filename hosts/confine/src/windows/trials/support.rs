//! Running the guest, with the layer and without it.

use std::{
    collections::BTreeMap,
    env,
    io::{self, BufRead, BufReader, PipeReader, PipeWriter, Write},
    os::windows::io::AsHandle,
    path::PathBuf,
    process::{self, Command},
    time::Duration,
};

use quiver_confine::{
    Error,
    windows::{
        Console, Process, Start,
        level::{self, Accepted, Level},
    },
};
use wire::plan::Limits;

pub(crate) const LONG: Duration = Duration::from_secs(15);

pub(crate) fn folder() -> PathBuf {
    env::temp_dir().join(format!("quiver trials {}", process::id()))
}

pub(crate) struct Guest {
    pub(crate) command: Vec<String>,
    pub(crate) limits: Limits,
    pub(crate) level: Level<'static>,
}

impl Guest {
    pub(crate) fn new(words: &[&str]) -> Self {
        let program = env::current_exe().unwrap();
        let command =
            [program.to_str().unwrap(), "guest"].iter().chain(words).map(|it| it.to_string()).collect();
        Self { command, limits: Limits::default(), level: Level::Job }
    }

    pub(crate) fn free(&self) -> Command {
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]);
        command
    }

    pub(crate) fn start(&self, console: Console<'_>) -> Result<Process, Error> {
        let start = Start {
            command: &self.command,
            env: &BTreeMap::from([("GIVEN".into(), "é 1".into())]),
            workdir: &env::var("SystemRoot").unwrap(),
            limits: self.limits,
            level: self.level,
            console,
        };
        Process::start(&start, Accepted::check(Some(&level::notice()))?)
    }

    pub(crate) fn talk(&self) -> Result<(Process, Talk), Error> {
        let (talk, input, output) = Talk::new();
        Ok((self.start(Console::Handles([input.as_handle(), output.as_handle(), output.as_handle()]))?, talk))
    }

    pub(crate) fn talk_free(&self) -> (process::Child, Talk) {
        let (talk, input, output) = Talk::new();
        (self.free().stdin(input).stdout(output).spawn().unwrap(), talk)
    }

    /// Its one line of output.
    pub(crate) fn says(&self) -> String {
        let (process, mut talk) = self.talk().unwrap();
        let line = talk.line();
        assert_eq!(process.wait(LONG).unwrap(), Some(0), "{line}");
        line
    }

    pub(crate) fn says_free(&self) -> String {
        let (mut child, mut talk) = self.talk_free();
        let line = talk.line();
        assert!(child.wait().unwrap().success());
        line
    }
}

/// Our ends of a guest's input and output.
pub(crate) struct Talk(PipeWriter, BufReader<PipeReader>);

impl Talk {
    fn new() -> (Self, PipeReader, PipeWriter) {
        let ((input, to), (from, output)) = (io::pipe().unwrap(), io::pipe().unwrap());
        (Self(to, BufReader::new(from)), input, output)
    }

    /// It is empty once every process that could write has gone.
    pub(crate) fn line(&mut self) -> String {
        let mut line = String::new();
        self.1.read_line(&mut line).unwrap();
        line.trim_end().into()
    }

    pub(crate) fn echoes(&mut self) -> bool {
        self.0.write_all(b"hello\n").is_ok() && self.line() == "hello"
    }
}
