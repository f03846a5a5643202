//! What the canvas page and `quiver web` say to each other on their WebSocket. This is JSON only.
//!
//! The page starts jobs, and gives each a number. A text message is that number and an [`Order`] or an
//! [`Event`], as an array of two. A binary message is the number (little-endian `u32`) and a terminal's bytes.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{
    control::{CardRef, Query, Request, Response},
    ids::{ArrowId, Name},
    terminal::Size,
    view::{Approval, Status},
};

/// From the page. All but the last three start a job.
#[derive(Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum Order {
    /// Answered with `Status`, `Approvals`, `Pulses` and `KernelGone`, for as long as the page stays.
    Live,
    /// Answered with each `Response` of the kernel.
    Ask {
        request: Request,
        payload: String,
    },
    /// Runs `quiver --json ARGUMENTS`. The input is Base64. Answered with its progress, as bytes, and `Ran`.
    Run {
        workspace: Option<Name>,
        arguments: Vec<String>,
        input: String,
    },
    /// Answered with `Warnings`: why the user should think twice before a card gets this folder.
    Warnings(PathBuf),
    /// Answered with `Screen`, `Resized` and bytes.
    Terminal {
        card: CardRef,
        size: Option<Size>,
    },
    /// Answered with the messages of a card's `Stream::View`, one to a binary message.
    View(CardRef),
    /// Runs `quiver login` on a terminal. Answered with bytes.
    Login {
        cli: Name,
        size: Size,
    },
    /// Answered with `Link`. The job ends when the download does.
    Export {
        query: Query,
        csv: bool,
    },
    /// Answered with `Folder`. The path is as the user typed it.
    Folder(PathBuf),
    Resize(Size),
    /// The page has drawn this many more of a terminal's bytes.
    Drawn(u32),
    Cancel,
}

/// To the page. `Done` or `Failed` ends each job that the page does not cancel.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum Event {
    Status(Box<Status>),
    Approvals(Vec<Approval>),
    Pulses(Vec<Pulse>),
    /// With the reason, unless it is simply not running.
    KernelGone(Option<String>),
    Response {
        response: Box<Response>,
        payload: String,
    },
    Ran(Ran),
    Warnings(Vec<String>),
    /// Where to download from, once.
    Link(String),
    Folder(Folder),
    /// The next bytes draw the whole terminal.
    Screen(Size),
    Resized(Size),
    Done,
    Failed(String),
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Ran {
    pub ok: bool,
    pub stdout: String,
    pub stderr: String,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Folder {
    /// The real one.
    pub path: PathBuf,
    pub is_git: bool,
    pub warnings: Vec<String>,
    /// The names of its folders, without the hidden ones.
    pub inside: Vec<String>,
    /// It has more than are listed.
    pub is_cut: bool,
}

/// Something has just flowed between two parties, or was refused, once or more.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Pulse {
    pub workspace: Option<Name>,
    pub from: String,
    pub to: String,
    pub arrow: Option<ArrowId>,
    pub denied: bool,
}
