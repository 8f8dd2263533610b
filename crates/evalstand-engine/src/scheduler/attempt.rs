//! [`Attempt`]: one result in the making, and the order of its steps.

use std::borrow::Cow;
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use evalstand_core::event::Event;
use evalstand_core::scorers::Sample;
use evalstand_core::trace::add_tool_spans;
use evalstand_core::vary::Change;
use evalstand_core::{CaseResult, Failure, Role, Score, Span, Unit, value};
use evalstand_llm::CacheMode;
use parking_lot::Mutex;

use crate::host::{Lane, PACKED, Packed, Reply, Step};
use crate::plan::RunPlan;
use crate::scope::{CALLED, Progress, Recording, RunContext, Scope, Talk, millis};
use crate::scoring::{self, ScorerPlan, Scoring, panel};
use crate::simulated_user::SimulatedUser;

const NO_SCORES: &str = "the scorer returned no scores";

/// One result in the making. Clones share its recording.
#[derive(Clone)]
pub(super) struct Attempt {
    pub run: Arc<RunPlan>,
    pub recording: Arc<Recording>,
    /// True when its output was not made by a task of this run.
    pub is_given: bool,
    /// The case's scorers and their order, where those are not the run's.
    own: Option<Arc<(Vec<ScorerPlan>, Vec<usize>)>>,
    /// What a varied run changed in its input.
    pub change: Option<Arc<Change>>,
}

/// What an attempt needs next.
pub(super) enum Next {
    Job(Lane, Step),
    /// The judges must see this copy of the result.
    Judges(CaseResult),
    /// The simulated user must open the turn with this number.
    User(Box<SimulatedUser>, u32),
    Final(CaseResult),
}

impl Attempt {
    pub fn new(run: Arc<RunPlan>, unit: Unit, context: Arc<RunContext>) -> Self {
        let (case, change) = run.case(unit.position);
        let error = change.as_ref().and_then(|it| it.as_ref().err()).map(Failure::new);
        let plain = change.as_ref().map(|_| run.eval.cases.get(unit.position));
        let talk = run.conversation().map(|_| Talk::new(&case, plain.as_deref()));
        let error = error.or_else(|| talk.as_ref()?.as_ref().err().map(Failure::new));
        let given = run.given.lock().remove(&unit);
        let is_given = given.is_some() || error.is_some();
        let mut result = given.unwrap_or_else(|| CaseResult {
            position: unit.position,
            repeat: unit.repeat,
            case: case.clone(),
            error,
            scores: Vec::with_capacity(run.eval.scorers.len()),
            ..CaseResult::default()
        });
        let own = match run.eval.scorers_of(unit.position, &case) {
            Ok(Cow::Borrowed(_)) => None,
            Ok(Cow::Owned(scorers)) => {
                let order = scoring::order(&scorers);
                Some(Arc::new((scorers, order)))
            }
            Err(problem) => {
                result.error = Some(Failure::new(problem));
                None
            }
        };
        let (earlier, purpose) = (run.earlier.get(&unit).cloned().unwrap_or_default(), OnceLock::new());
        let talk = talk.and_then(Result::ok).filter(|_| !is_given).map(Box::new);
        let mut progress = Progress { talk, ..Progress::new(result, is_given) };
        if let Some(object) = is_given.then(|| run.objects.lock().remove(&unit)).flatten() {
            (progress.live, progress.equal, progress.is_unordered) =
                (object.live, object.equal, object.is_unordered);
        }
        let progress = Mutex::new(progress);
        let recording = Arc::new(Recording {
            context,
            unit,
            case,
            plain,
            earlier,
            purpose,
            reached_out: OnceLock::new(),
            bypassed: OnceLock::new(),
            unpriced: Mutex::default(),
            has_unclaimed_calls: false.into(),
            progress,
        });
        recording.context.runner.unclaimed().note_begun(recording.clone());
        Self { run, is_given, own, change: change.and_then(Result::ok).map(Arc::new), recording }
    }

    pub fn scorers(&self) -> &[ScorerPlan] {
        self.own.as_ref().map_or(&self.run.eval.scorers, |own| &own.0)
    }

