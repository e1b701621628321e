//! Headings, lines and tables, written once and shown as text, Markdown or HTML.
//!
//! A document holds no markup, so each writer escapes all of it and no name can be missed.

use maud::{Markup, html};

use crate::escape::{markdown, plain};

/// A sequence of blocks.
#[derive(Default)]
pub struct Document(Vec<Block>);

enum Block {
    Heading { level: usize, text: String },
    Lines(Vec<String>),
    List(Vec<String>),
    Table(Table),
}

/// A column's title and alignment.
#[derive(Clone, Copy)]
pub enum Column {
    /// For words.
    Left(&'static str),
    /// For numbers.
    Right(&'static str),
}

/// Rows of cells under titles.
pub struct Table {
    columns: Vec<Column>,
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

    pub(crate) fn table(&mut self, table: Table) {
        self.0.push(Block::Table(table));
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
        blocks.map(|lines| lines.join("\n") + "\n").collect::<Vec<_>>().join("\n")
    }
}

impl Table {
    /// A table of `rows` under the titles of `columns`.
    pub fn new<const N: usize>(
        columns: [Column; N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) -> Self {
        Self { columns: columns.into(), rows: rows.into_iter().map(Vec::from).collect() }
    }

    /// The table without the column called `title`, if all its cells are `-`.
    pub(crate) fn without_blank(mut self, title: &str) -> Self {
        let is_it = |(Column::Left(own) | Column::Right(own)): &Column| *own == title;
        if let Some(at) = self.columns.iter().position(is_it)
            && self.rows.iter().all(|row| row[at] == "-")
        {
            self.columns.remove(at);
            self.rows.iter_mut().for_each(|row| drop(row.remove(at)));
        }
        self
    }

    /// The titles, then the rows.
    fn cells(&self, escape: impl Fn(&str) -> String) -> Vec<Vec<String>> {
        let titles = self.columns.iter().map(|(Column::Left(title) | Column::Right(title))| title);
        let rows = self.rows.iter().map(|row| row.iter().map(|cell| escape(cell)).collect());
        std::iter::once(titles.map(|title| escape(title)).collect()).chain(rows).collect()
    }

    /// Its lines for a terminal, with the columns aligned.
    pub fn text(&self) -> Vec<String> {
        /// One long name should not pad every other row to its length.
        const WIDEST: usize = 120;
        let cells = self.cells(|cell| plain(cell).into_owned());
        let width = |column: usize| cells.iter().map(|row| row[column].chars().count()).max();
        let widths: Vec<_> =
            (0..self.columns.len()).map(|column| width(column).unwrap_or(0).min(WIDEST)).collect();
        let line = |row: &Vec<String>| {
            let padded =
                row.iter().zip(&self.columns).zip(&widths).map(|((cell, column), width)| {
                    match column {
                        Column::Left(_) => format!("{cell:<width$}"),
                        Column::Right(_) => format!("{cell:>width$}"),
                    }
                });
            padded.collect::<Vec<_>>().join("  ").trim_end().to_owned()
        };
        cells.iter().map(line).collect()
    }

    pub(crate) fn html(&self) -> Markup {
        let cells = self.cells(|cell| plain(cell).into_owned());
        let is_number = |column: usize| matches!(self.columns[column], Column::Right(_));
        html! {
            .scrolls { table {
                @for (nth, row) in cells.iter().enumerate() { tr {
                    @for (column, cell) in row.iter().enumerate() {
                        @let class = is_number(column).then_some("number");
                        @if nth == 0 { th class=[class] { (cell) } }
                        @else { td class=[class] { (cell) } }
                    }
                } }
            } }
        }
    }

    fn markdown(&self) -> Vec<String> {
        let rule = self.columns.iter().map(|column| match column {
            Column::Left(_) => "---".to_owned(),
            Column::Right(_) => "--:".to_owned(),
        });
        let mut cells = self.cells(markdown);
        cells.insert(1, rule.collect());
        cells.iter().map(|row| format!("| {} |", row.join(" | "))).collect()
    }
}
