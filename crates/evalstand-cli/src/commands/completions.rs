//! `evalstand completions`.

use clap::{Args, CommandFactory};
use clap_complete::{Generator, Shell};
use evalstand::Exit;

use crate::Arguments;
use crate::output::{self, Result};

/// Print completions for a shell
#[derive(Args)]
#[command(after_help = "Example:\n  source <(evalstand completions bash)")]
pub struct Completions {
    /// The shell
    shell: Shell,
}

impl Completions {
    pub fn execute(self) -> Result {
        let mut command = Arguments::command();
        command.build();
        output::print(|out| self.shell.try_generate(&command, out))?;
        Ok(Exit::Passed)
    }
}