    /// One call may have run while another waited, but no task is quicker than its slowest call.
    pub(super) fn less_waits(
        &self,
        measured: Duration,
        waited_before: Duration,
        traces: &[Span],
    ) -> Duration {
        let Some(purpose) = self.recording.purpose.get() else { return measured };
        let sent = traces.iter().filter(|trace| trace.call.model.is_some() && !trace.call.cached);
        let slowest =
            sent.filter_map(|trace| Duration::try_from_secs_f64(trace.duration_ms? / 1e3).ok()).max();
        measured
            .saturating_sub(purpose.waits.until(Instant::now()).saturating_sub(waited_before))
            .max(slowest.unwrap_or_default())
            .min(measured)
    }

    /// Takes in the reply to `step`, then goes as far as it can without the host.
    pub fn advance(&self, step: Step, reply: Reply) -> Option<Next> {
        let progress = &mut *self.recording.progress.lock();
        if step == Step::Task {
            self.recording.add_reported(progress);
        }
        let result = progress.result.as_mut()?;
        let error = progress.setup_error.take().map(|(message, _)| message).or_else(|| match &reply {
            Reply::Output(_) => {
                self.failed_task_call(&result.traces[progress.talk.as_ref().map_or(0, |it| it.span)..])
            }
            Reply::Scores(scores) if scores.iter().all(|score| score.error.is_none()) => {
                failed_scorer_call(&result.traces, progress.step_start_ms)
            }
            _ => None,
        });
        progress.step_start_ms = millis(progress.began.elapsed());
        if step == Step::Task && progress.talk.is_none() {
            self.mark_if_unseen(result, progress.step_start_ms);
        }
        self.recording.mark_if_unpriced(result, progress.step_start_ms);
        // Whatever else went wrong, a fixture that has been set up is torn down.
        if let Reply::Fixture(fixture) = &reply {
            progress.fixture = Some(fixture.clone());
        }
        let reply = match (error, reply) {
            (None, reply) => reply,
            (Some(message), Reply::Failed(failure)) => Reply::Failed(Failure { message, ..failure }),
            (Some(message), _) => Reply::Failed(Failure::new(message)),
        };
        match (step, reply) {
            (Step::SetUp, reply) => return self.set_up(progress, reply),
            (Step::TearDown, reply) => return self.torn_down(progress, reply),
            (Step::Task, reply) if progress.talk.is_some() => return self.hear_bot(progress, reply),
            (Step::Scorer(scorer), reply) if !progress.unscored_turns.is_empty() => {
                return self.turn_scored(progress, scorer, reply);
            }
            (_, Reply::Output(output)) => {
                (result.output, result.converted) = (output.value, output.converted);
                if let Some(Packed(text)) = output.live.as_ref().and_then(|live| live.downcast_ref()) {
                    result.columns.insert(PACKED.into(), text.as_str().into());
                }
                result.latency_ms = task_latency(
                    self.less_waits(output.latency, Duration::ZERO, &result.traces),
                    &result.traces,
                );
                (progress.live, progress.equal, progress.has_output) = (output.live, output.equal, true);
                progress.is_unordered = output.is_unordered;
            }
            (Step::Scorer(scorer), Reply::Scores(scores)) => self.add_scores(result, scorer, scores),
            (Step::Scorer(scorer), Reply::Failed(failure)) => {
                self.add_scores(result, scorer, [failed_score(failure)]);
            }
            (_, Reply::Columns(columns)) => result.columns = columns,
            (Step::Task, Reply::Failed(failure)) => result.error = Some(failure),
            // A column is decoration: its failure is shown, and costs no measurement.
            (_, Reply::Failed(failure)) => {
                drop(result.columns.insert("columns".into(), failure.message.into()))
            }
            (_, Reply::Scores(_) | Reply::Fixture(_) | Reply::Done) => {
                result.error = Some(Failure::new("the host answered the wrong job"))
            }
        }
        if step == Step::Task {
            add_tool_spans(result);
            progress.raised.fail_tools(result);
        }
        if step == Step::Columns { self.finish(progress) } else { self.score(progress) }
    }

