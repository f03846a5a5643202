//! Who a process runs as, and who owns a thing.

use std::{
    ffi::c_void,
    io,
    os::windows::io::{AsRawHandle, BorrowedHandle, FromRawHandle, OwnedHandle, RawHandle},
    ptr::{self, null_mut},
    slice,
};

use windows_sys::Win32::{
    Foundation::LocalFree,
    Security::{
        Authorization::{
            ConvertSidToStringSidW, ConvertStringSecurityDescriptorToSecurityDescriptorW, GetSecurityInfo,
            SDDL_REVISION_1, SE_KERNEL_OBJECT,
        },
        GetTokenInformation, OWNER_SECURITY_INFORMATION, PSID, TOKEN_INFORMATION_CLASS, TOKEN_QUERY,
        TOKEN_USER, TokenIsAppContainer, TokenUser,
    },
    System::Threading::{GetCurrentProcess, OpenProcessToken},
};

use super::{check, wide};

/// Memory that Windows has allocated for us.
pub(super) struct Local(*mut c_void);

impl Local {
    pub(super) fn raw(&self) -> *mut c_void {
        self.0
    }
}

impl Drop for Local {
    fn drop(&mut self) {
        // SAFETY: it is null or came from `LocalAlloc`, and is not used again.
        unsafe { LocalFree(self.0) };
    }
}

/// A security descriptor by which the user owns a thing, and nobody else has any right to it.
pub(super) fn only_the_user() -> io::Result<Local> {
    let text = wide(&format!("O:{user}D:P(A;;GA;;;{user})", user = user()?));
    let mut made = Local(null_mut());
    // SAFETY: the text ends in a NUL, the call writes one pointer, and the size may be left out.
    check(unsafe {
        ConvertStringSecurityDescriptorToSecurityDescriptorW(
            text.as_ptr(),
            SDDL_REVISION_1,
            &mut made.0,
            null_mut(),
        )
    })?;
    Ok(made)
}

pub(super) fn is_the_users(thing: BorrowedHandle<'_>) -> io::Result<bool> {
    let (mut owner, mut descriptor) = (null_mut(), Local(null_mut()));
    let (thing, wanted) = (thing.as_raw_handle(), OWNER_SECURITY_INFORMATION);
    // SAFETY: the handle is open, and the call writes the two pointers that are not null.
    let error = unsafe {
        GetSecurityInfo(
            thing,
            SE_KERNEL_OBJECT,
            wanted,
            &mut owner,
            null_mut(),
            null_mut(),
            null_mut(),
            &mut descriptor.0,
        )
    };
    if error != 0 {
        return Err(io::Error::from_raw_os_error(error.cast_signed()));
    }
    // SAFETY: the owner points into the descriptor, which is still there.
    Ok(!owner.is_null() && unsafe { spelled(owner) }? == user()?)
}

pub(super) fn is_contained(process: &OwnedHandle) -> io::Result<bool> {
    let mut found = [0u32];
    read_token(process.as_raw_handle(), TokenIsAppContainer, &mut found)?;
    Ok(found != [0])
}

fn user() -> io::Result<String> {
    // Room for the structure, and for the longest SID behind it.
    let mut found = [0usize; 32];
    // SAFETY: the call returns a constant.
    read_token(unsafe { GetCurrentProcess() }, TokenUser, &mut found)?;
    // SAFETY: the buffer is aligned, and now starts with a `TOKEN_USER` whose SID lies within it.
    unsafe { spelled(ptr::read(found.as_ptr().cast::<TOKEN_USER>()).User.Sid) }
}

/// `T` is an integer.
fn read_token<T: Copy>(process: RawHandle, class: TOKEN_INFORMATION_CLASS, into: &mut [T]) -> io::Result<()> {
    let mut token = null_mut();
    // SAFETY: the process's handle is open, and the call writes one handle.
    check(unsafe { OpenProcessToken(process, TOKEN_QUERY, &mut token) })?;
    // SAFETY: it is open, and nothing else owns it.
    let token = unsafe { OwnedHandle::from_raw_handle(token) };
    let size = size_of_val(into) as u32;
    // SAFETY: the call writes no more than the buffer's size, and one length.
    check(unsafe {
        GetTokenInformation(token.as_raw_handle(), class, into.as_mut_ptr().cast(), size, &mut 0)
    })
}

/// # Safety
/// The pointer must lead to a SID.
unsafe fn spelled(sid: PSID) -> io::Result<String> {
    let mut text = null_mut();
    // SAFETY: the caller vouches for the SID, and the call writes one pointer.
    check(unsafe { ConvertSidToStringSidW(sid, &mut text) })?;
    let _owner = Local(text.cast());
    // SAFETY: the text ends in a NUL, and nothing past that is read.
    let units = unsafe { slice::from_raw_parts(text, (0..).take_while(|&at| *text.add(at) != 0).count()) };
    Ok(String::from_utf16_lossy(units))
}
