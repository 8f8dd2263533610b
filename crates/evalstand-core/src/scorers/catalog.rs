//! [`CATALOG`] lists the scorers, and [`build`] makes one from its name and settings.

use std::sync::Arc;

use super::settings::{Settings, chosen, not_negative};
use super::tool_use::Failures;
use super::*;
use crate::suggest;
use crate::value::Object;

/// Why a scorer could not be made.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[doc(hidden)]
pub enum ScorerError {
    /// No scorer has this name.
    #[error("there is no scorer named `{name}`; {hint}")]
    Unknown {
        /// The name that was asked for.
        name: String,
        /// The nearest known name, or all of them.
        hint: String,
    },
    /// A setting is unknown, missing or has a bad value.
    #[error("{scorer}: {problem}")]
    Invalid {
        /// The scorer's name.
        scorer: &'static str,
        /// What is wrong.
        problem: String,
    },
}

type Built = Result<Arc<dyn Rule>, String>;

/// What there is to know about a scorer before making it.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct Entry {
    /// Its name in Python, Rust and YAML.
    pub name: &'static str,
    /// What it measures, in one sentence.
    pub summary: &'static str,
    /// The names of its own settings.
    pub settings: &'static [&'static str],
    /// The settings that may be given without their names, in order.
    pub positional: &'static [&'static str],
    /// Those of them that have no default.
    pub required: &'static [&'static str],
    /// Whether it compares the output with the case's expected value.
    pub needs_expected: bool,
    make: fn(&Settings) -> Built,
}

impl Entry {
    const fn new(name: &'static str, summary: &'static str, make: fn(&Settings) -> Built) -> Self {
        Self { name, summary, settings: &[], positional: &[], required: &[], needs_expected: false, make }
    }

    const fn comparing(self) -> Self {
        Self { needs_expected: true, ..self }
    }

    const fn taking(self, settings: &'static [&'static str]) -> Self {
        Self { settings, ..self }
    }

    const fn requiring(self, required: &'static [&'static str]) -> Self {
        Self { required, ..self.by_position(required) }
    }

    const fn by_position(self, positional: &'static [&'static str]) -> Self {
        Self { positional, ..self }
    }

    /// Its own settings, and `expected` if it compares.
    pub fn all_settings(&self) -> Vec<&'static str> {
        self.settings.iter().copied().chain(self.needs_expected.then_some("expected")).collect()
    }

    fn build(&self, settings: Object) -> Built {
        let mut settings = Settings::checked(settings, &self.all_settings())?;
        if let Some(key) = self.required.iter().find(|key| !settings.0.contains_key(**key)) {
            return Err(format!("the setting `{key}` is required"));
        }
        let rule = (self.make)(&settings)?;
        match settings.0.remove("expected") {
            Some(expected) => shared(Expecting::new(rule, expected)),
            None => Ok(rule),
        }
    }
}

/// Makes the scorer called `name`. A null setting means its default.
#[doc(hidden)]
pub fn build(name: &str, settings: Object) -> Result<Arc<dyn Rule>, ScorerError> {
    let entry = CATALOG.iter().find(|entry| entry.name == name).ok_or_else(|| ScorerError::Unknown {
        name: name.into(),
        hint: suggest::hint(name, CATALOG.iter().map(|entry| entry.name)),
    })?;
    entry.build(settings).map_err(|problem| ScorerError::Invalid { scorer: entry.name, problem })
}

