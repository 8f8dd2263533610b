//! [`ReachHook`]: an audit hook that tells a result when its code starts a program or calls a server.
//!
//! Python calls it for every audited event, so one written in Python would slow every task.

use pyo3::prelude::*;

use crate::convert::Any;
use crate::scope::Scope;

/// Holds the context variable of the current scope.
#[pyclass(frozen, module = "evalstand._native")]
pub struct ReachHook(Py<PyAny>);

#[pymethods]
impl ReachHook {
    #[new]
    fn new(current: Py<PyAny>) -> Self {
        Self(current)
    }

    fn __call__(&self, event: &str, arguments: &Any) {
        // Not `socket.connect`, by which Windows makes the wake-up pipe of every event loop.
        let reaches_out = matches!(event, "socket.getaddrinfo" | "http.client.send")
            || matches!(event, "subprocess.Popen" | "os.system" | "os.fork" | "os.posix_spawn" | "os.spawn");
        if reaches_out
            && let Ok(current) = self.0.bind(arguments.py()).call_method0("get")
            && let Ok(scope) = current.cast::<Scope>()
        {
            scope.get().0.note_reaching_out();
        }
    }
}
