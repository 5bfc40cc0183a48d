//! Numbers as people write them.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize, Serializer};

use crate::prelude::*;

/// A number from a record. Integers stay exact. As JSON it is a plain number.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub enum Number {
    /// A whole number.
    Integer(i64),
    /// Any other finite number.
    Float(f64),
}

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match (*self, serializer.is_human_readable()) {
            (Self::Integer(number), true) => number.serialize(serializer),
            (Self::Float(number), true) => number.serialize(serializer),
            (Self::Integer(number), false) => {
                serializer.serialize_newtype_variant("Number", 0, "Integer", &number)
            }
            (Self::Float(number), false) => {
                serializer.serialize_newtype_variant("Number", 1, "Float", &number)
            }
        }
    }
}

/// By value. Of an integer and a float that are equal, the integer is less, so that ties fall one way.
impl PartialOrd for Number {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        let exact = |integer: i64, float: f64| {
            (integer as f64)
                .partial_cmp(&float)
                .map(|order| order.then(i128::from(integer).cmp(&(float as i128))).then(Ordering::Less))
        };
        match (*self, *other) {
            (Self::Integer(a), Self::Integer(b)) => a.partial_cmp(&b),
            (Self::Float(a), Self::Float(b)) => a.partial_cmp(&b),
            (Self::Integer(a), Self::Float(b)) => exact(a, b),
            (Self::Float(a), Self::Integer(b)) => exact(b, a).map(Ordering::reverse),
        }
    }
}

impl Number {
    /// The nearest float.
    #[inline]
    pub fn as_f64(self) -> f64 {
        match self {
            Self::Integer(number) => number as f64,
            Self::Float(number) => number,
        }
    }

    /// It is nothing for an empty text or a usual mark for missing.
    #[inline]
    pub(crate) fn read(text: &str, marks: DecimalMarks) -> Result<Option<Self>, Error> {
        if let Ok(number) = text.parse() {
            return Ok(Some(Self::Integer(number)));
        }
        if let Some(number) = marks.plain_float(text).filter(|number| number.abs() < 9e18) {
            return Ok(Some(Self::Float(number)));
        }
        if is_missing(text) {
            return Ok(None);
        }
        let text = marks.tidy(text)?;
        if text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-') {
            return text
                .parse()
                .map(|number| Some(Self::Integer(number)))
                .map_err(|_| Error::new("is too large an integer"));
        }
        let number = text.parse().ok().filter(|number: &f64| number.is_finite());
        number.map(|number| Some(Self::Float(number))).ok_or_else(not_a_number)
    }
}

pub fn is_missing(text: &str) -> bool {
    const MARKS: [&str; 11] = ["", "na", "n/a", "#n/a", "nan", "null", "none", "nil", "-", "—", "\\n"];
    MARKS.iter().any(|mark| mark.eq_ignore_ascii_case(text.trim()))
}

fn not_a_number() -> Error {
    Error::new("is not a number")
}

/// What a sole point or comma before three digits is in some file: `1.234` and `1,234` could be
/// fractions or thousands. Other numbers speak for themselves.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct DecimalMarks {
    point_is_decimal: Option<bool>,
    comma_is_decimal: Option<bool>,
}

impl DecimalMarks {
    pub const UNKNOWN: Self = Self { point_is_decimal: Some(true), comma_is_decimal: None };

    pub fn stated(comma: bool) -> Self {
        Self { point_is_decimal: Some(!comma), comma_is_decimal: Some(comma) }
    }

