//! [`Process`]: one running host program, and the messages to and from it.

use std::io::{self, BufRead, BufReader, PipeReader, PipeWriter, Write};
use std::process::{Child, Command};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use evalstand_core::host_messages::{FromHost, ToHost};
use parking_lot::{Condvar, Mutex};

/// How long the last messages of a dead process may take. What it started can hold its pipe open.
const DRAIN_LIMIT: Duration = Duration::from_millis(500);

/// Clones share one process.
#[derive(Clone, Default)]
pub(super) struct Process(Arc<Shared>);

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    sendable: Condvar,
    ended: Condvar,
}

#[derive(Default)]
struct State {
    unsent: Vec<u8>,
    /// While messages are being heard, what they give rise to is gathered for one write.
    is_hearing: bool,
    is_closed: bool,
    has_ended: bool,
}

impl Process {
    /// Starts `command`, whose messages go to `hear` on a thread of their own. If it ends before it is
    /// closed, `lose` is told how.
    pub fn start(
        &self,
        command: Command,
        hear: impl FnMut(FromHost) + Send + 'static,
        lose: impl FnOnce(String) + Send + 'static,
    ) -> io::Result<()> {
        let ((its_input, input), (output, its_output)) = (io::pipe()?, io::pipe()?);
        let mut child = spawn(command, its_input, its_output)?;
        let ([writer, reader, waiter], (ending, endings)) = ([(); 3].map(|()| self.clone()), mpsc::channel());
        let (reading, drained) = mpsc::channel::<()>();
        // A process that has stopped reading must not block the engine.
        thread::spawn(move || writer.write(input));
        let garbled = ending.clone();
        thread::spawn(move || {
            let _reading = reading;
            reader.read(output, hear).map_err(|fault| garbled.send(format!("it sent no message: {fault}")))
        });
        thread::spawn(move || {
            let status = child.wait().map_or_else(|error| error.to_string(), |status| status.to_string());
            let _ = drained.recv_timeout(DRAIN_LIMIT);
            ending.send(status)
        });
        thread::spawn(move || {
            let (how, mut state) = (endings.recv().unwrap_or_default(), waiter.0.state.lock());
            state.has_ended = true;
            waiter.0.ended.notify_all();
            if !state.is_closed {
                drop(state);
                lose(how);
            }
        });
        Ok(())
    }

    fn write(&self, mut input: PipeWriter) -> io::Result<()> {
        loop {
            let mut state = self.0.state.lock();
            self.0.sendable.wait_while(&mut state, |it| !it.is_closed && it.unsent.is_empty());
            let (unsent, is_closed) = (std::mem::take(&mut state.unsent), state.is_closed);
            drop(state);
            input.write_all(&unsent)?;
            if is_closed {
                return Ok(());
            }
        }
    }

    fn read(&self, output: PipeReader, mut hear: impl FnMut(FromHost)) -> serde_json::Result<()> {
        let (mut output, mut line) = (BufReader::with_capacity(1 << 16, output), Vec::new());
        // A line with no end was cut by the process's death.
        while output.read_until(b'\n', &mut line).is_ok() && line.ends_with(b"\n") {
            self.0.state.lock().is_hearing = true;
            hear(serde_json::from_slice(&line)?);
            line.clear();
            if !output.buffer().contains(&b'\n') {
                let mut state = self.0.state.lock();
                state.is_hearing = false;
                if !state.unsent.is_empty() {
                    self.0.sendable.notify_one();
                }
            }
        }
        Ok(())
    }

    pub fn send(&self, message: &ToHost) {
        let mut state = self.0.state.lock();
        if serde_json::to_writer(&mut state.unsent, message).is_ok() {
            state.unsent.push(b'\n');
        }
        if !state.is_hearing {
            self.0.sendable.notify_one();
        }
    }

    /// Ends its input, and waits up to `limit` for it to end. The command kills what is left.
    pub fn close(&self, limit: Duration) {
        let mut state = self.0.state.lock();
        state.is_closed = true;
        self.0.sendable.notify_one();
        self.0.ended.wait_while_for(&mut state, |it| !it.has_ended, limit);
    }
}

/// The last two arguments are the descriptors of the messages. They are not the standard streams, to which
/// a logger or a child process may write directly.
#[cfg(unix)]
fn spawn(mut command: Command, input: PipeReader, output: PipeWriter) -> io::Result<Child> {
    use std::os::fd::AsRawFd;
    // Unlike the originals, these copies are inherited.
    let inherited = [rustix::io::dup(input)?, rustix::io::dup(output)?];
    command.args(inherited.iter().map(|it| it.as_raw_fd().to_string()));
    command.stdin(std::process::Stdio::null()).stdout(io::stderr()).spawn()
}

#[cfg(windows)]
fn spawn(mut command: Command, input: PipeReader, output: PipeWriter) -> io::Result<Child> {
    command.args(["0", "1"]).stdin(input).stdout(output).spawn()
}