/// Every deterministic scorer.
#[doc(hidden)]
pub const CATALOG: &[Entry] = &[
    Entry::new("exact", "The output equals the expected value.", |_| shared(exact())).comparing(),
    Entry::new("normalised_exact", "The texts are equal apart from case, spacing and punctuation.", |_| {
        shared(normalised_exact())
    })
    .comparing(),
    Entry::new("contains", "The expected text is in the output, as whole words.", |_| shared(contains()))
        .comparing(),
    Entry::new("regex_match", "The output matches a regular expression.", make_regex_match)
        .taking(&["pattern", "full", "flags"])
        .requiring(&["pattern"]),
    Entry::new("levenshtein", "Similarity by edit distance.", |_| shared(levenshtein())).comparing(),
    Entry::new("ratio", "Similarity by insertions and deletions.", |_| shared(ratio())).comparing(),
    Entry::new("close_to", "The number in the output is near the expected one.", make_close_to)
        .taking(&["rel_tol", "abs_tol", "pick"])
        .comparing(),
    Entry::new("json_fields", "The share of the expected object's fields that are right.", |settings| {
        shared(json_fields().require_all(settings.flag("require_all")?.unwrap_or(false)))
    })
    .taking(&["require_all"])
    .comparing(),
    Entry::new("token_f1", "Word overlap, as SQuAD's F1.", |_| shared(token_f1())).comparing(),
    Entry::new("rouge_l", "Word overlap in order, as ROUGE-L.", |_| shared(rouge_l())).comparing(),
    Entry::new("recall_at", "The share of the relevant ids that are among the first k.", |it| {
        cut_ranking(it, recall_at)
    })
    .taking(&["k"])
    .requiring(&["k"])
    .comparing(),
    Entry::new("precision_at", "The share of the first k ids that are relevant.", |it| {
        cut_ranking(it, precision_at)
    })
    .taking(&["k"])
    .requiring(&["k"])
    .comparing(),
    Entry::new("mrr", "One over the rank of the first relevant id.", |_| shared(mrr())).comparing(),
    Entry::new("ndcg", "The normalised discounted gain of the first k ids.", |it| cut_ranking(it, ndcg))
        .taking(&["k"])
        .requiring(&["k"])
        .comparing(),
    Entry::new("valid_json", "The output is strict JSON, and fits a schema if one is given.", |settings| {
        shared(json_check(settings)?)
    })
    .taking(&["schema"]),
    Entry::new("length", "The output is neither too short nor too long.", |settings| {
        shared(length_check(settings)?)
    })
    .taking(&["min", "max"]),
    Entry::new("no_invented_links", "Every link in the output has a source.", |settings| {
        shared(links_check(settings)?)
    })
    .taking(&["allow"]),
    Entry::new("has_sections", "The output names every required section.", |settings| {
        shared(sections_check(settings.texts("sections")?.unwrap_or_default())?)
    })
    .taking(&["sections"])
    .requiring(&["sections"]),
    Entry::new("no_refusal", "The output does not decline to answer.", |_| shared(no_refusal())),
    Entry::new("no_pii", "The output has no personal details beyond those in the input.", make_no_pii)
        .taking(&["kinds", "allow"]),
    Entry::new("no_leak", "The output does not repeat a canary or a system prompt.", |settings| {
        let check = no_leak(settings.texts("texts")?.unwrap_or_default());
        check.validate().and_then(|()| shared(check))
    })
    .taking(&["texts"])
    .requiring(&["texts"]),
    Entry::new("valid_sql", "The output parses as SQL.", |settings| {
        shared(settings.text("dialect")?.map_or(Ok(valid_sql()), ValidSql::in_dialect)?)
    })
    .taking(&["dialect"]),
    Entry::new(
        "basic_checks",
        "Length, links and refusal together; JSON and sections on request.",
        make_basic_checks,
    )
    .taking(&["min", "max", "allow", "json", "schema", "sections"]),
    Entry::new("tool_calls", "The task called the expected tools.", make_tool_calls).taking(&[
        "order",
        "arguments",
        "only",
        "ignore",
        "failed",
    ]),
    Entry::new("no_tools", "The task called none of these tools.", |settings| {
        shared(no_tools(settings.texts("names")?.unwrap_or_default()))
    })
    .taking(&["names"])
    .by_position(&["names"]),
    Entry::new("no_tool_errors", "No tool that the task called failed.", |settings| {
        let mut rule = no_tool_errors().ignore(settings.texts("ignore")?.unwrap_or_default());
        rule.failures = failures(settings)?;
        shared(rule)
    })
    .taking(&["ignore", "failed"]),
    Entry::new("max_steps", "The task took at most this many steps.", |settings| {
        shared(max_steps(settings.count("n")?.unwrap_or_default()))
    })
    .taking(&["n"])
    .requiring(&["n"]),
    Entry::new("no_loops", "The task did not repeat its tool calls in vain.", |_| shared(no_loops())),
    Entry::new("max_latency", "The task took at most this many seconds.", |settings| {
        shared(max_latency(limit(settings, "seconds")?))
    })
    .taking(&["seconds"])
    .requiring(&["seconds"]),
    Entry::new("max_cost", "The task's model calls cost at most this many US dollars.", |settings| {
        shared(max_cost(limit(settings, "usd")?))
    })
    .taking(&["usd"])
    .requiring(&["usd"]),
];

