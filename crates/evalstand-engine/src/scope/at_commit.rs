//! Stops a task of an earlier commit that turns to something which may run the working tree's code.

use std::path::Path;
use std::sync::Once;

use evalstand_core::Role;
use evalstand_core::event::{Event, Stop};
use evalstand_project::settings::Settings;

use super::{STARTED_A_PROGRAM, Scope};
use crate::at_commit::{doubt_about_program, doubt_about_script, is_on_this_machine, refusal};

impl Scope {
    /// Whether the code is of an earlier commit.
    #[doc(hidden)]
    pub fn is_at_commit(&self) -> bool {
        self.recording.context.runner.settings().at_commit.is_some()
    }

    /// Notes that the task did `deed`, by which it may run code that is not of the commit under test.
    #[doc(hidden)]
    pub fn note_leaving_checkout(&self, deed: impl FnOnce() -> String) {
        let runner = &self.recording.context.runner;
        if self.role == Role::Task && self.is_at_commit() {
            runner.stop(Stop::Halted(refusal(&deed())));
        }
    }

    /// Notes a request that is no model call. A server on this machine may be serving the working tree.
    pub(crate) fn note_other_request(&self, url: &str) {
        if self.is_at_commit()
            && let Ok(url) = reqwest::Url::parse(url)
            && is_on_this_machine(&url)
        {
            self.note_leaving_checkout(|| format!("called {}", url.origin().ascii_serialization()));
        }
    }

    pub(super) fn check_program(&self, program: &str, arguments: &str) {
        // A process runs one commit.
        static TOLD: Once = Once::new();
        if self.is_at_commit() {
            TOLD.call_once(|| self.runner().emit(Event::Note(STARTED_A_PROGRAM.into())));
        }
        self.check(|settings| doubt_about_program(settings, program, arguments));
    }

    /// Checks the script of a command that the task starts, and the `values` of its variables.
    #[doc(hidden)]
    pub fn check_script(&self, script: Option<&Path>, values: &str) {
        self.check(|settings| doubt_about_script(settings, script, values));
    }

    fn check(&self, doubt: impl FnOnce(&Settings) -> Option<String>) {
        if self.is_at_commit()
            && let Some(deed) = doubt(self.recording.context.runner.settings())
        {
            self.note_leaving_checkout(|| deed);
        }
    }
}
