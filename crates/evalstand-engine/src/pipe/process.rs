//! [`Process`]: one running host program, and the messages to and from it.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::sync::{Arc, mpsc};
use std::thread;

use evalstand_core::host_messages::{FromHost, ToHost};
use parking_lot::Mutex;

use crate::process_tree::ProcessTree;

/// Clones share one process.
#[derive(Clone)]
pub(super) struct Process {
    outbox: mpsc::Sender<ToHost>,
    tree: Arc<Mutex<Option<ProcessTree>>>,
}

impl Process {
    /// Starts `command`. On a thread of its own, `hear` is given each message, and last how the process ended.
    pub fn start(
        command: &mut Command,
        mut hear: impl FnMut(&Self, Result<FromHost, String>) + Send + 'static,
    ) -> io::Result<Self> {
        ProcessTree::prepare(command);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (mut input, output) =
            child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        let (outbox, unsent) = mpsc::channel::<ToHost>();
        let process = Self { outbox, tree: Arc::new(Mutex::new(Some(ProcessTree::of(child.id())))) };
        // A process that has stopped reading must not block the engine.
        thread::spawn(move || {
            unsent
                .into_iter()
                .try_for_each(|message| input.write_all((serde_json::to_string(&message)? + "\n").as_bytes()))
        });
        let (waited_for, heard) = (process.clone(), process.clone());
        let waiter = thread::spawn(move || {
            let status = child.wait();
            // What it started may hold its output open.
            waited_for.kill();
            status.map_or_else(|error| error.to_string(), |status| status.to_string())
        });
        thread::spawn(move || {
            let fault = BufReader::new(output).split(b'\n').map_while(Result::ok).find_map(|line| {
                serde_json::from_slice(&line).map(|message| hear(&heard, Ok(message))).err()
            });
            heard.kill();
            let status = waiter.join().unwrap_or_default();
            let ending = match fault.filter(|fault| !fault.is_eof()) {
                Some(fault) => {
                    format!("sent a line that is no message ({fault}); it must print to standard error")
                }
                None => format!("died ({status})"),
            };
            hear(&heard, Err(ending));
        });
        Ok(process)
    }

    /// A process that cannot take the message has died, of which its hearer is told.
    pub fn send(&self, message: ToHost) {
        let _ = self.outbox.send(message);
    }

    /// Ends it, and all that it started.
    pub fn kill(&self) {
        self.tree.lock().take();
    }

    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.tree, &other.tree)
    }
}
