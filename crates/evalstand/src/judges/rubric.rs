//! [`Rubric`]: a criterion, with what each rating of it means.

use std::collections::BTreeMap;
use std::path::Path;

use evalstand_core::value::{Object, Value};
use evalstand_dataset::{Yaml, read_text};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::prompt::{Form, object};
use super::reply;
use super::votes::Vote;

/// Where on a scale ratings start to pass: 3.5 on a scale from 1 to 5.
const PASSING_SHARE: f64 = 0.625;
/// A scale with more ratings than 0 to 10 has is too long to list.
const MOST_LISTED: usize = 11;

/// A criterion, with what each rating of it means.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rubric {
    /// Names its scores, and the rubric in a case's `criteria`.
    pub name: String,
    /// What is being rated.
    pub description: String,
    /// What earns each rating. The lowest and the highest are the ends of the scale.
    pub levels: BTreeMap<i32, String>,
    /// The lowest rating that passes, in place of the usual one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub threshold: Option<f64>,
}

impl Rubric {
    /// A rubric whose highest level is the best.
    pub fn new(
        name: impl Into<String>,
        description: impl Into<String>,
        levels: impl IntoIterator<Item = (i32, impl Into<String>)>,
    ) -> Self {
        let levels = levels.into_iter().map(|(rating, text)| (rating, text.into())).collect();
        Self { name: name.into(), description: description.into(), levels, threshold: None }
    }

    /// Reads one rubric, or a list of them, from a YAML or JSON file.
    pub fn load(path: impl AsRef<Path>) -> Result<Vec<Self>, String> {
        let path = path.as_ref();
        let document =
            read_text(path).and_then(|text| Yaml::parse(&text, path)).map_err(|it| it.to_string())?;
        let mut parts: Vec<Yaml> = document.items().collect();
        if parts.is_empty() {
            parts.push(document);
        }
        let read = |part: &Yaml| {
            let fields = part.deserialize().map_err(|error| error.to_string())?;
            Self::from_value(fields).map_err(|problem| format!("{}: {problem}", part.place()))
        };
        parts.iter().map(read).collect()
    }

    /// A rubric from its JSON form.
    pub fn from_value(value: Value) -> Result<Self, String> {
        let shape = "a rubric has a `name`, a `description`, and `levels` that map whole numbers to text";
        let rubric: Self = serde_json::from_value(value).map_err(|error| format!("{error}; {shape}"))?;
        rubric.validate().map(|()| rubric)
    }

    /// The lowest and the highest rating.
    pub fn scale(&self) -> [i32; 2] {
        let mut ratings = self.levels.keys().copied();
        [ratings.next(), ratings.next_back()].map(Option::unwrap_or_default)
    }

    /// The levels as a person sees them: with the ratings between them too, unless the scale is long.
    pub fn listed_levels(&self) -> BTreeMap<i32, String> {
        let ([low, high], mut listed) = (self.scale(), self.levels.clone());
        if (low..=high).nth(MOST_LISTED).is_none() {
            for (&below, &above) in self.levels.keys().zip(self.levels.keys().skip(1)) {
                listed.extend((below + 1..above).map(|it| (it, format!("Between {below} and {above}."))));
            }
        }
        listed
    }

    /// The lowest rating that passes, unless a judge sets another.
    pub fn passing_rating(&self) -> f64 {
        let [low, high] = self.scale().map(f64::from);
        self.threshold.unwrap_or(low + PASSING_SHARE * (high - low))
    }

    /// Says why the rubric cannot be used.
    pub fn validate(&self) -> Result<(), String> {
        let name = &self.name;
        if name.trim().is_empty() {
            return Err("a rubric has a blank name; give it one".into());
        }
        if self.levels.len() < 2 {
            return Err(format!("the rubric `{name}` needs at least two levels, such as 1 and 5"));
        }
        if let Some((rating, _)) = self.levels.iter().find(|(_, text)| text.trim().is_empty()) {
            return Err(format!("level {rating} of the rubric `{name}` is blank; say what earns it"));
        }
        self.check_threshold(self.threshold)
    }

    pub(super) fn check_threshold(&self, threshold: Option<f64>) -> Result<(), String> {
        let [low, high] = self.scale();
        match threshold.filter(|rating| !(f64::from(low)..=f64::from(high)).contains(rating)) {
            Some(rating) => Err(format!(
                "the threshold of `{}` is a rating from {low} to {high}, not {rating}",
                self.name
            )),
            None => Ok(()),
        }
    }

    pub(super) fn form(&self) -> Form {
        let [low, high] = self.scale();
        let levels: String = self.levels.iter().map(|(rating, text)| format!("\n{rating}: {text}")).collect();
        Form {
            task: format!(
                "Rate the output on one criterion, {}. {}\n{levels}\n\n\
                 Rate this criterion alone. Length and confidence earn nothing. \
                 If there is a reference answer, take it to be right; the output may word things differently.",
                self.name, self.description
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

    pub(super) fn read(&self, text: &str) -> Result<Vote, String> {
        let (rating, fields) =
            reply::answer(text, "score", |score| self.rating(score))?.ok_or("gave no rating")?;
        Ok(Vote { value: rating, details: Object::from_iter(reply::reasoning(&fields)) })
    }

    fn rating(&self, score: &Value) -> Result<f64, String> {
        let [low, high] = self.scale();
        let number = score.as_f64().or_else(|| score.as_str()?.trim().parse().ok());
        number.filter(|it| it.fract() == 0.0 && (f64::from(low)..=f64::from(high)).contains(it)).ok_or_else(
            || format!("gave the rating {}, not a whole number from {low} to {high}", reply::brief(score)),
        )
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn read(text: &str) -> Result<f64, String> {
        Rubric::new("r", "", [(1, "bad"), (5, "good")]).read(text).map(|vote| vote.value)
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
