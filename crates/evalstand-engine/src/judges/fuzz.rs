//! Seeded fuzzing of judges' replies. `PROPTEST_CASES` makes it longer.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::Rubric;

const NOISE: &str =
    r#"(\{"|"\}|"score"|"reasoning"|": ?|</?think>|```|\\u[dD]8|["\\{}\[\],:<\n]|[0-9]|\PC){0,16}"#;

fn read(text: &str) -> Result<f64, String> {
    super::rating::read(&Rubric::new("r", "", [(1, "bad"), (5, "good")]), text).map(|vote| vote.value)
}

#[test]
fn a_model_that_is_stuck_in_a_loop_gives_an_error() {
    for piece in [r#"{""#, r#"{"a": "#, r#"{"a": ["#, "</think>", "<", "{//\n", "{/*", r#"{"a": "\"#] {
        assert!(read(&piece.repeat(100_000 / piece.len())).is_err());
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(10), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_reply_gives_a_rating_on_the_scale_or_none(text in NOISE) {
        prop_assert!(read(&text).map_or(true, |rating| (1.0..=5.0).contains(&rating)));
    }

    #[test]
    fn noise_around_an_answer_never_makes_it_another(before in NOISE, after in NOISE, rating in 1..=5) {
        let text = format!("{before}{}{after}", json!({"reasoning": "ok", "score": rating}));
        prop_assert!(read(&text).map_or(true, |it| it == f64::from(rating)), "{}", text);
    }

    #[test]
    fn a_rating_quoted_in_the_reasoning_never_wins_however_the_reply_is_damaged(
        is_escaped in any::<bool>(),
        from in any::<prop::sample::Index>(),
        length in 0..4_usize,
        patch in r#"["\\{}\n ,]{0,2}"#,
    ) {
        let quoted = if is_escaped { r#"{\"score\": 5}"# } else { r#"{"score": 5}"# };
        let mut text = format!(r#"{{"reasoning": "it says {quoted} here", "score": 1}}"#);
        let from = from.index(text.len());
        text.replace_range(from..text.len().min(from + length), &patch);
        prop_assert_ne!(read(&text), Ok(5.0), "{}", text);
    }
}
