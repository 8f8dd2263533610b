//! [`Layout`]: what each column of a dataset means, decided from the names alone.

use std::collections::HashSet;
use std::fmt;

use evalstand_core::{conversation, suggest};

use crate::assertion;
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
    GROUND_TRUTHS,
    "ideal",
    "reference",
    "referenceanswer",
];
/// Names that count only where a row has none of the usual ones.
const SPARE_INPUT_NAMES: &[&str] = &[INPUTS, MESSAGES];
const SPARE_EXPECTED_NAMES: &[&str] = &["target"];
const GROUND_TRUTHS: &str = "groundtruths";
const INPUTS: &str = "inputs";
pub(crate) const MESSAGES: &str = "messages";
/// The same, and only beside `inputs`: elsewhere they are too often data.
const ID_BESIDE_INPUTS: &[&str] = &["name"];
const EXPECTED_BESIDE_INPUTS: &[&str] = &["referenceoutputs", "outputs"];
const CANONICAL_KEYS: &[&str] = &["category", "difficulty", "criteria"];
/// Columns of logs and labels. They have no role in a case, but show which row is the header.
const LOG_NAMES: &[&str] = &["response", "output", "annotator", "criterion", "score"];

/// Columns that the user named, each by its name or by a dotted path. The others are found by their usual names.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Columns {
    /// The column of ids.
    pub id: Option<String>,
    /// The column of inputs.
    pub input: Option<String>,
    /// The column of reference answers.
    pub expected: Option<String>,
    /// The column of responses, in a log.
    pub response: Option<String>,
    /// Whether rows hold what an application said, which is then never taken for the reference answer.
    pub is_log: bool,
    /// All the columns of a table that has no header.
    pub names: Option<Vec<String>>,
}

/// A part of a row that a column can be named for.
struct Slot<'a> {
    role: Role,
    label: &'static str,
    named: Option<&'a str>,
    usual: &'static [&'static str],
    spare: &'static [&'static str],
    beside_inputs: &'static [&'static str],
}

impl Columns {
    fn slots<'a>(&'a self) -> [Slot<'a>; 4] {
        let slot = |role,
                    label,
                    named: &'a Option<String>,
                    [usual, spare, beside_inputs]: [&'static [&'static str]; 3]| {
            Slot { role, label, named: named.as_deref(), usual, spare, beside_inputs }
        };
        let outputs = if self.is_log { &EXPECTED_BESIDE_INPUTS[..1] } else { EXPECTED_BESIDE_INPUTS };
        [
            slot(Role::Input, "input", &self.input, [INPUT_NAMES, SPARE_INPUT_NAMES, &[]]),
            slot(Role::Id, "id", &self.id, [ID_NAMES, &[], ID_BESIDE_INPUTS]),
            slot(Role::Expected, "expected", &self.expected, [EXPECTED_NAMES, SPARE_EXPECTED_NAMES, outputs]),
            slot(Role::Response, "response", &self.response, [&[]; 3]),
        ]
    }

    /// Whether a cell with this text suggests that its row is the header.
    pub(crate) fn recognises(&self, cell: &str) -> bool {
        const LONGEST_NAME: usize = 1000;
        cell.len() <= LONGEST_NAME && {
            let name = normalise(cell);
            self.slots().iter().any(|slot| {
                slot.usual.contains(&&*name) || slot.is_named(&name) || slot.path_in(&name).is_some()
            }) || [CANONICAL_KEYS, LOG_NAMES, SPARE_INPUT_NAMES, &conversation::KEYS, &["metadata"]]
                .iter()
                .any(|names| names.contains(&&*name))
        }
    }

    /// Checks that the columns that are required or named are all among `names`.
    pub fn require(&self, found: impl Fn(&Role) -> bool, names: &[String]) -> Result<()> {
        for slot in self.slots().iter().filter(|slot| slot.role != Role::Response && !found(&slot.role)) {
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

    /// The rest of the user's dotted path, if it starts at this column.
    fn path_in(&self, normalised: &str) -> Option<&str> {
        let named = self.named?;
        let dot = named.match_indices('.').find(|(dot, _)| normalise(&named[..*dot]) == normalised)?.0;
        Some(&named[dot + 1..])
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
    /// The response in a log, where the user named its column.
    Response,
    /// An object whose entries are merged into the metadata. Any other value goes under `metadata`.
    Metadata,
    /// The case's own scorers.
    Scorers,
    /// One of them, as promptfoo writes it in the column of this name.
    Assertion(String),
    /// One entry of the metadata, under this key.
    /// For `criteria`, see [`criteria_list`](crate::criteria_list).
    Key(String),
}

/// The role of each column, in the order of the names it was resolved from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    roles: Vec<Role>,
    pub(crate) paths: Vec<Path>,
    /// Whether the input is a conversation.
    pub(crate) is_chat: bool,
    /// Whether its `turns`, `goal` and `persona` together are the input, for want of any other.
    pub(crate) is_script: bool,
    /// Whether the row is a record of what happened.
    pub(crate) is_log: bool,
    /// Whether the assistant's closing turn is no part of the input.
    pub(crate) takes_reply: bool,
    /// Whether the expected value is a list of answers, which mostly has one.
    pub(crate) lists_answers: bool,
}

/// A part of a case that is inside a column.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Path {
    pub role: Role,
    pub column: usize,
    pub column_name: String,
    pub inside: String,
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{}", self.column_name, self.inside)
    }
}

