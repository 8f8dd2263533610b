//! `evalstand agreement`.

use std::path::{Path, PathBuf};

use clap::Args;
use evalstand::Exit;
use evalstand::internal::report;
use evalstand_history::labels::{Agreement as Measured, Labels};
use evalstand_project as project;
use evalstand_project::settings::Settings;

use crate::output::{self, Error, PlainFormat, Result};

/// Measure how far the people who label agree with each other
#[derive(Args)]
#[command(after_help = "Examples:\n  evalstand agreement\n  evalstand agreement ratings.xlsx --scale 0 10")]
pub struct Agreement {
    #[command(flatten)]
    labels: LabelFlags,
    /// The lowest and the highest rating [default: what the labels state, or 1 5]
    #[arg(long, num_args = 2, value_names = ["LOW", "HIGH"], allow_negative_numbers = true, action = clap::ArgAction::Set)]
    scale: Vec<i32>,
    /// What to print
    #[arg(long, value_enum, default_value_t, value_name = "FORMAT")]
    output: PlainFormat,
}

/// Which labels a command reads.
#[derive(Args)]
pub struct LabelFlags {
    /// The labels file, or a spreadsheet of labels [default: annotations.jsonl at the project's root]
    #[arg(value_name = "LABELS")]
    file: Option<PathBuf>,
    /// Only the labels of this criterion
    #[arg(long, value_name = "NAME")]
    pub criterion: Option<String>,
}

impl LabelFlags {
    pub fn read(&self, settings: &Settings) -> Result<Labels> {
        if self.file.is_none() && !settings.labels.exists() {
            let file = project::shown(&settings.labels);
            return Err(
                format!("there are no labels at {file} yet; make some with `evalstand review`").into()
            );
        }
        let mut labels = read_some(self.file.as_ref().unwrap_or(&settings.labels))?;
        self.criterion.iter().try_for_each(|name| labels.keep_only(name))?;
        Ok(labels)
    }
}

/// The labels of `file`, which must have at least one.
pub fn read_some(file: &Path) -> Result<Labels> {
    let labels = Labels::read(file)?;
    if labels.all().next().is_none() {
        let faults: String =
            labels.torn.iter().chain(&labels.invalid).take(5).map(|it| format!("\n{it}")).collect();
        let advice =
            if faults.is_empty() { "make some with `evalstand review`" } else { "correct its rows:" };
        return Err(format!("{} holds no label; {advice}{faults}", project::shown(file)).into());
    }
    Ok(labels)
}

impl Agreement {
    pub fn execute(self) -> Result {
        let scale = <[i32; 2]>::try_from(&self.scale[..]).ok();
        if scale.is_some_and(|[low, high]| low >= high) {
            return Err(String::from("--scale: give the lowest rating first, as in --scale 1 5").into());
        }
        let labels = self.labels.read(&Settings::load(&[])?)?;
        let agreement = Measured::of(&labels, scale);
        match self.output {
            PlainFormat::Terminal => output::draw(|screen| report::draw_agreement(&agreement, screen))?,
            PlainFormat::Json => {
                agreement.notes.iter().chain(&agreement.problems).for_each(|note| output::say(note));
                output::print_json(&agreement)?;
            }
        }
        if agreement.criteria.values().all(|criterion| criterion.pairs.is_empty()) {
            return Err(Error::not_measured(
                "no two annotators have labelled the same item, so nothing was measured",
            ));
        }
        if agreement.criteria.values().flat_map(|it| &it.pairs).all(|pair| pair.kappa.is_none()) {
            return Err(Error::not_measured(
                "no kappa is defined, so agreement was not measured; label more items, with scores that differ",
            ));
        }
        if !agreement.problems.is_empty() {
            return Err(Error::not_measured("the labels named above were left out; correct them"));
        }
        Ok(Exit::Passed)
    }
}
