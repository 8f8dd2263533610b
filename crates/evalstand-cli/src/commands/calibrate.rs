//! `evalstand calibrate`.

use std::io;
use std::path::PathBuf;

use clap::Args;
use evalstand::Exit;
use evalstand::internal::report::{Screen, Table, Tone};
use evalstand::internal::workflows::calibrate::CalibrationJob;
use evalstand_history::store::Store;
use evalstand_project::settings::Settings;
use serde::Serialize;

use super::agreement::LabelFlags;
use super::flags::{self, HistoryFlags, ModelFlags};
use crate::output::{self, PlainFormat, Result};
use crate::supervisor::Work;

/// Have the judges rate the labelled items afresh, and set them against the people
#[derive(Args, Serialize)]
#[command(
    allow_negative_numbers = true,
    mut_arg("cache", |flag| flag.hide(true)),
    mut_arg("no_cache", |flag| flag.hide(true)),
    after_help = "\
Examples:
  evalstand calibrate
  evalstand calibrate --model gpt-6-luna --model anthropic/claude-haiku-4-5
  evalstand calibrate --history"
)]
pub struct Calibrate {
    #[command(flatten)]
    #[serde(skip)]
    labels: LabelFlags,
    /// Try this model in place of the judges' own; repeat it to rank several
    #[arg(long, value_name = "MODEL")]
    #[serde(skip)]
    model: Vec<String>,
    /// The largest mean absolute error, in rating points, that is not drift [default: 0.5, or 0.2 on a scale of two ratings]
    #[arg(long, value_name = "POINTS")]
    #[serde(skip)]
    max_drift: Option<f64>,
    /// Eval files or folders whose judges are meant; may be repeated [default: the whole project]
    #[arg(long, value_name = "PATH")]
    #[serde(skip)]
    evals: Vec<PathBuf>,
    /// List the calibrations so far, and make none
    #[arg(long, conflicts_with_all = ["model", "evals", "file"])]
    #[serde(skip)]
    history: bool,
    /// Tolerate a judge's errors on this share of the items [default: 0]
    #[arg(long, value_name = "X")]
    max_error_rate: Option<String>,
    /// How many items are judged at once [default: 8]
    #[arg(long, value_name = "N")]
    concurrency: Option<String>,
    /// Give up on an item after S seconds
    #[arg(long, value_name = "S")]
    timeout: Option<String>,
    /// What to print
    #[arg(long, value_enum, default_value_t, value_name = "FORMAT")]
    #[serde(skip)]
    output: PlainFormat,
    #[command(flatten)]
    #[serde(flatten)]
    store: HistoryFlags,
    #[command(flatten)]
    #[serde(flatten)]
    models: ModelFlags,
}

impl Calibrate {
    pub fn execute(self, python: Option<PathBuf>) -> Result {
        let _room = crate::progress::make_room(true);
        let settings = flags::settings(&self)?;
        if self.history {
            return self.list(&settings);
        }
        if let Some(points) = self.max_drift.filter(|it| !(0.0..=1e9).contains(it)) {
            return Err(format!("--max-drift: expected rating points, 0 or more, but got `{points}`").into());
        }
        if self.models.given("cache").is_some_and(|mode| mode != "none") {
            return Err(
                String::from("--cache: a cached rating could hide drift, so calibrate uses none").into()
            );
        }
        let trial = CalibrationJob {
            labels: self.labels.read(&settings)?,
            models: self.model,
            max_drift: self.max_drift,
        };
        // A fault in the history shows before any money is spent.
        let history = if settings.no_store { Store::empty() } else { Store::create(&settings.db)? };
        let paths = if self.evals.is_empty() { vec![settings.root.clone()] } else { self.evals };
        let mut work = Work::find(&paths, CalibrationJob::settings(&settings), python)?;
        work.calibrate(trial.clone());
        let calibrated = trial.conclude(work.record(true)?, &history)?;
        match self.output {
            PlainFormat::Terminal => output::draw(|screen| calibrated.draw(screen))?,
            PlainFormat::Json => {
                if calibrated.exit_code != Exit::Passed {
                    let _ = calibrated.draw_ending(&mut Screen::new(
                        &mut io::stderr(),
                        false,
                        Screen::DEFAULT_WIDTH,
                    ));
                }
                output::print_json(&calibrated)?;
            }
        }
        Ok(calibrated.exit_code)
    }

    fn list(&self, settings: &Settings) -> Result {
        let mut calibrations = self.store.open_with(settings)?.calibrations()?;
        calibrations
            .retain(|it| self.labels.criterion.iter().all(|name| it.criterion.eq_ignore_ascii_case(name)));
        match self.output {
            PlainFormat::Json => output::print_json(&serde_json::json!({ "calibrations": calibrations }))?,
            PlainFormat::Terminal => output::draw(|screen| match calibrations[..] {
                [] => {
                    screen.line(&[(Tone::Plain, "No calibrations yet; make one with `evalstand calibrate`.")])
                }
                _ => Table::of_calibrations(&calibrations, true).draw(screen, 0),
            })?,
        }
        Ok(Exit::Passed)
    }
}
