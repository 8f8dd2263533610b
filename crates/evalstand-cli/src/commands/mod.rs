//! The commands, one a file, each with its flags.

mod agreement;
mod at_commit;
mod baseline;
mod calibrate;
mod compare;
mod completions;
mod dataset;
mod export;
mod failures;
mod flags;
mod generate;
mod history;
mod import;
mod init;
mod list;
mod merge;
mod prune;
mod rescore;
mod resume;
mod review;
mod run;
mod score;
mod serve;
mod show;
mod watch;

use std::path::PathBuf;

use clap::Subcommand;
use evalstand::Exit;

use crate::output::{self, PlainFormat, Result};

#[derive(Subcommand)]
pub enum Command {
    Run(Box<run::Run>),
    Watch(Box<watch::Watch>),
    Rescore(Box<rescore::Rescore>),
    Score(Box<score::Score>),
    Merge(Box<merge::Merge>),
    List(list::List),
    History(history::History),
    Show(show::Show),
    Failures(Box<failures::Failures>),
    Compare(compare::Compare),
    Export(export::Export),
    Import(import::Import),
    Review(Box<review::Review>),
    Agreement(agreement::Agreement),
    Calibrate(Box<calibrate::Calibrate>),
    Serve(serve::Serve),
    /// Save the evals' scores to a file that CI compares against
    #[command(subcommand, after_help = "Example:\n  evalstand baseline save --to baseline.json")]
    Baseline(baseline::Baseline),
    /// Summarise a file of cases, or add cases to one
    #[command(subcommand, after_help = "Example:\n  evalstand dataset summary golden.csv")]
    Dataset(dataset::Dataset),
    Prune(prune::Prune),
    Init(init::Init),
    /// Print the JSON Schema of *_eval.yaml files, for editors
    #[command(after_help = "Example:\n  evalstand schema > evalstand.schema.json")]
    Schema {
        /// Print the npm package's catalog of scorers instead
        #[arg(long, hide = true)]
        typescript: bool,
    },
    Completions(completions::Completions),
    #[command(hide = true)]
    AtCommit,
    /// Print the version
    #[command(after_help = "Example:\n  evalstand version")]
    Version {
        /// What to print
        #[arg(long, value_enum, default_value_t, value_name = "FORMAT")]
        output: PlainFormat,
    },
}

impl Command {
    pub fn execute(self, python: Option<PathBuf>) -> Result {
        match self {
            Self::Run(command) => command.execute(python),
            Self::Watch(command) => command.execute(python),
            Self::Rescore(command) => command.execute(python),
            Self::Score(command) => command.execute(),
            Self::Merge(command) => command.execute(),
            Self::List(command) => command.execute(python),
            Self::History(command) => command.execute(),
            Self::Show(command) => command.execute(),
            Self::Failures(command) => command.execute(),
            Self::Import(command) => command.execute(),
            Self::Compare(command) => command.execute(),
            Self::Serve(command) => command.execute(),
            Self::Export(command) => command.execute(),
            Self::Review(command) => command.execute(python),
            Self::Agreement(command) => command.execute(),
            Self::Calibrate(command) => command.execute(python),
            Self::Baseline(command) => command.execute(python),
            Self::Dataset(command) => command.execute(),
            Self::Prune(command) => command.execute(),
            Self::Init(command) => command.execute(),
            Self::Schema { typescript: true } => {
                output::print(|out| write!(out, "{}", evalstand::internal::typescript::catalog()))
                    .map(|()| Exit::Passed)
            }
            Self::Schema { .. } => {
                output::print_json(&evalstand::internal::yaml::schema()).map(|()| Exit::Passed)
            }
            Self::Completions(command) => command.execute(),
            Self::AtCommit => at_commit::execute(python),
            Self::Version { output } => version(output),
        }
    }
}

fn version(format: PlainFormat) -> Result {
    let (version, prices) = (env!("CARGO_PKG_VERSION"), evalstand_llm::PRICES_DATE);
    match format {
        PlainFormat::Terminal => {
            output::print(|out| writeln!(out, "evalstand {version}\nprices of {prices}"))?
        }
        PlainFormat::Json => {
            output::print_json(&serde_json::json!({ "version": version, "prices_date": prices }))?
        }
    }
    Ok(Exit::Passed)
}