    /// Judges by a file's first cells, and by whether it has the separator that goes with commas.
    pub fn judge<'a>(cells: impl Iterator<Item = &'a str>, has_semicolons: bool) -> Self {
        let (mut points, mut commas) = (false, false);
        for cell in cells.filter(|cell| Self::UNKNOWN.tidy(cell).is_ok()) {
            match decimal_mark(cell) {
                Mark::Decimal('.') => points = true,
                Mark::Decimal(_) => commas = true,
                _ => {}
            }
        }
        Self {
            point_is_decimal: (!commas && (points || !has_semicolons)).then_some(true),
            comma_is_decimal: match (points, commas) {
                (false, _) if commas || has_semicolons => Some(true),
                (true, false) => Some(false),
                _ => None,
            },
        }
    }

    #[inline(always)]
    pub fn plain_float(self, text: &str) -> Option<f64> {
        text.parse().ok().filter(|_| self.point_is_decimal == Some(true))
    }

    /// The number as Rust writes it. An error completes a sentence that starts with the text.
    pub fn tidy(self, text: &str) -> Result<String, Error> {
        let is_padding = |c: char| c.is_whitespace() || "$€£¥".contains(c);
        let text = text.trim_matches(is_padding);
        let bracketed = text.strip_prefix('(').and_then(|text| text.strip_suffix(')'));
        let negative = bracketed.or_else(|| text.strip_prefix(['-', '−'])).or_else(|| text.strip_suffix('-'));
        let text = negative.unwrap_or(text.strip_prefix('+').unwrap_or(text)).trim_matches(is_padding);
        let (digits, exponent) = text.split_at(text.find(['e', 'E']).unwrap_or(text.len()));

        let decimal = match decimal_mark(digits) {
            Mark::Decimal(mark) => Some(mark),
            Mark::Either(mark) => {
                match if mark == '.' { self.point_is_decimal } else { self.comma_is_decimal } {
                    None => {
                        return Err(Error::new("could be a fraction or thousands")
                            .with_help("say which with --decimal point or --decimal comma"));
                    }
                    Some(is_decimal) => is_decimal.then_some(mark),
                }
            }
            Mark::None => None,
        };
        let (whole, fraction) = decimal.and_then(|mark| digits.rsplit_once(mark)).unwrap_or((digits, ""));
        let groups = Vec::from_iter(whole.split(|c: char| c.is_whitespace() || ".,'’".contains(c)));
        let is_grouped = groups.len() == 1
            || (1..=3).contains(&groups[0].len()) && groups[1..].iter().all(|group| group.len() == 3);
        let (sign, point) =
            (if negative.is_some() { "-" } else { "" }, if decimal.is_some() { "." } else { "" });
        let tidy = format!("{sign}{}{point}{fraction}{exponent}", groups.concat());
        let is_digits =
            groups.iter().chain([&fraction]).all(|part| part.bytes().all(|byte| byte.is_ascii_digit()));
        if is_grouped && is_digits && tidy.parse::<f64>().is_ok() { Ok(tidy) } else { Err(not_a_number()) }
    }
}

enum Mark {
    Decimal(char),
    Either(char),
    None,
}

fn decimal_mark(digits: &str) -> Mark {
    let Some((at, mark)) = digits.char_indices().rfind(|(_, c)| matches!(c, '.' | ',')) else {
        return Mark::None;
    };
    let (whole, fraction) =
        (digits[..at].trim_start_matches(|c: char| !c.is_ascii_digit()), &digits[at + 1..]);
    if whole.contains(mark) {
        return Mark::None;
    }
    let could_group =
        fraction.trim_end().len() == 3 && (1..=3).contains(&whole.len()) && !whole.starts_with('0');
    if could_group { Mark::Either(mark) } else { Mark::Decimal(mark) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_number_in_many_spellings() {
        for text in [
            "-1234.5",
            "-1,234.5",
            "-1.234,50",
            "−1 234,5",
            "-1'234.5",
            "($1,234.50)",
            " -1234,5 € ",
            "-1,2345e3",
        ] {
            assert_eq!(
                Number::read(text, DecimalMarks::UNKNOWN).unwrap(),
                Some(Number::Float(-1234.5)),
                "{text}"
            );
        }
        for text in
            ["1,23,4", "12 apples", "1.2.3", "inf", "1e999", "--1", "25.03.2024", "99999999999999999999"]
        {
            assert!(Number::read(text, DecimalMarks::UNKNOWN).is_err(), "{text}");
        }
    }

    #[test]
    fn three_digits_after_a_mark_are_judged_by_the_file_or_refused() {
        let read = |text, others: &[&str], semicolons| {
            Number::read(text, DecimalMarks::judge(others.iter().copied(), semicolons))
                .ok()
                .flatten()
                .map(Number::as_f64)
        };
        assert_eq!(read("1,234", &[], true), Some(1.234));
        assert_eq!(read("1,234", &["2.5"], false), Some(1234.0));
        assert_eq!(read("1,234", &[], false), None);
        assert_eq!(read("1.234", &["2.5"], true), Some(1.234));
        assert_eq!(read("1.234", &["987"], true), None);
        assert_eq!(read("1.234", &["2,5"], true), None);
    }
}
