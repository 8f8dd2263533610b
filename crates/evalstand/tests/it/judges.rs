//! Judges and `check` from Rust, against a server on loopback.

use std::process::Command;

use evalstand::check::{Check, CheckStatus, Layer, Reviewer, acheck};
use evalstand::judges::Judge;
use evalstand::scorers::{accuracy, length, no_refusal};
use evalstand::{Case, Eval, Score};
use serde_json::json;

/// `accuracy`, by a model that always gives `rating`.
fn always(rating: u8) -> Judge {
    rating_by(move |_| rating)
}

/// `accuracy`, by a model whose rating depends on what it is sent.
fn rating_by(rate: impl Fn(String) -> u8 + Send + 'static) -> Judge {
    let url = crate::server::answering_by(200, move |request| {
        let verdict = json!({"reasoning": "so it is", "score": rate(request.to_string())}).to_string();
        json!({"choices": [{"message": {"content": verdict}, "finish_reason": "stop"}]}).to_string()
    });
    accuracy().model("openai/mock").request(|it| it.api_base(url).api_key("key"))
}

#[test]
fn a_rust_eval_is_judged_except_where_a_check_failed() {
    let report = Eval::<String, String>::new("judged")
        .cases(
            [("good", "It is Paris."), ("bad", "I cannot help.")]
                .map(|(id, text)| Case::new(id, text.to_owned())),
        )
        .task(Ok)
        .scorer(always(4).votes(3))
        .scorer(no_refusal())
        .set("no_store", true)
        .set("cache", "none")
        .run();
    let summary = &report.runs[0].summary;
    assert_eq!((summary.overall.scorers["accuracy"].estimate.mean, summary.usage.calls), (Some(0.375), 2));
}

#[test]
fn a_person_is_asked_only_about_what_passed_the_other_layers() {
    let outcome = |rating, label: Result<Option<bool>, String>| {
        let score = label.map(|passed| passed.map(|passed| Score::verdict("human", passed)));
        let reviewer: Reviewer = std::sync::Arc::new(move |_, _| score.clone());
        let check = Check::new("Where?", "It is in Paris.").scorers([length().into(), always(rating).into()]);
        let checked = check.reviewer(reviewer).run();
        (checked.status, checked.layer)
    };
    assert_eq!(outcome(3, Ok(Some(true))), (CheckStatus::Fail, Layer::LlmJudge));
    assert_eq!(outcome(4, Ok(Some(true))), (CheckStatus::Pass, Layer::Human));
    assert_eq!(outcome(4, Ok(Some(false))), (CheckStatus::Review, Layer::Human));
    assert_eq!(outcome(4, Ok(None)), (CheckStatus::Review, Layer::Human));
    assert_eq!(outcome(4, Err("no screen".into())), (CheckStatus::Error, Layer::Human));
}

fn status_by(judge: Judge) -> CheckStatus {
    Check::new("Where?", "It is in Paris.").expected("On the Seine").scorers([judge.into()]).run().status
}

#[test]
fn a_threshold_moves_the_passing_rating() {
    let statuses = [always(3), always(3).threshold(3.0), always(4).threshold(4.5)].map(status_by);
    assert_eq!(statuses, [CheckStatus::Fail, CheckStatus::Pass, CheckStatus::Fail]);
}

#[test]
fn the_reference_answer_can_be_kept_from_a_judge() {
    let judge = || rating_by(|request| if request.contains("On the Seine") { 5 } else { 1 });
    let statuses = [true, false].map(|is_shown| status_by(judge().include_expected(is_shown)));
    assert_eq!(statuses, [CheckStatus::Pass, CheckStatus::Fail]);
}

#[test]
fn an_async_check_ends_at_a_failed_rule() {
    let checked = evalstand::llm::runtime().block_on(acheck("Where?", "I cannot help with that."));
    assert_eq!((checked.status, checked.layer), (CheckStatus::Fail, Layer::Deterministic));
}

/// It runs itself again, to have a folder and a standard input of its own.
#[test]
fn a_person_at_the_terminal_decides_and_leaves_a_label() {
    if std::env::var_os("IS_THE_PERSONS_PROCESS").is_some() {
        let checked = Check::new("Where?", "It is in Paris.").scorers([length().into()]).human().run();
        return println!("{:?} by {:?}", checked.status, checked.layer);
    }
    for (answer, outcome, labels) in [("5", "Pass", 1), ("1", "Review", 1), ("", "Review", 0)] {
        let folder = tempfile::tempdir().unwrap();
        let file = |name| folder.path().join(name);
        std::fs::write(file("typed"), answer).unwrap();
        let done = Command::new(std::env::current_exe().unwrap())
            .args(["a_person_at_the_terminal", "--nocapture"])
            .envs([("IS_THE_PERSONS_PROCESS", "1"), ("USER", "ana")])
            .current_dir(&folder)
            .stdin(std::fs::File::open(file("typed")).unwrap())
            .output()
            .unwrap();
        assert!(String::from_utf8_lossy(&done.stdout).contains(&format!("{outcome} by Human")), "{done:?}");
        let kept = std::fs::read_to_string(file("annotations.jsonl")).unwrap_or_default();
        assert_eq!(kept.matches("It is in Paris.").count(), labels);
    }
}
