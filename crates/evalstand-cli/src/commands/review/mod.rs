//! `evalstand review`.

mod screen;

use std::io;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use evalstand::Exit;
use evalstand::internal::dialogue::{Stdin, converse};
use evalstand::internal::report::{Tone, count, wrap};
use evalstand_core::event::{Event, RunInfo, Stop};
use evalstand_dataset::Format;
use evalstand_history::labels;
use evalstand_history::labels::{DEFAULT_CRITERION, Pick, Progress, ReviewOptions};
use evalstand_history::store::StoreError;
use evalstand_project as project;
use evalstand_project::settings::Settings;
use serde::Serialize;
use serde_json::json;

use super::agreement;
use super::flags::{self, HistoryFlags};
use super::score::ColumnFlags;
use crate::output::{self, Error, PlainFormat, Result};
use crate::supervisor::Work;
use crate::terminal;

/// Score a sample of responses yourself, without seeing anyone else's score
#[derive(Args, Serialize)]
#[command(after_help = "\
Examples:
  evalstand review
  evalstand review traffic.jsonl --criterion accuracy --sample 20
  evalstand review --import ratings.xlsx")]
pub struct Review {
    /// A run's id, the start of one, `last`, `variant:NAME`, or a log file
    #[arg(default_value = "last", value_name = "RUN")]
    #[serde(skip)]
    source: String,
    /// How many responses
    #[arg(long, default_value_t = 30, value_name = "N", value_parser = sample_size)]
    #[serde(skip)]
    sample: usize,
    /// Draw another sample; people with the same seed get the same one [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<String>,
    /// The rubric to score by [default: helpfulness, or else what the run or the file was rated on]
    #[arg(long, value_name = "NAME")]
    #[serde(skip)]
    criterion: Option<String>,
    /// Your name on the labels [default: git's user.name]
    #[arg(long, value_name = "NAME")]
    #[serde(skip)]
    annotator: Option<String>,
    /// Which responses; only a random sample can correct a judge's mean
    #[arg(long, value_enum, default_value_t)]
    #[serde(skip)]
    pick: Choice,
    /// Also ask about the responses that you have labelled before
    #[arg(long)]
    #[serde(skip)]
    again: bool,
    /// The labels file [default: annotations.jsonl at the project's root]
    #[arg(long, value_name = "PATH")]
    labels: Option<String>,
    /// Add the labels of a spreadsheet to the labels file, and ask nothing
    #[arg(long, value_name = "FILE", conflicts_with_all = ["source", "sample", "criterion", "annotator", "pick", "again"])]
    #[serde(skip)]
    import: Option<PathBuf>,
    /// What to print at the end
    #[arg(long, value_enum, default_value_t, value_name = "FORMAT")]
    #[serde(skip)]
    output: PlainFormat,
    #[command(flatten)]
    #[serde(flatten)]
    history: HistoryFlags,
    #[command(flatten)]
    #[serde(skip)]
    columns: ColumnFlags,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Choice {
    #[default]
    Random,
    Failures,
    Disagreements,
}

impl Review {
    pub fn execute(self, python: Option<PathBuf>) -> Result {
        let settings = flags::settings(&self)?;
        let file = project::shown(&settings.labels);
        if let Some(sheet) = &self.import {
            let labels = agreement::read_some(sheet)?;
            let added = labels.import_into(&settings.labels, &project_runs(&settings, python)?)?;
            let text = format!("Added {} to {file}.", count(added, "new label"));
            return self.finish(&text, json!({ "file": file, "imported": added }));
        }
        let mut review = self.open(&settings, python)?;
        review.earlier.torn.iter().chain(&review.earlier.invalid).for_each(|fault| output::say(fault));
        if review.progress().total == 0 && review.options.pick == Pick::Random {
            return Err(format!(
                "`{}` has no response to review; `evalstand show` says why a task gave none",
                self.source
            )
            .into());
        }
        if self.again {
            review.relabel();
        }
        let mut exit = Exit::Passed;
        match self.output {
            _ if review.current().is_none() => {}
            PlainFormat::Terminal if terminal::is_interactive() => exit = screen::run(&mut review)?,
            PlainFormat::Terminal => {
                drop(converse(&mut review, &mut Stdin(io::stdout())).map_err(Error::not_measured)?)
            }
            PlainFormat::Json => {
                drop(converse(&mut review, &mut Stdin(io::stderr())).map_err(Error::not_measured)?)
            }
        }
        let Progress { labelled, skipped, total } = review.progress();
        let (criterion, annotator) = (&review.rubric.name, &review.options.annotator);
        let done = format!("{annotator} has labelled {labelled} of {total} for {criterion}");
        let text = match labelled {
            _ if total == 0 => "Nothing to review: --pick finds no such response.".into(),
            0 => format!("{done}."),
            _ if labelled < total => format!("{done}, in {file}. The same command resumes."),
            _ => format!(
                "{done}, in {file}. Commit it; next are `evalstand agreement` and `evalstand calibrate`."
            ),
        };
        let summary = json!({
            "file": file, "criterion": criterion, "annotator": annotator, "labelled": labelled, "skipped": skipped, "total": total,
        });
        self.finish(&text, summary).map(|_| exit)
    }

