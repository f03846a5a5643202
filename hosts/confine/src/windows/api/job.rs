//! A job object: a tree of processes that share limits and end together.

use std::{
    io,
    os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle, RawHandle},
    ptr,
};

use windows_sys::Win32::System::JobObjects::{
    CreateJobObjectW, IsProcessInJob, JOB_OBJECT_LIMIT_ACTIVE_PROCESS,
    JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION, JOB_OBJECT_LIMIT_JOB_MEMORY,
    JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, JOB_OBJECT_UILIMIT_DESKTOP, JOB_OBJECT_UILIMIT_DISPLAYSETTINGS,
    JOB_OBJECT_UILIMIT_EXITWINDOWS, JOB_OBJECT_UILIMIT_GLOBALATOMS, JOB_OBJECT_UILIMIT_HANDLES,
    JOB_OBJECT_UILIMIT_READCLIPBOARD, JOB_OBJECT_UILIMIT_SYSTEMPARAMETERS, JOB_OBJECT_UILIMIT_WRITECLIPBOARD,
    JOBOBJECT_BASIC_ACCOUNTING_INFORMATION, JOBOBJECT_BASIC_UI_RESTRICTIONS,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JOBOBJECTINFOCLASS, JobObjectBasicAccountingInformation,
    JobObjectBasicUIRestrictions, JobObjectExtendedLimitInformation, QueryInformationJobObject,
    SetInformationJobObject, TerminateJobObject,
};
use wire::plan::Limits;

use super::check;

const NO_DESKTOP: u32 = JOB_OBJECT_UILIMIT_DESKTOP
    | JOB_OBJECT_UILIMIT_DISPLAYSETTINGS
    | JOB_OBJECT_UILIMIT_EXITWINDOWS
    | JOB_OBJECT_UILIMIT_GLOBALATOMS
    | JOB_OBJECT_UILIMIT_HANDLES
    | JOB_OBJECT_UILIMIT_READCLIPBOARD
    | JOB_OBJECT_UILIMIT_SYSTEMPARAMETERS
    | JOB_OBJECT_UILIMIT_WRITECLIPBOARD;

/// It has no name and this one handle, so its processes end when it is dropped or its owner dies.
pub(super) struct Job(OwnedHandle);

impl Job {
    pub(super) fn new(limits: Limits) -> io::Result<Self> {
        // SAFETY: both arguments may be null. The result is null, or a handle that nothing else owns.
        let handle = unsafe { HandleOrNull::from_raw_handle(CreateJobObjectW(ptr::null(), ptr::null())) };
        let job = Self(handle.try_into().map_err(|_| io::Error::last_os_error())?);
        let mut wanted = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        // Neither of the flags that allow a breakaway.
        wanted.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
            | JOB_OBJECT_LIMIT_JOB_MEMORY
            | JOB_OBJECT_LIMIT_ACTIVE_PROCESS
            | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION;
        wanted.BasicLimitInformation.ActiveProcessLimit = limits.processes.try_into().unwrap_or(u32::MAX);
        wanted.JobMemoryLimit = limits.memory_bytes.try_into().unwrap_or(usize::MAX);
        job.set(JobObjectExtendedLimitInformation, &wanted)?;
        job.set(
            JobObjectBasicUIRestrictions,
            &JOBOBJECT_BASIC_UI_RESTRICTIONS { UIRestrictionsClass: NO_DESKTOP },
        )?;
        Ok(job)
    }

    fn set<T>(&self, class: JOBOBJECTINFOCLASS, value: &T) -> io::Result<()> {
        // SAFETY: the call reads no more of the value than its size, and neither class holds a pointer.
        check(unsafe {
            SetInformationJobObject(self.raw(), class, ptr::from_ref(value).cast(), size_of::<T>() as u32)
        })
    }

    pub(super) fn raw(&self) -> RawHandle {
        self.0.as_raw_handle()
    }

    pub(super) fn holds(&self, process: &OwnedHandle) -> io::Result<bool> {
        let mut found = 0;
        // SAFETY: both handles are open, and the call writes one `BOOL`.
        check(unsafe { IsProcessInJob(process.as_raw_handle(), self.raw(), &mut found) })?;
        Ok(found != 0)
    }

    pub(super) fn is_empty(&self) -> io::Result<bool> {
        let mut found = JOBOBJECT_BASIC_ACCOUNTING_INFORMATION::default();
        let (class, size) = (JobObjectBasicAccountingInformation, size_of_val(&found) as u32);
        // SAFETY: the buffer is this class's structure, and the size is its own.
        check(unsafe {
            QueryInformationJobObject(self.raw(), class, (&raw mut found).cast(), size, ptr::null_mut())
        })?;
        Ok(found.ActiveProcesses == 0)
    }

    pub(super) fn start_kill(&self) -> io::Result<()> {
        // SAFETY: the handle is open, and the call touches no memory.
        check(unsafe { TerminateJobObject(self.raw(), 1) })
    }
}