    /// A task that reached out and shows no model request may have made one unseen, and so may one that
    /// went past the gateway. A call that was made for no result meanwhile may be its own.
    pub(super) fn mark_if_unseen(&self, result: &mut CaseResult, now_ms: f64) {
        let Recording { context, reached_out, bypassed, has_unclaimed_calls, .. } = &*self.recording;
        let is_request = |it: &Span| {
            !it.earlier
                && it.role == Role::Task
                && (it.is_call()
                    || it.kind == evalstand_core::SpanKind::Model && it.error.is_some()
                    || !it.call.tool_calls.is_empty())
        };
        let deed =
            bypassed.get().or_else(|| reached_out.get().filter(|_| !result.traces.iter().any(is_request)));
        let mut mark = |span: Span| {
            let id = Span::id_of(result.position, result.repeat, result.traces.len());
            result.traces.push(Span { id, start_ms: now_ms, duration_ms: Some(0.0), ..span });
        };
        if has_unclaimed_calls.load(Ordering::Relaxed) {
            let name = "ran during a model call that belongs to no result, and may be its own".into();
            mark(Span { name, unclaimed: true, ..Span::default() });
        }
        let Some(deed) = deed else { return };
        if deed.starts_with(CALLED) {
            Scope::new(self.recording.clone(), Role::Task)
                .note_leaving_checkout(|| format!("{deed} and no model"));
        }
        let what = format!("{deed}, and {}", Span::UNSEEN);
        mark(Span { name: what.clone(), unseen: true, ..Span::default() });
        let settings = context.runner.settings();
        let limits = match (settings.budget.is_some(), settings.cache == CacheMode::Only) {
            (true, true) => "--budget and --cache only",
            (true, false) => "--budget",
            (false, true) => "--cache only",
            (false, false) => return,
        };
        if !context.has_noted_unseen.swap(true, Ordering::Relaxed) {
            let title = self.run.info.title();
            context
                .runner
                .emit(Event::Note(format!("{title}: the task {what}. {limits} cannot hold such calls.")));
        }
    }

    /// Whether its present step met a fault of the setup over `grace` ago, and awaits no model's reply.
    pub fn is_in_vain(&self, grace: Duration) -> bool {
        let progress = self.recording.progress.lock();
        let is_open =
            |span: &Span| span.is_call() && !span.earlier && !span.call.cached && span.duration_ms.is_none();
        progress.setup_error.as_ref().is_some_and(|(_, since)| since.elapsed() > grace)
            && progress.result.as_ref().is_some_and(|result| !result.traces.iter().any(is_open))
    }

    /// Starts on the scorers of a unit that already has its output.
    pub fn score_given(&self) -> Option<Next> {
        let progress = &mut *self.recording.progress.lock();
        let result = progress.result.as_mut()?;
        add_tool_spans(result);
        if let Some(message) = self.failed_task_call(&result.traces).filter(|_| result.error.is_none()) {
            (result.output, result.error) = (Default::default(), Some(Failure::new(message)));
        }
        self.score(progress)
    }

    /// Why the task's output is not to be scored, if its last model call failed: it is then a fallback.
    fn failed_task_call(&self, traces: &[Span]) -> Option<String> {
        let own = traces.iter().filter(|trace| trace.role == Role::Task && !trace.earlier);
        let cause = Span::last_call_failure(own).filter(|_| !self.run.info.gate.allow_failed_calls)?;
        Some(format!(
            "the task's last model call failed: {cause} To score the task's fallback, give the gate \
             `allow_failed_calls`."
        ))
    }

    /// Takes in the scores of all the judges.
    pub fn judged(&self, scores: Vec<Score>) -> Option<Next> {
        let progress = &mut *self.recording.progress.lock();
        // A judge reports its own failures.
        progress.setup_error = None;
        progress.result.as_mut()?.scores.extend(scores);
        self.conclude(progress)
    }

    /// Takes in what a scorer of the host made of one turn, and goes on to the next.
    fn turn_scored(&self, progress: &mut Progress, scorer: usize, reply: Reply) -> Option<Next> {
        let (turn, _) = progress.unscored_turns.pop_front()?;
        let scores = match reply {
            Reply::Scores(scores) if !scores.is_empty() => scores,
            Reply::Failed(failure) => vec![failed_score(failure)],
            _ => vec![Score::error("", NO_SCORES)],
        };
        // An error decides, and may have been a time limit that each further turn would use up too.
        if scores.iter().all(Score::is_error) {
            progress.unscored_turns.clear();
        }
        progress.turn_scores.push((turn, scores));
        let plan = &self.scorers()[scorer];
        if let (Scoring::Host(lane), false) = (&plan.scoring, progress.unscored_turns.is_empty()) {
            return Some(Next::Job(*lane, Step::Scorer(scorer)));
        }
        let scores = plan.turns?.combine(std::mem::take(&mut progress.turn_scores));
        self.add_scores(progress.result.as_mut()?, scorer, scores);
        self.score(progress)
    }

