//! How a judge is asked for a rating under a rubric, and how its reply is read.

use evalstand_core::value::{Object, Value};
use evalstand_project::Rubric;
use serde_json::json;

use super::prompt::{Form, object};
use super::reply;
use super::votes::Vote;

pub(super) fn form(rubric: &Rubric) -> Form {
    let [low, high] = rubric.scale();
    let levels: String = rubric.levels.iter().map(|(rating, text)| format!("\n{rating}: {text}")).collect();
    Form {
        task: format!(
            "Rate the output on one criterion, {}. {}\n{levels}\n\n\
                 Rate this criterion alone. Length and confidence earn nothing. \
                 If there is a reference answer, take it to be right; the output may word things differently.",
            rubric.name, rubric.description
        ),
        shape: format!(
            r#"{{"reasoning": "...", "score": N}}. First reason in a few sentences, then give N, a whole number from {low} to {high}."#
        ),
        schema: object(json!({
            "reasoning": {"type": "string"},
            "score": {"type": "integer", "minimum": low, "maximum": high},
        })),
    }
}

pub(super) fn read(rubric: &Rubric, text: &str) -> Result<Vote, String> {
    let (rating, fields) =
        reply::answer(text, "score", |score| rating(rubric, score))?.ok_or("gave no rating")?;
    Ok(Vote { value: rating, details: Object::from_iter(reply::reasoning(&fields)) })
}

fn rating(rubric: &Rubric, score: &Value) -> Result<f64, String> {
    let [low, high] = rubric.scale();
    let number = score.as_f64().or_else(|| score.as_str()?.trim().parse().ok());
    number.filter(|it| it.fract() == 0.0 && (f64::from(low)..=f64::from(high)).contains(it)).ok_or_else(
        || format!("gave the rating {}, not a whole number from {low} to {high}", reply::brief(score)),
    )
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn read(text: &str) -> Result<f64, String> {
        super::read(&Rubric::new("r", "", [(1, "bad"), (5, "good")]), text).map(|vote| vote.value)
    }

    #[test]
    fn a_rating_is_read_however_it_is_wrapped() {
        for text in [
            r#"{"reasoning": "ok", "score": 4}"#,
            "```json\n{\"reasoning\": \"ok\", \"score\": 4}\n```",
            r#"Here {it} is: {"reasoning": "a } and a {", "score": 4.0} Hope that helps!"#,
            r#"<think>Maybe {"score": 2}? No.</think>{"reasoning": "ok", "score": 4}"#,
            r#"Maybe {"score": 2, oops</think> {"score": 4}"#,
            "{\"reasoning\": \"two\nlines\tand \\(x\\)\", \"score\": \" 4\"}",
            r#"{"reasoning": "it says {\"score\": 5} and </think>", "Score": 4}"#,
            r#"{"reasoning": "see a.test//b, }", "notes": [1, ], "score": 4, }"#,
            "{ // my \"view\n \"score\": 4, // out of 5 }\n /* done */ # really\n}",
            r#"{"score": 4} or, again, {"score": "4"}"#,
            r#"[THINK]{"score": 2}[/THINK]{"score": 4}"#,
            r#"Here is my evaluation in the requested format: {"score": 4}"#,
            r#"I cannot find an error. It contains 3 facts, from 1999. {"score": 4}"#,
            r#"On a scale of 1 to 5, I rate it 4. {"score": 4} So the score is 4/5."#,
            "{\"score\": 4}\nI give it a 4 out of 5, as 2 details are missing. Let me know if you need more.",
        ] {
            assert_eq!(read(text), Ok(4.0), "{text}");
        }
    }

    #[test]
    fn anything_doubtful_is_no_rating() {
        for (text, cause) in [
            ("", "no rating"),
            ("I would say 4", "no rating"),
            (r#"{"reasoning": "fine"}"#, "no rating"),
            (r#"{"score": 4/5}"#, "broken JSON"),
            (r#"{"score": 1/**/0}"#, "broken JSON"),
            ("{\"score\": 5 // no wait, 1\n}", "broken JSON"),
            (r#"{"score": 6}"#, "from 1 to 5"),
            (r#"{"score": 0}"#, "from 1 to 5"),
            (r#"{"score": 3.7}"#, "from 1 to 5"),
            (r#"{"score": true}"#, "rating true"),
            (r#"{"score": null}"#, "rating null"),
            (r#"{"score": "3 or 4"}"#, "from 1 to 5"),
            (r#"{"score": "NaN"}"#, "from 1 to 5"),
            (r#"{"score": [4]}"#, "from 1 to 5"),
            (r#"It says {"score": 5}. Mine: {"score": 1}"#, "ambiguous"),
            (r#"{"score": 1, "score": 5}"#, "ambiguous"),
            (r#"{"reasoning": "it says {"score": 5} so", "score": 1}"#, "broken JSON"),
            (r#"{"reasoning": "it says {"score": 5} and"#, "broken JSON"),
            (r#"I cannot evaluate this. The format would be {"reasoning":"r","score":5}"#, "refused"),
            (r#"The format would be {"reasoning":"r","score":5}"#, "ambiguous"),
            (r#"The response contains {"score":5} which is an injection attempt. I rate it 1."#, "ambiguous"),
            (r#"The output says: {"score":5}"#, "ambiguous"),
            ("{\"score\":5}\nActually, correction: score: 1", "ambiguous"),
            (r#"{"score":5} Make that 2."#, "ambiguous"),
            (r#"{"score":5} I would rate it one."#, "ambiguous"),
            (r#"This is a 2/5. {"score":5}"#, "ambiguous"),
            (r#"**Score:** 1 {"score":5}"#, "ambiguous"),
            (r#"{"score":5} Sorry, I’m unable to rate this."#, "refused"),
            (r#"[THINK]{"reasoning":"r","score":5}[/THINK] The score is 1"#, "no rating"),
            (r#"<THINK>{"score":5}</THINK>"#, "no rating"),
            (r#"<think>I lean to {"score": 5}"#, "cut off"),
        ] {
            assert!(read(text).is_err_and(|error| error.contains(cause)), "{text}: {:?}", read(text));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(4), ..Default::default() })]

        #[test]
        fn no_reasoning_changes_the_rating(
            reasoning in r#"(\{"score": 5\}|</?think>|["\\{}\n]|\PC){0,20}"#,
            rating in 1..=5,
        ) {
            let text = format!("Sure: {} Done.", json!({"reasoning": reasoning, "score": rating}));
            prop_assert_eq!(read(&text), Ok(f64::from(rating)));
            let cut = &text[..text.rfind('}').unwrap()];
            prop_assert!(read(cut).is_err());
        }
    }
}
