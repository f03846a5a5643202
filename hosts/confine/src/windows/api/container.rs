//! An AppContainer with no capabilities.

use std::{io, ptr};

use windows_sys::{
    Win32::Security::{
        FreeSid,
        Isolation::{CreateAppContainerProfile, DeleteAppContainerProfile},
        PSID, SECURITY_CAPABILITIES,
    },
    core::HRESULT,
};

use super::{check_hresult, wide};

/// `ERROR_ALREADY_EXISTS`, as an `HRESULT`.
const EXISTS: HRESULT = 0x8007_00b7_u32.cast_signed();

/// Windows gives its profile a folder to write in. Dropping it deletes that.
pub(super) struct Container {
    name: Vec<u16>,
    sid: PSID,
}

// SAFETY: the SID is plain memory that only this value owns, and any thread may free it.
unsafe impl Send for Container {}
// SAFETY: nothing writes to the SID.
unsafe impl Sync for Container {}

impl Container {
    pub(super) fn new(name: &str) -> io::Result<Self> {
        if !(1..=50).contains(&name.len()) || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
            return Err(io::Error::other("its name must be 1 to 50 ASCII letters, digits or `-`"));
        }
        let (name, mut sid) = (wide(&format!("Quiver.Card.{name}")), ptr::null_mut());
        let text = name.as_ptr();
        // SAFETY: the text ends in a NUL, the list of capabilities is empty, and the call writes one pointer.
        let mut create = || unsafe { CreateAppContainerProfile(text, text, text, ptr::null(), 0, &mut sid) };
        let mut result = create();
        if result == EXISTS {
            // A crash left it. A new start gets nothing of the last one's.
            // SAFETY: the text ends in a NUL.
            check_hresult(unsafe { DeleteAppContainerProfile(text) })?;
            result = create();
        }
        check_hresult(result).map(|()| Self { name, sid })
    }

    /// It points into this container.
    pub(super) fn no_capabilities(&self) -> SECURITY_CAPABILITIES {
        SECURITY_CAPABILITIES { AppContainerSid: self.sid, ..Default::default() }
    }
}

impl Drop for Container {
    fn drop(&mut self) {
        // SAFETY: the name ends in a NUL. The SID is ours to free, and is not used again.
        unsafe {
            DeleteAppContainerProfile(self.name.as_ptr());
            FreeSid(self.sid);
        }
    }
}
