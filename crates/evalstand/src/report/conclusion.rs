//! [`Conclusion`]: what a command, a run or a comparison comes to, for the terminal and the pages alike.

use std::cmp::Reverse;
use std::io;

use evalstand_core::exit::Exit;
use evalstand_core::gate::Finding;

use super::{Screen, Tone};

/// A verdict, with its reasons.
#[derive(Clone, Debug)]
pub struct Conclusion {
    /// Its colour.
    pub tone: Tone,
    /// The verdict, in a word or two.
    pub word: &'static str,
    /// The exit that it calls for.
    pub exit_code: Exit,
    /// Why, the gravest first.
    pub reasons: Vec<String>,
}

impl Conclusion {
    /// What `findings` come to, if there are any.
    pub(super) fn of_findings(findings: &[Finding]) -> Option<Self> {
        let mut findings = findings.to_vec();
        findings.sort_by_key(|finding| Reverse(finding.exit_code));
        let exit_code = findings.first()?.exit_code;
        let reasons = findings.into_iter().map(|finding| finding.message).collect();
        Some(Self { tone: exit_code.into(), word: exit_code.as_str(), exit_code, reasons })
    }

    pub(super) fn draw(&self, screen: &mut Screen) -> io::Result<()> {
        let lead = match self.exit_code {
            Exit::Passed => self.word.into(),
            exit => format!("{} (exit {})", self.word, exit.code()),
        };
        if let [only] = &self.reasons[..] {
            return screen.line(&[(self.tone, &lead), (Tone::Plain, ": "), (Tone::Plain, only)]);
        }
        screen.line(&[(self.tone, &lead)])?;
        self.reasons.iter().try_for_each(|reason| screen.line(&[(Tone::Plain, "  "), (Tone::Plain, reason)]))
    }
}