fn shared(rule: impl Rule) -> Built {
    Ok(Arc::new(rule))
}

fn make_regex_match(settings: &Settings) -> Built {
    let (pattern, flags) = (settings.text("pattern")?, settings.count("flags")?);
    let rule = RegexMatch::new(pattern.unwrap_or_default(), flags.unwrap_or(0))?;
    shared(rule.full(settings.flag("full")?.unwrap_or(false)))
}

fn make_close_to(settings: &Settings) -> Built {
    let rule = close_to()
        .rel_tol(settings.number("rel_tol")?.unwrap_or(0.0))
        .abs_tol(settings.number("abs_tol")?.unwrap_or(0.0))
        .pick(settings.choice("pick", &[("only", Pick::Only), ("last", Pick::Last)])?.unwrap_or_default());
    shared(rule.validated()?)
}

fn cut_ranking(settings: &Settings, make: fn(usize) -> Ranking) -> Built {
    let rule = make(settings.count("k")?.unwrap_or_default());
    rule.validate().and_then(|()| shared(rule))
}

fn make_no_pii(settings: &Settings) -> Built {
    let mut check = no_pii().allow(settings.texts("allow")?.unwrap_or_default());
    if let Some(names) = settings.texts("kinds")? {
        let kinds = names.iter().map(|name| chosen("kinds", name, &Pii::NAMED));
        check = check.kinds(kinds.collect::<Result<Vec<_>, _>>()?);
    }
    check.validate().and_then(|()| shared(check))
}

fn make_basic_checks(settings: &Settings) -> Built {
    let wants_json = settings.flag("json")?.unwrap_or(false) || settings.0.contains_key("schema");
    let sections = settings.texts("sections")?.filter(|titles| !titles.is_empty());
    shared(BasicChecks {
        length: length_check(settings)?,
        links: links_check(settings)?,
        json: wants_json.then(|| json_check(settings)).transpose()?,
        sections: sections.map(sections_check).transpose()?,
    })
}

fn make_tool_calls(settings: &Settings) -> Built {
    let orders = [("exact", Order::Exact), ("subset", Order::Subset), ("any", Order::Any)];
    let mut rule = tool_calls()
        .order(settings.choice("order", &orders)?.unwrap_or_default())
        .arguments(settings.flag("arguments")?.unwrap_or(true))
        .only(settings.texts("only")?.unwrap_or_default())
        .ignore(settings.texts("ignore")?.unwrap_or_default());
    rule.failures = failures(settings)?;
    shared(rule)
}

fn failures(settings: &Settings) -> Result<Failures, String> {
    let failures = settings.text("failed")?.map(Failures::matching).unwrap_or_default();
    failures.pattern()?;
    Ok(failures)
}

fn json_check(settings: &Settings) -> Result<ValidJson, String> {
    settings.0.get("schema").map_or(Ok(valid_json()), ValidJson::with_schema)
}

fn length_check(settings: &Settings) -> Result<Length, String> {
    let Length { min, max } = length();
    Length { min: settings.count("min")?.unwrap_or(min), max: settings.count("max")?.unwrap_or(max) }
        .validated()
}

fn links_check(settings: &Settings) -> Result<NoInventedLinks, String> {
    Ok(no_invented_links().allow(settings.texts("allow")?.unwrap_or_default()))
}

fn sections_check(titles: Vec<&str>) -> Result<HasSections, String> {
    let check = has_sections(titles);
    check.validate().map(|()| check)
}

fn limit(settings: &Settings, key: &str) -> Result<f64, String> {
    not_negative(key, settings.number(key)?.unwrap_or_default())
}
