//! `evalstand import`.

use std::path::PathBuf;

use clap::Args;
use evalstand::Exit;
use evalstand::internal::report::{Tone, count};
use evalstand::internal::workflows::bundle::Bundle;
use evalstand_history::store::Store;
use serde_json::json;

use super::flags::{self, HistoryFlags};
use crate::output::{self, PlainFormat, Result};

/// Add the runs that `export --format bundle` wrote to history
#[derive(Args)]
#[command(after_help = "Example:\n  evalstand import run.bundle")]
pub struct Import {
    /// The bundles. If one is refused, none is imported
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// What to print
    #[arg(long, value_enum, default_value_t, value_name = "FORMAT")]
    output: PlainFormat,
    #[command(flatten)]
    history: HistoryFlags,
}

impl Import {
    pub fn execute(self) -> Result {
        let mut bundles =
            self.files.iter().map(|file| Ok(Bundle::open(file)?)).collect::<Result<Vec<_>>>()?;
        bundles.sort_by_key(|bundle| bundle.run.started_at);
        let store = Store::create(&flags::settings(&self.history)?.db)?;
        for bundle in &bundles {
            let stored = store.find(&bundle.run.id).ok();
            stored
                .iter()
                .chain(bundles.iter().map(|it| &it.run))
                .try_for_each(|it| bundle.check_against(it))?;
        }
        let done = bundles.iter().map(|it| Ok((&it.run, it.add_to(&store)??))).collect::<Result<Vec<_>>>()?;
        let ids = |is_new| Vec::from_iter(done.iter().filter(|it| it.1 == is_new).map(|it| &it.0.id));
        match self.output {
            PlainFormat::Json => {
                output::print_json(&json!({"imported": ids(true), "already_there": ids(false)}))?
            }
            PlainFormat::Terminal => output::draw(|screen| {
                done.iter().try_for_each(|(run, is_new)| {
                    let (id, title, results) =
                        (&run.id, run.info.title(), count(run.summary.overall.total, "result"));
                    let line = match is_new {
                        true => format!("Imported run {id} of {title}, with {results}."),
                        false => format!("Run {id} of {title} is in history already."),
                    };
                    screen.line(&[(Tone::Plain, &line)])
                })
            })?,
        }
        Ok(Exit::Passed)
    }
}
