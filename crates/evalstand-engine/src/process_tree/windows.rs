//! A tree is a job object, which Windows also ends when this process dies.

#![allow(unsafe_code)]

use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::ptr;

use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_BREAKAWAY_OK,
    JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, JOBOBJECT_EXTENDED_LIMIT_INFORMATION,
    JobObjectExtendedLimitInformation, SetInformationJobObject, TerminateJobObject,
};
use windows_sys::Win32::System::Threading::{
    CREATE_NEW_PROCESS_GROUP, OpenProcess, PROCESS_SET_QUOTA, PROCESS_TERMINATE,
};

/// The tree of a process. They all end when this is dropped.
pub struct ProcessTree {
    /// None for a process that had already ended.
    job: Option<OwnedHandle>,
}

impl ProcessTree {
    /// Makes `command` start a tree of its own, which the console's Ctrl-C does not reach.
    pub fn prepare(command: &mut std::process::Command) {
        command.creation_flags(CREATE_NEW_PROCESS_GROUP);
    }

    /// The tree of the process with this id, whose command was prepared and has just been started.
    pub fn of(id: u32) -> Self {
        Self { job: job_with(id) }
    }

    /// Does nothing, since a job keeps track of its processes.
    pub fn gather(&mut self) {}
}

fn job_with(id: u32) -> Option<OwnedHandle> {
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags =
        JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_BREAKAWAY_OK;
    let (kind, size) = (JobObjectExtendedLimitInformation, size_of_val(&limits) as u32);
    // SAFETY: each handle is new or null, and so has no other owner. `limits` is of that kind and size.
    unsafe {
        let own = |handle| OwnedHandle::try_from(HandleOrNull::from_raw_handle(handle)).ok();
        let job = own(CreateJobObjectW(ptr::null(), ptr::null()))?;
        let process = own(OpenProcess(PROCESS_SET_QUOTA | PROCESS_TERMINATE, 0, id))?;
        SetInformationJobObject(job.as_raw_handle(), kind, (&raw const limits).cast(), size);
        (AssignProcessToJobObject(job.as_raw_handle(), process.as_raw_handle()) != 0).then_some(job)
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        if let Some(job) = &self.job {
            // Closing the job would end them too, but with the exit code of a success.
            // SAFETY: the handle is open.
            unsafe { TerminateJobObject(job.as_raw_handle(), 1) };
        }
    }
}
