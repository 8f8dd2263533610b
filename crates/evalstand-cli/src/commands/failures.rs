//! `evalstand failures`.

use clap::Args;
use evalstand::Exit;
use evalstand::internal::workflows::{failures, name_themes};
use evalstand_history::causes::{Before, db_flag};
use serde::Serialize;

use super::flags::{self, HistoryFlags, ModelFlags};
use crate::output::{self, PlainFormat, Result};

/// Group what went wrong in a stored run by cause
#[derive(Args, Serialize)]
#[command(after_help = "\
Examples:
  evalstand failures
  evalstand failures last --baseline baseline.json --explain")]
pub struct Failures {
    /// A run's id, the start of one, `last`, or `variant:NAME` [default: every run of the latest command]
    #[serde(skip)]
    run: Option<String>,
    /// Say which groups are new or grew since this run or file [default: the run's own baseline]
    #[arg(long, value_name = "REF")]
    #[serde(skip)]
    baseline: Option<String>,
    /// Have the judge model name the themes within the largest groups
    #[arg(long)]
    #[serde(skip)]
    explain: bool,
    /// How many groups of each run are drawn; JSON has them all
    #[arg(short = 'n', long, default_value_t = 10, value_name = "N")]
    #[serde(skip)]
    limit: usize,
    /// What to print
    #[arg(long, value_enum, default_value_t, value_name = "FORMAT")]
    #[serde(skip)]
    output: PlainFormat,
    #[command(flatten)]
    #[serde(flatten)]
    history: HistoryFlags,
    #[command(flatten)]
    #[serde(flatten)]
    models: ModelFlags,
}

impl Failures {
    pub fn execute(self) -> Result {
        let settings = flags::settings(&self)?;
        let store = self.history.open_with(&settings)?;
        let mut runs = Vec::new();
        for run in
            self.run.as_ref().map_or_else(|| store.latest_runs(), |name| Ok(vec![store.find(name)?]))?
        {
            let before = match &self.baseline {
                Some(name) => Before::named(name, &store, &run)?,
                None => Before::of_gate(&store, &run, &settings),
            };
            runs.push((run, before));
        }
        if let Some(name) = self.baseline.filter(|_| runs.iter().all(|(_, before)| before.is_none())) {
            let title = runs[0].0.info.title();
            return Err(format!(
                "--baseline: `{name}` has no other whole run of {title}; see `evalstand history`"
            )
            .into());
        }
        let mut found = failures(&store, runs, &settings)?;
        if self.run.is_none() {
            found.unloaded = store.latest_unloaded()?;
        }
        if self.explain {
            name_themes(&mut found, &store, &settings)?;
        }
        let db = db_flag(&settings).unwrap_or_default();
        match self.output {
            PlainFormat::Terminal => output::draw(|screen| found.draw(screen, self.limit, &db))?,
            PlainFormat::Json => output::print_json(&found)?,
        }
        match found.groups.iter().find_map(|it| it.explanation.as_ref()?.error.as_ref()) {
            Some(error) => Err(output::Error::not_measured(format!("--explain: {error}"))),
            None => Ok(Exit::Passed),
        }
    }
}
