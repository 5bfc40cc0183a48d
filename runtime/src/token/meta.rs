//! Metadata: values under string keys that travel beside a token's value.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// A token's metadata. It is immutable, and cheap to clone.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Meta(Option<Arc<BTreeMap<String, MetaValue>>>);

impl Meta {
    /// The entry under `key`.
    pub fn get(&self, key: &str) -> Option<&MetaValue> {
        self.0.as_ref()?.get(key)
    }

    /// This metadata with one more entry, which replaces any under the same key.
    #[must_use]
    pub fn with(&self, key: &str, value: impl Into<MetaValue>) -> Self {
        let mut entries = self.0.as_deref().cloned().unwrap_or_default();
        entries.insert(key.to_owned(), value.into());
        Self(Some(Arc::new(entries)))
    }

    /// The entries, in key order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &MetaValue)> {
        self.0.iter().flat_map(|entries| entries.iter()).map(|(key, value)| (key.as_str(), value))
    }

    /// Whether there are no entries.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Whether both are clones of one original.
    #[inline]
    pub(crate) fn is(&self, other: &Self) -> bool {
        self.0.as_ref().map(Arc::as_ptr) == other.0.as_ref().map(Arc::as_ptr)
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
