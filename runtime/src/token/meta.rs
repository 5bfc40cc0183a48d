//! Metadata: values under string keys that travel beside a token's value.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Text;

/// A token's metadata. It is immutable, and cheap to clone.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Meta(Option<Arc<[Entry]>>);

/// They are few, so a list in key order is smaller and quicker than a map.
type Entry = (Text, MetaValue);

impl Meta {
    /// The entry under `key`.
    pub fn get(&self, key: &str) -> Option<&MetaValue> {
        self.iter().find(|(name, _)| *name == key).map(|(_, value)| value)
    }

    /// This metadata with one more entry, which replaces any under the same key.
    #[must_use]
    pub fn with(&self, key: &str, value: impl Into<MetaValue>) -> Self {
        let entries = self.entries();
        let before = entries.partition_point(|(name, _)| name.as_str() < key);
        let after = entries.partition_point(|(name, _)| name.as_str() <= key);
        let new = [(key.into(), value.into())];
        Self(Some(
            entries[..before].iter().cloned().chain(new).chain(entries[after..].iter().cloned()).collect(),
        ))
    }

    /// The entries, in key order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &MetaValue)> {
        self.entries().iter().map(|(key, value)| (key.as_str(), value))
    }

    /// Whether there are no entries.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    fn entries(&self) -> &[Entry] {
        self.0.as_deref().unwrap_or_default()
    }

    /// About how much memory it holds.
    pub(crate) fn weight(&self) -> usize {
        let contents =
            |value: &MetaValue| value.as_str().map(str::as_bytes).or(value.as_bytes()).map_or(0, <[u8]>::len);
        self.iter().map(|(key, value)| size_of::<Entry>() + key.len() + contents(value)).sum()
    }

    /// Whether both are clones of one original.
    #[inline]
    pub(crate) fn is(&self, other: &Self) -> bool {
        std::ptr::eq(self.entries(), other.entries()) || self.is_empty() && other.is_empty()
    }
}

/// Of entries under one key, the last counts.
impl FromIterator<(Text, MetaValue)> for Meta {
    fn from_iter<I: IntoIterator<Item = Entry>>(entries: I) -> Self {
        let mut entries = Vec::from_iter(entries);
        entries.reverse();
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        entries.dedup_by(|a, b| a.0 == b.0);
        Self((!entries.is_empty()).then(|| entries.into()))
    }
}

impl fmt::Debug for Meta {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

/// The value of an entry in [`Meta`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum MetaValue {
    /// True or false.
    Bool(bool),
    /// A whole number, wide enough for both `i64` and `u64`.
    Integer(i128),
    /// A floating-point number.
    Float(f64),
    /// Text.
    Text(String),
    /// Raw bytes.
    Bytes(Vec<u8>),
}

impl MetaValue {
    /// The value, if it is true or false.
    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(value) = self { Some(*value) } else { None }
    }

    /// The value, if it is a whole number that fits in `N`.
    pub fn as_integer<N: TryFrom<i128>>(&self) -> Option<N> {
        if let Self::Integer(value) = self { N::try_from(*value).ok() } else { None }
    }

    /// The value, if it is a floating-point number.
    pub fn as_float(&self) -> Option<f64> {
        if let Self::Float(value) = self { Some(*value) } else { None }
    }

    /// The value, if it is text.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::Text(value) = self { Some(value) } else { None }
    }

    /// The value, if it is raw bytes.
    pub fn as_bytes(&self) -> Option<&[u8]> {
        if let Self::Bytes(value) = self { Some(value) } else { None }
    }
}

impl fmt::Display for MetaValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => value.fmt(f),
            Self::Integer(value) => value.fmt(f),
            Self::Float(value) => value.fmt(f),
            Self::Text(value) => value.fmt(f),
            Self::Bytes(value) => value.escape_ascii().fmt(f),
        }
    }
}

macro_rules! conversions {
    ($($variant:ident: $($from:ty),+;)+) => {$($(
        impl From<$from> for MetaValue {
            fn from(value: $from) -> Self {
                Self::$variant(value.into())
            }
        }
    )+)+};
}

conversions! {
    Bool: bool;
    Integer: i8, i16, i32, i64, i128, u8, u16, u32, u64;
    Float: f32, f64;
    Text: &str, &String, String;
    Bytes: &[u8], Vec<u8>;
}

impl From<usize> for MetaValue {
    fn from(value: usize) -> Self {
        Self::Integer(value as i128)
    }
}
