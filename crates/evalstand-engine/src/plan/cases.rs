//! [`Cases`]: the cases of an eval, of which only the first few thousand stay in memory as objects.

use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::Arc;

use evalstand_core::value::{self, Value};
use evalstand_core::{Case, DatasetSpec};
use evalstand_dataset::{Columns, Dataset, Interface};
use parking_lot::Mutex;
use tempfile::SpooledTempFile;

/// About how many bytes of cases are kept in memory.
const IN_MEMORY: usize = 48 << 20;
/// Later cases are kept as JSON, which for a short one is a tenth of the size.
const MOST_OBJECTS: usize = 4096;
/// Past this many bytes, that JSON goes to a temporary file.
const JSON_IN_MEMORY: usize = 2 << 20;

/// The cases of an eval, in their own order. All are read before any runs, so that a fault in the last
/// shows before money is spent, and a file that is edited meanwhile changes nothing.
#[derive(Default)]
pub struct Cases {
    first: Vec<Arc<Case>>,
    rest: Option<Spool>,
    digest: u64,
    have_scorers: bool,
    /// What their file holds that does not take part in a run.
    pub notes: Vec<String>,
}

/// Collects [`Cases`].
#[derive(Default)]
pub struct CasesBuilder {
    first: Vec<Arc<Case>>,
    weight: usize,
    digest: u64,
    have_scorers: bool,
    rest: Option<(BufWriter<SpooledTempFile>, Index)>,
    notes: Vec<String>,
}

/// Cases as JSON, one after the other.
struct Spool {
    /// With the offset that it will read from next.
    file: Mutex<(BufReader<SpooledTempFile>, u64)>,
    index: Index,
}

#[derive(Default)]
struct Index {
    /// Every id, one after the other.
    ids: String,
    /// Where each case ends.
    ends: Vec<Place>,
}

/// An offset in the ids, and one in the file.
type Place = (usize, u64);

impl CasesBuilder {
    /// Adds the next case.
    pub fn push(&mut self, case: Case) -> Result<(), String> {
        self.digest = chain(self.digest, &case);
        self.have_scorers |= !case.scorers.is_empty();
        if !self.is_spilling() {
            let values = [&case.input, &case.expected].into_iter().chain(case.metadata.values());
            self.weight += size_of::<Case>() + values.chain(&case.scorers).map(weight).sum::<usize>();
            self.first.push(Arc::new(case));
            return Ok(());
        }
        self.spill(&case).map_err(cannot_spill)
    }

    /// Adds a dataset's notes, which a run shows.
    pub fn note(&mut self, notes: Vec<String>) {
        self.notes.extend(notes);
    }

    /// Whether the next case is kept as JSON.
    pub fn is_spilling(&self) -> bool {
        self.weight > IN_MEMORY || self.first.len() >= MOST_OBJECTS
    }

    /// How many cases have been added.
    pub fn count(&self) -> usize {
        self.first.len() + self.rest.as_ref().map_or(0, |(_, index)| index.ends.len())
    }

    /// The cases that were added.
    pub fn finish(self) -> Result<Cases, String> {
        let spool = |(file, index): (BufWriter<SpooledTempFile>, Index)| {
            let file = file.into_inner().map_err(|error| cannot_spill(error.into_error()))?;
            Ok::<_, String>(Spool { file: Mutex::new((BufReader::new(file), u64::MAX)), index })
        };
        Ok(Cases {
            first: self.first,
            digest: self.digest,
            have_scorers: self.have_scorers,
            rest: self.rest.map(spool).transpose()?,
            notes: self.notes,
        })
    }

    fn spill(&mut self, case: &Case) -> io::Result<()> {
        let (file, index) = match &mut self.rest {
            Some(rest) => rest,
            none => none.insert((BufWriter::new(SpooledTempFile::new(JSON_IN_MEMORY)), Index::default())),
        };
        let json = serde_json::to_vec(case)?;
        file.write_all(&json)?;
        index.ids.push_str(&case.id);
        index.ends.push((index.ids.len(), index.ends.last().map_or(0, |(_, end)| *end) + json.len() as u64));
        Ok(())
    }
}

/// The digest of some cases and then `case`.
fn chain(digest: u64, case: &Case) -> u64 {
    let named = |digest, name: &str| xxhash_rust::xxh3::xxh3_64_with_seed(name.as_bytes(), digest);
    let digest = value::fingerprint(&case.expected, value::fingerprint(&case.input, named(digest, &case.id)));
    let digest = case.scorers.iter().fold(digest, |digest, scorer| value::fingerprint(scorer, digest));
    let fields = case.metadata.iter().map(|(key, field)| value::fingerprint(field, named(digest, key)));
    fields.fold(digest, u64::wrapping_add)
}

