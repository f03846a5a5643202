//! The calls to Windows, and what they share.

mod attributes;
mod container;
mod identity;
mod job;
pub mod pipe;
pub(super) mod process;
pub(super) mod terminal;

use std::{fmt::Display, io};

use windows_sys::core::{BOOL, HRESULT};

use crate::error::Error;

fn check(result: BOOL) -> io::Result<()> {
    if result == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

fn check_hresult(result: HRESULT) -> io::Result<()> {
    if result < 0 { Err(io::Error::other(format!("error {result:#x}"))) } else { Ok(()) }
}

/// The text must hold no NUL of its own.
fn wide(text: &str) -> Vec<u16> {
    text.encode_utf16().chain([0]).collect()
}

/// For a part of the confinement that this system does not give.
fn cannot<E: Display>(act: &str) -> impl Fn(E) -> Error {
    move |cause| Error::new(format_args!("cannot {act}: {cause}"), "nothing starts without that")
}
