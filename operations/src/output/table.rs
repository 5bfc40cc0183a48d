//! An aligned table on a terminal.

use unicode_width::UnicodeWidthStr;

use super::encoder::{Encoder, Out, lines_of};
use crate::prelude::*;
use crate::records::field::Value;
use crate::records::json;

/// A wider cell pushes the rest of its own row aside, not every row.
const WIDEST_COLUMN: usize = 40;

/// A progress bar may stand on the line where the rows go.
const ERASE_LINE: &str = "\r\x1b[K";

impl Encoder for Table {
    fn write(&mut self, lines: &[u8], _: Out) -> Result<(), Error> {
        lines_of(lines)?.try_for_each(|line| self.add(line))
    }

    fn flush(&mut self, out: Out) -> Result<(), Error> {
        let rows = self.render();
        Ok(if rows.is_empty() { Ok(()) } else { write!(out, "{ERASE_LINE}{rows}") }?)
    }
}

struct Column {
    name: String,
    width: usize,
    numeric: bool,
}

/// Rows cannot wait for the end of a stream, so columns widen as they must, under a new heading.
#[derive(Default)]
pub struct Table {
    columns: Vec<Column>,
    rows: Vec<Vec<String>>,
    needs_heading: bool,
}

impl Table {
    fn add(&mut self, record: &str) -> Result<(), Error> {
        let mut row = Vec::new();
        json::cells(record, |name, value| {
            let name = printable(name);
            let at = self.columns.iter().position(|column| column.name == name).unwrap_or_else(|| {
                self.columns.push(Column {
                    width: 0,
                    name,
                    numeric: value.starts_with(|c: char| c == '-' || c.is_ascii_digit()),
                });
                self.columns.len() - 1
            });
            let cell =
                if let Value::Text(text) = json::value(value) { printable(&text) } else { printable(value) };
            let column = &mut self.columns[at];
            let width = cell.width().max(column.name.width()).min(WIDEST_COLUMN);
            self.needs_heading |= width > column.width;
            column.width = column.width.max(width);
            row.resize(row.len().max(at + 1), String::new());
            row[at] = cell;
        })?;
        self.rows.push(row);
        Ok(())
    }

    fn render(&mut self) -> String {
        let heading = std::mem::take(&mut self.needs_heading);
        let heading = heading.then(|| self.columns.iter().map(|column| column.name.clone()).collect());
        let line = |row: Vec<String>| {
            let cells = std::iter::zip(row, &self.columns).map(|(cell, column)| {
                let padding = " ".repeat(column.width.saturating_sub(cell.width()));
                if column.numeric { padding + &cell } else { cell + &padding }
            });
            cells.collect::<Vec<_>>().join("  ").trim_end().to_owned() + "\n"
        };
        heading.into_iter().chain(self.rows.drain(..)).map(line).collect()
    }
}

/// Spells out control characters, so that users' text cannot command the terminal.
fn printable(text: &str) -> String {
    text.chars()
        .map(|c| if c.is_control() { c.escape_default().to_string() } else { c.to_string() })
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Table;

    #[test]
    fn columns_line_up_and_escape_sequences_stay_text() {
        let mut layout = Table::default();
        layout.add(&json!({"word": "水", "count": 1200}).to_string()).unwrap();
        layout.add(&json!({"word": "\u{1b}[2J", "count": 7}).to_string()).unwrap();
        assert_eq!(layout.render(), "word       count\n水          1200\n\\u{1b}[2J      7\n");
        layout.add(&json!({"word": "a", "count": 1}).to_string()).unwrap();
        assert_eq!(layout.render(), "a              1\n");
    }
}
