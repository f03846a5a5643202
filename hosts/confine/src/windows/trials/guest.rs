//! What this program does when a trial starts it. It says how that went in one line.

use std::{
    env,
    fs::{self, File},
    io::{self, BufRead, BufReader, Write},
    mem::ManuallyDrop,
    net::TcpStream,
    os::windows::{
        io::{AsHandle, AsRawHandle, FromRawHandle, RawHandle},
        process::CommandExt,
    },
    process::{ExitCode, Stdio},
    ptr,
};

use quiver_confine::windows::Console;
use windows_sys::{
    Win32::System::{
        Console::{CONSOLE_SCREEN_BUFFER_INFO, GetConsoleScreenBufferInfo},
        StationsAndDesktops::{CreateDesktopW, DESKTOP_CREATEWINDOW},
        Threading::CREATE_BREAKAWAY_FROM_JOB,
    },
    w,
};

use crate::support::{Guest, LONG};

pub(crate) fn main(act: &str, words: &[String]) -> ExitCode {
    let echo = Guest::new(&["echo"]);
    match act {
        "arguments" => println!("{words:?}"),
        "variables" => println!("{:?}", words.iter().map(|name| env::var(name).ok()).collect::<Vec<_>>()),
        // It ends with its input, so no trial leaves it behind.
        "echo" => io::stdin().lines().map_while(Result::ok).for_each(|line| println!("{line}")),
        "parent" => drop(echo.free().status()),
        "owner" => {
            let (input, output) = (io::stdin(), io::stdout());
            let console = Console::Handles([input.as_handle(), output.as_handle(), output.as_handle()]);
            echo.start(console).unwrap().wait(LONG).unwrap();
        }
        "write" => {
            let handle = words[0].parse::<usize>().unwrap() as RawHandle;
            // SAFETY: if the handle was not inherited, the write only fails. It is never closed.
            let mut file = ManuallyDrop::new(unsafe { File::from_raw_handle(handle) });
            println!("{}", file.write_all(words[1].as_bytes()).is_ok());
        }
        "breakaway" => {
            let started = echo.free().stdin(Stdio::null()).creation_flags(CREATE_BREAKAWAY_FROM_JOB).status();
            println!("{}", started.is_ok());
        }
        "allocate" => {
            println!("{}", std::hint::black_box(&mut Vec::<u8>::new()).try_reserve(256 << 20).is_ok())
        }
        "spawn" => {
            let children = [(); 4].map(|()| echo.free().stdin(Stdio::piped()).spawn());
            println!("{}", children.iter().all(Result::is_ok));
        }
        "desktop" => {
            // SAFETY: the name ends in a NUL, and the other pointers may be null.
            let made = unsafe {
                CreateDesktopW(
                    w!("quiver-trial"),
                    ptr::null(),
                    ptr::null(),
                    0,
                    DESKTOP_CREATEWINDOW,
                    ptr::null(),
                )
            };
            println!("{}", !made.is_null());
        }
        "reach" => {
            let connect = || TcpStream::connect_timeout(&words[1].parse().unwrap(), LONG / 5);
            println!("{} {}", fs::read(&words[0]).is_ok(), connect().is_ok());
        }
        "console" => console(),
        _ => panic!("there is no such act as {act}"),
    }
    ExitCode::SUCCESS
}

/// Answers each typed line with its length and the console's size.
fn console() {
    let open = |name| File::options().read(true).write(true).open(name).unwrap();
    let mut screen = open("CONOUT$");
    for line in BufReader::new(open("CONIN$")).lines().map_while(Result::ok) {
        let mut found = CONSOLE_SCREEN_BUFFER_INFO::default();
        // SAFETY: the handle is open, and the call writes one such structure.
        assert_ne!(unsafe { GetConsoleScreenBufferInfo(screen.as_raw_handle(), &mut found) }, 0);
        let answer = format!("{}:{}x{}\r\n", line.len(), found.dwSize.X, found.dwSize.Y);
        screen.write_all(answer.as_bytes()).unwrap();
    }
}
