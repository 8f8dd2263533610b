//! [`runtime`]: the process's tokio runtime, and [`PerProcess`]: state that a fork must not inherit.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::OnceLock;

use tokio::runtime::{Builder, Runtime};

const MAX_THREADS: usize = 4;

/// The process-wide runtime. It starts on first use, and a forked child gets its own.
///
/// # Panics
///
/// If the operating system has no thread or file descriptor left to start it with.
pub fn runtime() -> &'static Runtime {
    static RUNTIME: PerProcess<Runtime> = PerProcess::new();
    RUNTIME.get_or_init(|| {
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
        Builder::new_multi_thread()
            .worker_threads(threads)
            .thread_name("evalstand")
            .enable_all()
            .build()
            .expect("the operating system refused to start evalstand's threads")
    })
}

/// Registers the sockets and timers of `future` with our runtime, whichever executor polls it.
/// Otherwise a pooled connection would die, or stall, with the runtime of the caller that opened it.
pub(crate) async fn on_runtime<T>(future: impl Future<Output = T>) -> T {
    let handle = runtime().handle();
    let mut future = pin!(future);
    poll_fn(|context| {
        let _entered = handle.enter();
        future.as_mut().poll(context)
    })
    .await
}

/// A lazy value that each process makes for itself. It is a chain with one link per generation of
/// forks, because a lock that another thread held during the fork would never be released.
pub(crate) struct PerProcess<T>(OnceLock<Box<Link<T>>>);

struct Link<T> {
    pid: u32,
    value: OnceLock<T>,
    child: PerProcess<T>,
}

impl<T> PerProcess<T> {
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    pub fn get(&self) -> Option<&T> {
        self.of_process(std::process::id()).get()
    }

    pub fn get_or_init(&self, init: impl FnOnce() -> T) -> &T {
        self.of_process(std::process::id()).get_or_init(init)
    }

    fn of_process(&self, pid: u32) -> &OnceLock<T> {
        let link = self.0.get_or_init(|| Box::new(Link { pid, value: OnceLock::new(), child: Self::new() }));
        if link.pid == pid { &link.value } else { link.child.of_process(pid) }
    }
}

impl<T> Drop for Link<T> {
    fn drop(&mut self) {
        // Closing a parent's sockets or database from its child would disturb the parent.
        if self.pid != std::process::id() {
            std::mem::forget(self.value.take());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    #[test]
    fn a_child_makes_its_own_value_and_never_drops_its_parents() {
        let (parents, own) = (Arc::new("parent"), Arc::new("child"));
        let state = PerProcess::new();
        state.of_process(std::process::id().wrapping_add(1)).get_or_init(|| parents.clone());
        assert_eq!(**state.get_or_init(|| own.clone()), "child");
        drop(state);
        assert_eq!((Arc::strong_count(&parents), Arc::strong_count(&own)), (2, 1));
    }
}
