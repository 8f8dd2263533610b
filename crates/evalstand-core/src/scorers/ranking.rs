//! [`Ranking`]: how well a list of ids is ordered, by the definitions of trec_eval.

use std::borrow::Cow;

use foldhash::HashMap;

use super::expected::given_expected;
use super::text::{EMPTY_OUTPUT, as_text, is_blank, kind, quote, scorable_output, unfence};
use super::{Nature, Rule, Sample, attempt};
use crate::Score;
use crate::value::Value;

/// The share of the relevant ids that are among the first `k`.
pub fn recall_at(k: usize) -> Ranking {
    Ranking { name: format!("recall_at_{k}"), measure: Measure::Recall, k }
}

/// The share of the first `k` places that hold a relevant id.
pub fn precision_at(k: usize) -> Ranking {
    Ranking { name: format!("precision_at_{k}"), measure: Measure::Precision, k }
}

/// One over the rank of the first relevant id.
pub fn mrr() -> Ranking {
    Ranking { name: "mrr".into(), measure: Measure::ReciprocalRank, k: usize::MAX }
}

/// The discounted gain of the first `k` ids, as a share of the best that is possible.
pub fn ndcg(k: usize) -> Ranking {
    Ranking { name: format!("ndcg_at_{k}"), measure: Measure::Ndcg, k }
}

#[derive(Clone, Copy, Debug)]
enum Measure {
    Recall,
    Precision,
    ReciprocalRank,
    Ndcg,
}

/// The scorer that [`recall_at`], [`precision_at`], [`mrr`] and [`ndcg`] return.
#[derive(Clone, Debug)]
pub struct Ranking {
    name: String,
    measure: Measure,
    k: usize,
}

/// The grade of each relevant id.
type Grades<'a> = HashMap<Cow<'a, str>, f64>;

impl Ranking {
    pub(super) fn validate(&self) -> Result<(), String> {
        if self.k == 0 { Err("`k` must be 1 or more".into()) } else { Ok(()) }
    }

    fn measure<'a>(&self, ranked: &'a [Value], mut grades: Grades<'a>) -> Result<Score, String> {
        let mut ideal: Vec<f64> = grades.values().copied().collect();
        ideal.sort_by(|a, b| b.total_cmp(a));
        let mut hits: Vec<(usize, f64)> = Vec::new();
        for (rank, item) in (1..).zip(ranked).take(self.k) {
            // Removing it lets a repeated id count once.
            let id = id_of(item.get("id").unwrap_or(item), "the output")?;
            hits.extend(grades.remove(&id).map(|grade| (rank, grade)));
        }
        let gain = |(rank, grade): (usize, f64)| grade / (rank as f64 + 1.0).log2();
        let value = match (self.measure, hits.first()) {
            (_, None) => 0.0,
            (Measure::Recall, _) => hits.len() as f64 / ideal.len() as f64,
            (Measure::Precision, _) => hits.len() as f64 / self.k as f64,
            (Measure::ReciprocalRank, Some((rank, _))) => 1.0 / *rank as f64,
            (Measure::Ndcg, _) => {
                let best: f64 = (1..).zip(ideal.iter().copied()).take(self.k).map(gain).sum();
                (hits.iter().copied().map(gain).sum::<f64>() / best).min(1.0)
            }
        };
        let reason = format!("found {} of {} relevant ids", hits.len(), ideal.len());
        let ranks: Value = hits.iter().map(|(rank, _)| *rank).collect();
        Ok(Score::graded(self.name(), value).because(reason).with("ranks", ranks))
    }
}

impl Rule for Ranking {
    fn name(&self) -> &str {
        &self.name
    }

    fn settings(&self) -> Value {
        self.k.into()
    }

    fn score(&self, sample: &Sample) -> Score {
        attempt(self, || {
            self.validate()?;
            let (expected, output) = (given_expected(sample)?, scorable_output(sample)?);
            let (expected, output) = (parsed(expected), parsed(&output));
            let grades = grades(&expected)?;
            match &*output {
                _ if sample.is_unordered => {
                    Err("the output is a set, which has no order; return a list of ids, the best first"
                        .into())
                }
                Value::Array(ranked) => self.measure(ranked, grades),
                other if is_blank(&as_text(other)) => {
                    Ok(Score::graded(self.name(), 0.0).because(EMPTY_OUTPUT))
                }
                other => {
                    Err(format!("the output must be a list of ids, the best first, but is {}", kind(other)))
                }
            }
        })
    }

    fn nature(&self) -> Nature {
        Nature::MATCH
    }
}

/// A table's cell and a command's output hold a list as JSON text.
fn parsed(value: &Value) -> Cow<'_, Value> {
    let json = value.as_str().map(|text| unfence(text, "json")).filter(|text| text.starts_with(['[', '{']));
    json.and_then(|json| serde_json::from_str(json).ok()).map_or(Cow::Borrowed(value), Cow::Owned)
}

/// 7, 7.0 and "7" are one id, since the keys of a mapping are always text.
fn id_of<'a>(item: &'a Value, place: &str) -> Result<Cow<'a, str>, String> {
    match item {
        Value::String(id) => Ok(id.into()),
        Value::Number(id) => Ok(id.to_string().trim_end_matches(".0").to_owned().into()),
        _ => Err(format!("an id in {place} must be text or a number, but one is {}", kind(item))),
    }
}

fn grades(expected: &Value) -> Result<Grades<'_>, String> {
    let relevant = |id| Ok((id_of(id, "the expected value")?, 1.0));
    let graded = |id: &str, grade: &Value| {
        let number = grade.as_f64().filter(|number| number.abs() < 1e100);
        number.ok_or_else(|| format!("the grade of {} must be a number, but is {}", quote(id), kind(grade)))
    };
    let mut grades: Grades = match expected {
        Value::Array(ids) => ids.iter().map(relevant).collect::<Result<_, String>>()?,
        Value::Object(ids) => ids
            .iter()
            .map(|(id, grade)| Ok((id.into(), graded(id, grade)?)))
            .collect::<Result<_, String>>()?,
        Value::String(ids) if is_blank(ids) || ids.contains([',', ';', '|', '[', '{', '\n']) => {
            return Err(format!(
                "write the expected ids as a JSON list, such as [\"a\", \"b\"], not {}",
                quote(ids)
            ));
        }
        id => Grades::from_iter([relevant(id)?]),
    };
    if grades.is_empty() {
        return Err("not measured: the expected value has no ids; list the relevant ones".into());
    }
    grades.retain(|_, grade| *grade > 0.0);
    Ok(grades)
}
