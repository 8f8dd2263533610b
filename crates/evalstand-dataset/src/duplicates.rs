//! [`Fingerprints`]: finds the ids and the inputs that several cases share.
//!
//! Sorting fingerprints costs about the same for each row at any size, where a hash table slows down once
//! it outgrows the processor's cache. Only a file that has duplicates is read again, to name them.

use evalstand_core::Case;
use evalstand_core::value::{self, Value};
use foldhash::HashMap;
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64;

use crate::cases::CategoryFilter;
use crate::error::Result;
use crate::mapper::Mapper;

/// A value that several cases share.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Duplicate {
    /// The id or the input.
    pub value: Value,
    /// The ids of those cases.
    pub ids: Vec<String>,
    /// Their lines or sheet rows.
    pub lines: Vec<usize>,
}

/// Those of each case's id, and those of its input.
#[derive(Default)]
pub(crate) struct Fingerprints([Vec<u64>; 2]);

impl Fingerprints {
    pub fn add(&mut self, case: &Case) {
        self.0.iter_mut().zip(fingerprints_of(case)).for_each(|(all, fingerprint)| all.push(fingerprint));
    }

    /// The shared ids and the shared inputs, in the order of their first lines. `open` starts the file anew.
    pub fn duplicates(
        self,
        open: impl Fn() -> Result<Mapper>,
        mut filter: CategoryFilter,
    ) -> Result<[Vec<Duplicate>; 2]> {
        let (mut shared, mut found) = (self.0.map(repeated), [Vec::new(), Vec::new()]);
        if shared.iter().all(HashMap::is_empty) {
            return Ok(found);
        }
        let mut mapper = open()?;
        while let Some((case, line)) = mapper.next()? {
            if !filter.keeps(&case) || case.input.is_null() {
                continue;
            }
            for (part, fingerprint) in fingerprints_of(&case).into_iter().enumerate() {
                let Some(place) = shared[part].get_mut(&fingerprint) else { continue };
                let at = *place.get_or_insert(found[part].len());
                if at == found[part].len() {
                    let text = [Some(&*case.id), case.input.as_str().map(str::trim)][part];
                    let value = text.map_or_else(|| case.input.clone(), Value::from);
                    found[part].push(Duplicate { value, ids: Vec::new(), lines: Vec::new() });
                }
                found[part][at].ids.push(case.id.clone());
                found[part][at].lines.push(line);
            }
        }
        Ok(found)
    }
}

fn fingerprints_of(case: &Case) -> [u64; 2] {
    let of_text = |text: &str| xxh3_64(text.trim().as_bytes());
    [of_text(&case.id), case.input.as_str().map_or_else(|| value::fingerprint(&case.input, 0), of_text)]
}

/// Each fingerprint that comes more than once, with room for the place of its [`Duplicate`].
fn repeated(mut fingerprints: Vec<u64>) -> HashMap<u64, Option<usize>> {
    fingerprints.sort_unstable();
    fingerprints.chunk_by(u64::eq).filter(|same| same.len() > 1).map(|same| (same[0], None)).collect()
}
