//! What Windows is to give a process as it makes it.

use std::{ffi::c_void, io, marker::PhantomData, ptr};

use windows_sys::Win32::System::{
    Console::HPCON,
    Threading::{
        DeleteProcThreadAttributeList, InitializeProcThreadAttributeList,
        PROC_THREAD_ATTRIBUTE_PSEUDOCONSOLE, UpdateProcThreadAttribute,
    },
};

use super::check;

/// The job, the container, and the handles or the terminal.
const MOST: u32 = 3;

/// The list keeps pointers to its values, so they must outlive it.
pub(super) struct Attributes<'a> {
    list: Vec<usize>,
    values: PhantomData<&'a ()>,
}

impl<'a> Attributes<'a> {
    pub(super) fn new() -> io::Result<Self> {
        let mut size = 0;
        // SAFETY: with no list, the call only writes the size that one needs.
        unsafe { InitializeProcThreadAttributeList(ptr::null_mut(), MOST, 0, &mut size) };
        let mut list = vec![0usize; size.div_ceil(size_of::<usize>())];
        // SAFETY: the buffer has that size, and a pointer's alignment.
        check(unsafe { InitializeProcThreadAttributeList(list.as_mut_ptr().cast(), MOST, 0, &mut size) })?;
        Ok(Self { list, values: PhantomData })
    }

    pub(super) fn raw(&mut self) -> *mut c_void {
        self.list.as_mut_ptr().cast()
    }

    pub(super) fn set<T>(&mut self, name: u32, value: &'a T) -> io::Result<()> {
        self.update(name, ptr::from_ref(value).cast(), size_of::<T>())
    }

    /// Unlike the others, this one is passed by value.
    pub(super) fn set_terminal(&mut self, terminal: HPCON) -> io::Result<()> {
        self.update(PROC_THREAD_ATTRIBUTE_PSEUDOCONSOLE, terminal as *const c_void, size_of::<HPCON>())
    }

    fn update(&mut self, name: u32, value: *const c_void, size: usize) -> io::Result<()> {
        // SAFETY: the list is initialised. The call stores the pointer and the size, and reads through neither.
        check(unsafe {
            UpdateProcThreadAttribute(self.raw(), 0, name as usize, value, size, ptr::null_mut(), ptr::null())
        })
    }
}

impl Drop for Attributes<'_> {
    fn drop(&mut self) {
        // SAFETY: the list is initialised, and is not used again.
        unsafe { DeleteProcThreadAttributeList(self.raw()) }
    }
}