impl Layout {
    /// The layout of a table, which must have an input column and every column that was named.
    pub fn resolve(names: &[impl AsRef<str>], columns: &Columns) -> Result<Self> {
        let layout = Self::resolve_partial(names, columns)?;
        columns.require(|role| layout.has(role), &owned(names))?;
        Ok(layout)
    }

    /// The layout of one record among others whose keys may differ, so that any column may be absent.
    pub fn resolve_partial(names: &[impl AsRef<str>], columns: &Columns) -> Result<Self> {
        let normalised: Vec<String> = names.iter().map(|name| normalise(name.as_ref())).collect();
        let mut claimed: Vec<Option<Role>> = vec![None; names.len()];
        let mut slots = columns.slots();
        // A column that the user named is no candidate for another role.
        slots.sort_by_key(|slot| slot.named.is_none());
        let (mut paths, mut has_inputs) = (Vec::<Path>::new(), false);
        for slot in slots {
            let all = 0..names.len();
            // What a path leaves of a column may be the input, but is no id and no answer.
            let is_free = |at: usize| {
                claimed[at].is_none()
                    && !assertion::is_column(names[at].as_ref())
                    && (slot.role == Role::Input || paths.iter().all(|path| path.column != at))
            };
            let among = |known: &[&str]| -> Vec<usize> {
                all.clone().filter(|&at| is_free(at) && known.contains(&&*normalised[at])).collect()
            };
            let candidates = match slot.named {
                Some(named) => match names.iter().position(|name| name.as_ref() == named) {
                    Some(exact) => vec![exact],
                    None => all.clone().filter(|&at| slot.is_named(&normalised[at])).collect(),
                },
                None => {
                    let beside = slot.beside_inputs.chunks(1).filter(|_| has_inputs);
                    let mut found = [slot.usual, slot.spare].into_iter().chain(beside).map(among);
                    found.find(|found| !found.is_empty()).unwrap_or_default()
                }
            };
            let path = all.rev().find_map(|at| Some((at, slot.path_in(&normalised[at])?)));
            if let (Some((column, inside)), []) = (path, &*candidates) {
                has_inputs |= slot.role == Role::Input && normalised[column] == INPUTS;
                let (column_name, inside) = (names[column].as_ref().into(), inside.into());
                paths.push(Path { role: slot.role, column, column_name, inside });
                continue;
            }
            has_inputs |= slot.named.is_none() && candidates.iter().any(|&at| normalised[at] == INPUTS);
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
        let input = match paths.iter().find(|path| path.role == Role::Input) {
            Some(path) => path.inside.rsplit('.').next().map(normalise),
            None => {
                claimed.iter().position(|role| *role == Some(Role::Input)).map(|at| normalised[at].clone())
            }
        };
        let is_script = input.is_none()
            && columns.input.is_none()
            && !columns.is_log
            && claimed
                .iter()
                .zip(&normalised)
                .any(|(role, name)| role.is_none() && ["turns", "goal"].contains(&&**name));
        let is_chat = input.is_some_and(|name| name == MESSAGES);
        let takes_reply = is_chat && (columns.is_log || columns.expected.is_none());
        let lists_answers = claimed
            .iter()
            .zip(&normalised)
            .any(|(role, name)| *role == Some(Role::Expected) && name == GROUND_TRUTHS);
        let roles = claimed.into_iter().zip(names).zip(normalised).map(|((role, name), normalised)| {
            role.unwrap_or_else(|| match &*normalised {
                _ if assertion::is_column(name.as_ref()) => Role::Assertion(normalised),
                "metadata" => Role::Metadata,
                "scorers" | "assert" => Role::Scorers,
                key if CANONICAL_KEYS.contains(&key) => Role::Key(normalised),
                _ => Role::Key(name.as_ref().strip_prefix("__metadata:").unwrap_or(name.as_ref()).into()),
            })
        });
        let roles: Vec<Role> = roles.collect();
        let mut seen = HashSet::new();
        match roles.iter().position(|role| !seen.insert(role)) {
            Some(at) if roles[at] == Role::Scorers => Err(ErrorKind::WrongValue(
                "`assert` and `scorers` are two names for one list; put all the items, of either form, under one of them".into()).into()),
            Some(at) => Err(ErrorKind::DuplicateColumn(names[at].as_ref().into()).into()),
            None => Ok(Self { roles, paths, is_chat, is_script, is_log: columns.is_log, takes_reply, lists_answers }),
        }
    }

    /// The role of each column.
    pub fn roles(&self) -> &[Role] {
        &self.roles
    }

    /// Whether each part of a case is the whole of one column, as it stands.
    pub fn is_plain(&self) -> bool {
        self.paths.is_empty()
            && !self.is_chat
            && !self.is_script
            && !self.lists_answers
            && !self.roles.iter().any(|it| matches!(it, Role::Assertion(_)))
    }

    /// Whether a column has `role`, or a path to it starts at one.
    pub(crate) fn has(&self, role: &Role) -> bool {
        self.roles.contains(role)
            || (self.is_script && *role == Role::Input)
            || self.paths.iter().any(|path| path.role == *role)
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
