//! [`Scope`]: a place in one result's trace tree, through which running code adds to that result.

mod at_commit;
mod outside;
mod raised;
mod recording;
mod reported;
mod talk;
mod unfinished;

use std::cell::RefCell;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::{Arc, Weak};
use std::time::Instant;

use evalstand_core::event::{Event, OutsideCalls, Payer, RunKey, Streamed};
use evalstand_core::{CaseResult, Role, Span, Usage};
use evalstand_llm::{Client, Env, Purpose, Upstream};
use xxhash_rust::xxh3::xxh3_64;

pub use self::recording::Live;
pub(crate) use self::recording::{Progress, Recording, RunContext, millis};
pub(crate) use self::reported::{MOST_REPORTED, nanos_now};
pub(crate) use self::talk::Talk;
pub(crate) use self::unfinished::Unsent;

/// How a deed starts that is a call of a server.
pub const CALLED: &str = "called";

/// The note by which an earlier commit's command tells that reads may go unreported from now on.
pub const STARTED_A_PROGRAM: &str = "A task has started a program.";

/// What one result keeps of the text that its code prints.
const PRINTED_LIMIT: usize = 1 << 20;
/// How much of the end of a streamed reply a viewer is sent.
const STREAMED_LIMIT: usize = 4096;

thread_local!(static CURRENT: RefCell<Option<Scope>> = const { RefCell::new(None) });

/// A place in one result's trace tree. Once the result is final, it takes nothing more.
#[derive(Clone)]
pub struct Scope {
    recording: Arc<Recording>,
    /// The index of the enclosing span among the result's traces.
    span: Option<usize>,
    role: Role,
}

/// A scope that does not keep its result in memory.
#[derive(Clone)]
pub(crate) struct WeakScope(Weak<Recording>, Option<usize>, Role);

impl WeakScope {
    /// The scope, unless its result is final.
    pub fn upgrade(&self) -> Option<Scope> {
        Some(Scope { recording: self.0.upgrade()?, span: self.1, role: self.2 }).filter(Scope::is_open)
    }
}

impl Scope {
    pub(crate) fn new(recording: Arc<Recording>, role: Role) -> Self {
        Self { recording, span: None, role }
    }

    pub(crate) fn downgrade(&self) -> WeakScope {
        WeakScope(Arc::downgrade(&self.recording), self.span, self.role)
    }

    /// Whether the result is not yet final.
    #[doc(hidden)]
    pub fn is_open(&self) -> bool {
        self.recording.progress.lock().result.is_some()
    }

    /// The scope that the calling Rust code runs in, if it runs for a result.
    pub fn current() -> Option<Self> {
        CURRENT.with_borrow(Clone::clone)
    }

