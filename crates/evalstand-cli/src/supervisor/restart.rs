//! Replaces a child that has died or stalled, for as long as that gets the work further.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use evalstand_core::event::{Event, Sink, Stop};
use evalstand_engine::recovery::{CrashRecovery, Restart};

use super::child::Child;
use super::protocol::Request;
use crate::interrupt;

impl Child {
    /// Has `request` done, by this child or by those that take its place.
    pub fn see_through(&mut self, request: &Request, sink: Arc<dyn Sink>) {
        let crashes = Arc::new(CrashRecovery::new(request.settings.clone(), sink));
        let interrupted = Arc::new(AtomicBool::new(false));
        let between_children = interrupted.clone();
        let _signals = interrupt::handle(move || between_children.store(true, Ordering::Relaxed));
        let mut request = request.clone();
        while let Some(ending) = self.supervise(&request, crashes.clone()) {
            let Some(Restart { settings, without, recovery }) = crashes.restart(&ending) else { break };
            request.files.retain(|file| Some(file) != without.as_ref());
            (request.settings, request.recovery) = (settings, Some(recovery));
            // A debugger has taken the standard input, which a second child could not have.
            if request.settings.pdb {
                break;
            }
            match Self::spawn(self.interpreter, Some(self.program.clone()), &request.settings) {
                Ok(child) if !interrupted.load(Ordering::Relaxed) => *self = child,
                outcome => {
                    crashes.send(Event::Stopped(
                        outcome.map_or_else(|it| Stop::Halted(it.message), |_| Stop::Interrupted),
                    ));
                    break;
                }
            }
        }
        crashes.close();
    }
}
