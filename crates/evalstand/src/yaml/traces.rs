//! [`Traces`]: whether a command or a service reports its spans, where to, and how long they are awaited.

use std::time::Duration;

use evalstand_dataset::{Result, Yaml};
use evalstand_engine::receiver::Inbox;
use evalstand_engine::scope::Scope;

use super::part;
use super::spec::TracesSpec;

/// OTLP/HTTP's own, which exporters use unless they are told another.
const USUAL_PORT: u16 = 4318;
/// Twice the time for which OpenTelemetry's SDKs hold spans back.
const USUAL_WAIT: Duration = Duration::from_secs(10);
const LONGEST_WAIT_SECONDS: f64 = 3600.0;

pub struct Traces {
    /// 0 for any, which a command learns from its environment.
    port: u16,
    wait: Duration,
    /// Whether the eval asks for them. If not, a command's are taken if they come.
    pub is_due: bool,
}

impl Traces {
    /// What the `task` of a command or else of a service says, which may be to take none.
    pub fn new(task: &Yaml, is_command: bool) -> Result<Option<Self>> {
        let Some(written) = task.get("traces") else {
            return Ok(is_command.then_some(Self { port: 0, wait: Duration::ZERO, is_due: false }));
        };
        let spec = match written.to_value().as_bool() {
            Some(false) => return Ok(None),
            Some(true) => TracesSpec::default(),
            None => written.deserialize()?,
        };
        let port = spec.port.map_or(if is_command { 0 } else { USUAL_PORT }, Into::into);
        let wait = match spec.wait {
            Some(seconds @ 0.0..=LONGEST_WAIT_SECONDS) => Duration::from_secs_f64(seconds),
            Some(_) => {
                let problem = format!("`wait` must be from 0 to {LONGEST_WAIT_SECONDS} seconds");
                return Err(part(&written, "wait").error(problem));
            }
            // A command that has ended sends no more.
            None if port == 0 => Duration::ZERO,
            None => USUAL_WAIT,
        };
        Ok(Some(Self { port, wait, is_due: true }))
    }

    pub fn open(&self) -> Result<Inbox, String> {
        Inbox::open(self.port)
    }

    /// Gives `scope` the spans of a task that has ended. Those of a failure are not waited for.
    pub async fn close(&self, inbox: Inbox, scope: &Scope, has_output: bool) {
        if has_output && !self.wait.is_zero() {
            scope.waits().during(inbox.wait(self.wait)).await;
        }
        inbox.deliver(scope, self.is_due);
    }
}
