//! A key as it was in the input.

use pondskater::operations::records::Field;
use pondskater::prelude::*;
use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};
use serde_json::value::RawValue;

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub enum FieldKey {
    Null,
    String(Text),
    Json(Text),
}

impl FieldKey {
    #[inline]
    pub fn of(field: &Field) -> Self {
        match field.text() {
            None => Self::Null,
            Some(text) if field.is_string() => Self::String(text.into()),
            // No string inside JSON holds a raw line break, and a row must stay on its line.
            Some(json) if json.starts_with(['{', '[']) => {
                Self::Json(json.lines().map(str::trim).collect::<String>().into())
            }
            Some(json) => Self::Json(json.into()),
        }
    }
}

impl Serialize for FieldKey {
    #[inline(always)]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            _ if !serializer.is_human_readable() => Self::serialize(self, serializer),
            Self::Null => serializer.serialize_none(),
            Self::String(text) => text.serialize(serializer),
            Self::Json(json) => {
                serde_json::from_str::<&RawValue>(json).map_err(ser::Error::custom)?.serialize(serializer)
            }
        }
    }
}

impl<'de> Deserialize<'de> for FieldKey {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::deserialize(deserializer)
    }
}
