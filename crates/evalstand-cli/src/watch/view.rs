//! [`View`]: what the user is looking at, and how keys change that.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::mpsc::Sender;

use crossterm::event::{Event, KeyCode, KeyEventKind, KeyModifiers, MouseEventKind};
use evalstand::Exit;
use evalstand::internal::report::{CasePage, Line};
use evalstand_core::CaseResult;
use evalstand_core::event::RunKey;
use evalstand_history::browse::simplified;

use super::Message;
use super::board::Scoreboard;
use super::pages::{self, Topic};
use super::rows::{EvalRows, Place, Row};
use super::schedule::Schedule;

const WHEEL_STEP: isize = 3;

/// What a key asks of the loop.
pub enum Request {
    Nothing,
    Redraw,
    Rerun,
    Copy(String),
    Quit(Exit),
}

#[derive(Default)]
pub enum Mode {
    #[default]
    Table,
    /// The table, while a search is typed.
    Search,
    Case(OpenCase),
    Page(Topic),
}

#[derive(Default)]
pub struct OpenCase {
    /// The trace node that Enter opens.
    pub node: usize,
    open: HashSet<usize>,
    pub page: CasePage,
    /// The result and the width that `page` was laid out for.
    laid_out: Option<(Arc<CaseResult>, usize)>,
    /// Whether the next frame must scroll to the node.
    pub seeks_node: bool,
}

pub(super) struct View {
    pub mode: Mode,
    pub is_once: bool,
    pub only_attention: bool,
    pub search: String,
    /// The rows that the filters leave, each as the index of its eval and its place there.
    pub listed: Vec<(usize, Place)>,
    /// The selected row's index in `listed`, and that of the first row on the screen.
    pub cursor: usize,
    pub top: usize,
    /// How many of the columns after the output are scrolled away.
    pub shift: usize,
    /// The first line of a case or a page that is on the screen.
    pub scroll: usize,
    /// How many lines the last frame had room for.
    pub height: usize,
    /// Shown in place of the keys, until the next one.
    pub flash: Option<String>,
    /// The lines of the page, once they are worked out.
    pub page: Option<Vec<Line>>,
    /// The row that the user chose. Until there is one, the cursor is on what got worse, or at the top.
    chosen: Option<(RunKey, Place, String)>,
    /// The revision of the board that `listed` was made from.
    listed_at: Option<u64>,
    /// How many pages were asked for, and at what width the latest was, while it is up to date.
    asked: (u32, Option<usize>),
    sender: Sender<Message>,
}

impl View {
    pub fn new(sender: Sender<Message>, is_once: bool) -> Self {
        let (mode, only_attention, search, listed, cursor, top, shift, scroll) = Default::default();
        let (height, flash, page, chosen, listed_at, asked) = Default::default();
        Self {
            mode,
            is_once,
            only_attention,
            search,
            listed,
            cursor,
            top,
            shift,
            scroll,
            height,
            flash,
            page,
            chosen,
            listed_at,
            asked,
            sender,
        }
    }

