//! Checks that some shards' files are all the parts, and only the parts, of one command.

use std::path::Path;

use evalstand_core::event::Stop;
use evalstand_core::shard::WholeRun;

use super::changes;
use super::file::{Header, ShardFile};

/// How many missing shards a message names.
const MOST_NAMED: usize = 20;

/// Every reason why `files`, which are in the order of their shards, cannot be merged where
/// `commit` is checked out at `root`.
pub(crate) fn faults(files: &[ShardFile], root: &Path, commit: Option<&str>) -> Vec<String> {
    let Some(first) = files.first() else { return Vec::new() };
    let shard = |file: &ShardFile| file.header.manifest.shard;
    let mut faults: Vec<String> = files.iter().filter_map(incompleteness).collect();
    if faults.is_empty() {
        faults.extend(files.iter().filter_map(|file| {
            let difference = difference(&first.header, &file.header)?;
            Some(format!("{} and {} do not belong together: {difference}", first.name(), file.name()))
        }));
    }
    if faults.is_empty() {
        faults.extend(
            other_commit(files, commit).or_else(|| other_files(files)).or_else(|| other_code(files, root)),
        );
    }
    let count = shard(first).count;
    if files.iter().any(|file| shard(file).count != count) {
        return faults;
    }
    for same in files.chunk_by(|a, b| shard(a) == shard(b)).filter(|same| same.len() > 1) {
        faults.push(format!(
            "shard {} is given more than once, in {}; keep one",
            shard(&same[0]),
            names(same)
        ));
    }
    let is_missing = |index: &u32| files.binary_search_by_key(index, |file| shard(file).index).is_err();
    let mut missing: Vec<String> =
        (1..=count).filter(is_missing).map(|index| format!("{index}/{count}")).collect();
    if missing.len() > MOST_NAMED {
        let more = format!("and {} more", missing.drain(MOST_NAMED..).count());
        missing.push(more);
    }
    if !missing.is_empty() {
        let subject = if missing.len() == 1 { "a shard is" } else { "shards are" };
        faults.push(format!(
            "{subject} missing: {}; the files given are {}",
            missing.join(", "),
            names(files)
        ));
    }
    faults
}

fn other_commit(files: &[ShardFile], commit: Option<&str>) -> Option<String> {
    let (theirs, ours) = (files[0].header.checkout.commit.as_deref()?, commit?);
    (theirs != ours).then(|| {
        format!(
            "{} ran on commit {theirs:.10}, but {ours:.10} is checked out; run the shards again, or check out theirs",
            names(files)
        )
    })
}

/// With no commit to go by, the files that the shards' evals were loaded from must be as they are at `root`.
fn other_code(files: &[ShardFile], root: &Path) -> Option<String> {
    let Header { manifest, checkout, .. } = &files[0].header;
    let then = &manifest.changes.as_ref().filter(|_| checkout.commit.is_none())?.untracked;
    let has_changed = |name: &&String| {
        let hashes = then.get(*name).copied().flatten().zip(changes::hash(&root.join(name)));
        hashes.is_some_and(|(then, now)| then != now)
    };
    let file =
        manifest.runs.iter().flat_map(|it| it.files.keys().chain([&it.info.file])).find(has_changed)?;
    Some(format!("{file} has changed since {} ran; run the shards again", names(files)))
}

/// Each pair is asked, since an untracked file may be missing from the first shard.
fn other_files(files: &[ShardFile]) -> Option<String> {
    let mut pairs =
        files.iter().enumerate().flat_map(|(index, a)| files[..index].iter().map(move |b| (b, a)));
    pairs.find_map(|(a, b)| {
        let file = changes::difference(a.header.manifest.changes.as_ref()?, b.header.manifest.changes.as_ref()?)?;
        Some(format!(
            "{} and {} do not belong together: they ran with different contents of {file}; run them again on the same files, or have git ignore it if it is an output",
            a.name(),
            b.name()
        ))
    })
}

fn names(files: &[ShardFile]) -> String {
    files.iter().map(ShardFile::name).collect::<Vec<_>>().join(", ")
}

fn incompleteness(file: &ShardFile) -> Option<String> {
    let Header { manifest, results, stops, .. } = &file.header;
    let planned: u64 = manifest.runs.iter().map(|run| run.share).sum();
    let state = if *results != planned {
        format!("has {results} of its {planned} results")
    } else {
        // An interrupt during the loading leaves whole evals out of the plan.
        stops.contains(&Stop::Interrupted).then(|| "was interrupted".to_owned())?
    };
    Some(format!(
        "{} is incomplete: shard {} {state}; resume it, or run it again",
        file.name(),
        manifest.shard
    ))
}

fn difference(a: &Header, b: &Header) -> Option<String> {
    let (ours, theirs) = (&a.manifest, &b.manifest);
    if ours.shard.count != theirs.shard.count {
        return Some(format!("they are the shards {} and {}, of different splits", ours.shard, theirs.shard));
    }
    if a.release != b.release {
        return Some("they were written by different releases of evalstand".into());
    }
    if a.checkout.commit != b.checkout.commit {
        let [a, b] = [a, b].map(|it| it.checkout.commit.as_deref().unwrap_or("none"));
        return Some(format!("they ran on different commits, {a:.10} and {b:.10}"));
    }
    let twin =
        |run: &WholeRun, of: &Header| of.manifest.runs.iter().position(|it| it.info.key() == run.info.key());
    for (having, lacking) in [(a, b), (b, a)] {
        if let Some(run) = having.manifest.runs.iter().find(|run| twin(run, lacking).is_none()) {
            let cause = lacking.problems.first().map(|it| format!(" ({}: {})", it.place, it.failure.message));
            let (shard, title) = (lacking.manifest.shard, run.info.title());
            return Some(format!("shard {shard} lacks the eval `{title}`{}", cause.unwrap_or_default()));
        }
    }
    if ours.gate != theirs.gate {
        return Some("they were given different gate flags; give those to `merge` instead".into());
    }
    let is_committed =
        [a, b].iter().all(|it| it.checkout.commit.is_some() && it.checkout.dirty == Some(false));
    ours.runs.iter().find_map(|run| {
        let what = run_difference(run, &theirs.runs[twin(run, b)?], is_committed)?;
        Some(format!("they differ in the {what} of `{}`", run.info.title()))
    })
}

/// Where a clean commit vouches for the code, a file that git ignores may differ.
fn run_difference(a: &WholeRun, b: &WholeRun, is_committed: bool) -> Option<&'static str> {
    let has_other = |(path, hash): (&String, &u64)| b.files.get(path).is_some_and(|other| other != hash);
    let differences = [
        ("cases", a.cases != b.cases),
        ("repeat", a.info.repeat != b.info.repeat),
        ("selection of cases (-k, --sample, --seed)", a.selection != b.selection),
        ("metrics", a.info.metric_names != b.info.metric_names),
        ("scorers", (&a.info.scorer_names, &a.info.rubrics) != (&b.info.scorer_names, &b.info.rubrics)),
        ("scorers", a.info.scorer_definitions != b.info.scorer_definitions),
        ("judge model", a.judge_model != b.judge_model),
        ("gate", a.info.gate != b.info.gate),
        ("metadata", a.info.metadata != b.info.metadata),
        ("code", !is_committed && (a.files.iter().any(has_other) || a.sources != b.sources)),
    ];
    differences.into_iter().find_map(|(what, differs)| differs.then_some(what))
}
