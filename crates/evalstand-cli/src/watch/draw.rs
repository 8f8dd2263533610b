//! Draws one frame of the watch screen: the state of the pass, a body, and the keys.

use evalstand::Exit;
use evalstand::internal::report;
use evalstand::internal::report::{Line, Tone, clip, width_of, wrap};
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;

use super::board::Scoreboard;
use super::rows::Mark;
use super::schedule::Schedule;
use super::table::{self, TableLine};
use super::view::{Mode, View};
use crate::terminal;

const TABLE_KEYS: &[[&str; 2]] = &[
    ["↵", "open"],
    ["f", "filter"],
    ["/", "search"],
    ["r", "re-run"],
    ["c", "compare"],
    ["h", "history"],
    ["y", "copy id"],
];
const CASE_KEYS: &[[&str; 2]] = &[
    ["esc", "back"],
    ["←→", "case"],
    ["tab", "node"],
    ["↵", "open node"],
    ["↑↓", "scroll"],
    ["y", "copy id"],
];
const PAGE_KEYS: &[[&str; 2]] = &[["esc", "back"], ["↑↓", "scroll"]];
/// These are shown however narrow the screen is.
const LAST_KEYS: &[[&str; 2]] = &[["?", "help"], ["q", "quit"]];

pub(super) fn draw(frame: &mut Frame, view: &mut View, schedule: &Schedule) {
    let (area, board) = (frame.area(), &schedule.board);
    let (width, height) = (usize::from(area.width), usize::from(area.height));
    view.relist(board);
    if matches!(view.mode, Mode::Case(_)) && view.selected(board).is_none() {
        view.mode = Mode::Table;
    }
    let mut head = vec![title(schedule, width)];
    match board.findings.as_deref() {
        // Its end says what to do, and there is nothing else to read.
        Some([only]) if only.exit_code == Exit::Refused => {
            let parts =
                [(Tone::Bad, Exit::Refused.as_str()), (Tone::Plain, ": "), (Tone::Plain, &only.message)];
            head.extend(wrap(&parts, width).into_iter().take(height / 3));
        }
        _ => head.push(state(board, width)),
    }
    if matches!(view.mode, Mode::Table | Mode::Search) {
        head.extend(worsened(board));
        head.extend(alerts(schedule, width, height / 3));
    }
    head.push(vec![(Tone::Dim, "─".repeat(width))]);
    view.height = height.saturating_sub(head.len() + 1);
    let (body, place) = match view.mode {
        Mode::Table | Mode::Search => rows(view, board, width),
        Mode::Case(_) => case(view, board, width),
        Mode::Page(topic) => {
            view.ask_for(topic, width, schedule);
            let page = view.page.as_deref().unwrap_or_default();
            scrolled(vec![(Tone::Strong, topic.title().into())], page, None, &mut view.scroll, view.height)
        }
    };
    let mut lines: Vec<TableLine> = head.into_iter().map(|line| (line, false)).chain(body).collect();
    lines.resize(height.saturating_sub(1), TableLine::default());
    lines.push((footer(view, place, width), false));
    for ((line, is_selected), row) in lines.iter().zip(area.rows()) {
        put(frame, row, line, *is_selected);
    }
}

fn put(frame: &mut Frame, area: Rect, line: &Line, is_selected: bool) {
    let (buffer, mut x) = (frame.buffer_mut(), area.x);
    for (tone, text) in cut(line, area.width.into()) {
        let style = match tone {
            // Colours would become patches of background.
            _ if is_selected => Style::new(),
            Tone::Bad if !console::colors_enabled() => Style::new().underlined(),
            _ => terminal::style(tone),
        };
        x = buffer.set_stringn(x, area.y, text, usize::from(area.right() - x), style).0;
    }
    if is_selected {
        buffer.set_style(area, Style::new().reversed());
    }
}

/// `line` made inert, and cut to `width` columns.
fn cut(line: &Line, mut width: usize) -> Line {
    let mut parts = Line::new();
    for (tone, text) in line {
        if width > 0 {
            parts.push((*tone, clip(text, width)));
            width =
                width.saturating_sub(parts.last().map_or(0, |(_, text)| console::measure_text_width(text)));
        }
    }
    parts
}