fn cannot_spill(error: io::Error) -> String {
    format!("the cases do not fit in a temporary file: {error}; free some space, or set TMPDIR")
}

/// Roughly the bytes that `value` holds outside itself.
fn weight(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len() + 16,
        Value::Array(items) => items.iter().map(|item| size_of::<Value>() + weight(item)).sum(),
        Value::Object(fields) => fields.values().map(|field| 2 * size_of::<Value>() + weight(field)).sum(),
        _ => 0,
    }
}

impl Cases {
    /// Reads `cases` to their end or to their first error.
    pub fn collect<E: ToString>(cases: impl IntoIterator<Item = Result<Case, E>>) -> Result<Self, String> {
        let mut builder = CasesBuilder::default();
        cases.into_iter().try_for_each(|case| builder.push(case.map_err(|error| error.to_string())?))?;
        builder.finish()
    }

    /// The cases of a file that an eval in `folder` names. Errors speak of its options as `interface` does.
    pub fn read(spec: DatasetSpec, folder: &Path, interface: Interface) -> Result<Self, String> {
        let DatasetSpec { file, id, input, expected, category, encoding, columns } = spec;
        let columns = Columns { id, input, expected, names: columns, ..Columns::default() };
        let dataset = Dataset::open(evalstand_project::shown(&folder.join(file))).read_as(columns, encoding);
        let worded = |error: evalstand_dataset::Error| error.shown_in(interface).to_string();
        let mut read = category.into_iter().fold(dataset, Dataset::category).cases().map_err(worded)?;
        let cases = Self::collect(read.by_ref().map(|case| case.map_err(worded)))?;
        Ok(Self { notes: read.notes(), ..cases })
    }

    /// Changes when any case does, or their order.
    pub fn digest(&self) -> u64 {
        self.digest
    }

    /// Whether any has scorers of its own.
    pub fn have_scorers(&self) -> bool {
        self.have_scorers
    }

    /// How many there are.
    pub fn len(&self) -> usize {
        self.first.len() + self.rest.as_ref().map_or(0, |spool| spool.index.ends.len())
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.first.is_empty()
    }

    /// The id of the case at `position`, which is always in memory.
    pub fn id(&self, position: usize) -> &str {
        match self.spooled(position) {
            Some((spool, start, end)) => &spool.index.ids[start.0..end.0],
            None => &self.first[position].id,
        }
    }

    /// The case at `position`.
    ///
    /// # Panics
    ///
    /// If the disk fails to give back what was written to it.
    pub fn get(&self, position: usize) -> Arc<Case> {
        match self.spooled(position) {
            Some((spool, start, end)) => {
                Arc::new(spool.read(start.1, end.1).expect("cannot read a temporary file"))
            }
            None => self.first[position].clone(),
        }
    }

    /// Every case, in order.
    pub fn iter(&self) -> impl Iterator<Item = Arc<Case>> {
        (0..self.len()).map(|position| self.get(position))
    }

    fn spooled(&self, position: usize) -> Option<(&Spool, Place, Place)> {
        let (spool, at) = self.rest.as_ref().zip(position.checked_sub(self.first.len()))?;
        let ends = &spool.index.ends;
        Some((spool, at.checked_sub(1).map_or((0, 0), |before| ends[before]), ends[at]))
    }
}

impl From<Vec<Arc<Case>>> for Cases {
    fn from(first: Vec<Arc<Case>>) -> Self {
        let have_scorers = first.iter().any(|case| !case.scorers.is_empty());
        Self {
            have_scorers,
            digest: first.iter().fold(0, |digest, case| chain(digest, case)),
            first,
            ..Self::default()
        }
    }
}

impl Spool {
    fn read(&self, start: u64, end: u64) -> io::Result<Case> {
        let (file, next) = &mut *self.file.lock();
        // Cases are mostly read in order, and seeking would empty the buffer.
        if std::mem::replace(next, end) != start {
            file.seek(SeekFrom::Start(start))?;
        }
        let mut json = vec![0; (end - start) as usize];
        file.read_exact(&mut json)?;
        Ok(value::from_own_json(str::from_utf8(&json).map_err(io::Error::other)?)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cases_past_the_memory_limit_come_back_the_same_in_any_order() {
        let case = |n: usize| Case {
            id: format!("é{n}"),
            input: "x".repeat(if n < 3 { IN_MEMORY / 3 } else { n }).into(),
            expected: serde_json::json!({"n": [n, 0.1]}),
            ..Case::default()
        };
        let cases = Cases::collect((0..50).map(|n| Ok::<_, String>(case(n)))).unwrap();
        assert_eq!((cases.len(), cases.first.len()), (50, 3));
        for n in [3, 4, 5, 49, 4, 4, 2, 20, 3] {
            assert_eq!((cases.id(n), &*cases.get(n)), (format!("é{n}").as_str(), &case(n)));
        }
    }
}