    pub fn press(&mut self, input: &Event, schedule: &Schedule) -> Request {
        let board = &schedule.board;
        let key = match input {
            Event::Key(key) if key.kind != KeyEventKind::Release => key,
            Event::Mouse(mouse) if mouse.kind == MouseEventKind::ScrollDown => {
                return self.step(WHEEL_STEP, board);
            }
            Event::Mouse(mouse) if mouse.kind == MouseEventKind::ScrollUp => {
                return self.step(-WHEEL_STEP, board);
            }
            Event::Resize(..) => return Request::Redraw,
            _ => return Request::Nothing,
        };
        self.flash = None;
        let page = self.height.saturating_sub(3).max(1).cast_signed();
        match (&mut self.mode, key.code) {
            // Windows reports AltGr as Control with Alt.
            (_, KeyCode::Char(letter)) if key.modifiers == KeyModifiers::CONTROL => {
                return if letter == 'c' { Request::Quit(Exit::Interrupted) } else { Request::Nothing };
            }
            (Mode::Search, KeyCode::Char(letter)) => self.refilter(|view| view.search.push(letter)),
            (Mode::Search, KeyCode::Backspace) => self.refilter(|view| view.search.pop()),
            (Mode::Search, KeyCode::Enter)
            | (Mode::Case(_) | Mode::Page(_), KeyCode::Esc | KeyCode::Backspace) => {
                self.mode = Mode::Table;
            }
            (Mode::Table, KeyCode::Esc) if self.search.is_empty() => {
                self.refilter(|view| view.only_attention = false)
            }
            (_, KeyCode::Esc) => self.refilter(|view| (view.mode, view.search) = Default::default()),
            (_, KeyCode::Down | KeyCode::Char('j')) => return self.step(1, board),
            (_, KeyCode::Up | KeyCode::Char('k')) => return self.step(-1, board),
            (_, KeyCode::PageDown | KeyCode::Char(' ')) => return self.step(page, board),
            (_, KeyCode::PageUp) => return self.step(-page, board),
            (_, KeyCode::End | KeyCode::Char('G')) => return self.step(isize::MAX, board),
            (_, KeyCode::Home | KeyCode::Char('g')) => return self.step(isize::MIN, board),
            (Mode::Table, KeyCode::Right) => self.shift += 1,
            (Mode::Table, KeyCode::Left) => self.shift = self.shift.saturating_sub(1),
            (Mode::Table, KeyCode::Enter) => self.open_case(0, board),
            (Mode::Case(_), KeyCode::Right) => self.open_case(1, board),
            (Mode::Case(_), KeyCode::Left) => self.open_case(-1, board),
            (Mode::Case(case), KeyCode::Enter | KeyCode::Tab | KeyCode::BackTab) => case.press(key.code),
            (_, KeyCode::Char('f')) => {
                self.refilter(|view| (view.mode, view.only_attention) = (Mode::Table, !view.only_attention))
            }
            (_, KeyCode::Char('/')) => {
                self.refilter(|view| (view.mode, view.search) = (Mode::Search, String::new()))
            }
            (_, KeyCode::Char('r')) => return Request::Rerun,
            (_, KeyCode::Char('q')) => return Request::Quit(Exit::Passed),
            (_, KeyCode::Char('y')) => {
                self.relist(board);
                if let Some((_, row)) = self.selected(board) {
                    self.flash = Some(format!("copied {}", row.result.case.id));
                    return Request::Copy(row.result.case.id.clone());
                }
            }
            (_, KeyCode::Char(letter)) => {
                Topic::of_key(letter).into_iter().for_each(|topic| self.toggle(topic))
            }
            _ => {}
        }
        Request::Redraw
    }

    /// Brings `listed` and the cursor up to date with the board.
    pub fn relist(&mut self, board: &Scoreboard) {
        if self.listed_at.replace(board.revision) == Some(board.revision) {
            return;
        }
        let search = simplified(&self.search);
        self.listed.clear();
        for (index, eval) in board.evals.iter().enumerate() {
            let is_named = simplified(&eval.info.title()).contains(&search);
            let is_left =
                |row: &Row| (!self.only_attention || row.needs_attention()) && (is_named || row.has(&search));
            self.listed
                .extend(eval.rows.iter().filter(|(_, row)| is_left(row)).map(|(place, _)| (index, *place)));
        }
        let worst = board.pass.worsened.first().filter(|_| self.chosen.is_none());
        let chosen = self.find_chosen(board).or(worst.map(|it| (it.eval, it.first)));
        let cursor = chosen.map_or(if self.chosen.is_some() { self.cursor } else { 0 }, |chosen| {
            self.listed.partition_point(|listed| *listed < chosen)
        });
        self.cursor = cursor.min(self.listed.len().saturating_sub(1));
        if worst.is_some() {
            self.top = self.cursor;
        }
    }

