//! Starting a process that is confined from its first instruction.

use std::{
    collections::BTreeMap,
    env, io,
    os::windows::io::{AsRawHandle, BorrowedHandle, FromRawHandle, OwnedHandle},
    ptr, thread,
    time::{Duration, Instant},
};

use windows_sys::Win32::{
    Foundation::{
        HANDLE_FLAG_INHERIT, INVALID_HANDLE_VALUE, SetHandleInformation, WAIT_OBJECT_0, WAIT_TIMEOUT,
    },
    System::{
        SystemInformation::GetSystemWindowsDirectoryW,
        Threading::{
            CREATE_NO_WINDOW, CREATE_SUSPENDED, CREATE_UNICODE_ENVIRONMENT, CreateProcessW, DETACHED_PROCESS,
            EXTENDED_STARTUPINFO_PRESENT, GetExitCodeProcess, INFINITE, PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
            PROC_THREAD_ATTRIBUTE_JOB_LIST, PROC_THREAD_ATTRIBUTE_SECURITY_CAPABILITIES, PROCESS_INFORMATION,
            ResumeThread, STARTF_USESTDHANDLES, STARTUPINFOEXW, TerminateProcess, WaitForSingleObject,
        },
    },
};
use wire::{plan::Limits, text::visible};

use super::{
    attributes::Attributes, cannot, check, container::Container, identity, job::Job, terminal::Terminal, wide,
};
use crate::{
    error::{Error, Result},
    windows::{
        command::{self, Line},
        environment,
        level::{Accepted, Level},
    },
};

/// How long killed processes may take to go.
const PATIENCE: Duration = Duration::from_secs(10);

pub struct Start<'a> {
    /// The program's full path, and its arguments.
    pub command: &'a [String],
    /// The whole environment, but for `SystemRoot` and, in an AppContainer, `LOCALAPPDATA`.
    pub env: &'a BTreeMap<String, String>,
    pub workdir: &'a str,
    pub limits: Limits,
    pub level: Level<'a>,
    pub console: Console<'a>,
}

