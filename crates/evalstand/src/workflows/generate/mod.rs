//! [`generate`]: a model writes cases about documents, and those that hold up are added to a dataset.

mod passages;
mod question;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use evalstand_core::value::{self, Value};
use evalstand_core::{Case, Usage};
use evalstand_dataset::{Dataset, Interface};
use evalstand_llm::{Client, Error, ErrorKind, Purpose, Reply};
use evalstand_project::settings::Settings;
use futures_util::{StreamExt, stream};
use serde::Serialize;

use self::passages::Passage;
pub use self::question::Dropped;

/// How many requests may be made for each case that is wanted.
const TRIES: usize = 3;
/// After this many failed calls in a row, the server is taken to be down.
const MOST_FAILURES: usize = 5;
const STOP_CHECK: Duration = Duration::from_millis(50);

/// What to make.
pub struct Generation<'a> {
    /// A folder of documents, or one.
    pub docs: &'a Path,
    /// Where the cases go.
    pub to: &'a Dataset,
    /// How many to add.
    pub count: usize,
    /// The model that writes them.
    pub model: &'a str,
    /// Once this is set, replies are no longer waited for.
    pub stop: &'a AtomicBool,
}

/// What has been made.
#[derive(Debug, Default, Serialize)]
pub struct Generated {
    /// The ids of the cases that are now in the file.
    pub added: Vec<String>,
    /// How many of them are from each document.
    pub sources: BTreeMap<String, usize>,
    /// How many requests made no case, by reason.
    pub dropped: BTreeMap<Dropped, usize>,
    /// The model calls.
    pub usage: Usage,
    /// Why the last call that failed did so.
    pub last_error: Option<String>,
    /// Why work ended early, if it did.
    pub stopped: Option<String>,
}

/// Adds cases as they are made, and tells `show` after each step. An error comes before any call.
pub fn generate(
    job: &Generation,
    settings: &Settings,
    mut show: impl FnMut(&Generated),
) -> Result<Generated, String> {
    let passages = passages::read(job.docs)?;
    // A file that cannot take cases shows before any money is spent.
    job.to.add_new(Vec::new()).map_err(worded)?;
    let like = Case { input: "question".into(), expected: "answer".into(), ..Case::default() };
    job.to.check_shape(&like).map_err(worded)?;
    let mut writer = Writer::new(job, Client::new(settings.client_options()));
    let (client, mut tries) = (writer.client.clone(), vec![0; passages.len()]);
    let mut tries_left = job.count.saturating_mul(TRIES);
    while writer.made.added.len() < job.count && tries_left > 0 && !writer.must_stop() {
        // Each round is planned whole and read in order, so the same replies make the same requests and cases.
        let mut round: Vec<usize> = (0..passages.len()).collect();
        round.sort_by_cached_key(|at| writer.asked_of(&passages[*at]).len().max(tries[*at] as usize));
        round.truncate(tries_left.min(job.count - writer.made.added.len()));
        tries_left -= round.len();
        let asks = round.into_iter().map(|at| {
            tries[at] += 1;
            let request = question::request(job.model, &passages[at], writer.asked_of(&passages[at]));
            (&passages[at], request, Purpose::task(tries[at]).for_vote(0))
        });
        let replies = stream::iter(asks.collect::<Vec<_>>()).map(|(passage, request, purpose)| {
            let client = &client;
            async move {
                if client.halt().is_some() || job.stop.load(Ordering::Relaxed) {
                    return None;
                }
                tokio::select! {
                    reply = client.call(&request, &purpose) => Some((passage, reply)),
                    () = until_set(job.stop) => None,
                }
            }
        });
        let mut replies = replies.buffered(settings.slots()).ready_chunks(settings.slots());
        while writer.made.stopped.is_none()
            && let Some(ready) = evalstand_llm::runtime().block_on(replies.next())
        {
            let cases =
                ready.into_iter().flatten().filter_map(|(passage, reply)| writer.take(passage, reply));
            let cases = cases.collect();
            writer.save(cases);
            show(&writer.made);
        }
    }
    if writer.made.added.len() < job.count {
        // Or the same command would get the same useless replies from the cache.
        writer.useless.iter().for_each(|reply| client.forget(reply, &Purpose::default().for_vote(0)));
    }
    Ok(writer.made)
}

