//! The rows of a Parquet file, a batch at a time.
//!
//! Rows are put together here because the library's record reader gives nanosecond times as bare numbers,
//! panics on types that it does not know, and cannot stop at the size limit of a row.

mod column;
mod scalar;
mod shape;

use std::cell::Cell;
use std::fmt::Display;
use std::fs::File;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use column::Column;
use parquet::basic::Compression;
use parquet::file::reader::{FileReader, SerializedFileReader};
use shape::Node;

use super::{Names, Record};
use crate::error::{ErrorKind, Place, Result};
use crate::limits;

/// Where pandas keeps row numbers that have no name.
const UNNAMED_INDEX: &str = "__index_level_";
const BATCH_BYTES: usize = 4 << 20;
const BATCH_ROWS: usize = 1024;

pub(super) fn records(file: File, place: Place) -> Result<impl Iterator<Item = Result<Record>>> {
    let mut reader = guarded(|| Reader::open(file)).map_err(|kind| place.error(kind))?;
    Ok(std::iter::from_fn(move || {
        let row = reader.row + 1;
        guarded(|| reader.next()).map_err(|kind| place.at(row).error(kind)).transpose()
    }))
}

/// The library trusts some of the lengths in a file. Its panic is then the file's fault, so no hook reports it.
fn guarded<T>(read: impl FnOnce() -> Result<T, ErrorKind>) -> Result<T, ErrorKind> {
    thread_local!(static IS_GUARDED: Cell<bool> = const { Cell::new(false) });
    static HUSH: Once = Once::new();
    HUSH.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !IS_GUARDED.get() {
                report(info);
            }
        }));
    });
    IS_GUARDED.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(read));
    IS_GUARDED.set(false);
    outcome.unwrap_or_else(|_| Err(broken("it is damaged")))
}

fn broken(cause: impl Display) -> ErrorKind {
    ErrorKind::Parquet(format!("{:.200}", cause.to_string().trim_start_matches("Parquet error: ")))
}

struct Reader {
    file: SerializedFileReader<File>,
    names: Names,
    fields: Vec<Node>,
    columns: Vec<Column>,
    next_group: usize,
    left_in_group: usize,
    left_in_batch: usize,
    batch: usize,
    row: usize,
}

impl Reader {
    fn open(file: File) -> Result<Self, ErrorKind> {
        let file = SerializedFileReader::new(file).map_err(broken)?;
        let mut fields = shape::fields(file.metadata().file_metadata().schema())?;
        fields.retain(|(name, _)| !name.starts_with(UNNAMED_INDEX));
        let (names, fields): (Vec<String>, _) = fields.into_iter().unzip();
        let (names, columns) = (names.into(), Vec::new());
        Ok(Self {
            file,
            names,
            fields,
            columns,
            next_group: 0,
            left_in_group: 0,
            left_in_batch: 0,
            batch: 0,
            row: 0,
        })
    }

    fn next(&mut self) -> Result<Option<Record>, ErrorKind> {
        while self.left_in_group == 0 {
            if self.next_group == self.file.num_row_groups() {
                return Ok(None);
            }
            self.open_group()?;
        }
        if self.left_in_batch == 0 {
            self.left_in_batch = self.batch.min(self.left_in_group);
            self.columns.iter_mut().try_for_each(|column| column.fill(self.left_in_batch))?;
        }
        self.left_in_group -= 1;
        self.left_in_batch -= 1;
        self.row += 1;
        let (mut values, mut room) = (Vec::with_capacity(self.fields.len()), limits::ROW_BYTES);
        for field in &self.fields {
            values.push(field.read(&mut self.columns, &mut room)?);
        }
        Ok(Some(Record { line: self.row, names: self.names.clone(), values }))
    }

    fn open_group(&mut self) -> Result<(), ErrorKind> {
        let group = self.file.get_row_group(self.next_group).map_err(broken)?;
        self.next_group += 1;
        self.left_in_group = group.metadata().num_rows().try_into().map_err(broken)?;
        if self.left_in_group == 0 {
            return Ok(());
        }
        self.columns.clear();
        let mut size = 0_usize;
        for (index, chunk) in group.metadata().columns().iter().enumerate() {
            if matches!(chunk.compression(), Compression::BROTLI(_) | Compression::LZO) {
                return Err(broken("it is compressed with Brotli or LZO"));
            }
            size = size.saturating_add(chunk.uncompressed_size().max(chunk.num_values()) as usize);
            let reader = group.get_column_reader(index).map_err(broken)?;
            self.columns.push(Column::new(reader, chunk.column_descr_ptr()));
        }
        // Large rows come in small batches, and those that are far too large are not unpacked at all.
        let mean = size / self.left_in_group;
        self.batch = (BATCH_BYTES / mean.max(1)).clamp(1, BATCH_ROWS);
        if mean > 2 * limits::ROW_BYTES { Err(ErrorKind::RowTooLarge) } else { Ok(()) }
    }
}
