//! Ctrl-C, SIGTERM and SIGHUP.

use std::sync::Arc;

use evalstand::Exit;
use parking_lot::Mutex;

type Handler = Arc<dyn Fn() + Send + Sync>;

static HANDLER: Mutex<Option<Handler>> = Mutex::new(None);

/// From now on, a signal ends the process unless [`handle`] is in force.
pub fn listen() {
    // This fails only if it was done before.
    let _ = ctrlc::set_handler(|| {
        let handler = HANDLER.lock().clone();
        handler.map_or_else(|| std::process::exit(Exit::Interrupted.code().into()), |handler| handler());
    });
}

/// Gives signals to `handler` for as long as the returned value lives.
pub fn handle(handler: impl Fn() + Send + Sync + 'static) -> Handling {
    Handling(HANDLER.lock().replace(Arc::new(handler)))
}

#[must_use]
pub struct Handling(Option<Handler>);

impl Drop for Handling {
    fn drop(&mut self) {
        *HANDLER.lock() = self.0.take();
    }
}