    fn open(&self, settings: &Settings, python: Option<PathBuf>) -> Result<labels::Review> {
        let options = ReviewOptions {
            annotator: self
                .annotator
                .clone()
                .map_or_else(|| labels::default_annotator(&settings.root), Ok)?,
            criterion: self.criterion.clone(),
            sample: self.sample,
            seed: settings.seed,
            pick: match self.pick {
                Choice::Random => Pick::Random,
                Choice::Failures => Pick::Failures,
                Choice::Disagreements => Pick::Disagreements,
            },
        };
        let file = Path::new(&self.source);
        let is_path = Format::of(file).is_some() || self.source.contains(['.', '/', '\\']);
        if !is_path || self.source.starts_with(evalstand_history::store::VARIANT) {
            let store = self.history.open_with(settings)?;
            let run = store.find(&self.source).map_err(|error| match error {
                // History is not committed, but labels are.
                StoreError::NoSuchRun(why) if settings.labels.is_file() => {
                    let file = project::shown(&settings.labels);
                    format!(
                        "{why}. To score the responses that others have labelled: `evalstand review {file}`"
                    )
                }
                error => error.into(),
            })?;
            return Ok(labels::Review::of_run(&store, &run, options, &settings.labels)?);
        }
        let mut log = self.columns.read(file, false)?;
        // The first rows may be errors, which no judge rated.
        let head: Vec<_> = log.by_ref().take(100).collect();
        let rated = head.iter().flatten().find_map(|(row, _)| labels::Review::criterion_of(row));
        let criterion = self.criterion.as_deref().or(rated.as_deref()).unwrap_or(DEFAULT_CRITERION);
        let rubric = labels::find_rubric(criterion, &project_runs(settings, python)?)?;
        let (mut first_fault, mut faults) = (None, 0);
        let lines = head.into_iter().chain(log).filter_map(|line| {
            line.map_err(|error| {
                faults += 1;
                first_fault.get_or_insert(error);
            })
            .ok()
        });
        let source =
            project::relative(&std::path::absolute(file).unwrap_or_else(|_| file.into()), &settings.root);
        let review = labels::Review::of_responses(&source, lines, rubric, options, &settings.labels)?;
        match first_fault.map(|error| error.shown_in(evalstand_dataset::Interface::CommandLine).to_string()) {
            Some(fault) if review.progress().total == 0 => return Err(fault.into()),
            Some(fault) => {
                output::say(&format!("Left out {} that could not be read. {fault}", count(faults, "row")))
            }
            None => {}
        }
        Ok(review)
    }

    fn finish(&self, text: &str, summary: serde_json::Value) -> Result {
        match self.output {
            PlainFormat::Terminal => output::draw(|screen| {
                screen.gap().and_then(|()| {
                    wrap(&[(Tone::Plain, text)], screen.width).iter().try_for_each(|line| screen.put(line))
                })
            })?,
            PlainFormat::Json => output::print_json(&summary)?,
        }
        Ok(Exit::Passed)
    }
}

/// The runs that the project's evals would make, for their rubrics.
fn project_runs(settings: &Settings, python: Option<PathBuf>) -> Result<Vec<RunInfo>> {
    let listing = Settings { keyword: None, picks: Default::default(), sample: Some(1), ..settings.clone() };
    let mut runs = Vec::new();
    for event in Work::list(std::slice::from_ref(&settings.root), listing, python)? {
        match event {
            Event::Listed(info, _) => runs.push(*info),
            Event::Problem(it) => {
                output::say(&format!("The rubrics of {} are unknown: {}", it.place, it.failure.message))
            }
            Event::Stopped(Stop::Halted(reason)) => return Err(Error::not_measured(reason)),
            Event::Stopped(_) => {
                return Err(Error { exit: Exit::Interrupted, message: "interrupted".into() });
            }
            _ => {}
        }
    }
    Ok(runs)
}

fn sample_size(text: &str) -> std::result::Result<usize, &'static str> {
    text.parse().ok().filter(|size| *size > 0).ok_or("expected a whole number, 1 or more")
}