    /// The row under the cursor. An open case stays selected when the filters no longer list it.
    pub fn selected<'a>(&self, board: &'a Scoreboard) -> Option<(&'a EvalRows, &'a Row)> {
        let is_open = matches!(self.mode, Mode::Case(_));
        let (eval, place) = if is_open { self.find_chosen(board)? } else { *self.listed.get(self.cursor)? };
        Some((&board.evals[eval], board.evals[eval].rows.get(&place)?))
    }

    /// Has the page worked out anew, if it is not up to date.
    pub fn ask_for(&mut self, topic: Topic, width: usize, schedule: &Schedule) {
        if self.asked.1.replace(width) != Some(width) {
            self.asked.0 += 1;
            let (number, sender, work) =
                (self.asked.0, self.sender.clone(), pages::prepare(topic, schedule, width));
            // Comparing 100,000 results must not hold up a key.
            std::thread::spawn(move || sender.send(Message::Page(number, work())).is_ok());
        }
    }

    pub fn fill(&mut self, number: u32, lines: Vec<Line>) {
        if number == self.asked.0 {
            self.page = Some(lines);
        }
    }

    /// A pass has ended, so the page says something else now.
    pub fn outdate(&mut self) {
        self.asked.1 = None;
    }

    /// The chosen case, which an edit may have moved.
    fn find_chosen(&self, board: &Scoreboard) -> Option<(usize, Place)> {
        let (key, place, id) = self.chosen.as_ref()?;
        let index = board.evals.iter().position(|eval| eval.key == *key)?;
        let is_it = |(at, row): &(&Place, &Row)| row.result.case.id == *id && at.1 == place.1;
        let rows = &board.evals[index].rows;
        rows.get_key_value(place)
            .filter(is_it)
            .or_else(|| rows.iter().find(is_it))
            .map(|(at, _)| (index, *at))
    }

    fn refilter<T>(&mut self, change: impl FnOnce(&mut Self) -> T) {
        change(self);
        (self.listed_at, self.top) = (None, 0);
    }

    fn step(&mut self, lines: isize, board: &Scoreboard) -> Request {
        match self.mode {
            Mode::Table | Mode::Search => self.choose(lines, board),
            Mode::Case(_) | Mode::Page(_) => self.scroll = self.scroll.saturating_add_signed(lines),
        }
        Request::Redraw
    }

    fn choose(&mut self, rows: isize, board: &Scoreboard) {
        self.relist(board);
        self.cursor = self.cursor.saturating_add_signed(rows).min(self.listed.len().saturating_sub(1));
        self.chosen = self.listed.get(self.cursor).map(|(eval, place)| {
            let eval = &board.evals[*eval];
            (eval.key, *place, eval.rows[place].result.case.id.clone())
        });
    }

    fn open_case(&mut self, rows: isize, board: &Scoreboard) {
        self.choose(rows, board);
        (self.mode, self.scroll) =
            (self.chosen.as_ref().map_or(Mode::Table, |_| Mode::Case(OpenCase::default())), 0);
    }

    fn toggle(&mut self, topic: Topic) {
        let is_shown = matches!(self.mode, Mode::Page(shown) if shown == topic);
        self.mode = if is_shown { Mode::Table } else { Mode::Page(topic) };
        (self.scroll, self.page, self.asked) = (0, None, (self.asked.0 + 1, None));
    }
}

impl OpenCase {
    /// Lays the page out, unless that is done.
    pub fn lay_out(&mut self, row: &Row, width: usize) {
        if self.laid_out.as_ref().is_none_or(|(result, at)| !Arc::ptr_eq(result, &row.result) || *at != width)
        {
            self.page = match row.status {
                Some(_) => CasePage::new(&row.result, row.before.as_deref(), &self.open, width),
                None => CasePage::of_streamed(&row.result.output, width),
            };
            self.laid_out = Some((row.result.clone(), width));
        }
    }

    fn press(&mut self, key: KeyCode) {
        let nodes = self.page.nodes.len().max(1);
        match key {
            KeyCode::Tab => self.node = (self.node + 1) % nodes,
            KeyCode::BackTab => self.node = (self.node + nodes - 1) % nodes,
            _ => (self.open, self.laid_out) = (&self.open ^ &HashSet::from([self.node]), None),
        }
        self.seeks_node = true;
    }
}
