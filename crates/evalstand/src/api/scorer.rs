//! [`Scorer`]: a built-in scorer or a closure, and [`IntoScores`]: what a closure may return.

use std::fmt::Display;
use std::sync::Arc;

use evalstand_core::Score;
use evalstand_core::scorers::WhichTurns;
use evalstand_core::trace::Trace;
use evalstand_engine::host::Lane;
use evalstand_engine::scoring::ScorerPlan;

use super::{BoxFuture, Case};

type Blocking<I, O, E> = dyn Fn(&O, &Case<I, E>) -> Vec<Score> + Send + Sync;
type Traced<I, O, E> = dyn Fn(&O, &Case<I, E>, Trace) -> Vec<Score> + Send + Sync;
type Async<I, O, E> = dyn Fn(Arc<O>, Arc<Case<I, E>>) -> BoxFuture<Vec<Score>> + Send + Sync;

/// Judges outputs of type `O` for cases of type `Case<I, E>`. Every built-in scorer converts to one.
pub struct Scorer<I, O, E> {
    pub(super) plan: ScorerPlan,
    pub(super) closure: Option<Closure<I, O, E>>,
}

pub(super) enum Closure<I, O, E> {
    Blocking(Box<Blocking<I, O, E>>),
    Traced(Box<Traced<I, O, E>>),
    Async(Box<Async<I, O, E>>),
    /// Takes the text of one turn.
    OfTurn(Box<Closure<I, String, E>>),
}

impl<I, O, E> Scorer<I, O, E> {
    /// A closure of the output and the case.
    pub fn new<R: IntoScores>(
        name: &str,
        score: impl Fn(&O, &Case<I, E>) -> R + Send + Sync + 'static,
    ) -> Self {
        let closure = Closure::Blocking(Box::new(move |output, case| score(output, case).into_scores()));
        Self { plan: ScorerPlan::hosted(name, Lane::Blocking), closure: Some(closure) }
    }

    /// A closure of the output, the case and what the task did.
    pub fn of_trace<R: IntoScores>(
        name: &str,
        score: impl Fn(&O, &Case<I, E>, Trace) -> R + Send + Sync + 'static,
    ) -> Self {
        let closure =
            Closure::Traced(Box::new(move |output, case, trace| score(output, case, trace).into_scores()));
        Self { plan: ScorerPlan::hosted(name, Lane::Blocking), closure: Some(closure) }
    }

    /// An async closure of the output and the case.
    pub fn new_async<F>(
        name: &str,
        score: impl Fn(Arc<O>, Arc<Case<I, E>>) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output: IntoScores> + Send + 'static,
    {
        let closure = Closure::Async(Box::new(move |output, case| {
            let scoring = score(output, case);
            Box::pin(async move { scoring.await.into_scores() })
        }));
        Self { plan: ScorerPlan::hosted(name, Lane::Async), closure: Some(closure) }
    }

    /// Makes it a check: it runs first, and a value with no verdict must reach `threshold` to pass.
    #[must_use]
    pub fn required(mut self, threshold: f64) -> Self {
        self.plan.required = Some(threshold);
        self
    }
}

impl<I: 'static, O: 'static, E: 'static> Scorer<I, O, E> {
    /// The scorer that passes what this one fails.
    pub(crate) fn negated(self) -> Self {
        let turn = |scores: Vec<Score>| scores.into_iter().map(evalstand_core::scorers::negated).collect();
        let closure = self.closure.map(|closure| match closure {
            Closure::Blocking(score) => {
                Closure::Blocking(Box::new(move |output, case| turn(score(output, case))))
            }
            Closure::Traced(score) => {
                Closure::Traced(Box::new(move |output, case, trace| turn(score(output, case, trace))))
            }
            Closure::Async(score) => Closure::Async(Box::new(move |output, case| {
                let scoring = score(output, case);
                Box::pin(async move { turn(scoring.await) })
            })),
            // The engine turns round the score of all the turns together.
            of_turn @ Closure::OfTurn(_) => of_turn,
        });
        Self { plan: self.plan.negated(), closure }
    }
}

impl<I, E> Scorer<I, String, E> {
    /// The scorer that applies this one to single turns of a conversation.
    pub(crate) fn per_turn<O>(self, which: WhichTurns) -> Scorer<I, O, E> {
        match self.plan.per_turn(which) {
            Ok(plan) => Scorer { plan, closure: self.closure.map(|it| Closure::OfTurn(it.into())) },
            Err(problem) => Scorer::new(which.name(), move |_, _| Score::error("", &*problem)),
        }
    }
}

impl<I, O, E, BuiltIn: Into<ScorerPlan>> From<BuiltIn> for Scorer<I, O, E> {
    fn from(scorer: BuiltIn) -> Self {
        Self { plan: scorer.into(), closure: None }
    }
}

/// What a scorer may return: a `bool` (a verdict), an `f64` from 0 to 1, a [`Score`], several, or a
/// `Result` of one of those.
pub trait IntoScores {
    /// The scores. One with an empty name gets the scorer's.
    fn into_scores(self) -> Vec<Score>;
}

impl IntoScores for bool {
    fn into_scores(self) -> Vec<Score> {
        vec![Score::verdict("", self)]
    }
}

impl IntoScores for f64 {
    fn into_scores(self) -> Vec<Score> {
        vec![Score::graded("", self)]
    }
}

impl IntoScores for Score {
    fn into_scores(self) -> Vec<Score> {
        vec![self]
    }
}

impl IntoScores for Vec<Score> {
    fn into_scores(self) -> Vec<Score> {
        self
    }
}

impl<T: IntoScores, Error: Display> IntoScores for Result<T, Error> {
    fn into_scores(self) -> Vec<Score> {
        self.map_or_else(|error| vec![Score::error("", error.to_string())], T::into_scores)
    }
}
