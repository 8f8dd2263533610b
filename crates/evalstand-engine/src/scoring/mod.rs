//! [`ScorerPlan`]: one scorer of an eval, whether a rule, a judge or the user's own code.

pub mod catalog;
pub mod panel;
pub mod promptfoo;
pub mod written;

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use evalstand_core::scorers::{
    Not, PerTurn, Rule, Sample, TurnSample, WhichTurns, negated_name, negated_threshold,
};
use evalstand_core::{JudgeFacts, Score, value};
use futures_util::future::join_all;
use serde_json::json;

use self::written::Written;
use crate::host::Lane;
use crate::judges::{Judge, Judging};

/// One scorer of an eval.
#[derive(Clone)]
pub struct ScorerPlan {
    /// Its own name, which may be another scorer's too.
    pub name: String,
    /// Who gives the score.
    pub scoring: Scoring,
    /// Set by `required`: the scorer is a check, which a value with no verdict must reach this to pass.
    pub required: Option<f64>,
    /// Whether its scores take `name`, whatever they call themselves.
    pub is_renamed: bool,
    /// A hash of the template that it was filled in from.
    pub template: Option<u64>,
    /// Set if it scores single turns of a conversation.
    pub turns: Option<PerTurn>,
    /// A hash of the user's code, if its host can read that.
    pub code: Option<String>,
}

/// Who gives a score.
#[derive(Clone)]
pub enum Scoring {
    /// A built-in deterministic scorer, which the engine calls itself.
    Rule(Arc<dyn Rule>),
    /// A built-in scorer that asks a model, which the engine runs after all the others.
    Judge(Arc<Judge>),
    /// The user's own code.
    Host(Lane),
    /// A built-in scorer whose settings each case fills in.
    Template(Arc<Written>),
}

impl fmt::Debug for ScorerPlan {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.name)
    }
}

impl<R: Rule> From<R> for ScorerPlan {
    fn from(rule: R) -> Self {
        Self::rule(Arc::new(rule))
    }
}

impl From<Judge> for ScorerPlan {
    fn from(judge: Judge) -> Self {
        Self::judge(judge)
    }
}

impl ScorerPlan {
    fn new(name: String, scoring: Scoring) -> Self {
        Self { name, scoring, required: None, is_renamed: false, template: None, turns: None, code: None }
    }

    /// A built-in deterministic scorer.
    pub fn rule(rule: Arc<dyn Rule>) -> Self {
        Self::new(rule.name().into(), Scoring::Rule(rule))
    }

    /// A built-in scorer that asks a model.
    pub fn judge(judge: Judge) -> Self {
        Self::new(judge.name().into(), Scoring::Judge(Arc::new(judge)))
    }

    /// The scorer that passes what this one fails. A host turns the scores of its own code round itself.
    #[must_use]
    pub fn negated(mut self) -> Self {
        match (&mut self.turns, &mut self.scoring) {
            (Some(turns), _) => turns.negations += 1,
            (_, Scoring::Rule(rule)) => *rule = Arc::new(Not::new(rule.clone())),
            (_, Scoring::Judge(judge)) => Arc::make_mut(judge).negate(),
            (_, Scoring::Host(_) | Scoring::Template(_)) => {}
        }
        Self { name: negated_name(&self.name), required: self.required.map(negated_threshold), ..self }
    }

    /// The scorer that applies this one to single turns of a conversation.
    pub fn per_turn(self, which: WhichTurns) -> Result<Self, String> {
        if let Some(inner) = self.turns {
            return Err(format!("`{}` cannot hold `{}`; keep one of them", which.name(), inner.which.name()));
        }
        Ok(Self { name: which.rename(&self.name), turns: Some(PerTurn { which, negations: 0 }), ..self })
    }

    /// The scores of `sample`, if the scorer is a judge.
    pub async fn apply_judge(&self, sample: &Sample<'_>, judging: &Judging) -> Vec<Score> {
        let Some(judge) = self.as_judge() else { return Vec::new() };
        let Some(turns) = self.turns else { return judge.score(sample, judging).await };
        let judged = async |turn: &TurnSample<'_>| (turn.number, judge.score(&turn.sample(), judging).await);
        match turns.split(sample) {
            Ok(parts) => turns.combine(join_all(parts.iter().map(judged)).await),
            Err(problem) => vec![Score::error(&self.name, problem)],
        }
    }

