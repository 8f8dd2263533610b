//! [`Table`]: rows of cells, which the terminal and markdown both draw.

use std::io;

use console::measure_text_width;

use super::screen::{Screen, Tone, clip};

/// A column is never squeezed below this to fit the screen.
const NARROWEST: usize = 12;

/// One cell of a table.
#[derive(Clone, Debug, Default)]
pub struct Cell {
    /// Its text, which may be a user's.
    pub text: String,
    /// Its meaning.
    pub tone: Tone,
    /// Whether it is a user's text that may be cut to fit, unlike a figure or an id.
    pub may_cut: bool,
}

impl Cell {
    /// A cell with a tone.
    pub fn toned(text: impl Into<String>, tone: impl Into<Tone>) -> Self {
        Self { text: text.into(), tone: tone.into(), may_cut: false }
    }

    /// A cell that is cut where the screen is too narrow.
    pub fn prose(text: impl Into<String>) -> Self {
        Self { text: text.into(), tone: Tone::Plain, may_cut: true }
    }
}

impl<T: Into<String>> From<T> for Cell {
    fn from(text: T) -> Self {
        Self::toned(text, Tone::Plain)
    }
}

/// Rows of cells under a header.
#[derive(Clone, Debug, Default)]
pub struct Table {
    /// The title of each column.
    pub header: Vec<String>,
    /// The rows, each as long as the header.
    pub rows: Vec<Vec<Cell>>,
}

impl Table {
    /// A table with no rows yet.
    pub fn new(header: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { header: header.into_iter().map(Into::into).collect(), rows: Vec::new() }
    }

    /// The table without the columns that no row fills.
    #[must_use]
    pub fn trimmed(self) -> Self {
        self.without(&[])
    }

    /// The same, and without the columns that have one of `titles`.
    #[must_use]
    pub fn without(mut self, titles: &[&str]) -> Self {
        for column in (0..self.header.len()).rev() {
            let is_empty = self.rows.iter().all(|row| row[column].text.is_empty());
            if is_empty || titles.contains(&self.header[column].as_str()) {
                self.header.remove(column);
                self.rows.iter_mut().for_each(|row| drop(row.remove(column)));
            }
        }
        self
    }

    /// Draws the table `indent` columns in.
    pub fn draw(&self, screen: &mut Screen, indent: usize) -> io::Result<()> {
        let header: Vec<Cell> = self.header.iter().map(|title| Cell::toned(title, Tone::Dim)).collect();
        let room = screen.width - indent;
        let widths = self.widths(room);
        if let Some(at) = overflow(&widths, room).filter(|at| *at > self.key_columns()) {
            self.keeping(|column| column < at).draw(screen, indent)?;
            screen.gap()?;
            return self.keeping(|column| column < self.key_columns() || column >= at).draw(screen, indent);
        }
        for row in [&header].into_iter().chain(&self.rows) {
            let filled = row.iter().rposition(|cell| !cell.text.is_empty()).map_or(0, |last| last + 1);
            let mut parts = Vec::new();
            let mut space = indent;
            for (cell, width) in row[..filled].iter().zip(&widths) {
                let text = clip(&cell.text, *width);
                let used = measure_text_width(&text);
                parts.extend([(Tone::Plain, " ".repeat(space)), (cell.tone, text)]);
                space = width.saturating_sub(used) + 2;
            }
            screen.put(&parts)?;
        }
        Ok(())
    }

    /// Whether every cell is whole in `room` columns.
    pub(super) fn fits(&self, room: usize) -> bool {
        overflow(&self.widths(usize::from(u16::MAX)), room).is_none()
    }

    /// How many columns tell the rows apart, and so stand in each part of a table that is too wide.
    fn key_columns(&self) -> usize {
        if self.rows.windows(2).any(|pair| pair[0][0].text == pair[1][0].text) { 2 } else { 1 }
    }

    fn keeping(&self, is_kept: impl Fn(usize) -> bool) -> Self {
        let columns: Vec<usize> = (0..self.header.len()).filter(|column| is_kept(*column)).collect();
        Self {
            header: columns.iter().map(|column| self.header[*column].clone()).collect(),
            rows: self
                .rows
                .iter()
                .map(|row| columns.iter().map(|column| row[*column].clone()).collect())
                .collect(),
        }
    }

    /// Each column's own width, with the widest of those that may be cut narrowed until all fit.
    fn widths(&self, room: usize) -> Vec<usize> {
        let cells = |column: usize| self.rows.iter().map(move |row| &row[column]);
        let natural = |column: usize| {
            let texts = cells(column).map(|cell| &cell.text).chain([&self.header[column]]);
            texts.map(|text| measure_text_width(&clip(text, room))).max().unwrap_or(0)
        };
        let mut widths: Vec<usize> = (0..self.header.len()).map(natural).collect();
        let flexible: Vec<usize> =
            (0..widths.len()).filter(|column| cells(*column).any(|cell| cell.may_cut)).collect();
        while widths.iter().map(|width| width + 2).sum::<usize>() > room + 2 {
            match flexible.iter().max_by_key(|column| widths[**column]) {
                Some(&widest) if widths[widest] > NARROWEST => widths[widest] -= 1,
                _ => break,
            }
        }
        widths
    }
}

/// The first column that does not fit.
fn overflow(widths: &[usize], room: usize) -> Option<usize> {
    (0..widths.len()).find(|last| widths[..=*last].iter().map(|width| width + 2).sum::<usize>() > room + 2)
}
