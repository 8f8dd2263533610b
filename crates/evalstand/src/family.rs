//! [`Family`]: a process and all those that it started.

/// The family of the process with this id, which on Unix must lead its own process group. They all end
/// when this is dropped.
pub struct Family(pub u32);

impl Family {
    /// Makes `command` start a family of its own.
    #[cfg_attr(not(unix), allow(unused_variables))]
    pub fn prepare(command: &mut std::process::Command) {
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(command, 0);
    }

    /// The family of the process with this id, whose command was prepared.
    pub fn of(id: u32) -> Self {
        Self(id)
    }
}

impl Drop for Family {
    #[cfg(unix)]
    fn drop(&mut self) {
        use nix::sys::signal::{Signal, killpg};
        let _ = killpg(nix::unistd::Pid::from_raw(self.0.cast_signed()), Signal::SIGKILL);
    }

    #[cfg(windows)]
    fn drop(&mut self) {
        let _ =
            std::process::Command::new("taskkill").args(["/F", "/T", "/PID", &self.0.to_string()]).output();
    }
}
