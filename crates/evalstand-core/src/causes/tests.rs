use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::{Case, Failure, Score, Span, SpanKind};

fn failing(position: usize, reason: &str) -> CaseResult {
    let case = Arc::new(Case { id: format!("c{position}"), ..Case::default() });
    let scores = vec![Score::verdict("check", false).because(reason)];
    CaseResult { position, repeat: 1, case, scores, ..CaseResult::default() }
}

fn raising(message: &str, frames: &[&str]) -> CaseResult {
    let frames = frames.iter().map(|it| it.to_string()).collect();
    CaseResult { error: Some(Failure { message: message.into(), frames }), ..failing(0, "") }
}

fn key(result: &CaseResult) -> u64 {
    Cause::of(result).unwrap().key
}

fn grouped(results: &[CaseResult]) -> Vec<Group> {
    let mut grouping = Grouping::default();
    results.iter().for_each(|result| grouping.add(result));
    grouping.finish()
}

#[test]
fn messages_that_differ_only_in_particulars_are_of_one_kind() {
    for [a, b] in [
        ["timed out after 250 ms (request 9f3a-11)", "timed out after 1.5 s (request fade-beef)"],
        ["1 item is missing", "12 items are missing"],
        [r#"missing: "a""#, r#"missing: "b", "c d" and 3 more"#],
        [r#"lacks "say "hi" now" here"#, r#"lacks "{"a": "b c…" here"#],
        ["no key 'it's here' found", "no key 'b' found"],
        ["no customer named Alice Smith here", "no customer named Bo here"],
        ["cannot read /tmp/a/b.txt", "cannot read https://example.com/x?y=z"],
        [r#"got {"a": ["b"]} instead"#, "got [left, right] instead"],
        ["booking QWERTY for ada@example.com", "booking xKjQ for bo@example.org"],
        ["订单123不存在", "订单9不存在"],
        ["no weather for Rio de Janeiro today", "no weather for Oslo today"],
        ["search returned 404 rows for order 500", "search returned 7 rows for order 429"],
        [r#"got {"message": "hello there"}"#, r#"got {"message": "bye"}"#],
    ] {
        assert_eq!(key(&failing(0, a)), key(&failing(1, b)), "{a}");
    }
}

#[test]
fn messages_that_say_different_things_are_not() {
    for [a, b] in [
        ["order 12 is missing", "order 12 is cancelled"],
        ["HTTP 429 Too Many Requests", "HTTP 503 Service Unavailable"],
        ["the users' list is empty", "the users' list is full"],
        ["a call to find_order is missing", "a call to refund_order is missing"],
        ["gave up on ValueError", "gave up on KeyError"],
        ["订单123不存在", "订单123已取消"],
        ["HTTP 429 from search", "HTTP 500 from search"],
        ["Client error '404 Not Found' for url", "Client error '403 Forbidden' for url"],
        ["Request failed with status code 401", "Request failed with status code 502"],
        ["failed (status_code=401)", "failed (status_code=429)"],
        ["search returned 401", "search returned 503"],
    ] {
        assert_ne!(key(&failing(0, a)), key(&failing(1, b)), "{a}");
    }
}

#[test]
fn an_error_is_known_by_its_type_its_code_and_its_root_but_not_by_its_line() {
    let frame = "app/bot.py:7 in ask\n    prices[sku]";
    let known = key(&raising("NotFound: 'a'", &[frame]));
    assert_eq!(known, key(&raising("NotFound: 'b'", &["x.py:1 in y", "bot.py:90 in ask\n    prices[sku]"])));
    assert_ne!(known, key(&raising("NotAllowed: 'a'", &[frame])));
    assert_ne!(known, key(&raising("NotFound: 'a'", &["app/bot.py:8 in ask\n    users[name]"])));
    assert_ne!(known, key(&raising("NotFound: 'a'", &[frame, "caused by OSError: disk full"])));
}

#[test]
fn a_tool_is_blamed_unless_a_later_call_of_it_worked() {
    let call = |name: &str, fails: bool| Span {
        name: name.into(),
        kind: SpanKind::Tool,
        error: fails.then(|| "down".into()),
        ..Span::default()
    };
    let traces = vec![call("find", true), call("pay", true), call("pay", false)];
    let groups = grouped(&[CaseResult { traces, ..failing(0, "wrong") }]);
    assert_eq!(groups[0].cause, "check: wrong, after the tool find failed");
}

#[test]
fn a_cause_that_a_score_states_is_taken_word_for_word() {
    let stating = |(at, cause): (usize, &str)| {
        let mut result = failing(at, ["too curt", "it rambles on"][at % 2]);
        result.scores[0].metadata.insert("cause".into(), cause.into());
        result
    };
    let results = Vec::from_iter(
        ["rule 1", "rule 1", "rule 2", "rule 3", "rule 4"].into_iter().enumerate().map(stating),
    );
    assert_eq!(Vec::from_iter(grouped(&results).iter().map(|it| it.count)), [2, 1, 1, 1]);
}

#[test]
fn free_text_is_pooled_and_what_all_messages_share_is_kept() {
    let reasons = ["too curt", "it rambles on", "rude to them", "HTTP 429 (try 1)", "HTTP 429 (try 2)"];
    let results: Vec<_> = reasons.iter().enumerate().map(|(at, reason)| failing(at, reason)).collect();
    let found: Vec<_> = grouped(&results).into_iter().map(|it| (it.cause, it.count)).collect();
    assert_eq!(found, [("check: various reasons".into(), 3), ("check: HTTP 429 (try …)".into(), 2)]);
}

fn raising_each(messages: impl IntoIterator<Item = String>) -> Vec<CaseResult> {
    let at = |(at, message): (usize, String)| CaseResult {
        error: raising(&message, &[]).error,
        ..failing(at, "")
    };
    messages.into_iter().enumerate().map(at).collect()
}

#[test]
fn a_word_with_many_values_is_a_name_in_this_run_and_in_its_baseline() {
    let run = |names: &str| raising_each(names.split(' ').map(|it| format!("Denied: user {it} has no plan")));
    let (many, few) = (run("kim kim lou lou max max ned ned oli"), run("pam pam quin quin"));
    let against = |now: &[CaseResult], before: &[CaseResult]| {
        let (mut groups, mut baseline) = (grouped(now), Grouping::default());
        before.iter().for_each(|result| baseline.add(result));
        baseline.serve_as_baseline(&mut groups, |_| true);
        Vec::from_iter(groups.into_iter().map(|it| (it.count, it.baseline.unwrap().case_count)))
    };
    assert_eq!(grouped(&many)[0].cause, "Denied: user … has no plan");
    assert_eq!(against(&many, &few), [(9, 4)]);
    assert_eq!(against(&run("kim kim"), &many), [(2, 9)]);
    assert_eq!(against(&few, &few), [(2, 2), (2, 2)]);
}

#[test]
fn a_cause_keeps_its_brackets_and_reads_on_to_its_place() {
    let results = [1, 2].map(|n| raising(&format!("Busy: no (try {n}). Wait."), &["a.py:1 in f"]));
    assert_eq!(grouped(&results)[0].cause, "Busy: no (try …). Wait, at a.py:1 in f");
}

#[test]
fn the_tail_is_that_of_fishers_tea_tasting() {
    assert!((gathering::at_least(4, 4, 4, 8) - 1.0 / 70.0).abs() < 1e-12);
    assert!((gathering::at_least(3, 4, 4, 8) - 17.0 / 70.0).abs() < 1e-12);
}

#[test]
fn failures_that_ignore_the_metadata_are_seldom_said_to_gather() {
    let (mut random, mut index) = (fastrand::Rng::with_seed(1), MetadataIndex::default());
    (0..200).for_each(|at| index.add(at, &format!(r#"{{"topic": {}, "tags": ["t{}"]}}"#, at % 20, at % 7)));
    let alarms =
        (0..500).filter(|_| !index.gatherings((0..200).filter(|_| random.u8(..4) == 0), 1).is_empty());
    assert!(alarms.count() <= 25);
    let found = index.gatherings((0..200).filter(|at| at % 7 == 3 || at % 31 == 0), 1);
    assert_eq!(found.iter().map(|it| (&*it.key, &*it.value)).collect::<Vec<_>>(), [("tags", "t3")]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 300, ..Default::default() })]

    #[test]
    fn each_result_is_in_just_the_group_that_lists_it_whatever_the_order(
        reasons in prop::collection::vec("[ghG1 '\"“”\\[\\]…:é订\\\\]{0,9}", 1..30),
    ) {
        let mut results: Vec<_> = reasons.iter().enumerate().map(|(at, reason)| failing(at, reason)).collect();
        let groups = grouped(&results);
        prop_assert_eq!(groups.iter().map(|it| it.count).sum::<usize>(), results.len());
        for (group, result) in groups.iter().flat_map(|group| results.iter().map(move |it| (group, it))) {
            prop_assert_eq!(group.contains(result), group.cases.contains(&result.case.id));
        }
        results.reverse();
        let members = |groups: Vec<Group>| Vec::from_iter(groups.into_iter().map(|it| (it.key, it.cases)));
        prop_assert_eq!(members(grouped(&results)), members(groups));
    }
}
