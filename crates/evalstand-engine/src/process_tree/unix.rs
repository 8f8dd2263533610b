//! A tree is a process group, and the groups that its members started.

use nix::unistd::{Pid, getpgid};

/// The tree of the process with this id, which must lead its own process group. They all end when this
/// is dropped.
pub struct ProcessTree {
    id: u32,
    /// Descendants that lead a group of their own, as tool servers and browsers are often made to.
    strays: Vec<Pid>,
}

impl ProcessTree {
    /// Makes `command` start a tree of its own.
    pub fn prepare(command: &mut std::process::Command) {
        std::os::unix::process::CommandExt::process_group(command, 0);
    }

    /// The tree of the process with this id, whose command was prepared.
    pub fn of(id: u32) -> Self {
        Self { id, strays: Vec::new() }
    }

    /// Notes the descendants that have left the group. Once their parent has ended, nothing leads to them.
    pub fn gather(&mut self) {
        let leads = |process: &Pid| getpgid(Some(*process)) == Ok(*process);
        let mut parents = Vec::from_iter(Some(Pid::from_raw(self.id.cast_signed())).filter(leads));
        while let Some(parent) = parents.pop() {
            for child in children(parent).split_whitespace().flat_map(str::parse).map(Pid::from_raw) {
                self.strays.extend(Some(child).filter(leads));
                parents.push(child);
            }
        }
    }
}

/// The ids of the children of `parent`, with white space between them.
#[cfg(target_os = "linux")]
fn children(parent: Pid) -> String {
    let threads = std::fs::read_dir(format!("/proc/{parent}/task")).into_iter().flatten().flatten();
    threads.flat_map(|it| std::fs::read_to_string(it.path().join("children"))).collect::<Vec<_>>().join(" ")
}

#[cfg(not(target_os = "linux"))]
fn children(parent: Pid) -> String {
    let found = std::process::Command::new("pgrep").args(["-P", &parent.to_string()]).output();
    found.map(|found| String::from_utf8_lossy(&found.stdout).into()).unwrap_or_default()
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        use nix::sys::signal::{Signal, killpg};
        self.gather();
        // The tree's own group goes last, since this process may be in it.
        for group in self.strays.iter().copied().chain([Pid::from_raw(self.id.cast_signed())]) {
            let _ = killpg(group, Signal::SIGKILL);
        }
    }
}
