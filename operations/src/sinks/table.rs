//! An aligned table on a terminal.

use serde_json::Value;
use unicode_width::UnicodeWidthStr;

use super::destination::Destination;
use crate::prelude::*;

/// A wider cell pushes the rest of its own row aside, not every row.
const WIDEST_COLUMN: usize = 40;

/// A progress bar may stand on the line where the rows go.
const ERASE_LINE: &str = "\r\x1b[K";

defoperation! {
    pub(super) Table<T: Data> {
        in row: T;
        strategy OwnThread;
        tied_to_caller;
        resource: Layout = Layout::default();

        fn react(row: T) {
            resource().add(serde_json::to_value(row)?);
        }

        fn flush() {
            let rows = resource().render();
            if !rows.is_empty() {
                Destination::open("-".as_ref())?.write(format!("{ERASE_LINE}{rows}").as_bytes())?;
            }
        }
    }
}

struct Column {
    name: String,
    width: usize,
    numeric: bool,
}

/// Rows cannot wait for the end of a stream, so columns widen as they must, under a new heading.
#[derive(Default)]
pub(super) struct Layout {
    columns: Vec<Column>,
    rows: Vec<Vec<String>>,
    needs_heading: bool,
}

impl Layout {
    fn add(&mut self, row: Value) {
        let cells: Vec<(String, Value)> = match row {
            Value::Object(fields) => fields.into_iter().collect(),
            Value::Array(items) => {
                items.into_iter().enumerate().map(|(at, item)| (at.to_string(), item)).collect()
            }
            value => vec![("value".to_owned(), value)],
        };
        let mut row = Vec::new();
        for (name, value) in cells {
            let name = printable(&name);
            let at = self.columns.iter().position(|column| column.name == name).unwrap_or_else(|| {
                self.columns.push(Column { width: 0, name, numeric: value.is_number() });
                self.columns.len() - 1
            });
            let cell = printable(&value.as_str().map_or_else(|| value.to_string(), str::to_owned));
            let column = &mut self.columns[at];
            let width = cell.width().max(column.name.width()).min(WIDEST_COLUMN);
            self.needs_heading |= width > column.width;
            column.width = column.width.max(width);
            row.resize(row.len().max(at + 1), String::new());
            row[at] = cell;
        }
        self.rows.push(row);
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

    use super::Layout;

    #[test]
    fn columns_line_up_and_escape_sequences_stay_text() {
        let mut layout = Layout::default();
        layout.add(json!({"word": "水", "count": 1200}));
        layout.add(json!({"word": "\u{1b}[2J", "count": 7}));
        assert_eq!(layout.render(), "word       count\n水          1200\n\\u{1b}[2J      7\n");
        layout.add(json!({"word": "a", "count": 1}));
        assert_eq!(layout.render(), "a              1\n");
    }
}
