//! Flags that several commands share. Their values stay text: the settings check them, so that a flag,
//! a variable and a file all get the same rules and messages.

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use evalstand_core::value::{Object, Value};
use evalstand_history::store::Store;
use evalstand_project::settings::flag_groups::*;
use evalstand_project::settings::{Flag, Override, Settings, flags};
use serde::Serialize;

use crate::output::Result;

/// The settings of the project, under `flags`, whose fields are named as the settings are.
pub fn settings(flags: &impl Serialize) -> Result<Settings> {
    Ok(Settings::load(&overrides(flags)?)?)
}

/// The settings that `flags` give.
pub fn overrides(flags: &impl Serialize) -> Result<Vec<Override>> {
    let fields: Object =
        serde_json::to_value(flags).and_then(serde_json::from_value).map_err(|error| error.to_string())?;
    let given = fields.into_iter().filter(|(_, value)| !matches!(value, Value::Null | Value::Bool(false)));
    let overrides = given.map(|(key, value)| {
        let origin = if key == "keyword" { "-k".into() } else { format!("--{}", key.replace('_', "-")) };
        Override { key, value, origin }
    });
    Ok(overrides.collect())
}

/// The flags that the settings' table has in `GROUPS`, and the values given to them.
#[derive(Debug, Default, Serialize)]
pub struct SettingFlags<const GROUPS: u8>(Object);

pub type SelectionFlags = SettingFlags<SELECTION>;
pub type ExecutionFlags = SettingFlags<{ EXECUTION | HISTORY }>;
pub type HistoryFlags = SettingFlags<HISTORY>;
pub type GateFlags = SettingFlags<{ GATE | VERDICT }>;
pub type VerdictFlags = SettingFlags<VERDICT>;
pub type ModelFlags = SettingFlags<MODELS>;
pub type EarlyFlags = SettingFlags<EARLY>;
pub type ScaleFlags = SettingFlags<SCALE>;
/// What `run`, `rescore` and `score` share.
pub type MeasuringFlags = SettingFlags<{ EXECUTION | HISTORY | GATE | VERDICT | MODELS }>;

impl<const GROUPS: u8> SettingFlags<GROUPS> {
    /// The value that was given for the setting called `name`.
    pub fn given(&self, name: &str) -> Option<&Value> {
        self.0.get(name)
    }

    pub fn open(&self) -> Result<Store> {
        self.open_with(&settings(self)?)
    }

    pub fn open_with(&self, settings: &Settings) -> Result<Store> {
        match self.given("db").and_then(Value::as_str) {
            Some(path) if !settings.db.is_file() => {
                Err(format!("--db: there is no file at {path}; check the path").into())
            }
            _ => Ok(Store::read(&settings.db)?),
        }
    }
}

impl<const GROUPS: u8> Args for SettingFlags<GROUPS> {
    fn augment_args(command: Command) -> Command {
        flags().filter(|(_, flag)| flag.group & GROUPS != 0).fold(command, add_flag)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<const GROUPS: u8> FromArgMatches for SettingFlags<GROUPS> {
    fn from_arg_matches(matches: &ArgMatches) -> clap::error::Result<Self> {
        let given = flags().filter(|(_, flag)| flag.group & GROUPS != 0).filter_map(|(name, _)| {
            let texts: Vec<&str> = matches.get_many::<String>(name)?.map(String::as_str).collect();
            Some((name.into(), if let [only] = texts[..] { only.into() } else { texts.into() }))
        });
        Ok(Self(given.collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> clap::error::Result<()> {
        Self::from_arg_matches(matches).map(|given| self.0.extend(given.0))
    }
}

fn add_flag(command: Command, (name, flag): (&'static str, Flag)) -> Command {
    let command = match flag.group {
        SELECTION => command.next_help_heading("Selection"),
        EXECUTION => command.next_help_heading("Execution"),
        GATE | VERDICT | EARLY => command.next_help_heading("Gate"),
        MODELS => command.next_help_heading("Model calls"),
        SCALE => command.next_help_heading("Many machines"),
        _ => command,
    };
    let arg = Arg::new(name).long(name.replace('_', "-")).help(flag.help).action(ArgAction::Set);
    let arg = if flag.value.is_empty() {
        arg.num_args(0).default_missing_value("1")
    } else {
        arg.value_name(flag.value)
    };
    match name {
        "keyword" => command.arg(arg.long(None).short('k')),
        "max_failures" => command.arg(arg.long("exitfirst").short('x')),
        "threshold" | "case" | "category" => command.arg(arg.action(ArgAction::Append)),
        "dask" => command.arg(arg.conflicts_with("pdb")),
        "cache" => {
            let off = Arg::new("no_cache").long("no-cache").help("The same as --cache none");
            let off = off.action(ArgAction::SetTrue).conflicts_with(name);
            command.args([arg.default_value_if("no_cache", "true", "none"), off])
        }
        _ => command.arg(arg),
    }
}

#[derive(Args, Debug, Default)]
pub struct ProgressFlags {
    /// Show no progress, and a shorter summary
    #[arg(short, long)]
    pub quiet: bool,
}
