//! [`ReachHook`]: an audit hook that tells a result when its code starts a program or calls a server.
//!
//! Python calls it for every audited event, so one written in Python would slow every task.

use evalstand_engine::scope::CALLED;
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
            note(&scope.get().0, event, arguments);
        }
    }
}

fn note(scope: &evalstand_engine::scope::Scope, event: &str, arguments: &Any) {
    let text = |item: PyResult<Any>| {
        let shown = item.ok().filter(|it| !it.is_none()).and_then(|it| it.str().ok());
        shown.map(|it| it.to_string_lossy().into_owned())
    };
    let argument = |place: usize| text(arguments.get_item(place));
    let called = |host: Option<String>| format!("{CALLED} {}", host.as_deref().unwrap_or("a server"));
    let started = |program: Option<String>, words: usize| {
        scope.note_program(program.as_deref().unwrap_or("a program"), &argument(words).unwrap_or_default());
    };
    match event {
        "socket.getaddrinfo" => scope.note_reaching_out(|| called(argument(0))),
        "http.client.send" => {
            scope.note_reaching_out(|| called(text(arguments.get_item(0).and_then(|it| it.getattr("host")))));
        }
        "os.fork" => scope.note_reaching_out(|| "forked".into()),
        // The first word of a command line may set a secret.
        "os.system" => started(Some("os.system".into()), 0),
        "os.spawn" => started(argument(1), 2),
        _ => started(argument(0), 1),
    }
}
