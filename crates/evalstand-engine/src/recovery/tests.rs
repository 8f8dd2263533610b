use evalstand_core::event::RunInfo;
use evalstand_core::{Failure, Span};

use super::*;

#[derive(Default)]
struct Heard(Mutex<Vec<Event>>);

impl Sink for Heard {
    fn send(&self, event: Event) -> bool {
        self.0.lock().push(event);
        true
    }
}

/// A command whose first process has begun to run cases.
struct Command {
    recovery: CrashRecovery,
    heard: Arc<Heard>,
}

impl Command {
    fn new(settings: Settings) -> Self {
        let heard = Arc::new(Heard::default());
        let command = Self { recovery: CrashRecovery::new(settings, heard.clone()), heard };
        command.begin();
        command.take();
        command
    }

    fn begin(&self) {
        self.recovery.send(Event::Planned(9));
        self.recovery.send(Event::RunStarted(Box::new(RunInfo { eval: "a".into(), ..RunInfo::default() })));
    }

    fn die(&self) -> Option<Restart> {
        self.recovery.restart(&Ending::Died("signal 11".into()))
    }

    fn take(&self) -> Vec<Event> {
        std::mem::take(&mut self.heard.0.lock())
    }
}

fn key() -> RunKey {
    RunKey::of("a", None)
}

fn result(position: usize) -> CaseResult {
    CaseResult { position, repeat: 1, ..CaseResult::default() }
}

#[test]
fn a_new_process_gets_what_is_done_and_what_is_paid_for_and_repeats_no_announcement() {
    let command = Command::new(Settings::default());
    for event in
        [Event::Output(key(), result(0)), Event::Output(key(), result(1)), Event::Result(key(), result(0))]
    {
        command.recovery.send(event);
    }
    let recovery = command.die().unwrap().recovery;
    assert_eq!([0, 1].map(|position| recovery.has_made(key(), Unit::of(&result(position)))), [true, false]);
    assert_eq!(recovery.runs[0].held, [result(1)]);
    command.take();
    command.begin();
    assert_eq!(command.take(), []);
}

#[test]
fn a_case_that_kills_the_process_alone_is_blamed_for_both_deaths() {
    let command = Command::new(Settings::default());
    command.die();
    command.begin();
    let failed = |message: &str| CaseResult { error: Some(Failure::new(message)), ..result(3) };
    command.recovery.send(Event::Alone(key(), failed("the task")));
    command.take();
    assert!(command.die().unwrap().recovery.has_made(key(), Unit::of(&result(3))));
    command.recovery.close();
    let blamed = failed("the task killed the Python process (signal 11)");
    assert_eq!(command.take(), [Event::Result(key(), blamed)]);
}

#[test]
fn a_death_that_no_case_repeats_is_still_a_problem() {
    let command = Command::new(Settings::default());
    command.die();
    command.recovery.close();
    assert!(matches!(&command.take()[..], [Event::Problem(it)] if it.failure.message.contains("signal 11")));
}

#[test]
fn processes_that_make_nothing_are_not_replaced_for_ever() {
    let command = Command::new(Settings::default());
    let restarts = std::iter::from_fn(|| command.die().inspect(|_| command.begin())).take(99).count();
    assert_eq!(restarts, MOST_WITHOUT_RESULT as usize);
    assert!(matches!(&command.take()[..], [Event::Stopped(Stop::Halted(_))]));
}

#[test]
fn a_call_in_flight_uses_as_much_of_the_budget_as_the_dearest_so_far() {
    let command = Command::new(Settings { budget: Some(9.0), ..Settings::default() });
    let call = |cost_usd, duration_ms| {
        let mut span = Span { kind: evalstand_core::SpanKind::Model, duration_ms, ..Span::default() };
        (span.call.model, span.call.cost_usd) = (Some("m".into()), cost_usd);
        span
    };
    let traces = vec![call(Some(0.5), Some(1.0)), call(Some(2.0), Some(1.0)), call(None, None)];
    command.recovery.send(Event::Spent(2.5));
    command.recovery.send(Event::Output(key(), CaseResult { traces, ..result(0) }));
    assert_eq!(command.die().unwrap().recovery.spent_usd, 4.5);
}

#[test]
fn no_process_goes_on_with_other_code_than_the_first() {
    let command = Command::new(Settings::default());
    command.recovery.send(Event::FileUsed("no such prompt.txt".into(), Some(7)));
    command.take();
    assert!(command.die().is_none());
    assert!(matches!(&command.take()[..], [Event::Stopped(Stop::Halted(why))] if why.contains("prompt.txt")));
}