/// `left`, with `right` against the other edge.
fn spread(left: &Line, right: Line, width: usize) -> Line {
    let room = width.saturating_sub(width_of(&right));
    let left = cut(left, room.saturating_sub(1));
    let gap = " ".repeat(room.saturating_sub(width_of(&left)));
    [left, vec![(Tone::Plain, gap)], right].concat()
}

fn title(schedule: &Schedule, width: usize) -> Line {
    let left = vec![(Tone::Strong, "evalstand watch  ".into()), (Tone::Plain, schedule.title())];
    spread(&left, vec![(Tone::Dim, report::spend(&schedule.board.pass.usage))], width)
}

/// The progress of the pass, or its verdict.
fn state(board: &Scoreboard, width: usize) -> Line {
    let pass = &board.pass;
    match (board.findings.as_deref(), pass.began) {
        (None, None) => vec![(Tone::Dim, "loading the evals…".into())],
        (None, Some(began)) => report::progress(pass.done, pass.planned, began.elapsed(), width / 3),
        (Some([]), _) => {
            let (tone, word, text) = board.summary().ending().unwrap_or_default();
            vec![(tone, word.into()), (Tone::Plain, format!(": {text}"))]
        }
        (Some([first, rest @ ..]), _) => {
            // The problems come below the verdict here.
            let message = first.message.trim_end_matches(", shown above");
            let line = vec![
                (first.exit_code.into(), first.exit_code.as_str().into()),
                (Tone::Plain, format!(": {message}")),
            ];
            let more = match rest.len() {
                0 if width_of(&line) < width => String::new(),
                0 => "p shows all".into(),
                more => format!("p shows {more} more"),
            };
            spread(&line, vec![(Tone::Dim, more)], width)
        }
    }
}

/// What the pass made worse, which a verdict that was bad before, or is still good, does not tell.
fn worsened(board: &Scoreboard) -> Option<Line> {
    let each = board.pass.worsened.iter().map(|it| {
        format!("{} of {}", report::count(it.results, "result"), board.evals[it.eval].info.title())
    });
    let text = each.reduce(|all, next| format!("{all}, {next}"))?;
    Some(vec![(Tone::Bad, "Worse than before".into()), (Tone::Plain, format!(": {text}"))])
}

/// Problems and notes, in at most `room` lines.
fn alerts(schedule: &Schedule, width: usize, room: usize) -> Vec<Line> {
    let pass = &schedule.board.pass;
    let mut lines = Vec::new();
    for problem in pass.problems.iter().take(room) {
        let message = &problem.failure.message;
        let message = &message[..message.floor_char_boundary(4 * width * room)];
        lines.extend(wrap(
            &[(Tone::Strong, &problem.place), (Tone::Plain, "  "), (Tone::Warning, message)],
            width,
        ));
        lines.extend(
            problem
                .failure
                .frames
                .iter()
                .flat_map(|it| it.lines())
                .map(|it| vec![(Tone::Dim, format!("  {it}"))]),
        );
    }
    lines.extend(pass.skipped.iter().map(|file| vec![(Tone::Dim, file.to_string())]));
    lines.extend(pass.notes.iter().map(|note| vec![(Tone::Warning, note.clone())]));
    lines.extend(schedule.passed_over().map(|text| vec![(Tone::Warning, text)]));
    if !pass.printed.is_empty() {
        lines.push(vec![(Tone::Dim, "some text was printed outside any case; p shows it".into())]);
    }
    if lines.len() > room {
        lines.truncate(room.saturating_sub(1));
        lines.push(vec![(Tone::Dim, "  … p shows the rest".into())]);
    }
    lines
}

fn rows(view: &mut View, board: &Scoreboard, width: usize) -> (Vec<TableLine>, String) {
    if !view.listed.is_empty() {
        let lines = table::lines(view, board, width, view.height);
        return (lines, format!("{}/{}", view.cursor + 1, view.listed.len()));
    }
    let text = match () {
        () if !view.search.is_empty() => "No result matches. Esc clears the search.",
        () if board.findings.is_none() => "",
        () if view.only_attention && !board.evals.is_empty() => {
            "No result needs attention. f shows them all."
        }
        () if view.is_once => "No results.",
        () => "No results. Saving a file starts the next pass.",
    };
    (vec![(vec![(Tone::Dim, text.into())], false)], String::new())
}

