//! Reads a baseline, and refuses one that is damaged rather than gate against wrong numbers.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Baseline, BaselineError, CaseLine, Document, FORMAT_VERSION, VERSION_KEY, Values};
use crate::metrics::{Label, Labels, Predictions};
use crate::tally::{CaseTally, Counts, Moments, ScorerColumn, Tally};
use crate::wording::json_cause;

/// Reads what [`super::to_text`] wrote, in any release, however its white space was changed since.
pub fn from_text(text: &str) -> Result<Vec<Baseline>, BaselineError> {
    #[derive(Deserialize)]
    struct File<'a> {
        #[serde(borrow)]
        evals: Vec<Document<&'a RawValue>>,
    }
    check_for_conflict(text)?;
    let documents = match check_version(text)? {
        1 => serde_json::from_str(text).map(|only| vec![only]),
        _ => serde_json::from_str(text).map(|file: File| file.evals),
    };
    let (mut all, mut header) = (Vec::<Baseline>::new(), 0);
    for document in documents.map_err(|error| not_json(&error))? {
        let tally = read_tally(text, header, &document)?;
        header = document.cases.last().map_or(header, |case| offset_of(text, case.get()));
        let Document { eval, variant, file, run_id, commit, .. } = document;
        if all.iter().any(|it| it.eval == eval && it.variant == variant) {
            return Err(BaselineError::damaged(None, format!("the eval {eval:?} is listed twice")));
        }
        all.push(Baseline { eval, variant, file, run_id, commit, tally });
    }
    if all.is_empty() { Err(BaselineError::damaged(None, "the baseline holds no eval")) } else { Ok(all) }
}

fn check_for_conflict(text: &str) -> Result<(), BaselineError> {
    let is_mark = |line: &str| ["<<<<<<<", "=======", ">>>>>>>"].iter().any(|mark| line.starts_with(mark));
    text.lines().position(is_mark).map_or(Ok(()), |index| {
        Err(BaselineError {
            line: Some(index + 1),
            cause: "the baseline has an unresolved merge conflict".into(),
            hint: "Keep one side whole, or run the eval and write it again with `evalstand baseline save`.",
        })
    })
}

/// Comes before the rest is read, since a newer format may have any shape.
fn check_version(text: &str) -> Result<u64, BaselineError> {
    #[derive(Deserialize)]
    struct Versioned {
        evalstand_baseline: Option<u64>,
    }
    if text.trim().is_empty() {
        return Err(BaselineError::damaged(None, "the baseline is empty"));
    }
    let version = match text.trim_start().starts_with('{') {
        true => serde_json::from_str::<Versioned>(text).map_err(|error| not_json(&error))?.evalstand_baseline,
        false => None,
    };
    match version {
        Some(known @ 1..=FORMAT_VERSION) => Ok(known),
        None | Some(0) => Err(BaselineError {
            line: None,
            cause: format!("this is not a baseline: it has no \"{VERSION_KEY}\" version"),
            hint: "Write one with `evalstand baseline save`.",
        }),
        Some(newer) => Err(BaselineError {
            line: line_of_key(text, 0, VERSION_KEY),
            cause: format!(
                "the baseline has format {newer}, and this evalstand reads up to {FORMAT_VERSION}"
            ),
            hint: "Upgrade evalstand, or write it again with this version's `evalstand baseline save`.",
        }),
    }
}

/// The keys of `document` come after the offset `header`.
fn read_tally(text: &str, header: usize, document: &Document<&RawValue>) -> Result<Tally, BaselineError> {
    let at_key = |key: &str, cause: &str| BaselineError::damaged(line_of_key(text, header, key), cause);
    let columns: HashMap<&str, usize> = document.scorers.iter().map(|it| it.name.as_str()).zip(0..).collect();
    if columns.len() < document.scorers.len() {
        return Err(at_key("scorers", "a scorer is listed twice"));
    }
    let mut labels = (!document.metrics.is_empty()).then(Labels::default);
    let cases = read_cases(text, &document.cases, &columns, &mut labels)?;
    let (count, expected) = (cases.len(), document.case_count);
    if count != expected {
        return Err(at_key("case_count", &format!("the baseline should hold {expected} cases, not {count}")));
    }
    let positions = document.positions.clone().unwrap_or_else(|| (0..count).collect());
    if positions.len() != count || positions.iter().collect::<HashSet<_>>().len() != count {
        return Err(at_key("positions", "each case needs one position of its own"));
    }
    // Of two values, the lower is the median and the higher the 95th percentile.
    let latencies_ms: Vec<f32> =
        document.latency_ms.iter().flat_map(|it| [it.p50 as f32, it.p95 as f32]).collect();
    if !latencies_ms.is_sorted() || latencies_ms.iter().any(|it| !(0.0..f32::INFINITY).contains(it)) {
        return Err(at_key("latency_ms", "latencies must be 0 or more, with p50 no higher than p95"));
    }
    if document.usage.cost_usd.is_some_and(|cost| cost < 0.0) {
        return Err(at_key("usage", "the cost must be 0 or more"));
    }
    let scorers = document.scorers.iter().map(|line| ScorerColumn {
        judge: None,
        name: line.name.clone(),
        scorer: line.position,
        fingerprint: line.fingerprint.clone(),
        definition: line.definition.clone(),
        scale: None,
        namesake_of: None,
    });
    Ok(Tally {
        scorers: scorers.collect(),
        cases: positions.into_iter().zip(cases).collect(),
        usage: document.usage.clone(),
        latencies_ms,
        labels,
        ..Tally::default()
    })
}

