//! The built-in judges: their constructors, and [`JUDGES`], which makes them from a name and settings.

use std::path::Path;

use evalstand_core::scorers::reading::Settings;
use evalstand_core::suggest;
use evalstand_core::value::{Object, Value};
use evalstand_dataset::Format;

use super::choice::Choices;
use super::measure::Method;
use super::{Criteria, Judge, Kind, Rubric, Sees};

/// What there is to know about a built-in scorer before making it.
#[derive(Clone, Debug)]
#[doc(hidden)]
pub struct Description {
    /// Its name in Python, Rust and YAML.
    pub name: &'static str,
    /// What it measures, in one sentence.
    pub summary: &'static str,
    /// The names of all its settings.
    pub settings: Vec<&'static str>,
    /// The settings that may be given without their names, in order.
    pub positional: &'static [&'static str],
    /// Those of them that have no default.
    pub required: &'static [&'static str],
    /// Whether it hands other settings on to a model.
    pub takes_others: bool,
}

/// One score for each of a case's `criteria`, or else for relevance, accuracy and completeness.
pub fn judge() -> Judge {
    Judge::new(Kind::Rubrics(Criteria::default()))
}

/// Rates from 1 to 5 whether the output answers what was asked.
pub fn relevance() -> Judge {
    judge().rubric(Rubric::built_in()[0].clone())
}

/// Rates from 1 to 5 whether what the output states is true.
pub fn accuracy() -> Judge {
    judge().rubric(Rubric::built_in()[1].clone())
}

/// Rates from 1 to 5 how much of a full answer is there.
pub fn completeness() -> Judge {
    judge().rubric(Rubric::built_in()[2].clone())
}

/// Rates from 1 to 5 how far the output gets the person who asked.
pub fn helpfulness() -> Judge {
    judge().rubric(Rubric::built_in()[3].clone())
}

/// 0 if the output contradicts the expected value, and otherwise 1.
pub fn factuality() -> Judge {
    Judge::new(Kind::Choices(Choices::factuality())).named("factuality")
}

/// Fails an output that declines all or part of what was asked, in any language.
pub fn refusal() -> Judge {
    Judge::new(Kind::Choices(Choices::refusal())).named("refusal").include_expected(false)
}

/// Passes when a model finds that the case's `goal` was reached. It does not apply to a case with none.
pub fn goal_reached() -> Judge {
    Judge::new(Kind::Single(Method::Goal))
}

/// 1 if the output beats the expected value in both orders, 0 if it loses in both, and otherwise 0.5.
pub fn prefers() -> Judge {
    Judge::new(Kind::Single(Method::Prefers))
}

/// The share of the output's claims that the context supports.
pub fn faithfulness() -> Judge {
    Judge::new(Kind::Single(Method::Faithfulness))
}

/// How near the top of the context its useful passages are, as average precision.
pub fn context_precision() -> Judge {
    Judge::new(Kind::Single(Method::ContextPrecision))
}

/// The share of the expected value's claims that the context supports.
pub fn context_recall() -> Judge {
    Judge::new(Kind::Single(Method::ContextRecall))
}

/// The cosine of the embeddings of the output and the expected value, or 0 if it is negative.
pub fn semantic_similarity() -> Judge {
    Judge::new(Kind::Single(Method::Similarity))
}

/// What there is to know about a judge before making it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct JudgeEntry {
    /// Its name in Python, Rust and YAML.
    pub name: &'static str,
    summary: &'static str,
    /// The settings that it takes besides those of every judge.
    own_settings: &'static [&'static str],
    make: fn() -> Judge,
}

const COMMON: [&str; 5] = ["model", "name", "threshold", "params", "expected"];
/// Settings that are known to go to the model.
const OF_REQUEST: [&str; 17] = [
    "api_base",
    "api_key",
    "api_version",
    "base_url",
    "dimensions",
    "extra_body",
    "extra_headers",
    "max_completion_tokens",
    "max_retries",
    "max_tokens",
    "num_retries",
    "reasoning_effort",
    "seed",
    "stop",
    "temperature",
    "timeout",
    "top_p",
];
const OF_RUBRIC: &[&str] = &["votes", "include_expected", "sees"];

/// Every scorer that calls a model.
pub(crate) const JUDGES: &[JudgeEntry] = &[
    entry(
        "judge",
        "A model rates the output on the case's criteria, or by your rubric.",
        &["votes", "include_expected", "sees", "rubric", "rubrics", "criteria", "choices"],
        judge,
    ),
    entry("relevance", "A model rates whether the output answers what was asked.", OF_RUBRIC, relevance),
    entry("accuracy", "A model rates whether the output is true.", OF_RUBRIC, accuracy),
    entry("completeness", "A model rates how much of a full answer is there.", OF_RUBRIC, completeness),
    entry("helpfulness", "A model rates how far the output gets the asker.", OF_RUBRIC, helpfulness),
    entry("factuality", "The output does not contradict the expected value.", &["votes", "sees"], factuality),
    entry(
        "refusal",
        "A model finds that the output declines nothing that was asked.",
        &["votes", "sees"],
        refusal,
    ),
    entry("goal_reached", "A model finds that the user's goal was reached.", OF_RUBRIC, goal_reached),
    entry(
        "prefers",
        "A model compares the output with the expected value, in both orders.",
        &["votes"],
        prefers,
    ),
    entry(
        "faithfulness",
        "The share of the output's claims that the context supports.",
        &["votes", "span"],
        faithfulness,
    ),
    entry(
        "context_precision",
        "How near the top the useful passages are.",
        &["votes", "span", "include_expected"],
        context_precision,
    ),
    entry(
        "context_recall",
        "The share of the expected claims that the context supports.",
        &["votes", "span"],
        context_recall,
    ),
    entry(
        "semantic_similarity",
        "The cosine of the embeddings of output and expected.",
        &[],
        semantic_similarity,
    ),
];