    /// A hash of its code or settings, which baselines store. A judge's scores carry its model and rubric.
    pub fn definition(&self) -> Option<String> {
        let own = match &self.scoring {
            Scoring::Rule(rule) => json!([rule.name(), rule.settings()]),
            Scoring::Host(_) => json!(self.code.as_ref()?),
            Scoring::Template(written) if !written.is_judge() => written.definition(),
            Scoring::Template(_) | Scoring::Judge(_) => json!(null),
        };
        let required = match &self.scoring {
            Scoring::Template(written) => self.required.or(written.required()),
            _ => self.required,
        };
        let turns = self.turns.map(|it| (it.which.name(), it.negations));
        Some(format!("{:016x}", value::fingerprint(&json!([own, required, turns]), 0)))
    }

    /// Whether it is the user's own code.
    pub fn is_hosted(&self) -> bool {
        matches!(self.scoring, Scoring::Host(_))
    }

    /// Whether it reads the task's own object, for which a snapshot of another type cannot stand in.
    pub fn needs_object(&self) -> bool {
        self.is_hosted() && self.turns.is_none() || self.uses_equality()
    }

    /// Whether each case fills in its settings.
    pub fn is_template(&self) -> bool {
        matches!(self.scoring, Scoring::Template(_))
    }

    /// Whether it is a judge, or the template of one.
    pub fn asks_a_model(&self) -> bool {
        self.as_judge().is_some() || matches!(&self.scoring, Scoring::Template(it) if it.is_judge())
    }

    /// The judge, if it is one.
    pub fn as_judge(&self) -> Option<&Judge> {
        if let Scoring::Judge(judge) = &self.scoring { Some(judge) } else { None }
    }

    /// The score of `sample`, if the scorer is a deterministic one. `scorer` is its position in its eval.
    pub fn apply_rule(&self, scorer: usize, sample: &Sample) -> Option<Score> {
        let Scoring::Rule(rule) = &self.scoring else { return None };
        let of_turn = |turn: &TurnSample| (turn.number, vec![rule.score(&turn.sample())]);
        let score = || match self.turns.map(|turns| (turns, turns.split(sample))) {
            None => Some(rule.score(sample)),
            Some((turns, Ok(parts))) => turns.combine(parts.iter().map(of_turn)).pop(),
            Some((_, Err(problem))) => Some(Score::error(&self.name, problem)),
        };
        let score = catch_unwind(AssertUnwindSafe(score)).ok().flatten();
        let score = score.unwrap_or_else(|| Score::error("", "the scorer could not handle this output"));
        Some(Score { scorer, ..self.settle(score) })
    }

    /// A scorer that the host calls.
    pub fn hosted(name: impl Into<String>, lane: Lane) -> Self {
        Self::new(name.into(), Scoring::Host(lane))
    }

    /// Whether it runs before the other scorers.
    pub fn is_check(&self) -> bool {
        self.required.is_some() || matches!(&self.scoring, Scoring::Rule(rule) if rule.nature().is_check)
    }

    /// Whether the host must compare output and expected in its own language.
    pub fn uses_equality(&self) -> bool {
        self.turns.is_none() && matches!(&self.scoring, Scoring::Rule(rule) if rule.nature().uses_equality)
    }

    /// Makes a score fit to be counted: a malformed one becomes an error, and a required one gets a verdict.
    pub fn settle(&self, mut score: Score) -> Score {
        if let (Scoring::Host(_), Err(problem)) = (&self.scoring, score.validate()) {
            return Score::error(score.name, problem);
        }
        if let (None, Some(value), Some(minimum)) = (score.passed, score.value, self.required) {
            score.passed = Some(value >= minimum);
        }
        if self.is_renamed {
            score.name.clone_from(&self.name);
        }
        if let Some((template, facts)) = self.template.zip(score.judge.as_deref()) {
            let fingerprint = format!("{:016x}", value::fingerprint(&facts.model.as_str().into(), template));
            let facts = JudgeFacts { fingerprint, ..facts.clone() };
            score = score.judged(facts);
        }
        score
    }
}

/// The positions of `scorers` other than judges, checks first.
pub(crate) fn order(scorers: &[ScorerPlan]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..scorers.len()).filter(|at| !scorers[*at].asks_a_model()).collect();
    order.sort_by_key(|at| !scorers[*at].is_check());
    order
}

/// The scores of all the deterministic ones among `scorers`.
pub fn apply_rules(scorers: &[ScorerPlan], sample: &Sample) -> Vec<Score> {
    scorers.iter().enumerate().filter_map(|(at, scorer)| scorer.apply_rule(at, sample)).collect()
}

/// The hash of a function's text, from which its host has taken comments and layout.
pub fn digest(code: &str) -> String {
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(code.as_bytes()))
}
