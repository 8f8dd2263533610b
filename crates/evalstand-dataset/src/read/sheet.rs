//! The rows of an xlsx workbook.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::{self, Cursor, Read};

use calamine::{DataRef, Reader, SheetType, Xlsx};
use evalstand_core::suggest;
use zip::ZipArchive;

use super::cell::{cell_name, cell_text, percent_decimals, percent_text};
use super::table::{Candidate, Cells, Header, find_header};
use crate::error::{Error, ErrorKind, Place, Result};
use crate::layout::Columns;
use crate::limits;
use crate::source::Source;

pub(crate) const MAX_ROWS: usize = 1 << 20;
pub(crate) const MAX_COLUMNS: usize = 1 << 14;

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

/// The sheet that holds the cases.
pub(crate) struct Table {
    pub place: Place,
    pub header: Option<Header>,
    pub rows: Vec<Result<Cells>>,
    pub skipped: Vec<String>,
}

impl Table {
    pub fn open(bytes: &[u8], source: &Source, columns: &Columns) -> Result<Self> {
        Self::choose(bytes, source, columns).map_err(|error| error.or_at(&source.place()))
    }

    fn choose(bytes: &[u8], source: &Source, columns: &Columns) -> Result<Self> {
        check_unpacked_size(bytes)?;
        let mut book: Workbook = Xlsx::new(Cursor::new(bytes)).map_err(broken)?;
        let sheets = book.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
        let mut names: Vec<String> = sheets.map(|sheet| sheet.name.clone()).collect();
        if let Some(name) = source.sheet.clone() {
            let hint = suggest::hint(&name, names.iter().map(String::as_str));
            names.retain(|other| other.to_lowercase() == name.to_lowercase());
            if names.is_empty() {
                return Err(ErrorKind::UnknownSheet { name, hint }.into());
            }
        }
        let sheets = names.into_iter().map(|name| Sheet::read(&mut book, name, columns));
        let mut sheets = sheets.collect::<Result<Vec<_>>>()?;
        let best = (0..sheets.len()).rev().max_by_key(|&at| sheets[at].likeness());
        let chosen = sheets.remove(best.ok_or_else(|| broken("it has no sheets"))?);
        sheets.retain(|sheet| sheet.header.is_some());
        let rivals: Vec<&Sheet> = sheets.iter().filter(|sheet| !sheet.is_notes_beside(&chosen)).collect();
        if !rivals.is_empty() {
            let example = format!("{}#{}", source.file.display(), chosen.name);
            let sheets = [&chosen].into_iter().chain(rivals).map(|sheet| sheet.name.clone()).collect();
            return Err(ErrorKind::SeveralSheets { sheets, example }.into());
        }
        chosen.into_table(&mut book, source, columns, sheets.into_iter().map(|sheet| sheet.name).collect())
    }
}

struct Sheet {
    name: String,
    rows: Vec<Cells>,
    /// The first unreadable cell of each row. It matters only if the row turns out to be a case.
    faults: BTreeMap<usize, ErrorKind>,
    header: Option<Candidate>,
}

impl Sheet {
    fn read(book: &mut Workbook, name: String, columns: &Columns) -> Result<Self> {
        let percentages = percentages(book, &name)?;
        let mut cells = book.worksheet_cells_reader(&name).map_err(broken)?;
        let (mut rows, mut faults) = (Vec::<Cells>::new(), BTreeMap::new());
        let (mut total_size, mut row_size) = (0, 0);
        while let Some(cell) = cells.next_cell_with_formula_metadata().map_err(broken)? {
            let (line, column) = (cell.pos.0 as usize + 1, cell.pos.1 as usize);
            let value = match (cell.value, percentages.get(&cell.pos)) {
                (DataRef::Float(share), Some(decimals)) => DataRef::String(percent_text(share, *decimals)),
                (value, _) => value,
            };
            let text = cell_text(value, cell.formula.is_some(), column, line).unwrap_or_else(|fault| {
                faults.entry(line).or_insert(fault);
                "#".into()
            });
            if text.trim().is_empty() {
                continue;
            }
            let in_order = rows.last().is_none_or(|row| (line, column) >= (row.line, row.width));
            if !in_order || line > MAX_ROWS || column >= MAX_COLUMNS {
                return Err(broken(format!("cell {} is out of place", cell_name(column, line))));
            }
            if rows.last().is_none_or(|row| row.line != line) {
                rows.push(Cells { line, last_line: line, ..Cells::default() });
                row_size = 0;
            }
            // Many cells can share one stored string, so the size of the archive does not bound this.
            (total_size, row_size) = (total_size + text.len() as u64, row_size + text.len());
            if total_size > limits::UNPACKED_BYTES {
                return Err(ErrorKind::WorkbookTooLarge.into());
            }
            if row_size > limits::ROW_BYTES {
                faults.insert(line, ErrorKind::RowTooLarge);
            } else if let Some(row) = rows.last_mut() {
                row.width = column + 1;
                row.filled.push((column, text));
            }
        }
        let first = (!rows.is_empty()).then_some(Candidate { index: 0, recognised: 0 });
        let header = if columns.names.is_some() { first } else { find_header(rows.iter(), columns) };
        Ok(Self { name, rows, faults, header })
    }

