//! [`Reaped`]: has a command's process group killed if this process dies first, even by `kill -9`.
//!
//! One shell is told which groups are alive. Its input ends when this process does, and it kills them.

use std::io::{self, Write};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use evalstand_engine::process_tree::ProcessTree;
use parking_lot::Mutex;

const SCRIPT: &str = r#"while read -r line; do groups=$line; done; kill -s KILL -- $groups"#;

struct Reaper {
    /// An image with no shell still runs commands.
    shell: io::Result<Child>,
    groups: Vec<u32>,
}

static REAPER: LazyLock<Mutex<Reaper>> = LazyLock::new(|| {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", SCRIPT]).env_clear().current_dir("/");
    ProcessTree::prepare(shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()));
    Mutex::new(Reaper { shell: shell.spawn(), groups: Vec::new() })
});

/// Call this before a command starts, which would be out of reach for as long as this takes.
pub fn start() {
    LazyLock::force(&REAPER);
}

/// The group with this id is killed if this process ends before the value is dropped.
pub struct Reaped(u32);

impl Reaped {
    pub fn of(group: u32) -> Self {
        change(|groups| groups.push(group));
        Self(group)
    }
}

impl Drop for Reaped {
    fn drop(&mut self) {
        change(|groups| groups.retain(|group| *group != self.0));
    }
}

fn change(edit: impl FnOnce(&mut Vec<u32>)) {
    let Reaper { shell, groups } = &mut *REAPER.lock();
    edit(groups);
    if let Ok(Child { stdin: Some(input), .. }) = shell {
        let line: String = groups.iter().map(|group| format!("-{group} ")).chain(["\n".into()]).collect();
        let _ = input.write_all(line.as_bytes());
    }
}
