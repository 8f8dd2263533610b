//! [`Shape`]: whether a file's inputs and expected values are all objects, which a new text would not match.

use evalstand_core::Case;
use evalstand_core::value::Value;

use crate::error::{ErrorKind, Result};
use crate::layout::{Columns, Role};
use crate::literal;
use crate::mapper::Mapper;

/// For the input and the expected value: unseen, or else a key of the first if all are objects.
#[derive(Default)]
pub(crate) struct Shape([Option<Option<String>>; 2]);

impl Shape {
    pub fn note(&mut self, case: &Case, file: &Mapper) {
        for (seen, value) in self.0.iter_mut().zip([&case.input, &case.expected]) {
            if !value.is_null() && *seen != Some(None) {
                let key = first_key(value, file);
                if seen.is_none() || key.is_none() {
                    *seen = Some(key);
                }
            }
        }
    }

    /// Refuses a `case` that would make a row unlike the rest, unless the user named its column.
    pub fn check(&self, case: &Case, file: &Mapper, columns: &Columns) -> Result<()> {
        let parts = [
            (Role::Input, "input", &case.input, &columns.input),
            (Role::Expected, "expected", &case.expected, &columns.expected),
        ];
        for (seen, (role, label, value, named)) in self.0.iter().zip(parts) {
            if let (Some(Some(key)), Some(column), None) = (seen, file.spellings.get(&role), named)
                && !value.is_null()
                && !value.is_object()
                && first_key(value, file).is_none()
            {
                return Err(
                    ErrorKind::OtherShape { role: label, column: column.clone(), key: key.clone() }.into()
                );
            }
        }
        Ok(())
    }
}

fn first_key(value: &Value, file: &Mapper) -> Option<String> {
    let parsed = value.as_str().filter(|_| file.rows.format().is_table()).and_then(literal::parse);
    parsed.as_ref().unwrap_or(value).as_object()?.keys().next().cloned()
}
