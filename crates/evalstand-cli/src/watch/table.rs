//! The table of the watch screen: each eval's figures and column titles, then its rows.

use console::measure_text_width;
use evalstand::internal::report::{Cell, Line, Tone, clip};
use evalstand_core::{Status, value};

use super::board::Scoreboard;
use super::rows::{EvalRows, Mark, Row};
use super::view::View;

const GAP: usize = 2;
/// The cursor and the mark, with a space after them.
const GUTTER: usize = 3;
/// Case, status and output are always shown.
const OUTPUT: usize = 2;
const NARROWEST_OUTPUT: usize = 16;
const WIDEST: usize = 24;

/// One line, and whether it is the selected row.
pub type TableLine = (Line, bool);

/// At most `height` lines, scrolled so that the cursor is among them.
pub(super) fn lines(view: &mut View, board: &Scoreboard, width: usize, height: usize) -> Vec<TableLine> {
    view.top = view.top.clamp(view.cursor.saturating_sub(height), view.cursor);
    let (listed, length) = (&view.listed, view.listed.len());
    let headings: Vec<_> = board.evals.iter().map(|eval| heading(eval, width, height / 4)).collect();
    // An eval's first row on the screen brings a heading, column titles and, further down, a gap.
    let end_from = |top: usize| {
        let mut used = 0;
        let fits = |index: &usize| {
            let eval = listed[*index].0;
            let above = headings[eval].len() + 1;
            used += 1 + if *index == top {
                above
            } else {
                (1 + above) * usize::from(eval != listed[index - 1].0)
            };
            used <= height || *index == top
        };
        top + (top..length).take_while(fits).count()
    };
    while view.top < view.cursor && end_from(view.top) <= view.cursor {
        view.top += 1;
    }
    while view.top > 0 && end_from(view.top - 1) == length {
        view.top -= 1;
    }
    let (mut lines, mut index, mut most_shift) = (Vec::new(), view.top, 0);
    for group in listed[view.top..end_from(view.top)].chunk_by(|a, b| a.0 == b.0) {
        let eval = &board.evals[group[0].0];
        let rows: Vec<&Row> = group.iter().map(|(_, place)| &eval.rows[place]).collect();
        let grid = Grid::new(eval, &rows, width, view.shift);
        most_shift = most_shift.max(grid.shift);
        lines.extend((!lines.is_empty()).then(Default::default));
        lines.extend(headings[group[0].0].iter().cloned().chain([grid.titles()]).map(|line| (line, false)));
        for (row, cells) in rows.iter().zip(&grid.rows) {
            let is_selected = index == view.cursor;
            let (tone, mark) =
                row.mark.filter(|_| !eval.is_row_stale(row)).map_or((Tone::Plain, " "), symbol);
            let cursor = (Tone::Strong, if is_selected { "›" } else { " " }.into());
            let mut line = [vec![cursor, (tone, format!("{mark} "))], grid.line(cells)].concat();
            if eval.is_row_stale(row) {
                line.iter_mut().for_each(|(tone, _)| *tone = Tone::Dim);
            }
            lines.push((line, is_selected));
            index += 1;
        }
    }
    view.shift = most_shift;
    lines
}

pub fn symbol(mark: Mark) -> (Tone, &'static str) {
    match mark {
        Mark::Worse => (Tone::Bad, "▼"),
        Mark::Better => (Tone::Good, "▲"),
        Mark::Changed => (Tone::Warning, "~"),
        Mark::Edited => (Tone::Plain, "*"),
        Mark::New => (Tone::Plain, "+"),
    }
}

pub fn status(eval: &EvalRows, row: &Row) -> (Tone, &'static str) {
    match row.status {
        _ if eval.is_row_stale(row) => (Tone::Dim, "stale"),
        Some(status) => (status.into(), Status::as_str(status)),
        None => (Tone::Dim, "live"),
    }
}

/// The eval's name and figures, in one line or at most `height`.
fn heading(eval: &EvalRows, width: usize, height: usize) -> Vec<Line> {
    let mut lead = vec![(Tone::Strong, eval.info.title()), (Tone::Plain, "  ".into())];
    let mut lines;
    if eval.is_stale() {
        lead.push((Tone::Warning, format!("stale, from pass {}  ", eval.pass())));
        let bright = lead.len();
        lines = eval.running.lines(lead, None, width);
        lines.iter_mut().flatten().skip(bright).for_each(|(tone, _)| *tone = Tone::Dim);
    } else {
        // Failures go first, so a mean over part of a pass says nothing about a change.
        let before = eval.previous.as_ref().filter(|_| eval.run.is_some());
        lines = eval.running.lines(lead, before.map(|before| &before.running), width);
    }
    let last = height.clamp(1, lines.len()) - 1;
    if lines.drain(last + 1..).next().is_some() {
        lines[last].push((Tone::Dim, " …".into()));
    }
    lines
}

/// The cells of some rows of one eval, and the columns of them that fit.
struct Grid {
    titles: Vec<Cell>,
    rows: Vec<Vec<Cell>>,
    /// The index and the width of each column that is shown.
    shown: Vec<(usize, usize)>,
    shift: usize,
    has_more: bool,
}