fn read_cases(
    text: &str,
    lines: &[&RawValue],
    columns: &HashMap<&str, usize>,
    labels: &mut Option<Labels>,
) -> Result<Vec<CaseTally>, BaselineError> {
    let mut seen = HashSet::with_capacity(lines.len());
    let mut read = |json: &str| {
        let line: CaseLine = serde_json::from_str(json).map_err(|error| json_cause(&error))?;
        let id = line.id.clone();
        let case = read_case(line, columns, labels).map_err(|cause| format!("case {id:?} {cause}"))?;
        if seen.insert(id) { Ok(case) } else { Err(format!("case {:?} is listed twice", case.id)) }
    };
    let line_of = |json: &str| line_at(text, offset_of(text, json));
    (lines.iter().map(|json| json.get()))
        .map(|json| read(json).map_err(|cause| BaselineError::damaged(Some(line_of(json)), cause)))
        .collect()
}

fn read_case(
    line: CaseLine,
    columns: &HashMap<&str, usize>,
    labels: &mut Option<Labels>,
) -> Result<CaseTally, String> {
    let CaseLine {
        id,
        category,
        fingerprint,
        passed,
        failed,
        scored,
        errors,
        label,
        predicted,
        unknown,
        skipped,
        own_scorers,
        scores: named,
    } = line;
    let hash = |text: &String| {
        u64::from_str_radix(text, 16)
            .map_err(|_| format!("has the fingerprint {text:?}, which is not 16 hexadecimal digits"))
    };
    let (fingerprint, own_scorers) =
        (hash(&fingerprint)?, own_scorers.iter().map(hash).collect::<Result<_, _>>()?);
    let results: u64 = [passed, failed, scored, errors, skipped].into_iter().map(u64::from).sum();
    if !(1..=u64::from(u32::MAX)).contains(&results) {
        return Err(format!("has {results} results, which no run could give"));
    }
    let predicted = predicted.iter().map(|(name, times)| (Label::named(name), *times));
    let predicted =
        Vec::from_iter(predicted.chain([(Label::UNKNOWN, unknown)]).filter(|(_, times)| *times > 0));
    if predicted.iter().map(|(_, times)| u64::from(*times)).sum::<u64>() > results {
        return Err("has more predictions than results".into());
    }
    let predictions = match (label, labels) {
        (Some(name), Some(labels)) => {
            let mut predictions = Box::new(Predictions::new(labels.learn(&name)));
            predicted.into_iter().for_each(|(label, times)| predictions.add(label, times));
            Some(predictions)
        }
        (None, _) if predicted.is_empty() => None,
        _ => return Err("has predictions, which need its `label` and the eval's `metrics`".into()),
    };
    let mut scores = vec![Moments::default(); columns.len()];
    for (name, values) in named {
        let column = columns.get(&*name).ok_or_else(|| format!("has the unlisted scorer {name:?}"))?;
        scores[*column] = read_values(values).map_err(|found| format!("has {found} for {name:?}"))?;
        // The file does not say which scorer failed a case, but a scorer of zeros and ones shows it.
        let values = &mut scores[*column];
        if values.sum == values.sum_of_squares {
            values.failed = failed.min(values.n - values.sum as u32);
        }
    }
    let counts = Counts { passed, failed, scored, errors, skipped };
    Ok(CaseTally { id, category, fingerprint, counts, scores, gaps: Vec::new(), own_scorers, predictions })
}

fn read_values(values: Values) -> Result<Moments, String> {
    match values {
        Values::One(sum @ 0.0..=1.0) => Ok(Moments { n: 1, failed: 0, sum, sum_of_squares: sum * sum }),
        Values::One(value) => Err(format!("the score {value}, outside 0 to 1,")),
        Values::Repeated { n, sum, squares } => {
            let count = f64::from(n);
            let slack = 1e-9 * count;
            let possible = n > 0
                && (0.0..=count).contains(&sum)
                && (sum * sum / count - slack..=sum + slack).contains(&squares);
            let found = || format!("sums that {n} scores from 0 to 1 cannot have");
            possible.then_some(Moments { n, failed: 0, sum, sum_of_squares: squares }).ok_or_else(found)
        }
    }
}

fn not_json(error: &serde_json::Error) -> BaselineError {
    let cause = match error.is_eof() {
        true => "the baseline is cut off before its end".into(),
        false => format!("the baseline is damaged: {}", json_cause(error)),
    };
    BaselineError::damaged(Some(error.line()), cause)
}

fn line_of_key(text: &str, from: usize, key: &str) -> Option<usize> {
    text[from..].find(&format!("\"{key}\":")).map(|offset| line_at(text, from + offset))
}

/// A case's JSON is a slice of the text, so its address gives its place.
fn offset_of(text: &str, json: &str) -> usize {
    json.as_ptr().addr().saturating_sub(text.as_ptr().addr())
}

fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}
