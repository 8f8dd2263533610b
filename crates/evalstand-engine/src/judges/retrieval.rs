//! Judges of retrieval. The model gives a verdict on each claim or passage, and the counting is done here.

use evalstand_core::scorers::reading::quote_list;
use evalstand_core::value::{Object, Value};
use serde_json::json;

use super::prompt::{Form, object};
use super::reply;
use super::votes::Vote;

/// Asks which claims of `subject` the passages support.
pub(super) fn claims_form(subject: &str) -> Form {
    let claim = object(json!({
        "claim": {"type": "string"}, "reasoning": {"type": "string"}, "supported": {"type": "boolean"},
    }));
    Form {
        task: format!(
            "Split the {subject} into the claims of fact that it makes, each able to stand alone. For each, decide \
             whether the passages state it or plainly imply it. Use the passages only: a claim that is true but \
             not in them is not supported. Greetings, and admissions of not knowing, are not claims."
        ),
        shape: r#"{"claims": [{"claim": "...", "reasoning": "...", "supported": true or false}]}."#.into(),
        schema: object(json!({"claims": {"type": "array", "items": claim}})),
    }
}

/// The share of the claims that are supported; `None` where there are no claims.
pub(super) fn read_claims(text: &str) -> Result<Option<Vote>, String> {
    let (claims, verdicts) = read_verdicts(text, "claims", "supported")?;
    let unsupported = claims.iter().zip(&verdicts).filter(|(_, supported)| !**supported);
    let unsupported: Vec<&str> =
        unsupported.map(|(claim, _)| claim["claim"].as_str().unwrap_or_default()).collect();
    let (supported, total) = (claims.len() - unsupported.len(), claims.len());
    let mut reason = format!("the context supports {supported} of {total} claims");
    if !unsupported.is_empty() {
        reason += &format!(", but not {}", quote_list(&unsupported));
    }
    Ok((total > 0).then(|| vote(supported as f64 / total as f64, reason, "claims", claims)))
}

pub(super) fn precision_form() -> Form {
    let passage = object(json!({
        "number": {"type": "integer"}, "reasoning": {"type": "string"}, "useful": {"type": "boolean"},
    }));
    Form {
        task: "For each numbered passage, decide whether it holds something that is needed to answer the question. \
               If there is a reference answer, that is the answer to arrive at. Being on the topic is not enough."
            .into(),
        shape: r#"{"passages": [{"number": 1, "reasoning": "...", "useful": true or false}]}, with every passage once, in order."#
            .into(),
        schema: object(json!({"passages": {"type": "array", "items": passage}})),
    }
}

/// Average precision: the mean, over the useful passages, of the share that is useful down to each.
pub(super) fn read_precision(text: &str, total: usize) -> Result<Vote, String> {
    let (passages, verdicts) = read_verdicts(text, "passages", "useful")?;
    let is_misplaced =
        |(number, it): (u64, &Value)| it["number"].as_u64().is_some_and(|given| given != number);
    if passages.len() != total || (1..).zip(&passages).any(is_misplaced) {
        return Err(format!("did not judge each of the {total} passages once, in order"));
    }
    let ranks: Vec<u32> = (1..).zip(verdicts).filter(|(_, useful)| *useful).map(|(rank, _)| rank).collect();
    let sum = (1..).zip(&ranks).fold(0.0, |sum, (hits, rank)| sum + f64::from(hits) / f64::from(*rank));
    let reason = format!("{} of {total} passages are useful, at the ranks {ranks:?}", ranks.len());
    Ok(vote(sum / ranks.len().max(1) as f64, reason, "passages", passages))
}

fn read_verdicts(text: &str, list: &str, flag: &str) -> Result<(Vec<Value>, Vec<bool>), String> {
    let missing = || format!("gave no list of `{list}`");
    let (items, _) =
        reply::answer(text, list, |it| it.as_array().cloned().ok_or_else(missing))?.ok_or_else(missing)?;
    let verdict = |item: &Value| {
        let given = &item[flag];
        let verdict = given.as_bool().or_else(|| given.as_str()?.to_lowercase().parse().ok());
        verdict.ok_or_else(|| format!("gave {} for `{flag}`, not true or false", reply::brief(given)))
    };
    let verdicts = items.iter().map(verdict).collect::<Result<_, _>>()?;
    Ok((items, verdicts))
}

fn vote(value: f64, reason: String, list: &str, items: Vec<Value>) -> Vote {
    Vote {
        value,
        details: Object::from_iter([("reason".into(), reason.into()), (list.into(), items.into())]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn precision(useful: &[bool], total: usize) -> Option<f64> {
        let passages: Vec<Value> = useful.iter().map(|it| json!({"useful": it})).collect();
        read_precision(&json!({"passages": passages}).to_string(), total).ok().map(|vote| vote.value)
    }

    #[test]
    fn precision_rewards_useful_passages_that_come_first() {
        assert_eq!(precision(&[true, true, false], 3), Some(1.0));
        assert_eq!(precision(&[false, true, false, true], 4), Some(0.5));
        assert_eq!(precision(&[false, false], 2), Some(0.0));
        assert_eq!(precision(&[true], 2), None);
    }

    #[test]
    fn a_claim_without_a_verdict_spoils_the_reply() {
        assert!(read_claims(r#"{"claims": [{"supported": true}, {"claim": "b"}]}"#).is_err());
        assert!(read_claims(r#"{"claims": [1]}"#).is_err());
        assert_eq!(read_claims(r#"{"claims": []}"#), Ok(None));
    }
}
