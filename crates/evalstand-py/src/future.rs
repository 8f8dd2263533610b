//! Rust futures for Python: [`block_on`] for a caller that waits, and [`Pending`] for one that awaits.

use std::pin::{Pin, pin};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use evalstand_engine::llm::runtime;
use parking_lot::Mutex;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use tokio::task::AbortHandle;

/// How soon a waiting caller notices Ctrl-C.
const SIGNAL_CHECK: Duration = Duration::from_millis(100);

/// Waits for `future` without Python's lock. Ctrl-C drops it, and raises.
pub fn block_on<T: Send>(py: Python, future: impl Future<Output = T> + Send) -> PyResult<T> {
    let mut future = pin!(future);
    loop {
        let turn = async { tokio::time::timeout(SIGNAL_CHECK, future.as_mut()).await };
        match py.detach(|| runtime().block_on(turn)) {
            Ok(output) => return Ok(output),
            Err(_) => py.check_signals()?,
        }
    }
}

/// A future's output, to be converted on a thread of Python's.
type Output = Box<dyn FnOnce(Python) -> PyResult<Py<PyAny>> + Send>;
type Work = Pin<Box<dyn Future<Output = Output> + Send>>;

/// A future that Python may use once: `await pending` on any asyncio loop, or `pending.wait()`.
/// Nothing runs before that, and cancelling the awaiting task drops the future.
#[pyclass(frozen, generic, module = "evalstand._native")]
pub struct Pending {
    work: Mutex<Option<Work>>,
    /// The process that started the task, which alone may stop it.
    task: Mutex<Option<(u32, AbortHandle)>>,
    output: Arc<Mutex<Option<Output>>>,
}

impl Pending {
    /// `future` runs on Rust's threads, so it must not call Python. `convert` runs on the caller's.
    pub fn new<T: Send + 'static, R: for<'py> IntoPyObject<'py>>(
        future: impl Future<Output = T> + Send + 'static,
        convert: impl FnOnce(Python, T) -> PyResult<R> + Send + 'static,
    ) -> Self {
        let work: Work = Box::pin(async move {
            let output = future.await;
            Box::new(move |py: Python| convert(py, output)?.into_py_any(py)) as Output
        });
        Self { work: Mutex::new(Some(work)), task: Mutex::default(), output: Arc::default() }
    }

    fn take_work(&self) -> PyResult<Work> {
        self.work.lock().take().ok_or_else(|| PyRuntimeError::new_err("this call was awaited before"))
    }
}

#[pymethods]
impl Pending {
    fn wait(&self, py: Python) -> PyResult<Py<PyAny>> {
        block_on(py, self.take_work()?)?(py)
    }

    fn __await__<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        this.py().import("evalstand._future")?.call_method1("settle", (this,))?.call_method0("__await__")
    }

    /// Runs the future, and posts `token` when it has ended in any way.
    fn start(&self, inbox: &Inbox, token: u64) -> PyResult<()> {
        let (work, output) = (self.take_work()?, self.output.clone());
        let notice = Notice(inbox.sender.clone(), token);
        let task = runtime().spawn(async move {
            let _notice = notice;
            let ended = work.await;
            *output.lock() = Some(ended);
        });
        *self.task.lock() = Some((std::process::id(), task.abort_handle()));
        Ok(())
    }

    fn cancel(&self) {
        match self.task.lock().take() {
            Some((process, task)) if process == std::process::id() => task.abort(),
            inherited => std::mem::forget(inherited),
        }
    }

    fn result(&self, py: Python) -> PyResult<Py<PyAny>> {
        let output = self.output.lock().take();
        output.ok_or_else(|| PyRuntimeError::new_err("the call ended without an outcome"))?(py)
    }
}

/// Posts its token when dropped, so that not even a panic leaves Python waiting.
struct Notice(mpsc::Sender<u64>, u64);

impl Drop for Notice {
    fn drop(&mut self) {
        // Without an inbox, nobody waits.
        self.0.send(self.1).ok();
    }
}

/// The tokens of the futures that have ended. Each process makes its own.
#[pyclass(frozen, module = "evalstand._native")]
pub struct Inbox {
    sender: mpsc::Sender<u64>,
    receiver: Mutex<mpsc::Receiver<u64>>,
}

#[pymethods]
impl Inbox {
    #[new]
    fn new() -> Self {
        let (sender, receiver) = mpsc::channel();
        Self { sender, receiver: Mutex::new(receiver) }
    }

    /// Waits for a token, and adds those that came while Python's lock was being regained.
    fn take(&self, py: Python) -> Vec<u64> {
        let first = py.detach(|| self.receiver.lock().recv());
        first.into_iter().chain(self.receiver.lock().try_iter()).collect()
    }
}