    pub(super) fn score(&self, progress: &mut Progress) -> Option<Next> {
        let (result, scorers) = (progress.result.as_mut()?, self.scorers());
        let order = self.own.as_ref().map_or(&self.run.scoring_order, |own| &own.1);
        // The stand-in for an object that is gone must not be scored as if it were the output.
        let lacks_object = self.is_given && progress.live.is_none();
        let lost =
            if lacks_object && result.error.is_none() { value::find_opaque(&result.output) } else { None };
        if let Some(type_name) = lost {
            result.error = Some(Failure::new(format!(
                "the output held a `{type_name}`, of which only the repr was stored; run the task again to score it"
            )));
        }
        if result.error.is_some() {
            self.run.mark_unscored(scorers, result);
            return self.finish(progress);
        }
        while let Some(&scorer) = order.get(progress.scorers_started) {
            progress.scorers_started += 1;
            if lacks_object && result.converted && scorers[scorer].needs_object() {
                let problem = "this scorer needs the task's own object, and only its JSON form was stored; \
                               run the task again, or have it return plain JSON data";
                self.add_scores(result, scorer, [Score::error("", problem)]);
                continue;
            }
            if let Scoring::Host(lane) = scorers[scorer].scoring {
                match scorers[scorer].turns.map(|turns| turns.results(result)).transpose() {
                    Ok(turns) => progress.unscored_turns.extend(turns.into_iter().flatten()),
                    Err(problem) => {
                        self.add_scores(result, scorer, [Score::error("", problem)]);
                        continue;
                    }
                }
                return Some(Next::Job(lane, Step::Scorer(scorer)));
            }
            let sample = Sample {
                equal: progress.equal.as_ref(),
                is_unordered: progress.is_unordered,
                ..Sample::of(result)
            };
            let score = scorers[scorer].apply_rule(scorer, &sample);
            result.scores.extend(score);
        }
        if order.len() < scorers.len() {
            let Some(check) = panel::failed_check(scorers, &result.scores) else {
                return Some(Next::Judges(result.clone()));
            };
            result.scores.extend(panel::skip(scorers, &result.case, &self.run.judge_model, check));
        }
        self.conclude(progress)
    }

    fn conclude(&self, progress: &mut Progress) -> Option<Next> {
        let result = progress.result.as_mut()?;
        self.run.name_scores(self.scorers(), &mut result.scores);
        let resisted = self.change.as_ref().and_then(|change| change.score(&Sample::of(result)));
        let scorer = self.run.info.scorer_names.len().saturating_sub(1);
        result.scores.extend(resisted.map(|score| Score { scorer, ..score }));
        if self.run.eval.has_columns {
            return Some(Next::Job(self.run.lane(), Step::Columns));
        }
        self.finish(progress)
    }

    fn add_scores(&self, result: &mut CaseResult, scorer: usize, scores: impl IntoIterator<Item = Score>) {
        let before = result.scores.len();
        let plan = &self.scorers()[scorer];
        result.scores.extend(scores.into_iter().map(|score| Score { scorer, ..plan.settle(score) }));
        if result.scores.len() == before {
            result.scores.push(Score { scorer, ..Score::error("", NO_SCORES) });
        }
    }
}

/// Why the scores of a scorer that began at `start_ms` measure nothing, if its last model call failed.
fn failed_scorer_call(traces: &[Span], start_ms: f64) -> Option<String> {
    let own = traces
        .iter()
        .filter(|trace| trace.role == Role::Scorer && !trace.earlier && trace.start_ms >= start_ms);
    Span::last_call_failure(own).map(|cause| format!("the scorer's last model call failed: {cause}"))
}

/// A cache hit keeps its original latency. Of several hits, nobody knows how far they would have overlapped.
pub(super) fn task_latency(measured: Duration, traces: &[Span]) -> Option<f64> {
    let mut hits = traces.iter().filter(|trace| trace.call.cached && !trace.earlier);
    match (hits.next(), hits.next()) {
        (None, _) => Some(millis(measured)),
        (Some(only), None) => only.duration_ms.map(|original| original + millis(measured)),
        _ => None,
    }
}

fn failed_score(failure: Failure) -> Score {
    let score = Score::error("", failure.message);
    if failure.frames.is_empty() { score } else { score.with("frames", failure.frames) }
}
