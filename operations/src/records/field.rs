use std::borrow::Cow;

use super::Number;
use super::names::quoted;
use super::number::DecimalMarks;
use crate::prelude::*;

/// The value of one field of a [`Row`](super::Row).
#[derive(Clone, Debug)]
pub struct Field<'a> {
    pub(crate) name: &'a str,
    pub(crate) value: Value<'a>,
    pub(crate) marks: DecimalMarks,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value<'a> {
    Absent,
    Null,
    /// A cell of CSV, or a string of JSON.
    Text(Cow<'a, str>),
    /// Any other JSON, as it was written.
    Json(&'a str),
}

impl Field<'_> {
    /// Its text, or its JSON if it is no string. It is nothing if the field is absent or null.
    #[inline]
    pub fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Absent | Value::Null => None,
            Value::Text(text) => Some(text),
            Value::Json(json) => Some(json),
        }
    }

    /// Whether it is a cell of CSV or a string of JSON.
    pub fn is_string(&self) -> bool {
        matches!(self.value, Value::Text(_))
    }

    /// Its number, as people write them. It is nothing if it is empty, or a mark such as `NA`.
    #[inline]
    pub fn number(&self) -> Result<Option<Number>, Error> {
        let Some(text) = self.text() else { return Ok(None) };
        Number::read(text, self.marks).map_err(|why| self.wrong(why))
    }

    /// An error that quotes it, where `why` goes on with something like "is not a colour".
    #[cold]
    pub fn wrong(&self, why: Error) -> Error {
        let text = self.text().map_or("null".to_owned(), quoted);
        why.after(format!("{text} in field `{}` ", self.name))
    }
}