const fn entry(
    name: &'static str,
    summary: &'static str,
    own_settings: &'static [&'static str],
    make: fn() -> Judge,
) -> JudgeEntry {
    JudgeEntry { name, summary, own_settings, make }
}

impl JudgeEntry {
    pub fn describe(&self) -> Description {
        let settings = [self.own_settings, &COMMON, &OF_REQUEST].concat();
        Description {
            name: self.name,
            summary: self.summary,
            settings,
            positional: &[],
            required: &[],
            takes_others: true,
        }
    }

    /// Makes the judge. The paths of rubric files start from `folder`.
    pub fn build(&self, settings: Object, folder: &Path) -> Result<Judge, String> {
        let others: Vec<String> = settings.keys().filter(|key| is_for_the_model(key)).cloned().collect();
        let mut known: Vec<&str> = self.describe().settings;
        known.extend(others.iter().map(String::as_str));
        let settings = Settings::checked(settings, &known)?;
        let mut judge = with_rubrics((self.make)(), &settings, folder)?;
        let text = |key| settings.text(key).map(|text| text.map(String::from));
        (judge.name, judge.model, judge.span) = (text("name")?.or(judge.name), text("model")?, text("span")?);
        judge.votes = settings.count("votes")?.unwrap_or(1);
        judge.threshold = settings.number("threshold")?;
        judge.include_expected = settings.flag("include_expected")?.unwrap_or(judge.include_expected);
        judge.sees =
            settings.choice("sees", &[("output", Sees::Output), ("trace", Sees::Trace)])?.unwrap_or_default();
        judge.expected = settings.0.get("expected").cloned();
        let mut keywords = settings.mapping("params")?.cloned().unwrap_or_default();
        keywords.extend(
            settings
                .0
                .into_iter()
                .filter(|(key, _)| OF_REQUEST.contains(&key.as_str()) || others.contains(key)),
        );
        judge.template = judge.template.with_keywords(keywords).map_err(|error| error.to_string())?;
        judge.validate().map(|()| judge)
    }
}

/// Whether `key` is neither a setting of any judge nor a slip for one. Models' own parameters resemble
/// each other, as `top_k` does `top_p`, so those must be nearer to count.
fn is_for_the_model(key: &str) -> bool {
    let own = JUDGES.iter().flat_map(|judge| judge.own_settings).chain(&COMMON).copied();
    !suggest::is_near(key, own, 0.7) && !suggest::is_near(key, OF_REQUEST, 0.82)
}

fn with_rubrics(mut judge: Judge, settings: &Settings, folder: &Path) -> Result<Judge, String> {
    let given = |key: &str| settings.0.get(key);
    if given("rubric").or(given("choices")).is_some() && given("rubrics").or(given("criteria")).is_some() {
        return Err("`rubric` applies to every case, so it does not go with `criteria` or `rubrics`".into());
    }
    if let Some(choices) = settings.mapping("choices")? {
        let worth = |(label, value): (&String, &Value)| {
            Ok((label.clone(), value.as_f64().ok_or(format!("the choice `{label}` must be worth a number"))?))
        };
        let choices = choices.iter().map(worth).collect::<Result<Vec<_>, String>>()?;
        return Ok(judge.choices(settings.text("rubric")?.unwrap_or_default(), choices));
    }
    if let Some(rubrics) = given("rubric") {
        judge = read_rubrics(rubrics, folder)?.into_iter().fold(judge, Judge::rubric);
    }
    if let Some(rubrics) = given("rubrics") {
        judge = judge.with_rubrics(read_rubrics(rubrics, folder)?);
    }
    Ok(match settings.texts("criteria")? {
        Some(names) => judge.criteria(names),
        None => judge,
    })
}

/// A rubric, a built-in one's name, the path of a file, or a list of those.
fn read_rubrics(value: &Value, folder: &Path) -> Result<Vec<Rubric>, String> {
    match value {
        Value::Array(items) if !items.is_empty() => items
            .iter()
            .map(|it| read_rubrics(it, folder))
            .collect::<Result<Vec<_>, _>>()
            .map(|it| it.concat()),
        Value::String(path) if matches!(Format::of(path), Some(Format::Yaml | Format::Json)) => {
            Rubric::load(folder.join(path)).map_err(|error| error.to_string())
        }
        Value::String(name) => match Rubric::built_in().iter().find(|rubric| rubric.name == *name) {
            Some(rubric) => Ok(vec![rubric.clone()]),
            None => Err(format!(
                "a rubric given as text needs `choices`, unless it names a .yaml or .json file or a built-in rubric; {}",
                suggest::hint(name, Rubric::built_in().iter().map(|rubric| rubric.name.as_str()))
            )),
        },
        _ => Ok(vec![Rubric::from_value(value.clone())?]),
    }
}
