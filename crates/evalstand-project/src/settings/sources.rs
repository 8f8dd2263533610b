//! Reads settings from files, variables and flags, each over the one before.

use std::env;
use std::path::Path;

use evalstand_core::suggest;
use evalstand_core::value::{Object, Value};
use evalstand_dataset::read_lines;

use super::Settings;
use super::keys::{self, Given, KEYS};
use crate::paths;

const PREFIX: &str = "EVALSTAND_";

/// One setting given by a flag or an argument.
#[derive(Clone, Debug)]
pub struct Override {
    /// The setting's name.
    pub key: String,
    /// Its value, or the text of it.
    pub value: Value,
    /// How the user spelled it, for messages.
    pub origin: String,
}

impl Override {
    /// A setting that the user gave under its own name.
    pub fn new(key: &str, value: impl Into<Value>) -> Self {
        Self { key: key.into(), value: value.into(), origin: key.into() }
    }
}

impl Settings {
    /// The settings of the project around the working folder, with `overrides` on top.
    pub fn load(overrides: &[Override]) -> Result<Self, String> {
        Self::load_over(|_| {}, overrides)
    }

    /// The same, over defaults that `adjust` has changed.
    pub fn load_over(adjust: impl FnOnce(&mut Self), overrides: &[Override]) -> Result<Self, String> {
        let here = env::current_dir().map_err(|error| format!("cannot read the working folder: {error}"))?;
        let mut settings = Self::defaults(paths::root_of(&here));
        settings.working_folder.clone_from(&here);
        adjust(&mut settings);
        let folders: Vec<&Path> =
            here.ancestors().take_while(|folder| folder.starts_with(&settings.root)).collect();

        for folder in &folders {
            if let Some((file, table)) = table_in(folder)? {
                for (key, value) in &table {
                    keys::set(&mut settings, key, Given(value, folder))
                        .map_err(|error| format!("{file}: {key}: {error}"))?;
                }
                break;
            }
        }
        for file in folders.iter().map(|folder| folder.join(".env")).filter(|file| file.is_file()) {
            settings.read_dotenv(&file)?;
        }
        settings.check_variable_names()?;
        for (key, ..) in KEYS {
            let name = variable_of(key);
            if let Some(text) = settings.variable(&name).filter(|text| !text.is_empty()) {
                keys::set(&mut settings, key, Given(&text.into(), &here))
                    .map_err(|error| format!("{name}: {error}"))?;
            }
        }
        for Override { key, value, origin } in overrides {
            keys::set(&mut settings, key, Given(value, &here))
                .map_err(|error| format!("{origin}: {error}"))?;
        }
        settings.has_own_judge_model = !settings.judge_model.is_empty();
        if !settings.has_own_judge_model {
            settings.judge_model = super::DEFAULT_MODEL.into();
        }
        Ok(settings)
    }

    /// Refuses a variable that is nearly one of ours. One that is like none may be a script's own.
    fn check_variable_names(&self) -> Result<(), String> {
        let known = || KEYS.iter().map(|(key, ..)| *key).chain(["python"]);
        let in_environment = env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        for name in in_environment.chain(self.dotenv.iter().map(|(name, _)| name.clone())) {
            if let Some(key) = name.strip_prefix(PREFIX)
                && suggest::is_near(key, known(), 0.6)
                && known().all(|it| variable_of(it) != name)
                && self.variable(&name).is_some_and(|text| !text.is_empty())
            {
                let names: Vec<String> = known().map(variable_of).collect();
                let hint = suggest::hint(&name, names.iter().map(String::as_str));
                return Err(format!("{name}: there is no such variable; {hint}"));
            }
        }
        Ok(())
    }

    /// Adds the variables that nothing nearer has set. Within one file, the last line wins.
    fn read_dotenv(&mut self, file: &Path) -> Result<(), String> {
        for (name, value) in dotenv_in(file)?.into_iter().rev() {
            if self.variable(&name).is_none() {
                self.dotenv.push((name, value));
            }
        }
        Ok(())
    }
}

pub(super) fn dotenv_in(file: &Path) -> Result<Vec<(String, String)>, String> {
    let text = read_lines(file).map_err(|error| error.to_string())?;
    let text = text.lines().map(quote_bare_value).collect::<Vec<_>>().join("\n");
    let pairs: Result<Vec<_>, _> = dotenvy::from_read_iter(text.as_bytes()).collect();
    pairs.map_err(|error| {
        // The parser's own message quotes the line, which may hold a key.
        let line = match &error {
            dotenvy::Error::LineParse(bad, _) => {
                bad.lines().next().and_then(|bad| text.lines().position(|line| line.contains(bad)))
            }
            _ => None,
        };
        let line = line.map(|index| format!(":{}", index + 1)).unwrap_or_default();
        format!("{}{line}: expected NAME=value, with any quotes closed", paths::shown(file))
    })
}

fn variable_of(key: &str) -> String {
    format!("{PREFIX}{}", key.to_uppercase())
}

/// The settings in `folder`, and the name of their file.
fn table_in(folder: &Path) -> Result<Option<(String, Object)>, String> {
    for (name, pointer) in [("evalstand.toml", ""), ("pyproject.toml", "/tool/evalstand")] {
        let path = folder.join(name);
        if !path.is_file() {
            continue;
        }
        let (file, text) = (paths::shown(&path), read_lines(&path).map_err(|error| error.to_string())?);
        let mut document: Value = toml::from_str(&text).map_err(|error| format!("{file}: {error}"))?;
        if let Some(Value::Object(table)) = document.pointer_mut(pointer) {
            return Ok(Some((file, std::mem::take(table))));
        }
    }
    Ok(None)
}

/// `.env` belongs to the user's application, whose own reader takes `NAME=it's $5` as it stands, unlike a shell.
fn quote_bare_value(line: &str) -> String {
    let is_name =
        |name: &str| name.chars().all(|letter| letter.is_ascii_alphanumeric() || "_. ".contains(letter));
    let Some((name, value)) = line.split_once('=').filter(|(name, _)| is_name(name)) else {
        return line.into();
    };
    let value = value.split(" #").next().unwrap_or(value).trim();
    if value.starts_with(['"', '\'']) || !value.contains([' ', '$', '\'', '\\']) {
        return line.into();
    }
    let escaped = value.replace('\\', r"\\").replace('"', r#"\""#).replace('$', r"\$").replace(r"\${", "${");
    format!("{name}=\"{escaped}\"")
}