#[derive(Clone, Copy)]
pub enum Console<'a> {
    /// Standard input, output and error. It inherits nothing else.
    Handles([BorrowedHandle<'a>; 3]),
    Terminal(&'a Terminal),
}

/// Dropping it kills the process, and all that it started.
pub struct Process {
    pid: u32,
    handle: OwnedHandle,
    job: Job,
    container: Option<Container>,
}

impl Process {
    pub fn start(start: &Start<'_>, _: Accepted) -> Result<Self> {
        let root = system_root().map_err(cannot("find the Windows folder"))?;
        let line = command::line(start.command, &root)?;
        if !command::is_full_path(start.workdir) {
            let cause =
                format_args!("`{}` is not the full path of a folder on a drive", visible(start.workdir));
            return Err(Error::new(cause, r"write it as C:\folder"));
        }
        let block = variables(start, &root)?;
        let job = Job::new(start.level.limits(start.limits)).map_err(cannot("make a job object"))?;
        let container = match start.level {
            Level::Job => None,
            Level::Container { name } => Some(Container::new(name).map_err(cannot("make an AppContainer"))?),
        };
        let (pid, handle, thread) =
            suspended(start, &line, &block, &job, container.as_ref()).map_err(|cause| {
                let cause = format_args!("cannot start `{}`: {cause}", visible(&line.program));
                Error::new(cause, "check that the program and its working folder exist")
            })?;
        let process = Self { pid, handle, job, container };
        process.verify().map_err(cannot("confine the process"))?;
        // SAFETY: the handle is open, and the call touches no memory.
        let resumed = unsafe { ResumeThread(thread.as_raw_handle()) } != u32::MAX;
        check(resumed.into()).map_err(cannot("resume the process"))?;
        Ok(process)
    }

    /// A system may accept an attribute and ignore it.
    fn verify(&self) -> io::Result<()> {
        if !self.job.holds(&self.handle)? {
            return Err(io::Error::other("it is not in its job object"));
        }
        if self.container.is_some() && !identity::is_contained(&self.handle)? {
            return Err(io::Error::other("it is not in its AppContainer"));
        }
        Ok(())
    }

    pub fn pid(&self) -> u32 {
        self.pid
    }

    /// Blocks. Its exit code, or nothing if it still runs after that time.
    pub fn wait(&self, most: Duration) -> io::Result<Option<u32>> {
        let (handle, mut code) = (self.handle.as_raw_handle(), 0);
        // SAFETY: the handle is open, and the call touches no memory.
        match unsafe { WaitForSingleObject(handle, most.as_millis().try_into().unwrap_or(INFINITE)) } {
            // SAFETY: the handle is open, and the call writes one number.
            WAIT_OBJECT_0 => check(unsafe { GetExitCodeProcess(handle, &mut code) }).map(|()| Some(code)),
            WAIT_TIMEOUT => Ok(None),
            _ => Err(io::Error::last_os_error()),
        }
    }

    /// Blocks until the process, and all that it started, are gone.
    pub fn kill(&self) -> io::Result<()> {
        self.job.start_kill()?;
        let began = Instant::now();
        while !self.job.is_empty()? {
            if began.elapsed() > PATIENCE {
                return Err(io::Error::new(
                    io::ErrorKind::TimedOut,
                    "its processes were killed, but have not gone",
                ));
            }
            thread::sleep(Duration::from_millis(2));
        }
        Ok(())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Closing the job ends all that is in it. This is for one that failed `verify`.
        // SAFETY: the handle is open, and the call touches no memory.
        unsafe { TerminateProcess(self.handle.as_raw_handle(), 1) };
    }
}

/// Its id, its handle and its thread's. It is born in the job, so it cannot outlive an owner that dies just now.
fn suspended(
    start: &Start<'_>,
    line: &Line,
    block: &[u16],
    job: &Job,
    container: Option<&Container>,
) -> io::Result<(u32, OwnedHandle, OwnedHandle)> {
    let mut flags = CREATE_SUSPENDED | CREATE_UNICODE_ENVIRONMENT | EXTENDED_STARTUPINFO_PRESENT;
    let (jobs, capabilities) = ([job.raw()], container.map(Container::no_capabilities));
    // With a terminal these stay invalid. If they were left out, the program would get ours in place of it.
    let (mut standard, mut copies) = ([INVALID_HANDLE_VALUE; 3], Vec::new());
    let mut attributes = Attributes::new()?;
    attributes.set(PROC_THREAD_ATTRIBUTE_JOB_LIST, &jobs)?;
    if let Some(capabilities) = &capabilities {
        attributes.set(PROC_THREAD_ATTRIBUTE_SECURITY_CAPABILITIES, capabilities)?;
    }
    match start.console {
        Console::Terminal(terminal) => attributes.set_terminal(terminal.raw())?,
        Console::Handles(handles) => {
            copies = handles.into_iter().map(inheritable).collect::<io::Result<_>>()?;
            standard = [0, 1, 2].map(|at| copies[at].as_raw_handle());
            attributes.set(PROC_THREAD_ATTRIBUTE_HANDLE_LIST, &standard)?;
            // A hidden console keeps a program's children from opening windows, but is a second process.
            flags |= if container.is_some() { DETACHED_PROCESS } else { CREATE_NO_WINDOW };
        }
    }
    let mut startup = STARTUPINFOEXW { lpAttributeList: attributes.raw(), ..Default::default() };
    let info = &mut startup.StartupInfo;
    (info.cb, info.dwFlags) = (size_of::<STARTUPINFOEXW>() as u32, STARTF_USESTDHANDLES);
    [info.hStdInput, info.hStdOutput, info.hStdError] = standard;
    let (program, mut text, workdir) = (wide(&line.program), wide(&line.text), wide(start.workdir));
    let mut made = PROCESS_INFORMATION::default();
    // SAFETY: each text ends in a NUL and the block in two, and the line is writable. The attributes, and all that
    // they lead to, outlive the call.
    check(unsafe {
        CreateProcessW(
            program.as_ptr(),
            text.as_mut_ptr(),
            ptr::null(),
            ptr::null(),
            (!copies.is_empty()).into(),
            flags,
            block.as_ptr().cast(),
            workdir.as_ptr(),
            (&raw const startup).cast(),
            &mut made,
        )
    })?;
    // SAFETY: both handles are open, and nothing else owns them.
    let [handle, thread] =
        [made.hProcess, made.hThread].map(|it| unsafe { OwnedHandle::from_raw_handle(it) });
    Ok((made.dwProcessId, handle, thread))
}

fn inheritable(handle: BorrowedHandle<'_>) -> io::Result<OwnedHandle> {
    let copy = handle.try_clone_to_owned()?;
    // SAFETY: the handle is ours, and the call touches no memory.
    check(unsafe { SetHandleInformation(copy.as_raw_handle(), HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT) })?;
    Ok(copy)
}

fn variables(start: &Start<'_>, root: &str) -> Result<Vec<u16>> {
    if matches!(start.level, Level::Job) {
        return environment::block(start.env, &[("SystemRoot", root)]);
    }
    // Windows finds the container's own folder by it.
    let data = env::var("LOCALAPPDATA").map_err(cannot("make an AppContainer without LOCALAPPDATA"))?;
    environment::block(start.env, &[("SystemRoot", root), ("LOCALAPPDATA", &data)])
}

/// From Windows itself, not from a variable.
fn system_root() -> io::Result<String> {
    let mut path = [0; 260];
    // SAFETY: the call writes no more units than it is told that there are.
    let length = unsafe { GetSystemWindowsDirectoryW(path.as_mut_ptr(), path.len() as u32) } as usize;
    check((1..path.len()).contains(&length).into())?;
    String::from_utf16(&path[..length]).map_err(io::Error::other)
}
