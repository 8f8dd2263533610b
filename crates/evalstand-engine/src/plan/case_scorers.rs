//! The scorers of one case: those of its eval, filled in from the case, and then its own.

use std::borrow::Cow;
use std::collections::HashMap;

use evalstand_core::{Case, CaseResult, Score};

use super::{EvalPlan, RunPlan};
use crate::scoring::written::{Made, Written};
use crate::scoring::{ScorerPlan, Scoring};

/// What an eval needs to make the scorers of its cases.
#[derive(Default)]
pub struct CaseScorers {
    /// By the case's position and the place in its list, the scorers that a host has made itself.
    given: HashMap<(usize, usize), ScorerPlan>,
    made: Made,
}

impl CaseScorers {
    /// Has `plan` stand for item `at` of the scorers of the case at `position`, which then only describes it.
    /// A job for it names the position after the eval's scorers plus `at`.
    pub fn give(&mut self, position: usize, at: usize, plan: ScorerPlan) {
        self.given.insert((position, at), plan);
    }
}

impl EvalPlan {
    /// Whether cases may differ in their scorers.
    pub fn has_scorers_by_case(&self) -> bool {
        self.cases.have_scorers() || self.scorers.iter().any(ScorerPlan::is_template)
    }

    /// The scorers of `case`, which is at `position`.
    pub fn scorers_of(&self, position: usize, case: &Case) -> Result<Cow<'_, [ScorerPlan]>, String> {
        if case.scorers.is_empty() && !self.scorers.iter().any(ScorerPlan::is_template) {
            return Ok(Cow::Borrowed(&self.scorers));
        }
        let (CaseScorers { given, made }, file, id) = (&self.case_scorers, &self.declaration.file, &case.id);
        let shared = self.scorers.iter().map(|plan| match &plan.scoring {
            Scoring::Template(template) => template.for_case(case, made).map_err(|problem| {
                format!("the case `{id}` cannot fill in the scorer `{}`: {problem}", plan.name)
            }),
            _ => Ok(plan.clone()),
        });
        let own = case.scorers.iter().enumerate().map(|(at, item)| match given.get(&(position, at)) {
            Some(plan) => Ok(plan.clone()),
            None => Written::of_case(item, case, file.parent().unwrap_or(file), made)
                .map_err(|problem| format!("scorer {} of the case `{id}`: {problem}", at + 1)),
        });
        shared.chain(own).collect()
    }

    /// Finds the faults in the scorers of any case, before money is spent.
    pub(super) fn check_case_scorers(&self) -> Result<(), String> {
        let cases = self.cases.iter().enumerate().take_while(|_| self.has_scorers_by_case());
        for (position, case) in cases {
            let scorers = self.scorers_of(position, &case)?;
            if scorers.is_empty() {
                return Err(format!(
                    "the case `{}` has no scorers, so it would measure nothing; give it or the eval one",
                    case.id
                ));
            }
            for judge in scorers.iter().filter_map(ScorerPlan::as_judge) {
                judge.score_names(&case).map_err(|problem| format!("the case `{}`: {problem}", case.id))?;
            }
        }
        Ok(())
    }

    /// Whether a scorer that any case lists asks a model.
    pub(super) fn has_case_judges(&self) -> bool {
        let has_judge = |(position, case): (usize, std::sync::Arc<Case>)| {
            self.scorers_of(position, &case).is_ok_and(|all| all.iter().any(ScorerPlan::asks_a_model))
        };
        self.cases.have_scorers() && self.cases.iter().enumerate().any(has_judge)
    }
}

impl RunPlan {
    /// Orders the scores that `scorers` gave one result, and gives each its name in the run.
    pub fn name_scores(&self, scorers: &[ScorerPlan], scores: &mut [Score]) {
        scores.sort_by_key(|score| score.scorer);
        for score in scores.iter_mut().filter(|score| score.scorer >= self.eval.scorers.len()) {
            if score.name.is_empty() {
                score.name.clone_from(&scorers[score.scorer].name);
            }
            score.scorer = Score::OF_CASE;
        }
        self.score_names.assign(scores);
    }

    /// Gives a result that has no output an error under each of the case's own scorers. Nothing else would
    /// say which means it is missing from.
    pub(crate) fn mark_unscored(&self, scorers: &[ScorerPlan], result: &mut CaseResult) {
        for (scorer, plan) in scorers.iter().enumerate().skip(self.eval.scorers.len()) {
            let of_judge = plan.as_judge().and_then(|judge| judge.score_names(&result.case).ok());
            let names = of_judge.filter(|names| names.len() > 1).unwrap_or_else(|| vec![&plan.name]);
            let turns = plan.turns.filter(|_| names.len() > 1);
            let unscored = |name| {
                let score = Score { scorer, ..Score::error(name, "there is no output to score") };
                turns.iter().fold(score, |score, turns| turns.finish(score))
            };
            result.scores.extend(names.into_iter().map(unscored));
        }
        self.name_scores(scorers, &mut result.scores);
    }
}