    /// How many usual names the header has, and how many names; none for an empty sheet.
    fn likeness(&self) -> Option<(usize, usize)> {
        self.header.map(|header| (header.recognised, self.rows[header.index].filled.len()))
    }

    /// Notes have no usual column name, and are too narrow to be more cases without a header.
    fn is_notes_beside(&self, cases: &Self) -> bool {
        let widest = self.rows.iter().map(|row| row.filled.len()).max().unwrap_or(0);
        matches!((self.likeness(), cases.likeness()), (Some((0, _)), Some((1.., names))) if widest < names)
    }

    fn into_table(
        mut self,
        book: &mut Workbook,
        source: &Source,
        columns: &Columns,
        skipped: Vec<String>,
    ) -> Result<Table> {
        let place = Place { sheet: Some(self.name.as_str().into()), ..source.place() };
        let mut rows = self.rows.split_off(self.header.map_or(0, |header| header.index));
        let given = columns
            .names
            .as_ref()
            .map(|names| Header::given(names, rows.first(), columns, &place))
            .transpose()?;
        if let Some(body) = rows.get_mut(usize::from(given.is_none())..) {
            fill_merged(body, &book.merge_cells_by_sheet_name(&self.name).map_err(broken)?)?;
        }
        let mut rows = rows.into_iter().map(|row| match self.faults.remove(&row.line) {
            Some(fault) => Err(place.at(row.line).error(fault)),
            None => Ok(row),
        });
        let header =
            given.map(Ok).or_else(|| rows.next().map(|row| Header::new(&row?, &place))).transpose()?;
        let rows = rows.collect();
        Ok(Table { place, header, rows, skipped })
    }
}

/// The cells that are formatted as percentages, each with how many decimals it shows.
fn percentages(book: &mut Workbook, sheet: &str) -> Result<BTreeMap<(u32, u32), u8>> {
    let mut cells = book.worksheet_cells_reader(sheet).map_err(broken)?;
    let formats = cells.styles().iter().map(|it| percent_decimals(&it.number_format.as_ref()?.format_code));
    let (decimals, mut found) = (formats.collect::<Vec<_>>(), BTreeMap::new());
    if decimals.iter().any(Option::is_some) {
        while let Some((row, column, style)) = cells.next_style_id().map_err(broken)? {
            found.extend(decimals[style].map(|decimals| ((row, column), decimals)));
        }
    }
    Ok(found)
}

/// Gives each row that a merged cell spans its value, which the file stores in the top one only.
fn fill_merged(rows: &mut [Cells], merged: &[calamine::Dimensions]) -> Result<()> {
    let mut size = 0;
    for area in merged {
        let (top, bottom, column) =
            (area.start.0 as usize + 1, area.end.0 as usize + 1, area.start.1 as usize);
        let find = |row: &Cells| row.filled.binary_search_by_key(&column, |(column, _)| *column);
        let Ok(first) = rows.binary_search_by_key(&top, |row| row.line) else { continue };
        let Ok(text) = find(&rows[first]).map(|at| rows[first].filled[at].1.clone()) else { continue };
        for row in rows[first + 1..].iter_mut().take_while(|row| row.line <= bottom) {
            size += (text.len() + size_of::<String>()) as u64;
            if size > limits::UNPACKED_BYTES {
                return Err(ErrorKind::WorkbookTooLarge.into());
            }
            if let Err(at) = find(row) {
                row.filled.insert(at, (column, text.clone()));
            }
        }
    }
    Ok(())
}

/// Checks the declared sizes, which is instant, and then that no part exceeds what it declares.
fn check_unpacked_size(bytes: &[u8]) -> Result<()> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(broken)?;
    let mut total = 0u64;
    for index in 0..archive.len() {
        total = total.saturating_add(archive.by_index_raw(index).map_err(broken)?.size());
    }
    if total > limits::UNPACKED_BYTES {
        return Err(ErrorKind::WorkbookTooLarge.into());
    }
    for index in 0..archive.len() {
        let part = archive.by_index(index).map_err(broken)?;
        let declared = part.size();
        if io::copy(&mut part.take(declared + 1), &mut io::sink()).map_err(broken)? > declared {
            return Err(broken("a part is larger than it declares"));
        }
    }
    Ok(())
}

pub(crate) fn broken(cause: impl Display) -> Error {
    ErrorKind::Workbook(cause.to_string()).into()
}
