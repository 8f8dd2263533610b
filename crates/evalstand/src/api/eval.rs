//! [`Eval`]: cases, a task and scorers under a unique name.

use std::panic::Location;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use evalstand_core::gate::Gate;
use evalstand_core::metrics::Metric;
use evalstand_core::trace::Trace;
use evalstand_core::value::{Object, Value};
use evalstand_core::{CaseResult, Failure};
use evalstand_dataset::Dataset;
use evalstand_engine::host::Lane;
use evalstand_engine::plan::{CaseScorers, Cases, CasesBuilder, Declaration, Declared, EvalPlan, TaskPlan};
use evalstand_project::settings::Override;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::host::{self, Code, Column, SetUp, Task, Typed};
use super::{AnyEval, Bot, BoxError, Case, IntoScores, Scorer, run_all};
use crate::report::Report;

/// Adds cases as JSON, and each one's typed form unless that is read from the JSON when it runs.
type Loader<I, E> = Box<dyn FnOnce(&mut CasesBuilder, &mut Vec<Typed<I, E>>) -> Result<(), BoxError> + Send>;

/// An eval whose task turns an `I` into an `O`, with reference answers of type `E`.
#[must_use = "an eval does nothing until it is run"]
pub struct Eval<I, O, E = O> {
    declaration: Declaration,
    loaders: Vec<Loader<I, E>>,
    fixture: Option<SetUp<I, E>>,
    tasks: Vec<(Option<String>, Task<I, O>)>,
    scorers: Vec<Scorer<I, O, E>>,
    metrics: Vec<Metric>,
    columns: Vec<(String, Column)>,
    repeat: u32,
    gate: Gate,
    metadata: Object,
    overrides: Vec<Override>,
}