fn case(view: &mut View, board: &Scoreboard, width: usize) -> (Vec<TableLine>, String) {
    let (Some((eval, row)), Mode::Case(case)) = (view.selected(board), &mut view.mode) else {
        return Default::default();
    };
    let (tone, status) = table::status(eval, row);
    let mut heading = vec![
        (tone, format!("{status} ")),
        (Tone::Strong, eval.name_of(row)),
        (Tone::Dim, format!("  in {}", eval.info.title())),
    ];
    if row.status.is_some() {
        let facts = [report::Cell::of_latency(&row.result), report::Cell::of_cost(&row.result)];
        heading.extend(
            facts.iter().filter(|it| !it.text.is_empty()).map(|it| (Tone::Dim, format!(" · {}", it.text))),
        );
    }
    heading.extend(row.mark.map(|mark| {
        let (tone, symbol) = table::symbol(mark);
        let word = match mark {
            Mark::Worse => "worse",
            Mark::Better => "better",
            Mark::Changed => "changed",
            Mark::Edited => "edited",
            Mark::New => "new",
        };
        (tone, format!("  {symbol} {word}"))
    }));
    case.lay_out(row, width);
    let (page, room) = (&case.page, view.height.saturating_sub(2).max(1));
    let node = page.nodes.get(case.node).copied();
    if let Some(first) = node.filter(|_| std::mem::take(&mut case.seeks_node)) {
        let end = page.nodes.get(case.node + 1).copied().unwrap_or(page.lines.len());
        view.scroll = view.scroll.max(end.saturating_sub(room)).min(first);
    }
    if row.status.is_none() {
        view.scroll = page.lines.len().saturating_sub(room);
    }
    scrolled(heading, &page.lines, node, &mut view.scroll, view.height)
}

/// The part of `lines` that fits under `heading`, and how far down that is.
fn scrolled(
    heading: Line,
    lines: &[Line],
    selected: Option<usize>,
    scroll: &mut usize,
    height: usize,
) -> (Vec<TableLine>, String) {
    let room = height.saturating_sub(2);
    *scroll = lines.len().saturating_sub(room).min(*scroll);
    let shown = lines.iter().enumerate().skip(*scroll).take(room);
    let shown = shown.map(|(index, line)| (line.clone(), Some(index) == selected));
    let place =
        if lines.len() > room { format!("{}%", 100 * (*scroll + room) / lines.len()) } else { String::new() };
    ([(heading, false), TableLine::default()].into_iter().chain(shown).collect(), place)
}

fn footer(view: &View, place: String, width: usize) -> Line {
    let is_table = matches!(view.mode, Mode::Table | Mode::Search);
    let mut right = Line::new();
    right.extend((is_table && view.only_attention).then(|| (Tone::Warning, "needs attention  ".into())));
    if matches!(view.mode, Mode::Table) && !view.search.is_empty() {
        right.push((Tone::Warning, format!("/{}  ", clip(&view.search, width / 4))));
    }
    right.push((Tone::Dim, place));
    let keys = match (&view.flash, &view.mode) {
        (Some(flash), _) => return spread(&vec![(Tone::Good, flash.clone())], right, width),
        (_, Mode::Search) => {
            return spread(&vec![(Tone::Strong, format!("/{}▏", view.search))], right, width);
        }
        (_, Mode::Table) => TABLE_KEYS,
        (_, Mode::Case(_)) => CASE_KEYS,
        (_, Mode::Page(_)) => PAGE_KEYS,
    };
    let hints = |count: usize| -> Line {
        let hint =
            |[key, use_]: &[&str; 2]| [(Tone::Strong, key.to_string()), (Tone::Dim, format!(" {use_}  "))];
        keys[..count].iter().chain(LAST_KEYS).flat_map(hint).collect()
    };
    let fitting = (0..=keys.len()).rev().map(hints).find(|line| width_of(line) + width_of(&right) < width);
    spread(&fitting.unwrap_or_default(), right, width)
}