async fn until_set(flag: &AtomicBool) {
    while !flag.load(Ordering::Relaxed) {
        tokio::time::sleep(STOP_CHECK).await;
    }
}

fn worded(error: evalstand_dataset::Error) -> String {
    error.shown_in(Interface::CommandLine).to_string()
}

/// Turns replies into cases of the file.
struct Writer<'a> {
    job: &'a Generation<'a>,
    client: Client,
    made: Generated,
    /// The gist of every question, in the file or on its way there.
    gists: HashSet<String>,
    /// The questions about each passage.
    asked: HashMap<String, Vec<String>>,
    useless: Vec<Reply>,
    failures_in_a_row: usize,
}

impl<'a> Writer<'a> {
    fn new(job: &'a Generation, client: Client) -> Self {
        let (made, gists, asked, useless) = Default::default();
        let mut writer = Self { job, client, made, gists, asked, useless, failures_in_a_row: 0 };
        // A file that is missing or has no cases yet is no fault here.
        job.to.cases().into_iter().flatten().flatten().for_each(|case| _ = writer.remember(&case));
        writer
    }

    /// False if the question is taken.
    fn remember(&mut self, case: &Case) -> bool {
        let is_new = self.gists.insert(question::gist(&case.input));
        if let Some(passage) = case.metadata.get("passage").and_then(Value::as_str) {
            self.asked.entry(passage.into()).or_default().push(value::display(&case.input).into());
        }
        is_new
    }

    fn asked_of(&self, passage: &Passage) -> &[String] {
        self.asked.get(&passage.text).map_or(&[], Vec::as_slice)
    }

    fn must_stop(&mut self) -> bool {
        let interrupted = self.job.stop.load(Ordering::Relaxed).then(|| "interrupted".into());
        let reason = self.made.stopped.take().or(interrupted);
        self.made.stopped = reason.or_else(|| self.client.halt().map(|halt| halt.message));
        self.made.stopped.is_some()
    }

    fn take(&mut self, passage: &Passage, reply: Result<Reply, Error>) -> Option<Case> {
        self.made.usage.add(&reply.as_ref().map_or_else(Error::trace, Reply::trace));
        self.failures_in_a_row = if reply.is_ok() { 0 } else { self.failures_in_a_row + 1 };
        let case = match reply {
            Ok(reply) => {
                let case = question::read(&reply, passage, self.job.model);
                let case =
                    case.and_then(|case| self.remember(&case).then_some(case).ok_or(Dropped::Duplicate));
                self.useless.extend(case.is_err().then_some(reply));
                case
            }
            Err(error) => {
                let is_hopeless = error.kind().is_of_the_setup() || error.kind() == ErrorKind::InvalidRequest;
                if is_hopeless || self.failures_in_a_row >= MOST_FAILURES {
                    self.made.stopped = Some(error.to_string());
                }
                self.made.last_error = Some(error.to_string());
                Err(Dropped::CallFailed)
            }
        };
        case.map_err(|reason| *self.made.dropped.entry(reason).or_default() += 1).ok()
    }

    fn save(&mut self, cases: Vec<Case>) {
        let sources: Vec<String> =
            cases.iter().map(|it| value::display(&it.metadata["source"]).into()).collect();
        let ids = match self.job.to.add_new(cases) {
            Ok(ids) => ids,
            Err(error) => return self.made.stopped = Some(worded(error)),
        };
        for (id, source) in ids.into_iter().zip(sources) {
            match id {
                Some(_) => *self.made.sources.entry(source).or_default() += 1,
                None => *self.made.dropped.entry(Dropped::Duplicate).or_default() += 1,
            }
            self.made.added.extend(id);
        }
    }
}
