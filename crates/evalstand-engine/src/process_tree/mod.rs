//! [`ProcessTree`]: a process and all those that it started.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

pub use system::ProcessTree;
