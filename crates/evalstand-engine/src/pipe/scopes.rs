//! [`Scopes`]: the places in results' traces that a host names by number, and what its code does in them.

use evalstand_core::Span;
use evalstand_core::host_messages::{Deed, ScopeId};
use evalstand_core::value::Value;
use foldhash::HashMap;
use parking_lot::Mutex;

use crate::runner::Runner;
use crate::scope::{Scope, WeakScope};

/// A scope outlasts its call, since code may go on for as long as the result is in the making.
#[derive(Default)]
pub(super) struct Scopes(Mutex<Known>);

#[derive(Default)]
struct Known {
    scopes: HashMap<ScopeId, WeakScope>,
    prune_at: usize,
}

impl Scopes {
    pub fn add(&self, id: ScopeId, scope: &Scope) {
        let Known { scopes, prune_at } = &mut *self.0.lock();
        if scopes.len() >= *prune_at {
            scopes.retain(|_, it| it.upgrade().is_some());
            *prune_at = 2 * scopes.len() + 64;
        }
        scopes.insert(id, scope.downgrade());
    }

    /// The scope, unless its result is final.
    pub fn get(&self, id: Option<ScopeId>) -> Option<Scope> {
        self.0.lock().scopes.get(&id?)?.upgrade()
    }

    pub fn record(&self, runner: &Runner, id: Option<ScopeId>, deed: Deed) {
        match (self.get(id), deed) {
            (scope, Deed::Print(mut text)) => {
                if !scope.is_some_and(|scope| scope.print(&text)) {
                    runner.client().redactor().scrub_diagnostic(&mut text);
                    let _ = std::io::Write::write_all(&mut std::io::stderr(), text.as_bytes());
                }
            }
            (None, _) => {}
            (Some(scope), Deed::Open { id, span }) => {
                let Span { name, kind, input, .. } = read(&scope, span);
                self.add(id, &scope.open_with(name, |span| (span.kind, span.input) = (kind, input)));
            }
            (Some(scope), Deed::Close(span)) => {
                let given = read(&scope, span);
                scope.close(|span| {
                    let Span { kind, input, output, error, attributes, call, .. } = given;
                    let duration_ms = given.duration_ms.or(span.duration_ms);
                    let open = std::mem::take(span);
                    *span = Span { kind, input, output, error, attributes, call, duration_ms, ..open };
                });
            }
            (Some(scope), Deed::Connect(server)) => {
                scope.note_reaching_out(|| format!("{} {server}", crate::scope::CALLED))
            }
            (Some(scope), Deed::Start { program, arguments }) => scope.note_program(&program, &arguments),
        }
    }
}

/// A span that cannot be read makes its step an error, since its cost or its tool would go missing.
fn read(scope: &Scope, given: Value) -> Span {
    let name = given["name"].as_str().unwrap_or_default().to_owned();
    let problem = match serde_json::from_value::<Span>(given) {
        Ok(span) if span.call.cost_usd.is_none_or(|cost| cost >= 0.0) => return span,
        Ok(_) => "`costUsd` must be 0 or more; leave it out where it is unknown".into(),
        Err(error) => error.to_string(),
    };
    scope.note_setup_error(format!("the trace `{name}` is not valid: {problem}"));
    Span { name, ..Span::default() }
}
