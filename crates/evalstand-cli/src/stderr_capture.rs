//! Text for standard error while a view is drawn there: our messages, and what the user's code prints
//! outside any result. Written straight to the terminal, it would tear the view or be wiped with it.

use std::io::{self, PipeWriter, Read, Write};
use std::process::Stdio;
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, LazyLock};
use std::thread;
use std::time::Duration;

use evalstand_llm::{Env, Redactor};
use parking_lot::Mutex;

/// How long the last text may take. A process that a task left behind can hold the pipe for ever.
const DRAIN_LIMIT: Duration = Duration::from_millis(100);

type Taker = Arc<dyn Fn(&[u8]) + Send + Sync>;

static DIVERSION: Mutex<Option<(Taker, PipeWriter)>> = Mutex::new(None);
static REDACTOR: LazyLock<Redactor> = LazyLock::new(|| Redactor::new(Env::default()));

/// Gives the text to `take` for as long as the returned value lives.
pub fn divert(take: impl Fn(&[u8]) + Send + Sync + 'static) -> io::Result<Diverted> {
    let ((mut reader, writer), take) = (io::pipe()?, Arc::new(take));
    *DIVERSION.lock() = Some((take.clone(), writer));
    let (reading, drained) = mpsc::channel();
    thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(length @ 1..) = reader.read(&mut buffer) {
            // What a subprocess writes has been through no event, and so through no redaction.
            let given = String::from_utf8_lossy(&buffer[..length]);
            let mut text = given.to_string();
            REDACTOR.scrub_diagnostic(&mut text);
            take(if text == given { &buffer[..length] } else { text.as_bytes() });
        }
        reading.send(())
    });
    Ok(Diverted(drained))
}

#[must_use]
pub struct Diverted(Receiver<()>);

impl Drop for Diverted {
    fn drop(&mut self) {
        end();
        let _ = self.0.recv_timeout(DRAIN_LIMIT);
    }
}

/// Sends our own messages to standard error again.
pub fn end() {
    DIVERSION.lock().take();
}

/// The standard error of a child that is given the variables of `dotenv`.
pub fn for_child(dotenv: &[(String, String)]) -> Stdio {
    let writer = DIVERSION.lock().as_ref().and_then(|(_, writer)| writer.try_clone().ok());
    dotenv.iter().filter(|_| writer.is_some()).for_each(|(name, value)| REDACTOR.learn_variable(name, value));
    writer.map_or_else(Stdio::inherit, Stdio::from)
}

/// Writes to standard error, which may be closed, or to whoever has diverted it.
pub fn write(text: &str) {
    let take = DIVERSION.lock().as_ref().map(|(take, _)| take.clone());
    match take {
        Some(take) => take(text.as_bytes()),
        None => drop(io::stderr().write_all(text.as_bytes())),
    }
}
