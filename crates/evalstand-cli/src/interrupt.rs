//! Ctrl-C, SIGTERM and SIGHUP.

use std::cell::OnceCell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use evalstand::Exit;
use parking_lot::Mutex;

type Handler = Arc<dyn Fn() + Send + Sync>;

static SIGNALS: LazyLock<Arc<Switch>> = LazyLock::new(Arc::default);

thread_local!(static OWN: OnceCell<Arc<Switch>> = const { OnceCell::new() });

/// Interrupts the work of one thread, as a signal does that of the others.
#[derive(Default)]
pub struct Switch {
    handler: Mutex<Option<Handler>>,
    is_thrown: AtomicBool,
}

impl Switch {
    /// From now on, what the calling thread gives to [`handle`] answers to this, and not to signals.
    pub fn govern_this_thread(self: Arc<Self>) {
        OWN.with(|own| drop(own.set(self)));
    }

    /// Calls the handler, or else the next one that is set.
    pub fn throw(&self) {
        self.is_thrown.store(true, Ordering::SeqCst);
        let handler = self.handler.lock().clone();
        handler.inspect(|handler| handler());
    }
}

/// From now on, a signal ends the process unless [`handle`] is in force.
pub fn listen() {
    // This fails only if it was done before.
    let _ = ctrlc::set_handler(|| {
        let handler = SIGNALS.handler.lock().clone();
        let Some(handler) = handler else {
            crate::terminal::restore();
            std::process::exit(Exit::Interrupted.code().into());
        };
        handler();
    });
}

/// Gives signals to `handler` for as long as the returned value lives.
pub fn handle(handler: impl Fn() + Send + Sync + 'static) -> Handling {
    let switch = OWN.with(|own| own.get().unwrap_or(&SIGNALS).clone());
    let before = switch.handler.lock().replace(Arc::new(handler));
    if switch.is_thrown.load(Ordering::SeqCst) {
        switch.throw();
    }
    Handling(switch, before)
}

#[must_use]
pub struct Handling(Arc<Switch>, Option<Handler>);

impl Drop for Handling {
    fn drop(&mut self) {
        *self.0.handler.lock() = self.1.take();
    }
}
