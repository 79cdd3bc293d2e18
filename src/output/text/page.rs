//! Paragraphs and tables that fit the screen. Every text passes through here, and is made harmless.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::text::printable;

pub(crate) const PLAIN: Style = Style::new();
pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const ACCENT: Style = AnsiColor::Cyan.on_default();

/// Longer lines of prose are hard to read, however wide the screen.
const WIDEST_PROSE: usize = 120;
const NARROWEST: usize = 40;

/// What text is laid out for.
#[derive(Clone, Copy, Debug)]
pub struct Screen {
    /// In columns.
    pub width: usize,
    /// Whether to write ANSI colours.
    pub colour: bool,
}

impl Default for Screen {
    fn default() -> Self {
        Self { width: 160, colour: false }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Cell {
    text: String,
    style: Style,
    /// Whether the end of it says more than the start, as with a method's name.
    keep_end: bool,
}

impl Cell {
    pub(crate) fn new(text: impl AsRef<str>, style: Style) -> Self {
        Self { text: printable(text.as_ref()).into_owned(), style, keep_end: false }
    }

    pub(crate) fn plain(text: impl AsRef<str>) -> Self {
        Self::new(text, PLAIN)
    }

    /// A name, which loses its middle if it is too long.
    pub(crate) fn name(text: impl AsRef<str>, style: Style) -> Self {
        Self { keep_end: true, ..Self::new(text, style) }
    }

    pub(crate) fn width(&self) -> usize {
        self.text.width()
    }

    pub(crate) fn cut_to(&self, width: usize) -> String {
        if self.width() <= width {
            return self.text.clone();
        }
        let take = |chars: &mut dyn Iterator<Item = char>, mut room: usize| -> Vec<char> {
            chars
                .take_while(|c| {
                    room.checked_sub(c.width().unwrap_or(0)).inspect(|&left| room = left).is_some()
                })
                .collect()
        };
        let room = width.saturating_sub(1);
        // Parameters say least, so they go first.
        let path =
            self.text.find('(').filter(|&at| at > 0).map_or(&*self.text, |at| &self.text[..=at]);
        let tail_room = if self.keep_end && path.width() > room { room * 2 / 3 } else { 0 };
        let head = take(&mut self.text.chars(), room - tail_room);
        let tail = take(&mut path.trim_end_matches('(').chars().rev(), tail_room);
        head.into_iter().chain((width > 0).then_some('…')).chain(tail.into_iter().rev()).collect()
    }
}

/// How a column takes its place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Column {
    /// Figures, which are never cut. If they do not fit, the last such columns are left out.
    Right,
    Left,
    /// Gives way when the table is too wide.
    Flexible,
}

pub(crate) struct Page {
    text: String,
    screen: Screen,
}

impl Page {
    pub(crate) fn new(screen: Screen) -> Self {
        Self {
            text: String::new(),
            screen: Screen { width: screen.width.max(NARROWEST), ..screen },
        }
    }

    pub(crate) fn width(&self) -> usize {
        self.screen.width
    }

    pub(crate) fn height(&self) -> usize {
        self.text.lines().count()
    }

    pub(crate) fn finish(self) -> String {
        self.text
    }

    pub(crate) fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    /// A bold title, and a dim remark beside it.
    pub(crate) fn heading(&mut self, title: &str, remark: &str) {
        self.gap();
        let (title, remark) = (Cell::new(title, BOLD), Cell::new(remark, DIM));
        if title.width() + 2 + remark.width() <= self.width() {
            return self.line(
                &[(&title, title.width(), Column::Left), (&remark, remark.width(), Column::Left)],
                0,
                2,
            );
        }
        self.paragraph("", &title.text, BOLD);
        if !remark.text.is_empty() {
            self.paragraph("", &remark.text, DIM);
        }
    }

