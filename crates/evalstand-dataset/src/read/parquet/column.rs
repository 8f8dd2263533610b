//! [`Column`]: a batch of one leaf column's values, with the levels that say where each belongs.

use std::collections::VecDeque;

use evalstand_core::value::Value;
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::schema::types::ColumnDescPtr;

use super::broken;
use super::scalar::Stored;
use crate::error::ErrorKind;

pub(super) struct Column {
    reader: ColumnReader,
    kind: ColumnDescPtr,
    batch: Batch,
}

#[derive(Default)]
struct Batch {
    /// Nulls and empty lists have levels, but no value.
    values: VecDeque<Stored>,
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
    at: usize,
    entries: usize,
}

impl Batch {
    fn fill<T: DataType>(
        &mut self,
        reader: &mut ColumnReaderImpl<T>,
        rows: usize,
        store: impl Fn(T::T) -> Stored,
    ) -> Result<(), ErrorKind> {
        self.values.clear();
        self.definitions.clear();
        self.repetitions.clear();
        let mut values = Vec::new();
        let read =
            reader.read_records(rows, Some(&mut self.definitions), Some(&mut self.repetitions), &mut values);
        let (found, _, entries) = read.map_err(broken)?;
        self.values.extend(values.into_iter().map(store));
        (self.at, self.entries) = (0, entries);
        if found == rows { Ok(()) } else { Err(cut_short()) }
    }
}

impl Column {
    pub fn new(reader: ColumnReader, kind: ColumnDescPtr) -> Self {
        Self { reader, kind, batch: Batch::default() }
    }

    pub fn fill(&mut self, rows: usize) -> Result<(), ErrorKind> {
        let batch = &mut self.batch;
        match &mut self.reader {
            ColumnReader::BoolColumnReader(it) => batch.fill(it, rows, Stored::Flag),
            ColumnReader::Int32ColumnReader(it) => batch.fill(it, rows, |whole| Stored::Whole(whole.into())),
            ColumnReader::Int64ColumnReader(it) => batch.fill(it, rows, Stored::Whole),
            ColumnReader::Int96ColumnReader(it) => batch.fill(it, rows, Stored::OldTime),
            ColumnReader::FloatColumnReader(it) => batch.fill(it, rows, Stored::Single),
            ColumnReader::DoubleColumnReader(it) => batch.fill(it, rows, Stored::Double),
            ColumnReader::ByteArrayColumnReader(it) => batch.fill(it, rows, Stored::Bytes),
            ColumnReader::FixedLenByteArrayColumnReader(it) => {
                batch.fill(it, rows, |bytes| Stored::Bytes(bytes.into()))
            }
        }
    }

    /// How many of the optional and repeated fields above the next entry are there.
    pub fn definition(&self) -> Result<i16, ErrorKind> {
        let Batch { definitions, at, entries, .. } = &self.batch;
        if at < entries { Ok(definitions.get(*at).copied().unwrap_or(0)) } else { Err(cut_short()) }
    }

    /// The depth of the list that the next entry continues; 0 where it starts a row.
    pub fn repetition(&self) -> i16 {
        self.batch.repetitions.get(self.batch.at).copied().unwrap_or(0)
    }

    pub fn skip(&mut self) {
        self.batch.at += 1;
    }

    /// The next value, whose size is taken from `room`.
    pub fn take(&mut self, room: &mut usize) -> Result<Value, ErrorKind> {
        self.skip();
        let stored = self.batch.values.pop_front().ok_or_else(cut_short)?;
        if let Stored::Bytes(bytes) = &stored {
            spend(room, bytes.len())?;
        }
        stored.into_value(&self.kind)
    }
}

pub(super) fn spend(room: &mut usize, bytes: usize) -> Result<(), ErrorKind> {
    *room = room.checked_sub(bytes).ok_or(ErrorKind::RowTooLarge)?;
    Ok(())
}

fn cut_short() -> ErrorKind {
    broken("a column has fewer values than the file has rows")
}