impl<I, O, E> Eval<I, O, E>
where
    I: Serialize + Clone + Send + Sync + 'static,
    O: Serialize + Send + Sync + 'static,
    E: Serialize + Send + Sync + 'static,
{
    /// An eval with nothing in it yet. The name is its key in history.
    #[track_caller]
    pub fn new(name: impl Into<String>) -> Self {
        let caller = Location::caller();
        Self::declared(Declaration {
            name: name.into(),
            file: source_file(caller.file()),
            line: Some(caller.line()),
        })
    }

    pub(crate) fn declared(declaration: Declaration) -> Self {
        Self {
            declaration,
            loaders: Vec::new(),
            fixture: None,
            tasks: Vec::new(),
            scorers: Vec::new(),
            metrics: Vec::new(),
            columns: Vec::new(),
            repeat: 1,
            gate: Gate::default(),
            metadata: Object::new(),
            overrides: Vec::new(),
        }
    }

    /// Adds [`Case`]s, or pairs of an input and its reference answer.
    pub fn cases(self, cases: impl IntoIterator<Item: Into<Case<I, E>>>) -> Self {
        let cases = cases.into_iter().map(Into::into).collect();
        self.load_cases(|| Ok(cases))
    }

    /// Adds the cases that `load` returns. It is called only when the eval runs.
    pub fn load_cases(
        mut self,
        load: impl FnOnce() -> Result<Vec<Case<I, E>>, BoxError> + Send + 'static,
    ) -> Self {
        self.loaders.push(Box::new(|cases, typed| {
            for mut case in load()? {
                if case.id.trim().is_empty() {
                    case.id = evalstand_core::Case::numbered_id(cases.count());
                }
                cases.push(case.to_json()?)?;
                typed.push(Typed::Kept(Arc::new(case)));
            }
            Ok(())
        }));
        self
    }

    /// Adds the cases of a dataset file, which is read only when the eval runs.
    pub fn dataset(mut self, dataset: Dataset) -> Self
    where
        I: DeserializeOwned,
        E: DeserializeOwned,
    {
        self.loaders.push(Box::new(move |cases, typed| {
            let mut read = dataset.cases()?;
            for case in &mut read {
                // Through its types, so that a cell's `4` is a number to the scorers if `E` is one.
                cases.push(Case::<I, E>::try_from(&case?)?.to_json()?)?;
                typed.push(Typed::Read(|case| Case::try_from(case)));
            }
            cases.note(read.notes());
            Ok(())
        }));
        self
    }

    /// Gives each result a fixture of its own, which its task and scorers get from [`fixture`](super::fixture()).
    /// It is dropped once the result is scored or has failed.
    pub fn fixture<T: Send + Sync + 'static>(
        mut self,
        make: impl Fn(&Case<I, E>) -> Result<T, BoxError> + Send + Sync + 'static,
    ) -> Self {
        self.fixture = Some(Box::new(move |case| Ok(Arc::new(make(case)?))));
        self
    }

    /// Sets the function under test. It runs on a thread of its own, and may block.
    pub fn task(self, task: impl Fn(I) -> Result<O, BoxError> + Send + Sync + 'static) -> Self {
        self.with_task(None, Task::Blocking(Box::new(task)))
    }

    /// Sets an async function under test. It runs on a tokio runtime.
    pub fn async_task<F>(self, task: impl Fn(I) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<O, BoxError>> + Send + 'static,
    {
        self.with_task(None, Task::Async(Box::new(move |input| Box::pin(task(input)))))
    }

    /// Adds a named task, which gets its own run on the same cases.
    pub fn variant(
        self,
        name: &str,
        task: impl Fn(I) -> Result<O, BoxError> + Send + Sync + 'static,
    ) -> Self {
        self.with_task(Some(name), Task::Blocking(Box::new(task)))
    }

    /// Adds a named async task, which gets its own run on the same cases.
    pub fn async_variant<F>(self, name: &str, task: impl Fn(I) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<O, BoxError>> + Send + 'static,
    {
        self.with_task(Some(name), Task::Async(Box::new(move |input| Box::pin(task(input)))))
    }

    fn with_task(mut self, variant: Option<&str>, task: Task<I, O>) -> Self {
        self.tasks.push((variant.map(Into::into), task));
        self
    }

    /// Adds a built-in scorer, or a [`Scorer`].
    pub fn scorer(mut self, scorer: impl Into<Scorer<I, O, E>>) -> Self {
        self.scorers.push(scorer.into());
        self
    }

    /// Adds a closure of the output and the case as a scorer.
    pub fn score_with<R: IntoScores>(
        self,
        name: &str,
        score: impl Fn(&O, &Case<I, E>) -> R + Send + Sync + 'static,
    ) -> Self {
        self.scorer(Scorer::new(name, score))
    }

    /// Adds a closure of the output, the case and what the task did as a scorer.
    pub fn score_trace<R: IntoScores>(
        self,
        name: &str,
        score: impl Fn(&O, &Case<I, E>, Trace) -> R + Send + Sync + 'static,
    ) -> Self {
        self.scorer(Scorer::of_trace(name, score))
    }

    /// Adds an async closure of the output and the case as a scorer.
    pub fn score_with_async<F>(
        self,
        name: &str,
        score: impl Fn(Arc<O>, Arc<Case<I, E>>) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output: IntoScores> + Send + 'static,
    {
        self.scorer(Scorer::new_async(name, score))
    }

    /// Adds figures of each whole run. An eval with a metric needs no scorer.
    pub fn metric(mut self, metric: Metric) -> Self {
        self.metrics.push(metric);
        self
    }

    /// Adds a column to every table of results.
    pub fn column<T: Into<Value>>(
        mut self,
        title: &str,
        cell: impl Fn(&CaseResult) -> T + Send + Sync + 'static,
    ) -> Self {
        self.columns.push((title.into(), Box::new(move |result| cell(result).into())));
        self
    }

    /// Runs each case this many times. Each repeat keeps its own outcome.
    pub fn repeat(self, repeat: u32) -> Self {
        Self { repeat, ..self }
    }

    /// Sets the rules that the eval's runs are held to.
    pub fn gate(self, gate: Gate) -> Self {
        Self { gate, ..self }
    }

    /// Adds an item of metadata, which history shows with each run.
    pub fn metadata(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.metadata.insert(key.into(), value.into());
        self
    }

    /// Overrides one setting, such as `concurrency` or `timeout`, as a flag would.
    pub fn set(mut self, setting: &str, value: impl Into<Value>) -> Self {
        self.overrides.push(Override::new(setting, value));
        self
    }

    /// Runs the eval, and blocks until it has ended. Whatever goes wrong is in the report.
    pub fn run(self) -> Report {
        run_all([self.into()])
    }

    /// Runs the eval without blocking the caller's runtime.
    pub async fn arun(self) -> Report {
        let running = evalstand_engine::llm::runtime().spawn_blocking(|| self.run());
        running.await.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
    }

    /// Loads the cases.
    fn plan(mut self) -> Result<EvalPlan, Failure> {
        let (mut cases, mut typed) = (CasesBuilder::default(), Vec::new());
        for load in std::mem::take(&mut self.loaders) {
            host::guarded(|| load(&mut cases, &mut typed))?.map_err(|error| host::failure_of(&*error))?;
        }
        Ok(self.plan_with(cases.finish().map_err(Failure::new)?, typed))
    }

    /// The plan for `cases` that are already loaded, in place of the eval's own.
    pub(crate) fn plan_for(self, cases: Cases) -> EvalPlan
    where
        I: DeserializeOwned,
        E: DeserializeOwned,
    {
        let typed = (0..cases.len()).map(|_| Typed::Read(|case| Case::try_from(case))).collect();
        self.plan_with(cases, typed)
    }

    fn plan_with(mut self, cases: Cases, typed: Vec<Typed<I, E>>) -> EvalPlan {
        if self.scorers.is_empty() {
            self.scorers.extend(self.metrics.first().map(|metric| metric.scorer().into()));
        }
        let plan_of = |(variant, task): &(Option<String>, Task<I, O>)| TaskPlan {
            variant: variant.clone(),
            sources: Default::default(),
            lane: match task {
                Task::Blocking(_) => Lane::Blocking,
                Task::Async(_) => Lane::Async,
                Task::Bot(bot) => bot.lane(),
            },
            conversation: if let Task::Bot(bot) = task { Some(bot.settings.clone()) } else { None },
        };
        let mut case_scorers = CaseScorers::default();
        for (position, case) in typed.iter().enumerate() {
            if let Typed::Kept(case) = case {
                case.closures().for_each(|(at, plan)| case_scorers.give(position, at, plan));
            }
        }
        EvalPlan {
            case_scorers,
            declaration: self.declaration,
            cases,
            tasks: self.tasks.iter().map(plan_of).collect(),
            scorers: self.scorers.iter().map(|scorer| scorer.plan.clone()).collect(),
            metrics: self.metrics,
            has_columns: !self.columns.is_empty(),
            fixture: self.fixture.as_ref().map(|_| Lane::Blocking),
            repeat: self.repeat,
            gate: self.gate,
            metadata: self.metadata,
            host: host::shared(),
            live: Code {
                cases: typed,
                fixture: self.fixture,
                tasks: self.tasks.into_iter().map(|(_, task)| task).collect(),
                scorers: self.scorers,
                columns: self.columns,
            }
            .into_live(),
        }
    }
}

impl<I, E> Eval<I, Value, E>
where
    I: Serialize + Clone + Send + Sync + 'static,
    E: Serialize + Send + Sync + 'static,
{
    /// Sets a bot as the task. Each input is then a list of turns, or has `turns`, a `goal` and a
    /// `persona`, and each output is the list of messages.
    pub fn bot(self, bot: Bot) -> Self {
        self.with_task(None, Task::Bot(bot))
    }

    /// Adds a named bot, which gets its own run on the same cases.
    pub fn bot_variant(self, name: &str, bot: Bot) -> Self {
        self.with_task(Some(name), Task::Bot(bot))
    }
}

impl<I, O, E> From<Eval<I, O, E>> for AnyEval
where
    I: Serialize + Clone + Send + Sync + 'static,
    O: Serialize + Send + Sync + 'static,
    E: Serialize + Send + Sync + 'static,
{
    fn from(mut eval: Eval<I, O, E>) -> Self {
        let (overrides, declaration) = (std::mem::take(&mut eval.overrides), eval.declaration.clone());
        Self { overrides, declared: Declared { declaration, load: Box::new(|| eval.plan()) } }
    }
}

/// The compiler names a file from the workspace's root, and tests run in their package's folder.
fn source_file(name: &str) -> PathBuf {
    let here = std::env::current_dir().unwrap_or_default();
    here.ancestors()
        .map(|folder| folder.join(name))
        .find(|file| file.is_file())
        .unwrap_or_else(|| here.join(Path::new(name).file_name().unwrap_or_default()))
}
