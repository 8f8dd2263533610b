//! The loop of a conversation. Each of the bot's turns is a job for the host, like any call of a task.

use std::time::Duration;

use evalstand_core::conversation::{ENDED, Ending, LATENCY, Move, new_messages, said_by};
use evalstand_core::trace::{add_tool_spans, tool_spans_of_messages};
use evalstand_core::value::Value;
use evalstand_core::{Failure, Role, Span, SpanKind};
use serde_json::json;

use super::Scheduler;
use super::attempt::{Attempt, Next, task_latency};
use crate::host::{Job, Reply, Step};
use crate::llm::Caller;
use crate::scope::{Progress, millis};
use crate::simulated_user::SimulatedUser;

impl Attempt {
    /// Starts on a unit whose first step is no call of the task.
    pub fn begin(&self) -> Option<Next> {
        if self.is_given { self.score_given() } else { self.next_move(&mut self.recording.progress.lock()) }
    }

    pub(super) fn next_move(&self, progress: &mut Progress) -> Option<Next> {
        let (talk, settings) = (progress.talk.as_ref()?, self.run.conversation()?);
        match talk.script.next(talk.replies as usize, settings.max_turns) {
            Move::Say(message) => self.say(progress, message),
            Move::End(ending) => self.end_talk(progress, Ok(ending)),
            Move::Simulate => {
                let said = &progress.result.as_ref()?.output;
                match SimulatedUser::new(settings, &self.run.judge_model, &talk.script, said) {
                    Ok(user) => Some(Next::User(Box::new(user), talk.replies + 1)),
                    Err(problem) => self.end_talk(progress, Err(Failure::new(problem))),
                }
            }
        }
    }

    fn say(&self, progress: &mut Progress, message: Value) -> Option<Next> {
        match &mut progress.result.as_mut()?.output {
            Value::Array(messages) => messages.push(message),
            nothing => *nothing = vec![message].into(),
        }
        Some(Next::Job(self.run.lane(), Step::Task))
    }

    /// Takes in what the simulated user says next, which is nothing once it is done.
    fn hear_user(&self, said: Result<Option<String>, String>) -> Option<Next> {
        let progress = &mut *self.recording.progress.lock();
        progress.setup_error = None;
        match said {
            Ok(Some(text)) => self.say(progress, said_by("user", &text)),
            Ok(None) => self.end_talk(progress, Ok(Ending::User)),
            Err(problem) => self.end_talk(progress, Err(Failure::new(problem))),
        }
    }

    /// Takes in the bot's reply, and closes its turn.
    pub(super) fn hear_bot(&self, progress: &mut Progress, reply: Reply) -> Option<Next> {
        let (talk, result) = progress.talk.as_mut().zip(progress.result.as_mut())?;
        let messages = result.output.as_array_mut()?;
        let heard = match reply {
            Reply::Output(output) => new_messages(output.value, messages.last()?)
                .map(|new| (new, output.latency))
                .map_err(Failure::new),
            Reply::Failed(failure) => Err(failure),
            _ => Err(Failure::new("the host answered the wrong job")),
        };
        let (turn, inside) = result.traces[talk.span..].split_first_mut()?;
        turn.duration_ms = Some(((millis(progress.began.elapsed()) - turn.start_ms) * 1e3).round() / 1e3);
        let (new, measured) = match heard {
            Ok(heard) => heard,
            Err(failure) => {
                turn.error = Some(failure.message.clone());
                return self.end_talk(progress, Err(failure));
            }
        };
        let took = self.less_waits(measured, talk.waited_before, inside);
        let latency_ms = task_latency(took, inside);
        turn.attributes.insert(LATENCY.into(), latency_ms.into());
        talk.latency_ms = talk.latency_ms.zip(latency_ms).map(|(sum, ms)| ((sum + ms) * 1e3).round() / 1e3);
        (talk.replies, talk.spent) = (talk.replies + 1, talk.spent + took);
        // Of a bot whose model calls were seen, the tools are known from those.
        let is_seen = inside.iter().any(|it| it.kind == SpanKind::Tool || !it.call.tool_calls.is_empty());
        let (parent_id, start_ms, number) = (turn.id.clone(), turn.start_ms, turn.turn);
        for tool in if is_seen { Vec::new() } else { tool_spans_of_messages(&new) } {
            let id = Span::id_of(result.position, result.repeat, result.traces.len());
            result.traces.push(Span {
                id,
                parent_id: Some(parent_id.clone()),
                start_ms,
                turn: number,
                ..tool
            });
        }
        messages.extend(new);
        self.next_move(progress)
    }

    /// After a failure, the output keeps what was said until then.
    fn end_talk(&self, progress: &mut Progress, ending: Result<Ending, Failure>) -> Option<Next> {
        let (talk, result) = progress.talk.take().zip(progress.result.as_mut())?;
        progress.step_start_ms = millis(progress.began.elapsed());
        self.mark_if_unseen(result, progress.step_start_ms);
        add_tool_spans(result);
        progress.raised.fail_tools(result);
        match ending {
            Ok(ending) => {
                result.traces[talk.span].attributes.insert(ENDED.into(), json!(ending));
                (result.latency_ms, progress.has_output) = (talk.latency_ms, true);
            }
            Err(failure) => result.error = Some(failure),
        }
        self.score(progress)
    }
}

impl Scheduler {
    /// Makes `job` the next turn of its conversation, if it has one. All the turns share one time limit.
    pub(super) fn make_turn(&self, job: &mut Job) -> bool {
        let Some((turn, scope, spent)) = job.recording.begin_turn() else { return false };
        job.turn = Some((turn, scope).into());
        if self.0.time_limit.is_some() && spent > Duration::ZERO {
            self.0.queue.lock().taken.entry(job.ticket).and_modify(|taken| taken.spent = spent);
            self.0.closing.notify_all();
        }
        true
    }

    /// The simulated user opens the turn `number`, on the model client's runtime.
    pub(super) fn call_user(&self, attempt: Attempt, user: Box<SimulatedUser>, number: u32) {
        let scope = attempt.recording.open_in_turn(Role::SimulatedUser, "simulated user".into(), number);
        let (caller, engine) = (Caller::new(scope).within(self.0.time_limit), self.clone());
        self.spawn(async move {
            let said = user.speak(&caller).await;
            caller.leave(said.as_ref().err().cloned());
            engine.proceed(&attempt, attempt.hear_user(said));
        });
    }
}
