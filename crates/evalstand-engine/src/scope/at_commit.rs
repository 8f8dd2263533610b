//! Stops a task of an earlier commit that turns to something which may run the working tree's code.

use std::path::Path;

use evalstand_core::Role;
use evalstand_core::event::Stop;
use evalstand_project::real;

use super::Scope;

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
            runner.stop(Stop::Halted(format!(
                "its task {}, which may run the present code; compare with a file from `evalstand baseline save`",
                deed()
            )));
        }
    }

    /// Notes a request that is no model call. A server on this machine may be serving the working tree.
    pub(crate) fn note_other_request(&self, url: &str) {
        if !self.is_at_commit() {
            return;
        }
        let Ok(url) = reqwest::Url::parse(url) else { return };
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let is_here = |address: std::net::IpAddr| address.is_loopback() || address.is_unspecified();
        if host.ends_with("localhost") || host.parse().is_ok_and(is_here) {
            self.note_leaving_checkout(|| format!("called {}", url.origin().ascii_serialization()));
        }
    }

    /// Nobody sees what another program reads, so it must not be given an address, or the working tree's code.
    pub(super) fn check_program(&self, program: &str, arguments: &str) {
        let settings = self.recording.context.runner.settings();
        let Some(tree) = settings.at_commit.as_ref().map(|it| &it.tree) else { return };
        if ["http://", "https://"].iter().any(|scheme| arguments.contains(scheme)) {
            return self.note_leaving_checkout(|| "gave another program an address".into());
        }
        let in_tree = |word: &str| {
            let path = Some(Path::new(word)).filter(|path| path.is_absolute()).map(real)?;
            let is_installed = path
                .ancestors()
                .any(|folder| folder.ends_with("node_modules") || folder.join("pyvenv.cfg").exists());
            Some(path.strip_prefix(tree).ok().filter(|_| !is_installed)?.to_owned())
        };
        // What the commit lacks, such as a log, is no code of the project.
        let words = arguments.split(|letter: char| letter.is_whitespace() || "'\",=;()[]".contains(letter));
        let named = words.filter_map(in_tree).find(|path| settings.root.join(path).exists());
        if let Some(path) = in_tree(program).or(named) {
            self.note_leaving_checkout(|| format!("started a program on {}", tree.join(path).display()));
        }
    }
}
