//! The judges of one result: which are called, and which a failed check spares.

use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::task::Poll;

use evalstand_core::scorers::Sample;
use evalstand_core::{Case, Score};
use futures_util::future::join_all;

use super::ScorerPlan;
use crate::judges::{Judge, Judging};

/// The name of the first check among `scorers` that failed.
pub(crate) fn failed_check<'a>(scorers: &'a [ScorerPlan], scores: &[Score]) -> Option<&'a str> {
    let failed = scores.iter().filter(|score| score.passed == Some(false));
    failed.map(|score| &scorers[score.scorer]).find(|plan| plan.is_check()).map(|plan| plan.name.as_str())
}

/// The scores of all the judges among `scorers`, after the check called `check` failed.
pub(crate) fn skip(scorers: &[ScorerPlan], case: &Case, default_model: &str, check: &str) -> Vec<Score> {
    let skipped = judges(scorers).map(|(at, judge)| {
        settled(scorers, at, spared(&scorers[at], judge.skip(case, default_model, check)))
    });
    skipped.flatten().collect()
}

/// The scores of all the judges among `scorers`. Those that are `required` go first, and can spare the rest.
pub async fn convene(scorers: &[ScorerPlan], sample: &Sample<'_>, judging: &Judging) -> Vec<Score> {
    let mut scores: Vec<Score> = Vec::new();
    for are_checks in [true, false] {
        let failed = failed_check(scorers, &scores);
        let mut round = Vec::new();
        for (at, judge) in judges(scorers).filter(|(at, _)| scorers[*at].is_check() == are_checks) {
            round.push(async move {
                let scores = match failed {
                    Some(check) => {
                        spared(&scorers[at], judge.skip(sample.case, &judging.default_model, check))
                    }
                    None => guarded(scorers[at].apply_judge(sample, judging)).await,
                };
                settled(scorers, at, scores)
            });
        }
        scores.extend(join_all(round).await.into_iter().flatten());
    }
    scores
}

fn judges(scorers: &[ScorerPlan]) -> impl Iterator<Item = (usize, &Judge)> {
    scorers.iter().enumerate().filter_map(|(at, plan)| Some((at, plan.as_judge()?)))
}

/// The `scores` of a judge that was not called, as those of `plan`.
fn spared(plan: &ScorerPlan, scores: Vec<Score>) -> Vec<Score> {
    scores
        .into_iter()
        .map(|score| plan.turns.iter().fold(score, |score, turns| turns.finish(score)))
        .collect()
}

fn settled(scorers: &[ScorerPlan], scorer: usize, scores: Vec<Score>) -> Vec<Score> {
    scores.into_iter().map(|score| Score { scorer, ..scorers[scorer].settle(score) }).collect()
}

/// A panic would otherwise leave its result open, and the run waiting, for ever.
async fn guarded(scoring: impl Future<Output = Vec<Score>>) -> Vec<Score> {
    let mut scoring = pin!(scoring);
    poll_fn(|context| {
        catch_unwind(AssertUnwindSafe(|| scoring.as_mut().poll(context)))
            .unwrap_or_else(|_| Poll::Ready(vec![Score::error("", "the judge could not handle this output")]))
    })
    .await
}
