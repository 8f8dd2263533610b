//! Evals declared in `*_eval.yaml` files, whose task is a model, an HTTP endpoint or a command.

mod command;
mod events;
mod http;
mod model;
mod output;
#[cfg(unix)]
mod reaper;
mod schema;
mod scorers;
mod spec;
mod task;
mod traces;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use evalstand_core::conversation::Conversation;
use evalstand_core::event::Problem;
use evalstand_core::value::{Object, Value};
use evalstand_core::{DatasetSpec, Failure};
use evalstand_dataset::{Interface, Result, Yaml, read_text};
use evalstand_engine::plan::{Cases, Declaration, Declared, Sources};
use evalstand_engine::scoring::ScorerPlan;
use evalstand_project as project;
use evalstand_project::settings::Settings;

pub use self::schema::schema;
use self::spec::EvalSpec;
use self::task::Task;
use crate::{Eval, async_conversation};

/// Reads the eval in `file`, an absolute path. Its cases are loaded only when it is to run.
pub fn declare(file: &Path, settings: &Settings) -> Result<Declared, Problem> {
    read(file, settings).map_err(|error| {
        let (file, line) = error.place().map_or((file, None), |place| (&place.file, place.line));
        let line = line.map(|line| format!(":{line}")).unwrap_or_default();
        Problem::new(project::shown(file) + &line, error.kind().to_string())
    })
}

/// A built-in scorer, from the `text` that would list it in a file. Errors name `origin`.
pub fn scorer(text: &str, origin: &str) -> Result<ScorerPlan, String> {
    let scorer = Yaml::parse(text, origin).and_then(|item| scorers::scorer(&item));
    scorer.map_err(|error| format!("{origin}: {}", error.kind()))
}

fn read(file: &Path, settings: &Settings) -> Result<Declared> {
    let document = Yaml::parse(&read_text(file)?, project::shown(file))?;
    let (folder, task) = (file.parent().unwrap_or(file), part(&document, "task"));
    if let Some(command) = task.get("command").filter(|command| command.text().is_some()) {
        return Err(
            command.error("no shell splits a command, so write it as a list: `command: [node, bot.js]`")
        );
    }
    let spec: EvalSpec = document.deserialize()?;
    let declaration = Declaration { name: spec.name, file: file.into(), line: None };

    let gate = spec.gate.unwrap_or_default();
    gate.validate().map_err(|problem| part(&document, "gate").error(problem))?;
    let mut eval = Eval::<Value, Value, Value>::declared(declaration.clone());
    eval = eval.repeat(spec.repeat.map_or(1, Into::into)).gate(gate);
    for (key, value) in part(&document, "metadata").entries().filter(|_| document.get("metadata").is_some()) {
        eval = eval.metadata(key.text().unwrap_or_default(), value.to_value());
    }
    if let Some(list) = document.get("scorers") {
        eval = scorers::read(&list)?.into_iter().fold(eval, Eval::scorer);
    }
    eval = spec.metrics.into_iter().flatten().fold(eval, Eval::metric);

    // With nothing after the key, it still asks for a conversation.
    let conversation = document.get("conversation").map(|_| spec.conversation.unwrap_or_default());
    let checked = conversation.as_ref().map_or(Ok(()), Conversation::validate);
    checked.map_err(|problem| part(&document, "conversation").error(problem))?;
    let is_bot = conversation.is_some();
    let mut tasks = Vec::new();
    if spec.variants.is_none_or(|variants| variants.is_empty()) {
        tasks.push((None, Task::new(&task, Object::new(), folder, settings, is_bot)?));
    } else {
        for (name, variant) in part(&document, "variants").entries() {
            tasks.push((
                Some(name.deserialize::<String>()?),
                Task::of_variant(&task, &variant, folder, settings, is_bot)?,
            ));
        }
    }
    let load_cases = match settings.at_commit.clone() {
        Some(present) => Box::new(move || Ok(present.cases.clone().into())),
        None => loader(part(&document, "cases"), folder)?,
    };
    let (file, root) = (file.to_owned(), settings.root.clone());
    let load = move || {
        let sources: Vec<Sources> = tasks.iter().map(|(_, task)| task.sources(&file, &root)).collect();
        let cases = load_cases().map_err(Failure::new)?;
        for (variant, task) in tasks {
            let in_variant =
                variant.as_ref().map(|name| format!(" (in the variant `{name}`)")).unwrap_or_default();
            task.check(&cases).map_err(|problem| Failure::new(problem + &in_variant))?;
            let task = Arc::new(task);
            let run = move |turn| {
                let task = task.clone();
                async move { task.run(turn).await }
            };
            eval = if let Some(settings) = &conversation {
                let mut bot = async_conversation(move |turn| run(Some(turn)));
                bot.settings = settings.clone();
                match variant {
                    Some(name) => eval.bot_variant(&name, bot),
                    None => eval.bot(bot),
                }
            } else {
                match variant {
                    Some(name) => eval.async_variant(&name, move |_| run(None)),
                    None => eval.async_task(move |_| run(None)),
                }
            };
        }
        let mut plan = eval.plan_for(cases);
        plan.tasks.iter_mut().zip(sources).for_each(|(task, sources)| task.sources = sources);
        Ok(plan)
    };
    Ok(Declared { declaration, load: Box::new(load) })
}

type Loader = Box<dyn FnOnce() -> std::result::Result<Cases, String> + Send>;

fn loader(cases: Yaml, folder: &Path) -> Result<Loader> {
    let dataset = if let Some(file) = cases.text() {
        DatasetSpec { file: file.into(), ..DatasetSpec::default() }
    } else if cases.is_mapping() {
        cases.deserialize()?
    } else {
        return Ok(Box::new(move || {
            Cases::collect(cases.cases().map_err(worded)?.into_iter().map(Ok::<_, String>))
        }));
    };
    let folder = folder.to_owned();
    Ok(Box::new(move || Cases::read(dataset, &folder, Interface::Yaml)))
}

fn worded(error: evalstand_dataset::Error) -> String {
    error.shown_in(Interface::Yaml).to_string()
}

/// The value of `key`, or for want of one the mapping itself, which is then the place to blame.
fn part(mapping: &Yaml, key: &str) -> Yaml {
    mapping.get(key).unwrap_or_else(|| mapping.clone())
}

/// A path that the eval file names, as short as a message should show it.
fn beside(folder: &Path, name: &str) -> PathBuf {
    project::shown(&folder.join(name)).into()
}
