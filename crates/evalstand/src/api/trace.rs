//! Spans in a result's trace tree, for Rust code.

use evalstand_engine::scope::Scope;

/// Runs `work` inside a span called `name`. Outside an eval it only runs `work`.
///
/// To record an input or an output, use [`Scope::open_with`] and [`Scope::close`].
pub fn trace<T>(name: &str, work: impl FnOnce() -> T) -> T {
    let Some(span) = Scope::current().map(|scope| scope.open(name)) else { return work() };
    let value = span.enter(work);
    span.close(|_| {});
    value
}

/// Runs `future` inside a span called `name`. Futures that are joined each keep their own span.
pub async fn trace_async<T>(name: &str, future: impl Future<Output = T>) -> T {
    let Some(span) = Scope::current().map(|scope| scope.open(name)) else { return future.await };
    let value = span.clone().enter_async(future).await;
    span.close(|_| {});
    value
}
