//! Judges and `check` from Rust, against a server on loopback.

use evalstand::check::{Check, CheckStatus, Layer, Reviewer};
use evalstand::judges::Judge;
use evalstand::scorers::{accuracy, length, no_refusal};
use evalstand::{Case, Eval, Score};
use serde_json::json;

/// `accuracy`, by a model that always gives `rating`.
fn always(rating: u8) -> Judge {
    let verdict = json!({"reasoning": "so it is", "score": rating}).to_string();
    let body = json!({"choices": [{"message": {"content": verdict}, "finish_reason": "stop"}]});
    let url = crate::server::answering(200, &body);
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
