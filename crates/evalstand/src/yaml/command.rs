//! [`CommandTask`]: runs a program, which reads the input and prints the output.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use evalstand_core::value::Value;
use evalstand_dataset::{Result, Yaml};
use evalstand_engine::gateway::Pass;
use evalstand_engine::process_tree::ProcessTree;
use evalstand_engine::receiver::Inbox;
use evalstand_engine::scope::Scope;
use evalstand_engine::template::{Template, Variables};
use evalstand_llm::{Env, Upstream};
use evalstand_project::settings::Settings;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;

use super::output::{self, Selector};
use super::part;
use super::spec::TaskSpec;

pub struct CommandTask {
    /// The program, then its arguments.
    pub words: Vec<Template>,
    stdin: Template,
    env: Vec<(String, Template)>,
    output: Option<Selector>,
    folder: PathBuf,
    dotenv: Vec<(String, String)>,
    uses_gateway: bool,
}

impl CommandTask {
    pub fn new(
        spec: TaskSpec,
        task: &Yaml,
        folder: &Path,
        settings: &Settings,
        is_bot: bool,
    ) -> Result<Self> {
        let command = part(task, "command");
        let words = spec.command.into_iter().flatten().map(|word| Template::new(word, &command));
        let words: Vec<Template> = words.collect::<Result<_>>()?;
        if words.is_empty() {
            return Err(command.error("`command` needs a program, as in `command: [node, bot.js]`"));
        }
        let variable =
            |(name, value): (String, String)| Ok((name, Template::setting(value, &part(task, "env"))?));
        Ok(Self {
            words,
            stdin: Template::new(
                spec.stdin.unwrap_or_else(|| if is_bot { "{{ messages }}" } else { "{{ input }}" }.into()),
                &part(task, "stdin"),
            )?,
            env: spec.env.into_iter().flatten().map(variable).collect::<Result<_>>()?,
            output: spec.output.map(|path| Selector::new(path, &part(task, "output"))).transpose()?,
            folder: folder.into(),
            dotenv: settings.dotenv.clone(),
            uses_gateway: settings.trace_sdks,
        })
    }

    pub fn templates(&self) -> Vec<&Template> {
        [&self.stdin].into_iter().chain(&self.words).chain(self.env.iter().map(|(_, value)| value)).collect()
    }

    /// The first word that names a file beside the eval. Later ones may name what the program writes.
    pub fn script(&self) -> Option<PathBuf> {
        let words = self.words.iter().filter_map(|word| word.source.as_str().map(Path::new));
        words.filter(|word| word.is_relative()).map(|word| self.folder.join(word)).find(|path| path.is_file())
    }

    /// The command, and what it will read.
    pub fn fill(&self, variables: &Variables) -> Result<(Command, String), String> {
        let words: Vec<String> =
            self.words.iter().map(|word| word.text(variables)).collect::<Result<_, _>>()?;
        let program = Path::new(&words[0]);
        let is_path = program.components().count() > 1;
        let mut command = Command::new(if is_path { self.folder.join(program) } else { program.into() });
        command.args(&words[1..]).current_dir(&self.folder).envs(self.dotenv.iter().cloned());
        for (name, value) in &self.env {
            command.env(name, value.text(variables)?);
        }
        Ok((command, self.stdin.text(variables)?))
    }

    /// `inbox` is for its spans, and comes with whether that overrules an address in its environment.
    pub async fn run(
        &self,
        variables: &Variables,
        scope: &Scope,
        inbox: Option<(&Inbox, bool)>,
    ) -> Result<Value, String> {
        let (mut command, input) = self.fill(variables)?;
        let program = self.words[0].text(variables)?;
        let arguments = Vec::from_iter(command.as_std().get_args().map(|it| it.to_string_lossy()));
        scope.note_program(&program, &arguments.join(" "));
        let env = environment_of(&command);
        if scope.is_at_commit() {
            // The gateway and the receiver see what goes to these addresses.
            let providers = Upstream::all(&env, true);
            let is_seen =
                |name: &str| name.starts_with("OTEL_") || providers.iter().any(|it| it.variable == name);
            let values =
                self.env.iter().filter(|(name, _)| !is_seen(name)).filter_map(|(name, _)| env.get(name));
            scope.check_script(self.script().as_deref(), &Vec::from_iter(values).join(" "));
        }
        if let Some((inbox, _)) = inbox.filter(|(_, overrules)| *overrules || !Inbox::is_led_elsewhere(&env))
        {
            command.envs(inbox.variables(&env));
        }
        let pass = self.uses_gateway.then(|| Pass::new(Some(scope), &env)).transpose()?;
        command.envs(pass.iter().flat_map(|pass| pass.variables.clone()));
        ProcessTree::prepare(command.as_std_mut());
        #[cfg(unix)]
        super::reaper::start();
        let started = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = started.map_err(|error| {
            format!("cannot start `{program}`: {error}; name a program on the PATH, or a path such as ./bot")
        })?;
        let process_tree = child.id().map(ProcessTree::of);
        #[cfg(unix)]
        let _reaped = child.id().map(super::reaper::Reaped::of);
        let stdin = child.stdin.take();
        let feed = async move {
            if let Some(mut stdin) = stdin {
                // A program may answer without reading all of its input.
                let _ = stdin.write_all(input.as_bytes()).await;
            }
            Ok(())
        };
        let (answer, printed) = (read_all(child.stdout.take()), read_all(child.stderr.take()));
        let ending = async {
            let status = child.wait().await.map_err(|error| format!("lost track of `{program}`: {error}"));
            // What it left in the background would keep the pipes open.
            drop(process_tree);
            status
        };
        let ((), answer, printed, status) = tokio::try_join!(feed, answer, printed, ending)?;

        let (printed, redactor) = (String::from_utf8_lossy(&printed), scope.client().redactor());
        scope.print(&redactor.scrub(&printed));
        if !status.success() {
            let said = if printed.trim().is_empty() { String::from_utf8_lossy(&answer) } else { printed };
            // A stack trace often follows the line that says most.
            let telling = said.lines().rfind(|line| line.to_lowercase().contains("error:"));
            let cause = telling.or(said.trim().lines().last()).map(|line| output::excerpt(line, redactor));
            let cause = cause.map(|cause| format!(": {cause}")).unwrap_or_default();
            return Err(format!("`{program}` failed ({status}){cause}"));
        }
        let answer = output::decode(answer)?;
        match &self.output {
            Some(selector) => selector.select(&answer, redactor),
            None => Ok(answer.strip_suffix("\r\n").or(answer.strip_suffix('\n')).unwrap_or(&answer).into()),
        }
    }
}

fn environment_of(command: &Command) -> Env {
    let own = command.as_std().get_envs().filter_map(|(name, value)| Some((name.into(), value?.into())));
    let texts = |(name, value): (OsString, OsString)| name.into_string().ok().zip(value.into_string().ok());
    Env::fixed(std::env::vars_os().chain(own).filter_map(texts))
}

async fn read_all(stream: Option<impl AsyncRead + Unpin>) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    let Some(mut stream) = stream else { return Ok(bytes) };
    while stream.read_buf(&mut bytes).await.map_err(|error| format!("cannot read the answer: {error}"))? > 0 {
        output::check_size(&bytes)?;
    }
    Ok(bytes)
}
