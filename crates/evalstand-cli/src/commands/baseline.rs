//! `evalstand baseline save`.

use std::path::{Path, PathBuf};

use clap::Subcommand;
use evalstand::Exit;
use evalstand::baseline::{Reference, baseline_of};
use evalstand::report::count;
use evalstand_core::baseline::is_baseline;

use super::flags::HistoryFlags;
use crate::output::{self, Result};

#[derive(Subcommand)]
pub enum Baseline {
    /// Write a run's scores to a small text file, to commit
    #[command(
        after_help = "Example:\n  evalstand baseline save --to baseline.json\n  evalstand run --baseline baseline.json"
    )]
    Save {
        /// A run's id, the start of one, `last`, or `variant:NAME` for that variant's last
        #[arg(default_value = "last")]
        run: String,
        /// The file to write
        #[arg(long, value_name = "PATH")]
        to: PathBuf,
        #[command(flatten)]
        history: HistoryFlags,
    },
}

impl Baseline {
    pub fn execute(self) -> Result {
        let Self::Save { run, to, history } = self;
        let store = history.open()?;
        let run = match Reference::parse(&run, Path::new("")) {
            variant @ Reference::Variant(_) => variant.find(&store)?,
            _ => store.find(&run)?,
        };
        let baseline = baseline_of(&store, &run)?;
        let overall = &run.summary.overall;
        if overall.counts.errors == overall.total {
            return Err(format!(
                "every result of run {} is an error; mend the eval and run it again",
                run.id
            )
            .into());
        }
        check_replaceable(&to)?;
        output::write_file(&to, |out| out.write_all(baseline.to_text().as_bytes()))?;
        if overall.counts.errors > 0 {
            output::say(&format!(
                "The run has {}, which later runs cannot be compared on.",
                count(overall.counts.errors, "error")
            ));
        }
        if run.info.partial {
            output::say(
                "The run covers only some of the eval's cases, and later runs are compared on those alone.",
            );
        }
        if let Some(variant) = &run.info.variant {
            output::say(&format!(
                "Every variant that runs is compared with `{variant}`. Choose those to gate with -k, \
                 or save another with `evalstand baseline save variant:NAME`."
            ));
        }
        let (cases, title, to) = (count(baseline.tally.cases.len(), "case"), run.info.title(), to.display());
        let done = format!(
            "Saved run {} of {title}, with {cases}, to {to}. Gate on it with `evalstand run --baseline {to}`.",
            run.id
        );
        output::draw(|screen| screen.line(&[(Default::default(), &done)]))?;
        Ok(Exit::Passed)
    }
}

/// A slip of the hand must not replace the golden dataset that lies beside the baseline.
fn check_replaceable(path: &Path) -> Result<()> {
    if path.is_file()
        && !evalstand_dataset::read_text(path).is_ok_and(|text| text.trim().is_empty() || is_baseline(&text))
    {
        return Err(
            format!("{} is not a baseline, and was left alone; choose another path", path.display()).into()
        );
    }
    Ok(())
}
