use serde::de::DeserializeOwned;

use super::csv::{Cell, Table};
use super::field::Value;
use super::names::listed;
use super::number::DecimalMarks;
use super::{Field, Record, json};
use crate::prelude::*;

/// A record as it lies in the input, in any format, for `read_with` to take what it needs from.
pub struct Row<'a> {
    pub(super) content: Content<'a>,
    /// The fields that were asked for.
    pub(super) names: &'a [String],
}

pub enum Content<'a> {
    Csv(&'a Table<'a>, &'a [Cell<'a>]),
    /// Its text, which may not be valid unless fields were asked for, and their values.
    Json(&'a str, &'a [Value<'a>]),
}

impl<'a> Row<'a> {
    /// The field at this place in the list that `read_with` was given.
    ///
    /// # Panics
    /// If the list is not that long.
    #[inline]
    pub fn field(&self, index: usize) -> Field<'a> {
        let name = &self.names[index];
        match self.content {
            Content::Json(_, found) => {
                Field { name, value: found[index].clone(), marks: DecimalMarks::UNKNOWN }
            }
            Content::Csv(table, cells) => {
                let text = |column: usize| Value::Text(cells.get(column).map_or("".into(), Cell::text));
                Field {
                    name,
                    value: table.columns[index].map_or(Value::Absent, text),
                    marks: table.dialect.marks,
                }
            }
        }
    }

    /// As [`Row::field`], but it is an error if the record has no such field.
    #[inline]
    pub fn required(&self, index: usize) -> Result<Field<'a>, Error> {
        let field = self.field(index);
        if matches!(field.value, Value::Absent) {
            return Err(Error::new(format!(
                "it has no field `{}`; its fields are {}",
                field.name,
                listed(&self.field_names())
            )));
        }
        Ok(field)
    }

    /// The whole record, untyped.
    pub fn record(&self) -> Result<Record, Error> {
        match self.content {
            Content::Csv(table, cells) => Ok(Record(table.to_json(cells))),
            Content::Json(text, _) => text.parse(),
        }
    }

    /// The whole record, as a type of your own.
    #[inline]
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Error> {
        match self.content {
            Content::Csv(table, cells) => table.deserialize(cells),
            Content::Json(text, _) => serde_json::from_str(text).map_err(json::explain),
        }
    }

    pub(super) fn has(&self, index: usize) -> bool {
        self.field(index).value != Value::Absent
    }

    pub(super) fn field_names(&self) -> Vec<String> {
        let mut names = Vec::new();
        match self.content {
            Content::Csv(table, _) => names.clone_from(&table.dialect.header),
            Content::Json(text, _) => json::paths(text, "", &mut names),
        }
        names
    }
}