impl Grid {
    fn new(eval: &EvalRows, rows: &[&Row], width: usize, shift: usize) -> Self {
        let mut scores: Vec<&str> = eval.running.names().collect();
        if scores.is_empty() {
            scores.extend(eval.info.scorer_names.iter().map(String::as_str));
        }
        let titles = ["case", "status", "output"].into_iter().chain(scores.iter().copied());
        let titles: Vec<&str> =
            titles.chain(["latency", "cost"]).chain(eval.columns.iter().map(|it| &**it)).collect();
        let rows: Vec<Vec<Cell>> = rows.iter().map(|row| cells(eval, row, &scores)).collect();

        let mut remembered = eval.widths.borrow_mut();
        let mut columns: Vec<(usize, usize)> = Vec::new();
        for (index, title) in titles.iter().enumerate() {
            let most = if index == OUTPUT { width } else { WIDEST.max(width / 4).min(width / 3) };
            let needed = rows.iter().map(|row| measure_text_width(&clip(&row[index].text, most))).max();
            let known = remembered.entry(format!("{index} {title}")).or_default();
            *known = needed.unwrap_or(0).max(*known);
            if *known > 0 || index <= OUTPUT {
                columns.push((index, measure_text_width(title).max(*known).min(most)));
            }
        }
        let wanted = columns[OUTPUT].1;
        columns[OUTPUT].1 = wanted.min(NARROWEST_OUTPUT);
        let used =
            |columns: &[(usize, usize)]| GUTTER + columns.iter().map(|(_, it)| it + GAP).sum::<usize>() - GAP;
        let mut shifted = 0;
        while shifted < shift && used(&columns) > width && columns.len() > OUTPUT + 2 {
            columns.remove(OUTPUT + 1);
            shifted += 1;
        }
        let has_more = used(&columns) > width;
        let room = width.saturating_sub(if has_more { GAP } else { 0 });
        while used(&columns) > room && columns.len() > OUTPUT + 1 {
            columns.pop();
        }
        columns[OUTPUT].1 = wanted.min(columns[OUTPUT].1 + room.saturating_sub(used(&columns)));
        let titles = titles.into_iter().map(|title| Cell::toned(title, Tone::Dim)).collect();
        Self { titles, rows, shown: columns, shift: shifted, has_more }
    }

    fn titles(&self) -> Line {
        let lead = (Tone::Strong, if self.shift > 0 { " ← " } else { "   " }.into());
        let more = self.has_more.then(|| (Tone::Strong, " →".into()));
        [lead].into_iter().chain(self.line(&self.titles)).chain(more).collect()
    }

    fn line(&self, cells: &[Cell]) -> Line {
        let padded = |(index, width): &(usize, usize)| {
            let text = clip(&cells[*index].text, *width);
            let (gap, rest) =
                (if *index > 0 { GAP } else { 0 }, width.saturating_sub(measure_text_width(&text)));
            (cells[*index].tone, format!("{:gap$}{text}{:rest$}", "", ""))
        };
        let mut line: Line = self.shown.iter().map(padded).collect();
        // Of a reply that is still arriving, the end is the news.
        if let Some((_, width)) = self.shown.get(OUTPUT).filter(|_| cells[1].text == "live") {
            line[OUTPUT].1 = format!("{:GAP$}{}", "", end_of(&cells[OUTPUT].text, *width));
        }
        line
    }
}

fn cells(eval: &EvalRows, row: &Row, scores: &[&str]) -> Vec<Cell> {
    let (result, (tone, word)) = (&row.result, status(eval, row));
    let mut cells = vec![eval.name_of(row).into(), Cell::toned(word, tone)];
    if row.status.is_none() {
        cells.push(value::display(&result.output).replace(['\n', '\t'], " ").into());
        cells.resize(cells.len() + scores.len() + 2 + eval.columns.len(), Cell::default());
        return cells;
    }
    cells.push(Cell::of_output(result));
    cells.extend(scores.iter().map(|name| {
        let cell = Cell::of_score(result.scores.iter().find(|score| score.name == *name));
        match row.score_mark(name).map(symbol) {
            Some((tone, mark)) if cell.tone == Tone::Plain => {
                Cell::toned(format!("{} {mark}", cell.text), tone)
            }
            Some((_, mark)) => Cell::toned(format!("{} {mark}", cell.text), cell.tone),
            None => cell,
        }
    }));
    cells.extend([Cell::of_latency(result), Cell::of_cost(result)]);
    let custom = |title: &String| result.columns.get(title).map(value::display).unwrap_or_default().into();
    cells.extend(eval.columns.iter().map(custom));
    cells
}

/// As much of the end of `text` as fits in `width` columns.
fn end_of(text: &str, width: usize) -> String {
    let text = evalstand::internal::report::inert(text);
    // An ellipsis takes one column, if there is to be one.
    let mut used = usize::from(measure_text_width(&text) > width);
    let mut fits = |letter: char| {
        used += measure_text_width(letter.encode_utf8(&mut [0; 4]));
        used <= width
    };
    match text.char_indices().rfind(|(_, letter)| !fits(*letter)) {
        Some((index, letter)) => format!("…{}", &text[index + letter.len_utf8()..]),
        None => text.into(),
    }
}
