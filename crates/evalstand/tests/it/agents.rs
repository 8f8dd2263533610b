//! Fixtures and traces in Rust.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use evalstand::scorers::{max_steps, tool_calls};
use evalstand::{BoxError, Case, Eval, Scope, SpanKind, Status, fixture};
use serde_json::json;

struct Shop {
    balance: AtomicU32,
    closed: Arc<AtomicU32>,
}

impl Drop for Shop {
    fn drop(&mut self) {
        self.closed.fetch_add(1, SeqCst);
        assert!(self.balance.load(SeqCst) != 3, "the till is stuck");
    }
}

fn pay(amount: u32) -> Result<u32, BoxError> {
    let scope = Scope::current().ok_or("no scope")?;
    scope
        .open_with("pay", |span| (span.kind, span.input) = (SpanKind::Tool, json!({"n": amount})))
        .close(|_| {});
    fixture::<Shop>()?.balance.fetch_add(amount, SeqCst);
    if amount == 2 { Err("declined".into()) } else { Ok(amount) }
}

#[test]
fn each_result_has_a_fixture_until_it_is_scored_and_a_scorer_has_the_trace() {
    let closed = Arc::new(AtomicU32::new(0));
    let counter = closed.clone();
    let report = Eval::<u32, u32>::new("shop")
        .cases((0..4).map(|n| Case::new("", n).metadata("tool_calls", json!(["pay"]))))
        .fixture(move |case| match case.input {
            0 => Err("shut".into()),
            _ => Ok(Shop { balance: 0.into(), closed: counter.clone() }),
        })
        .task(pay)
        .score_with("paid", |paid, _| fixture::<Shop>().map(|shop| shop.balance.load(SeqCst) == *paid))
        .score_trace("asked", |paid, _, trace| trace.tools().map(|tools| tools[0].arguments["n"] == *paid))
        .scorer(tool_calls())
        .scorer(max_steps(1))
        .set("no_store", true)
        .run();
    let results = report.results(&report.runs[0]).unwrap();
    let errors = Vec::from_iter(results.iter().map(|it| it.error.as_ref().map_or("", |it| &it.message)));
    let stuck = "the fixture could not be torn down: panicked: the till is stuck";
    assert_eq!(errors, ["the fixture could not be set up: shut", "", "declined", stuck]);
    assert_eq!((results[1].status(), closed.load(SeqCst)), (Status::Passed, 3));
}
