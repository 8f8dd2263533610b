//! [`fixture`]: how a task or a scorer gets its result's fixture.

use std::any::type_name;
use std::sync::Arc;

use evalstand_engine::scope::Scope;

use super::BoxError;

/// What the closure of [`Eval::fixture`](super::Eval::fixture) made for the result that the calling task or
/// scorer runs for.
pub fn fixture<T: Send + Sync + 'static>() -> Result<Arc<T>, BoxError> {
    let found = Scope::current().and_then(|scope| scope.fixture());
    let found = found.ok_or("there is no fixture here; give the eval one with `Eval::fixture`")?;
    found.downcast().map_err(|_| format!("the eval's fixture is not a `{}`", type_name::<T>()).into())
}
