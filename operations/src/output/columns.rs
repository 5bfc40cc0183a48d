//! The columns that some records have, and the narrowest type that holds each one's values.

use indexmap::IndexMap;

use crate::prelude::*;
use crate::records::json;

#[derive(Default)]
pub struct Columns(pub IndexMap<String, Kind>);

#[derive(Default)]
pub enum Kind {
    /// Only nulls so far.
    #[default]
    Unknown,
    Boolean,
    Integer {
        least: i128,
        most: i128,
    },
    Float,
    List(Box<Kind>),
    Struct(Columns),
    Text,
    /// Values of several kinds, or numbers that no other type holds exactly. They are written as text.
    Mixed,
}

/// Up to here, a float holds every integer.
const EXACT: i128 = 1 << 53;

impl Columns {
    /// Takes in a record's columns and, if `with_kinds`, their types.
    pub fn survey(&mut self, record: &str, with_kinds: bool) -> Result<(), Error> {
        let mut place = 0;
        json::cells(record, |name, value| {
            if self.0.get_index(place).is_none_or(|(expected, _)| expected != name) {
                place = self
                    .0
                    .get_index_of(name)
                    .unwrap_or_else(|| self.0.insert_full(name.to_owned(), Kind::Unknown).0);
            }
            if with_kinds {
                self.0[place].widen(value);
            }
            place += 1;
        })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }
}

impl Kind {
    fn widen(&mut self, value: &str) {
        let start = value.as_bytes()[0];
        // It was checked as a part of its record, so looking into it cannot fail.
        *self = match (std::mem::take(self), start) {
            (kind, b'n') => kind,
            (Self::Unknown | Self::Boolean, b't' | b'f') => Self::Boolean,
            (Self::Unknown | Self::Text, b'"') => Self::Text,
            (kind @ (Self::Unknown | Self::List(_)), b'[') => {
                let mut items = if let Self::List(items) = kind { items } else { Box::default() };
                let _ = json::members(value, |_, item| items.widen(item));
                Self::List(items)
            }
            (kind @ (Self::Unknown | Self::Struct(_)), b'{') => {
                let mut fields = if let Self::Struct(fields) = kind { fields } else { Columns::default() };
                let _ = fields.survey(value, true);
                Self::Struct(fields)
            }
            (kind, b'-' | b'0'..=b'9') => kind.with_number(value),
            _ => Self::Mixed,
        };
    }

    fn with_number(self, text: &str) -> Self {
        let is_small = |number: i128| number.abs() <= EXACT;
        match (self, text.parse::<i128>().ok().filter(|number| number.unsigned_abs() < 10_u128.pow(38))) {
            (Self::Unknown, Some(number)) => Self::Integer { least: number, most: number },
            (Self::Integer { least, most }, Some(number)) => {
                Self::Integer { least: least.min(number), most: most.max(number) }
            }
            (Self::Float, Some(number)) if is_small(number) => Self::Float,
            (Self::Unknown | Self::Float, None) if fits_float(text) => Self::Float,
            (Self::Integer { least, most }, None)
                if is_small(least) && is_small(most) && fits_float(text) =>
            {
                Self::Float
            }
            _ => Self::Mixed,
        }
    }
}

/// Whether it has no more digits than a float is written with.
fn fits_float(text: &str) -> bool {
    let digits = text.split(['e', 'E']).next().unwrap_or(text).trim_matches(['-', '0', '.']);
    digits.bytes().filter(u8::is_ascii_digit).count() <= 17 && text.parse().is_ok_and(f64::is_finite)
}
