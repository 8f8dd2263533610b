//! The first and the last step of a result whose eval has a fixture.

use evalstand_core::Failure;

use super::attempt::{Attempt, Next};
use crate::host::{Reply, Step};
use crate::scope::Progress;

impl Attempt {
    /// Goes on to the task, if the fixture has been set up.
    pub(super) fn set_up(&self, progress: &mut Progress, reply: Reply) -> Option<Next> {
        if let Reply::Fixture(_) = reply {
            return match progress.talk {
                Some(_) => self.next_move(progress),
                None => Some(Next::Job(self.run.lane(), Step::Task)),
            };
        }
        progress.result.as_mut()?.error = Some(failure("set up", reply));
        self.score(progress)
    }

    /// Ends a result that has all its scores, by way of its fixture's teardown.
    pub(super) fn finish(&self, progress: &mut Progress) -> Option<Next> {
        match self.run.eval.fixture.filter(|_| progress.fixture.is_some()) {
            Some(lane) => Some(Next::Job(lane, Step::TearDown)),
            None => progress.result.take().map(Next::Final),
        }
    }

    /// A result whose fixture could not be torn down has no scores. An earlier error comes first.
    pub(super) fn torn_down(&self, progress: &mut Progress, reply: Reply) -> Option<Next> {
        let mut result = progress.result.take()?;
        match (reply, &mut result.error) {
            (Reply::Done, _) => {}
            (reply, Some(earlier)) => {
                earlier.frames.push(format!("then {}", failure("torn down", reply).message))
            }
            (reply, None) => {
                (result.error, result.scores) = (Some(failure("torn down", reply)), Vec::new());
                self.run.mark_unscored(self.scorers(), &mut result);
            }
        }
        Some(Next::Final(result))
    }
}

fn failure(deed: &str, reply: Reply) -> Failure {
    let cause =
        if let Reply::Failed(it) = reply { it } else { Failure::new("the host answered the wrong job") };
    Failure { message: format!("the fixture could not be {deed}: {}", cause.message), ..cause }
}
