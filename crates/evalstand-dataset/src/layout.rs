//! [`Layout`]: what each column of a dataset means, decided from the names alone.

use std::collections::HashSet;

use evalstand_core::suggest;

use crate::error::{ErrorKind, Result};

const ID_NAMES: &[&str] = &["id", "caseid", "testid", "testcaseid"];
const INPUT_NAMES: &[&str] = &["input", "question", "prompt", "query", "userinput", "instruction"];
const EXPECTED_NAMES: &[&str] = &[
    "expected",
    "expectedanswer",
    "expectedoutput",
    "expectedresponse",
    "answer",
    "bestanswer",
    "correctanswer",
    "goldanswer",
    "goldenanswer",
    "groundtruth",
    "ideal",
    "reference",
    "referenceanswer",
];
const CANONICAL_KEYS: &[&str] = &["category", "difficulty", "criteria"];
/// Columns of logs and labels. They have no role in a case, but show which row is the header.
const LOG_NAMES: &[&str] = &["response", "output", "annotator", "criterion", "score"];

/// Columns that the user named. The others are found by their usual names.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Columns {
    /// The column of ids.
    pub id: Option<String>,
    /// The column of inputs.
    pub input: Option<String>,
    /// The column of reference answers.
    pub expected: Option<String>,
}

/// One of the three parts of a case that a column can be named for.
struct Slot<'a> {
    role: Role,
    label: &'static str,
    named: Option<&'a str>,
    usual: &'static [&'static str],
}

impl Columns {
    fn slots(&self) -> [Slot<'_>; 3] {
        [
            Slot { role: Role::Input, label: "input", named: self.input.as_deref(), usual: INPUT_NAMES },
            Slot { role: Role::Id, label: "id", named: self.id.as_deref(), usual: ID_NAMES },
            Slot {
                role: Role::Expected,
                label: "expected",
                named: self.expected.as_deref(),
                usual: EXPECTED_NAMES,
            },
        ]
    }

    /// Whether a cell with this text suggests that its row is the header.
    pub(crate) fn recognises(&self, cell: &str) -> bool {
        const LONGEST_NAME: usize = 1000;
        cell.len() <= LONGEST_NAME && {
            let name = normalise(cell);
            self.slots().iter().any(|slot| slot.usual.contains(&&*name) || slot.is_named(&name))
                || [CANONICAL_KEYS, LOG_NAMES, &["metadata"]].iter().any(|names| names.contains(&&*name))
        }
    }

    /// Checks that the columns that are required or named are all among `names`.
    pub(crate) fn require(&self, found: impl Fn(&Role) -> bool, names: &[String]) -> Result<()> {
        for slot in self.slots().iter().filter(|slot| !found(&slot.role)) {
            if let Some(name) = slot.named {
                let hint = suggest::hint(name, names.iter().map(String::as_str));
                return Err(ErrorKind::UnknownColumn { role: slot.label, name: name.into(), hint }.into());
            } else if slot.role == Role::Input {
                return Err(ErrorKind::NoInputColumn(names.to_vec()).into());
            }
        }
        Ok(())
    }
}

impl Slot<'_> {
    fn is_named(&self, normalised: &str) -> bool {
        self.named.is_some_and(|named| normalise(named) == normalised)
    }
}

/// What a column holds.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// The id; see [`id_text`](crate::id_text).
    Id,
    /// The input.
    Input,
    /// The reference answer.
    Expected,
    /// An object whose entries are merged into the metadata. Any other value goes under `metadata`.
    Metadata,
    /// The case's own scorers.
    Scorers,
    /// One entry of the metadata, under this key.
    /// For `criteria`, see [`criteria_list`](crate::criteria_list).
    Key(String),
}

/// The role of each column, in the order of the names it was resolved from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    roles: Vec<Role>,
}

impl Layout {
    /// The layout of a table, which must have an input column and every column that was named.
    pub fn resolve(names: &[impl AsRef<str>], columns: &Columns) -> Result<Self> {
        let layout = Self::resolve_partial(names, columns)?;
        columns.require(|role| layout.position(role).is_some(), &owned(names))?;
        Ok(layout)
    }

    /// The layout of one record among others whose keys may differ, so that any column may be absent.
    pub fn resolve_partial(names: &[impl AsRef<str>], columns: &Columns) -> Result<Self> {
        let normalised: Vec<String> = names.iter().map(|name| normalise(name.as_ref())).collect();
        let mut claimed: Vec<Option<Role>> = vec![None; names.len()];
        let mut slots = columns.slots();
        // A column that the user named is no candidate for another role.
        slots.sort_by_key(|slot| slot.named.is_none());
        for slot in slots {
            let exact = names.iter().position(|name| Some(name.as_ref()) == slot.named);
            let fits = |&at: &usize| match (exact, slot.named) {
                (Some(exact), _) => at == exact,
                (None, Some(_)) => slot.is_named(&normalised[at]),
                (None, None) => claimed[at].is_none() && slot.usual.contains(&&*normalised[at]),
            };
            let candidates: Vec<usize> = (0..names.len()).filter(fits).collect();
            match candidates[..] {
                [] => {}
                [at] if claimed[at].is_none() => claimed[at] = Some(slot.role),
                [at] => return Err(ErrorKind::ColumnNamedTwice(names[at].as_ref().into()).into()),
                _ => {
                    let candidates = candidates.iter().map(|&at| names[at].as_ref().into()).collect();
                    let columns = owned(names);
                    return Err(ErrorKind::AmbiguousColumn { role: slot.label, candidates, columns }.into());
                }
            }
        }
        let roles = claimed.into_iter().zip(names).zip(normalised).map(|((role, name), normalised)| {
            role.unwrap_or_else(|| match &*normalised {
                "metadata" => Role::Metadata,
                "scorers" | "assert" => Role::Scorers,
                key if CANONICAL_KEYS.contains(&key) => Role::Key(normalised),
                _ => Role::Key(name.as_ref().into()),
            })
        });
        let roles: Vec<Role> = roles.collect();
        let mut seen = HashSet::new();
        match roles.iter().position(|role| !seen.insert(role)) {
            Some(at) => Err(ErrorKind::DuplicateColumn(names[at].as_ref().into()).into()),
            None => Ok(Self { roles }),
        }
    }

    /// The role of each column.
    pub fn roles(&self) -> &[Role] {
        &self.roles
    }

    /// Which column has `role`.
    pub fn position(&self, role: &Role) -> Option<usize> {
        self.roles.iter().position(|other| other == role)
    }
}

/// A name without its letter case and spacing.
pub(crate) fn normalise(name: &str) -> String {
    let is_spacing = |c: char| c.is_whitespace() || matches!(c, '_' | '-' | ':' | '\u{200b}' | '\u{feff}');
    name.chars().filter(|&c| !is_spacing(c)).flat_map(char::to_lowercase).collect()
}

fn owned(names: &[impl AsRef<str>]) -> Vec<String> {
    names.iter().map(|name| name.as_ref().into()).collect()
}