    /// Wraps `text`, with `lead` before its first line and as much space before the others.
    pub(crate) fn paragraph(&mut self, lead: &str, text: &str, style: Style) {
        let options = textwrap::Options::new(
            if self.width() == usize::MAX { usize::MAX } else { self.width().min(WIDEST_PROSE) }
                .saturating_sub(lead.width())
                .max(1),
        );
        // A number stays with its percent sign, and an option in one piece.
        let text = printable(text).replace(" %", "\u{a0}%");
        for (number, line) in
            textwrap::wrap(&text, options.word_splitter(textwrap::WordSplitter::NoHyphenation))
                .iter()
                .enumerate()
        {
            let _ = write!(
                self.text,
                "{:1$}",
                if number == 0 { lead } else { "" },
                lead.chars().count()
            );
            self.styled(&line.replace("\u{a0}%", " %"), style);
            self.text.push('\n');
        }
    }

    /// Rows may have fewer cells than there are columns. An empty column takes no room.
    pub(crate) fn table(&mut self, columns: &[Column], rows: &[Vec<Cell>]) {
        const INDENT: usize = 2;
        const GUTTER: usize = 2;
        const LEAST_FLEXIBLE: usize = 16;
        let widest = |column: usize| {
            rows.iter().filter_map(|row| row.get(column)).map(Cell::width).max().unwrap_or(0)
        };
        let mut widths: Vec<usize> = (0..columns.len()).map(widest).collect();
        let total = |widths: &[usize]| {
            INDENT
                + widths
                    .iter()
                    .filter(|&&width| width > 0)
                    .map(|width| width + GUTTER)
                    .sum::<usize>()
                    .saturating_sub(GUTTER)
        };
        let least = |widths: &[usize]| -> Vec<usize> {
            widths
                .iter()
                .zip(columns)
                .map(
                    |(&width, &column)| {
                        if column == Column::Flexible { width.min(LEAST_FLEXIBLE) } else { width }
                    },
                )
                .collect()
        };
        let mut left_out = false;
        while total(&least(&widths)) > self.width() {
            let Some(last) =
                (1..columns.len()).rev().find(|&at| columns[at] == Column::Right && widths[at] > 0)
            else {
                break;
            };
            (widths[last], left_out) = (0, true);
        }
        widths.iter_mut().for_each(|width| *width = self.width().min(*width));
        for _ in self.width()..total(&widths) {
            let flexible =
                widths.iter_mut().zip(columns).filter(|(_, column)| **column == Column::Flexible);
            if let Some((width, _)) = flexible.max_by_key(|(width, _)| **width) {
                *width = width.saturating_sub(1);
            }
        }
        for row in rows {
            let cells = row
                .iter()
                .zip(&widths)
                .zip(columns)
                .map(|((cell, &width), &column)| (cell, width, column));
            self.line(&cells.collect::<Vec<_>>(), INDENT, GUTTER);
        }
        if left_out {
            self.paragraph("  ", "Some columns do not fit; widen the terminal to see them.", DIM);
        }
    }

    /// Cells in the given widths, cut off at the edge of the screen.
    pub(crate) fn line(&mut self, cells: &[(&Cell, usize, Column)], indent: usize, gutter: usize) {
        let (mut position, mut written) = (indent, 0);
        for &(cell, width, column) in cells.iter().filter(|(_, width, _)| *width > 0) {
            let room = width.min(self.width().saturating_sub(position));
            let text = cell.cut_to(room);
            if !text.trim_end().is_empty() {
                let text = text.trim_end();
                let start = position
                    + if column == Column::Right { room.saturating_sub(text.width()) } else { 0 };
                self.text.extend(std::iter::repeat_n(' ', start.saturating_sub(written)));
                self.styled(text, cell.style);
                written = start + text.width();
            }
            position += width + gutter;
        }
        self.text.push('\n');
    }

    fn styled(&mut self, text: &str, style: Style) {
        let style = if self.screen.colour { style } else { PLAIN };
        let _ = write!(self.text, "{style}{text}{style:#}");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_names_lose_their_parameters_and_then_their_middle() {
        let name = Cell::name("Oddities.计算计算计算(int, long)", PLAIN);
        assert_eq!(name.cut_to(26), "Oddities.计算计算计算(int…");
        assert_eq!(name.cut_to(13), "Oddi…计算计算");
    }
}
