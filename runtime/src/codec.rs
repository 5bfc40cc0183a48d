//! The byte form of a value. This is the only module that knows it is bincode.

use std::any::type_name;
use std::fmt::Display;

use bincode::config::{self, Configuration, Fixint, LittleEndian};
use bincode::enc::write::Writer;
use bincode::error::EncodeError;
use serde::Serialize;

use crate::token::Data;
use crate::{Error, Result};

const FORMAT: Configuration<LittleEndian, Fixint> = config::standard().with_fixed_int_encoding();

/// The byte form of `value`.
pub fn encode<T: Serialize>(value: &T) -> Result<Vec<u8>> {
    bincode::serde::encode_to_vec(value, FORMAT).map_err(|why| refuse::<T>(&why))
}

/// Encodes and decodes `value`, as a trip to another process would.
///
/// In one process values move unencoded, so tests call this to find a type that would not survive.
pub fn round_trip<T: Data>(value: &T) -> Result<T> {
    let bytes = encode(value)?;
    match bincode::serde::decode_from_slice(&bytes, FORMAT).map_err(|why| refuse::<T>(&why))? {
        (value, read) if read == bytes.len() => Ok(value),
        _ => Err(refuse::<T>(&"it reads back less than it wrote")),
    }
}

fn refuse<T>(why: &dyn Display) -> Error {
    Error::new(format!("a `{}` does not survive being sent between workers: {why}", type_name::<T>()))
        .with_help("avoid serde's `flatten`, `untagged`, `tag` and `skip_serializing_if` on what ports carry")
}

/// Shows `visit` the byte form of `value` field by field, without building it.
#[inline(always)]
pub(crate) fn visit_bytes<T: Serialize + ?Sized>(value: &T, visit: impl FnMut(&[u8])) {
    struct Visitor<F>(F);

    impl<F: FnMut(&[u8])> Writer for Visitor<F> {
        #[inline(always)]
        fn write(&mut self, bytes: &[u8]) -> std::result::Result<(), EncodeError> {
            self.0(bytes);
            Ok(())
        }
    }

    // A value that cannot be encoded shows the same first bytes each time, which is enough to hash it.
    let _ = bincode::serde::encode_into_writer(value, Visitor(visit), FORMAT);
}

/// About how much memory `value` holds, counting what it owns on the heap.
#[inline(always)]
pub(crate) fn weigh<T: Serialize>(value: &T) -> usize {
    let mut weight = size_of::<T>().max(1);
    if std::mem::needs_drop::<T>() {
        visit_bytes(value, |bytes| weight += bytes.len());
    }
    weight
}
