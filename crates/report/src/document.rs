//! Headings, lines and tables, written once and shown as text, Markdown or HTML.
//!
//! A document holds no markup, so each writer escapes all of it and no name can be missed.

use itertools::Itertools;
use maud::{Markup, html};

use crate::escape::{markdown, plain};
use crate::words::count;

/// A sequence of blocks.
#[derive(Default)]
pub struct Document(Vec<Block>);

enum Block {
    Heading { level: usize, text: String },
    Lines(Vec<String>),
    List(Vec<String>),
    Table(Cells),
}

/// A table with a row for each of some items. It is built column by column.
pub struct Table<'a, T> {
    items: Vec<&'a T>,
    cells: Cells,
}

/// What a table says.
struct Cells {
    /// For each column, whether it holds numbers, and so is aligned to the right.
    is_number: Vec<bool>,
    /// The titles, then a row for each item.
    rows: Vec<Vec<String>>,
}

impl Document {
    pub(crate) fn title(&mut self, text: impl Into<String>) {
        self.0.push(Block::Heading { level: 2, text: text.into() });
    }

    pub(crate) fn heading(&mut self, text: impl Into<String>) {
        self.0.push(Block::Heading { level: 3, text: text.into() });
    }

    pub(crate) fn line(&mut self, line: impl Into<String>) {
        self.lines([line.into()]);
    }

    pub(crate) fn lines(&mut self, lines: impl IntoIterator<Item = String>) {
        self.0.push(Block::Lines(lines.into_iter().collect()));
    }

    pub(crate) fn list(&mut self, items: impl IntoIterator<Item = String>) {
        self.0.push(Block::List(items.into_iter().collect()));
    }

    pub(crate) fn table<T>(&mut self, table: Table<'_, T>) {
        self.0.push(Block::Table(table.cells));
    }

    /// Adds a table of some out of `all` things called `noun`, and says so if it lacks any.
    pub(crate) fn table_out_of<T>(&mut self, table: Table<'_, T>, all: usize, noun: &str) {
        let shown = table.items.len();
        self.table(table);
        self.cut(shown, all, noun);
    }

    pub(crate) fn cut(&mut self, shown: usize, all: usize, noun: &str) {
        if shown < all {
            self.line(format!("Showing {shown} of {}; --full shows all.", count(all, noun)));
        }
    }

    pub(crate) fn text(&self) -> String {
        self.join(|block| match block {
            Block::Heading { level, text } => {
                let text = plain(text).into_owned();
                let rule = if *level == 2 { "=" } else { "-" }.repeat(text.chars().count());
                vec![text, rule]
            }
            Block::Lines(lines) => lines.iter().map(|line| plain(line).into_owned()).collect(),
            Block::List(items) => items.iter().map(|item| format!("- {}", plain(item))).collect(),
            Block::Table(table) => table.text(),
        })
    }

    pub(crate) fn markdown(&self) -> String {
        self.join(|block| match block {
            Block::Heading { level, text } => {
                vec![format!("{} {}", "#".repeat(*level), markdown(text))]
            }
            Block::Lines(lines) => lines.iter().map(|line| markdown(line.trim())).collect(),
            Block::List(items) => {
                items.iter().map(|item| format!("- {}", markdown(item))).collect()
            }
            Block::Table(table) => table.markdown(),
        })
    }

    pub(crate) fn html(&self) -> Markup {
        html! {
            @for block in &self.0 {
                @match block {
                    Block::Heading { text, .. } => h2 { (plain(text)) },
                    Block::Lines(lines) => @for line in lines { p { (plain(line)) } },
                    Block::List(items) => ul { @for item in items { li { (plain(item)) } } },
                    Block::Table(table) => (table.html()),
                }
            }
        }
    }

    fn join(&self, lines_of: impl Fn(&Block) -> Vec<String>) -> String {
        let blocks = self.0.iter().map(lines_of).filter(|lines| !lines.is_empty());
        blocks.map(|lines| lines.join("\n") + "\n").join("\n")
    }
}

impl<'a, T> Table<'a, T> {
    /// A table of `items` that has no columns yet.
    pub fn of(items: impl IntoIterator<Item = &'a T>) -> Self {
        let items = Vec::from_iter(items);
        let rows = vec![Vec::new(); 1 + items.len()];
        Self { items, cells: Cells { is_number: Vec::new(), rows } }
    }

    /// Adds a column of words. A `cell` of `None` is a dash.
    pub fn left<C: Into<Option<String>>>(self, title: &str, cell: impl Fn(&T) -> C) -> Self {
        self.column(title, false, |item| cell(item).into())
    }

    /// Adds a column of numbers. A `cell` of `None` is a dash.
    pub fn right<C: Into<Option<String>>>(self, title: &str, cell: impl Fn(&T) -> C) -> Self {
        self.column(title, true, |item| cell(item).into())
    }

    fn column(mut self, title: &str, is_number: bool, cell: impl Fn(&T) -> Option<String>) -> Self {
        self.cells.is_number.push(is_number);
        self.cells.rows[0].push(title.to_owned());
        for (row, item) in self.cells.rows[1..].iter_mut().zip(&self.items) {
            row.push(cell(item).unwrap_or_else(|| "-".into()));
        }
        self
    }

    /// Takes the last column back if it has only dashes.
    pub(crate) fn unless_blank(mut self) -> Self {
        if self.cells.rows[1..].iter().all(|row| row.last().is_some_and(|cell| cell == "-")) {
            self.cells.is_number.pop();
            self.cells.rows.iter_mut().for_each(|row| drop(row.pop()));
        }
        self
    }

    /// Its lines for a terminal, with the columns aligned.
    pub fn text(&self) -> Vec<String> {
        self.cells.text()
    }
}

impl Cells {
    fn text(&self) -> Vec<String> {
        /// One long name should not pad every other row to its length.
        const WIDEST: usize = 120;
        let width = |column: usize| {
            let lengths = self.rows.iter().map(|row| plain(&row[column]).chars().count());
            lengths.max().unwrap_or(0).min(WIDEST)
        };
        let widths = Vec::from_iter((0..self.is_number.len()).map(width));
        let padded = |(column, cell): (usize, &String)| {
            let (cell, width) = (plain(cell), widths[column]);
            if self.is_number[column] {
                format!("{cell:>width$}")
            } else {
                format!("{cell:width$}")
            }
        };
        let lines = self.rows.iter().map(|row| row.iter().enumerate().map(padded).join("  "));
        lines.map(|line| line.trim_end().to_owned()).collect()
    }

    fn html(&self) -> Markup {
        html! {
            .scrolls { table {
                @for (nth, row) in self.rows.iter().enumerate() { tr {
                    @for (cell, is_number) in row.iter().zip(&self.is_number) {
                        @let class = is_number.then_some("number");
                        @if nth == 0 { th class=[class] { (plain(cell)) } }
                        @else { td class=[class] { (plain(cell)) } }
                    }
                } }
            } }
        }
    }

    fn markdown(&self) -> Vec<String> {
        let line = |row: &Vec<String>| row.iter().map(|cell| markdown(cell)).join(" | ");
        let mut lines = Vec::from_iter(self.rows.iter().map(line));
        lines
            .insert(1, self.is_number.iter().map(|&it| if it { "--:" } else { "---" }).join(" | "));
        lines.iter().map(|line| format!("| {line} |")).collect()
    }
}
