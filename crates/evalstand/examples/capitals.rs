//! Evals as a test target. In your own crate, put this in `tests/` with `harness = false`.

use evalstand::scorers::{contains, exact};
use evalstand::{Case, Eval};

fn capital_of(country: &str) -> Option<&'static str> {
    [("France", "Paris"), ("Peru", "Lima")]
        .into_iter()
        .find(|(name, _)| *name == country)
        .map(|(_, capital)| capital)
}

fn capitals() -> Eval<String, String> {
    Eval::new("capitals")
        .cases([
            Case::new("france", "France".into()).expected("Paris".into()),
            Case::new("peru", "Peru".into()).expected("Lima".into()),
        ])
        .task(|country: String| Ok(format!("It is {}.", capital_of(&country).ok_or("unknown country")?)))
        .scorer(contains())
        .score_with("short", |answer, _| answer.len() < 40)
}

fn doubling() -> Eval<u32, u32> {
    Eval::new("doubling").cases([(1, 2), (21, 42)]).async_task(|n| async move { Ok(n * 2) }).scorer(exact())
}

evalstand::main!(capitals, doubling);
