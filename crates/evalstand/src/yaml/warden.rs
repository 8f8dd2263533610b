//! [`Ward`]: has a command's process group killed if this process dies first, even by `kill -9`.
//!
//! One shell is told which groups are alive. Its input ends when this process does, and it kills them.

use std::io::{self, Write};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use parking_lot::Mutex;

use crate::family::Family;

const SCRIPT: &str = r#"while read -r line; do groups=$line; done; kill -s KILL -- $groups"#;

struct Warden {
    /// An image with no shell still runs commands.
    shell: io::Result<Child>,
    groups: Vec<u32>,
}

static WARDEN: LazyLock<Mutex<Warden>> = LazyLock::new(|| {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", SCRIPT]).env_clear().current_dir("/");
    Family::prepare(shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()));
    Mutex::new(Warden { shell: shell.spawn(), groups: Vec::new() })
});

/// The group with this id is killed if this process ends before the value is dropped.
pub struct Ward(u32);

impl Ward {
    pub fn of(group: u32) -> Self {
        change(|groups| groups.push(group));
        Self(group)
    }
}

impl Drop for Ward {
    fn drop(&mut self) {
        change(|groups| groups.retain(|group| *group != self.0));
    }
}

fn change(edit: impl FnOnce(&mut Vec<u32>)) {
    let Warden { shell, groups } = &mut *WARDEN.lock();
    edit(groups);
    if let Ok(Child { stdin: Some(input), .. }) = shell {
        let line: String = groups.iter().map(|group| format!("-{group} ")).chain(["\n".into()]).collect();
        let _ = input.write_all(line.as_bytes());
    }
}
