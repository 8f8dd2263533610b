//! `evalstand watch`.

use std::path::PathBuf;

use clap::Args;
use evalstand_engine::llm::CacheMode;
use evalstand_project::settings::Settings;

use super::flags;
use super::run::Run;
use crate::output::{Format, Result};
use crate::terminal;
use crate::watch::{self, Options};

/// Run evals again whenever a file of the project is saved, on a full screen
#[derive(Args)]
#[command(
    mut_arg("watch", |flag| flag.hide(true)),
    mut_arg("pdb", |flag| flag.hide(true)),
    mut_arg("resume", |flag| flag.hide(true)),
    mut_arg("cache", |flag| flag.help(CACHE_HELP)),
    after_help = "\
Examples:
  evalstand watch
  evalstand watch evals --eval refunds --sample 20"
)]
pub struct Watch {
    /// Only the eval of this name; may be repeated
    #[arg(long = "eval", value_name = "NAME")]
    evals: Vec<String>,
    /// Make one pass, watch nothing, and exit with the gate's code
    #[arg(long)]
    once: bool,
    /// Keep every pass in history
    #[arg(long, conflicts_with = "no_store")]
    store: bool,
    #[command(flatten)]
    run: Run,
}

const CACHE_HELP: &str =
    "Which calls use the cache: judges, all, none, or only (a miss is an error) [default: all]";

impl Watch {
    /// What `run --watch` stands for.
    pub fn of(run: Run) -> Self {
        Self { evals: Vec::new(), once: false, store: false, run }
    }

    pub fn execute(self, python: Option<PathBuf>) -> Result {
        let Self { evals, once, store, run } = self;
        if run.resume.is_some() {
            return Err("--resume: each pass starts afresh; use it with `evalstand run`".to_string().into());
        }
        let overrides = flags::overrides(&run)?;
        // Read anew for each pass, since a settings file or `.env` may be what changed.
        let settings = move || {
            let mut settings = Settings::load_over(|defaults| defaults.cache = CacheMode::All, &overrides)?;
            settings.no_store = !store;
            match settings.pdb {
                true => Err("--pdb needs the terminal to itself; use it with `evalstand run`".to_string()),
                false => Ok(settings),
            }
        };
        watch::watch(Options {
            has_screen: terminal::is_interactive() && run.report.output == Format::Terminal,
            paths: if run.paths.is_empty() { vec![".".into()] } else { run.paths },
            settings: Box::new(settings),
            quiet: run.progress.quiet,
            report: run.report,
            python,
            evals,
            once,
        })
    }
}
