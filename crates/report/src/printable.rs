//! The forms in which every result is printed.

use serde::Serialize;

use crate::document::Document;
use crate::render::{Medium, document, html};
use crate::{Length, Report, plain_json};

/// A result that can be printed as text, as Markdown, as a page and as JSON.
pub trait Printable: Serialize {
    /// Its headings, lines and tables.
    fn document(&self, length: Length) -> Document;

    /// For a terminal.
    fn text(&self, length: Length) -> String {
        self.document(length).text()
    }

    /// For a CI summary.
    fn markdown(&self, length: Length) -> String {
        self.document(length).markdown()
    }

    /// One page, which needs no network and no script.
    fn html(&self, length: Length) -> String {
        html::page("swimlane-merge", &self.document(length).html())
    }

    /// Indented, whole, and ending in a newline.
    #[expect(clippy::expect_used, reason = "only a map with keys that are not strings can fail")]
    fn to_json(&self) -> String {
        let json = serde_json::to_string_pretty(self).expect("a result is valid JSON");
        format!("{}\n", plain_json(&json))
    }
}

impl Printable for Report {
    fn document(&self, length: Length) -> Document {
        document(self, length, Medium::File)
    }

    fn text(&self, length: Length) -> String {
        document(self, length, Medium::Terminal).text()
    }

    fn html(&self, length: Length) -> String {
        html::report(self, length)
    }
}
