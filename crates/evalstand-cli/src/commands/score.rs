//! `evalstand score`.

use std::path::{Path, PathBuf};

use clap::Args;
use evalstand::Report;
use evalstand::internal::workflows::conclude;
use evalstand::internal::workflows::score_log::{LogScoring, is_export, score_log};
use evalstand::internal::yaml;
use evalstand::scorers::basic_checks;
use evalstand_core::event::Stop;
use evalstand_core::metrics::Metric;
use evalstand_dataset::{Interface, Log};
use evalstand_engine::runner::Runner;
use evalstand_history::session::Session;
use serde::Serialize;

use super::dataset::ReadingFlags;
use super::flags::{self, MeasuringFlags, ProgressFlags};
use crate::output::{self, ReportFlags, Result};
use crate::{interrupt, progress};

/// Score recorded questions and responses, as a stored run
#[derive(Args, Serialize)]
#[command(
    allow_negative_numbers = true,
    mut_arg("stop_early", |flag| flag.hide(true)),
    mut_arg("settle", |flag| flag.hide(true)),
    after_help = "\
Examples:
  evalstand score traffic.jsonl
  evalstand score traffic.jsonl --scorer 'basic_checks: {max: 800}' --scorer helpfulness --sample 200"
)]
pub struct Score {
    /// JSON Lines, CSV, another dataset format, or OTLP traces; `-` reads JSON Lines from standard input
    #[serde(skip)]
    logfile: PathBuf,
    /// A built-in scorer, written as in a YAML eval; may be repeated [default: basic_checks]
    #[arg(long, value_name = "NAME")]
    #[serde(skip)]
    scorer: Vec<String>,
    /// So that `--scorer a b` works, without that flag swallowing a LOGFILE that follows it
    #[arg(hide = true, requires = "scorer")]
    #[serde(skip)]
    more_scorers: Vec<String>,
    /// Figures of the whole log, in place of the default scorer: classification
    #[arg(long, value_name = "NAME")]
    #[serde(skip)]
    metric: Option<Metric>,
    /// The run's name in history [default: the file's]
    #[arg(long)]
    #[serde(skip)]
    name: Option<String>,
    /// Judges see only N random lines, the same ones each time; other scorers see every line
    #[arg(long, value_name = "N")]
    sample: Option<String>,
    /// Draw another sample [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<String>,
    #[command(flatten)]
    #[serde(skip)]
    progress: ProgressFlags,
    #[command(flatten)]
    #[serde(skip)]
    columns: ColumnFlags,
    #[command(flatten)]
    #[serde(flatten)]
    measuring: MeasuringFlags,
    #[command(flatten)]
    #[serde(skip)]
    report: ReportFlags,
}

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Columns")]
pub struct ColumnFlags {
    /// The column of responses [default: response, output, completion, ...]
    #[arg(long, value_name = "NAME")]
    response_column: Option<String>,
    #[command(flatten)]
    reading: ReadingFlags,
}

impl ColumnFlags {
    /// The log in `file`, or under that name on standard input.
    pub fn read(&self, file: &Path, is_stdin: bool) -> Result<Log> {
        let stream = is_stdin.then(|| Box::new(std::io::stdin()) as _);
        let log = self.reading.open(file).log(self.response_column.clone(), stream);
        Ok(log.map_err(|error| error.shown_in(Interface::CommandLine).to_string())?)
    }
}

/// `traffic`, of `traffic.jsonl` and of `traffic.jsonl.gz`.
fn stem(file: &Path) -> String {
    let is_gzip = file.extension().is_some_and(|it| it.eq_ignore_ascii_case("gz"));
    let file = if is_gzip { &file.with_extension("") } else { file };
    file.file_stem().unwrap_or_default().display().to_string()
}

impl Score {
    pub fn execute(self) -> Result {
        let detail = output::detail(self.progress.quiet);
        self.report.deliver(&self.score().unwrap_or_else(Report::from), detail)
    }

    fn score(&self) -> Result<Report> {
        if self.measuring.given("stop_early").is_some() {
            return Err(
                String::from("--stop-early needs cases in a random order, which a log's are not").into()
            );
        }
        let settings = flags::settings(self)?.without_early_ends();
        let traffic = self.traffic()?;
        if self.sample.is_some() && traffic.scorers.iter().all(|scorer| !scorer.asks_a_model()) {
            let problem = "--sample picks the lines that judges see; add one, such as --scorer helpfulness";
            return Err(String::from(problem).into());
        }
        let session = Session::start(&settings, progress::counter(!self.progress.quiet))?;
        let runner = Runner::new(settings, session.sink_for_many_spans());
        let interrupted = runner.clone();
        let _signals = interrupt::handle(move || interrupted.stop(Stop::Interrupted));
        score_log(&runner, traffic);
        Ok(conclude(session, runner.settings()))
    }

    fn traffic(&self) -> Result<LogScoring> {
        let scorers = self.scorer.iter().chain(&self.more_scorers).map(|text| yaml::scorer(text, "--scorer"));
        let mut scorers = scorers.collect::<std::result::Result<Vec<_>, _>>()?;
        if scorers.is_empty() {
            scorers.push(self.metric.map_or_else(|| basic_checks().into(), |metric| metric.scorer().into()));
        }
        let is_live = self.logfile == Path::new("-");
        let file = if is_live { Path::new("stdin") } else { &self.logfile };
        let is_otlp = !is_live && is_export(file);
        if is_otlp && self.columns != ColumnFlags::default() {
            return Err(format!(
                "{}: OTLP has no columns or encoding to name; leave those flags out",
                file.display()
            )
            .into());
        }
        Ok(LogScoring {
            name: self.name.clone().unwrap_or_else(|| stem(file)),
            file: std::path::absolute(file).unwrap_or_else(|_| file.into()),
            log: (!is_otlp).then(|| self.columns.read(file, is_live)).transpose()?,
            is_live,
            scorers,
            metrics: self.metric.into_iter().collect(),
        })
    }
}