    /// Runs `work` in this scope. A thread that a task spawns needs this for its spans and calls to count.
    pub fn enter<T>(&self, work: impl FnOnce() -> T) -> T {
        struct Restore(Option<Scope>);
        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(self.0.take());
            }
        }
        let _restore = Restore(CURRENT.replace(Some(self.clone())));
        work()
    }

    /// Runs `future` in this scope, whichever thread polls it.
    pub async fn enter_async<T>(self, future: impl Future<Output = T>) -> T {
        let mut future = pin!(future);
        poll_fn(|context| self.enter(|| future.as_mut().poll(context))).await
    }

    #[doc(hidden)]
    pub fn client(&self) -> &Client {
        self.recording.context.runner.client()
    }

    #[doc(hidden)]
    pub fn case(&self) -> &evalstand_core::Case {
        &self.recording.case
    }

    /// The result's fixture, from its set-up until its teardown.
    #[doc(hidden)]
    pub fn fixture(&self) -> Option<Live> {
        self.recording.progress.lock().fixture.clone()
    }

    /// In a varied run, the case as the plain run has it.
    #[doc(hidden)]
    pub fn plain_case(&self) -> Option<&evalstand_core::Case> {
        self.recording.plain.as_deref()
    }

    pub(crate) fn runner(&self) -> &crate::runner::Runner {
        &self.recording.context.runner
    }

    pub(crate) fn run_key(&self) -> RunKey {
        self.recording.context.key
    }

    /// The clock of the time that is ours, and no part of the result's latency.
    #[doc(hidden)]
    pub fn waits(&self) -> evalstand_llm::Waits {
        self.purpose().waits
    }

    /// Notes that the code has done what `deed` says, as in "forked", and so may call a model.
    #[doc(hidden)]
    pub fn note_reaching_out(&self, deed: impl FnOnce() -> String) {
        if self.role == Role::Task {
            self.recording.reached_out.get_or_init(deed);
        }
    }

    /// Notes that the code calls `url`. Only the server is named, since even a path may be a secret.
    #[doc(hidden)]
    pub fn note_request(&self, url: &str) {
        self.note_reaching_out(|| match reqwest::Url::parse(url) {
            Ok(url) => format!("{CALLED} {}", url.origin().ascii_serialization()),
            Err(_) => format!("{CALLED} a server"),
        });
    }

    /// Notes that the code starts `program`. Its `arguments` are never shown.
    #[doc(hidden)]
    pub fn note_program(&self, program: &str, arguments: &str) {
        let name = program.rsplit(['/', '\\']).next().unwrap_or(program);
        self.note_reaching_out(|| format!("started `{name}`"));
        self.check_program(program, arguments);
        if self.role == Role::Task && Upstream::is_named_in(arguments, &Env::default()) {
            self.recording.bypassed.get_or_init(|| format!("gave `{name}` a provider's address"));
        }
    }

    /// Notes that the code sends a provider a request with no known price. False when the result is already final.
    pub(crate) fn note_unpriced(&self) -> bool {
        self.recording.unpriced.lock().push(self.role);
        self.is_open()
    }

    pub(crate) fn judge_model(&self) -> &str {
        &self.recording.context.judge_model
    }

    pub(crate) fn purpose(&self) -> Purpose {
        let Recording { context, unit, case, purpose, .. } = &*self.recording;
        let kept = || context.replies.clone().map(|replies| (replies, xxh3_64(case.id.as_bytes())));
        let of_task = purpose.get_or_init(|| Purpose { kept: kept(), ..Purpose::task(unit.repeat) });
        if self.role == Role::Scorer { of_task.for_vote(0) } else { of_task.clone() }
    }

    /// Adds printed text to the result. False when the result is already final.
    #[doc(hidden)]
    pub fn print(&self, text: &str) -> bool {
        let mut progress = self.recording.progress.lock();
        let Some(result) = &mut progress.result else { return false };
        if let Some(room) = PRINTED_LIMIT.checked_sub(result.printed.len()) {
            result.printed.push_str(&text[..text.floor_char_boundary(room)]);
            if text.len() > room {
                result.printed.push_str("\n[cut: more than 1 MB was printed]\n");
            }
        }
        true
    }

    /// Notes that the call which this scope is inside has begun to answer, and has said `so_far`.
    pub(crate) fn note_streamed(&self, so_far: &str) {
        self.show_streamed(so_far);
        let mut progress = self.recording.progress.lock();
        let now = millis(progress.began.elapsed());
        if let (Some(result), Some(index)) = (&mut progress.result, self.span) {
            let span = &mut result.traces[index];
            span.call.first_token_ms.get_or_insert(((now - span.start_ms) * 1e3).round() / 1e3);
        }
    }

    /// Shows a viewer, if there is one, what a task's model has said `so_far`.
    fn show_streamed(&self, so_far: &str) {
        let (RunContext { runner, key, .. }, unit) = (&*self.recording.context, self.recording.unit);
        let is_watched = runner.settings().watching.as_ref().is_some_and(|watching| watching.shows_streams);
        if !is_watched || self.role != Role::Task || so_far.is_empty() {
            return;
        }
        // Keys go before the cut, which could otherwise leave half of one.
        let so_far = self.client().redactor().scrub(so_far);
        let text = so_far[so_far.floor_char_boundary(so_far.len().saturating_sub(STREAMED_LIMIT))..].into();
        let case_id = self.case().id.clone();
        let streamed = Streamed { position: unit.position, repeat: unit.repeat, case_id, text };
        runner.emit(Event::Streamed(*key, Box::new(streamed)));
    }

    /// Opens a span here, and returns the scope inside it.
    pub fn open(&self, name: impl Into<String>) -> Self {
        self.open_with(name, |_| {})
    }

    /// Opens a span that `fill` adds to.
    pub fn open_with(&self, name: impl Into<String>, fill: impl FnOnce(&mut Span)) -> Self {
        let mut progress = self.recording.progress.lock();
        let start_ms = millis(progress.began.elapsed());
        let Some(result) = &mut progress.result else { return self.clone() };
        let index = self.push(result, self.span, Span { name: name.into(), start_ms, ..Span::default() });
        fill(&mut result.traces[index]);
        result.traces[index].infer_kind();
        self.inside(index)
    }

    /// Makes `span` the last of `result`, under the span at the index `parent`, and returns its own index.
    fn push(&self, result: &mut CaseResult, parent: Option<usize>, span: Span) -> usize {
        let index = result.traces.len();
        let id = Span::id_of(result.position, result.repeat, index);
        let parent_id = parent.map(|parent| result.traces[parent].id.clone());
        let turn = parent.and_then(|parent| result.traces[parent].turn);
        result.traces.push(Span { id, parent_id, role: self.role, turn, ..span });
        index
    }

    fn inside(&self, span: usize) -> Self {
        Self { span: Some(span), ..self.clone() }
    }

    /// Makes the present step an error, whatever the gate allows: a fallback that a refused key or a
    /// cache miss brought about says nothing of the application.
    pub(crate) fn note_setup_error(&self, message: String) {
        self.recording.progress.lock().setup_error.get_or_insert_with(|| (message, Instant::now()));
    }

    /// Makes the span that this scope is inside a call to `model`, which starts now. False when the
    /// result is already final.
    pub(crate) fn mark_sent(&self, model: &str) -> bool {
        let mut progress = self.recording.progress.lock();
        let now = millis(progress.began.elapsed());
        if let (Some(result), Some(index)) = (&mut progress.result, self.span) {
            let span = &mut result.traces[index];
            (span.start_ms, span.call.model) = (now, Some(model.into()));
            self.recording.note_call(&mut progress);
        }
        progress.result.is_some()
    }

    /// Lets the next attempt at `request` take over the span that this scope is inside.
    pub(crate) fn expect_retry(&self, request: u64) {
        self.recording.progress.lock().turned_away.extend(self.span.map(|span| (request, span)));
    }

    /// The scope inside the span of an earlier attempt at `request`, which is open again.
    pub(crate) fn reopen(&self, request: u64) -> Option<Self> {
        let mut progress = self.recording.progress.lock();
        let position = progress.turned_away.iter().position(|(earlier, _)| *earlier == request)?;
        let (_, index) = progress.turned_away.swap_remove(position);
        let now = millis(progress.began.elapsed());
        let span = &mut progress.result.as_mut()?.traces[index];
        span.start_ms = now;
        (span.error, span.duration_ms, span.call) = Default::default();
        Some(self.inside(index))
    }

    /// Ends the span that this scope is inside, after which `fill` may add to it. A cost that it gives
    /// counts against the budget.
    pub fn close(&self, fill: impl FnOnce(&mut Span)) {
        let mut fill = Some(|span: &mut Span| {
            let before = span.call.cost_usd.unwrap_or(0.0);
            fill(span);
            span.call.cost_usd.iter().for_each(|cost| self.client().charge(cost - before));
        });
        self.close_charged(|span| fill.take().into_iter().for_each(|fill| fill(span)));
        // The result is final, so the cost is its run's.
        let Some(fill) = fill.filter(|_| self.runner().is_in_own_process()) else { return };
        let mut span = Span::default();
        fill(&mut span);
        if span.is_call() {
            let (payer, usage) = (Payer::Run(self.run_key()), Usage::of(&[span]));
            self.runner().count_outside(OutsideCalls { payer, usage, ..OutsideCalls::default() });
        }
    }

    /// The same for a span whose cost the client knows already.
    pub(crate) fn close_charged(&self, fill: impl FnOnce(&mut Span)) {
        let mut progress = self.recording.progress.lock();
        let now = millis(progress.began.elapsed());
        if let (Some(result), Some(index)) = (&mut progress.result, self.span) {
            let span = &mut result.traces[index];
            span.duration_ms = Some(((now - span.start_ms) * 1e3).round() / 1e3);
            fill(span);
            span.infer_kind();
            let is_paid_for = span.is_call() && !span.call.cached;
            let asks_for_tools = !span.call.tool_calls.is_empty();
            progress.raised.is_wanted |= asks_for_tools;
            self.claim_outside_id(&mut progress, index);
            if is_paid_for {
                self.recording.note_call(&mut progress);
            }
        }
    }
}
