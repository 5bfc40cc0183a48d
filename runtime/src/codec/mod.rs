//! The byte form of a value on the wire. This is the only module that knows it is bincode.

pub(crate) mod stored;
mod strict;

use std::any::type_name;
use std::cmp::Ordering;
use std::fmt::Display;

use bincode::config::{self, Config, Configuration, Fixint, LittleEndian, Varint};
use bincode::enc::write::Writer;
use bincode::error::{DecodeError, EncodeError};
use serde::Serialize;
use serde::de::DeserializeOwned;
use smallvec::SmallVec;

use crate::token::Data;
use crate::{Error, Result};

const FORMAT: Configuration<LittleEndian, Fixint> = config::standard().with_fixed_int_encoding();

/// Slower to read, and for short text about half the size.
const COMPACT: Configuration<LittleEndian, Varint> = config::standard();

/// The most bytes that one value may have on its way to another process.
pub const LARGEST_VALUE: usize = 255 << 20;

const DECODING_LIMIT: usize = 4 * LARGEST_VALUE;

/// The byte form of `value`.
pub fn encode<T: Serialize>(value: &T) -> Result<Vec<u8>> {
    encode_as::<T>(value, 0)
}

pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    decode_as::<T, T>(bytes)
}

/// Adds a compact byte form of `value` to `bytes`, for values that are kept in bulk.
#[inline(always)]
pub fn append_compact<T: Serialize>(value: &T, bytes: &mut Vec<u8>) -> Result<()> {
    append_as::<T>(value, bytes, COMPACT)
}

/// The value with whose compact form `bytes` start, and the length of that form.
#[inline(always)]
pub fn read_compact<T: DeserializeOwned>(bytes: &[u8]) -> Result<(T, usize)> {
    read_as::<T, T>(bytes, COMPACT.with_limit::<DECODING_LIMIT>())
}

/// Encodes and decodes `value`, as a trip to another process would.
///
/// In one process values move unencoded, so tests call this to find a type that would not survive.
pub fn round_trip<T: Data>(value: &T) -> Result<T> {
    decode(&encode(value)?)
}

/// `T` is the type that an error names.
pub(crate) fn encode_as<T>(whole: &impl Serialize, likely_size: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(likely_size);
    append_as::<T>(whole, &mut bytes, FORMAT)?;
    Ok(bytes)
}

#[inline(always)]
fn append_as<T>(whole: &impl Serialize, bytes: &mut Vec<u8>, format: impl Config) -> Result<()> {
    strict::check(whole).map_err(|why| refuse::<T>(&why))?;
    let length =
        bincode::serde::encode_into_std_write(whole, bytes, format).map_err(|why| refuse::<T>(&why))?;
    if length > LARGEST_VALUE {
        let (name, limit) = (type_name::<T>(), LARGEST_VALUE >> 20);
        return Err(Error::new(format!(
            "a `{name}` is larger than the {limit} MB that can be sent or stored at once"
        )));
    }
    Ok(())
}

pub(crate) fn decode_as<T, Whole: DeserializeOwned>(bytes: &[u8]) -> Result<Whole> {
    match read_as::<T, Whole>(bytes, FORMAT.with_limit::<DECODING_LIMIT>())? {
        (whole, read) if read == bytes.len() => Ok(whole),
        _ => Err(refuse::<T>(&"it reads back less than it wrote")),
    }
}

#[inline(always)]
fn read_as<T, Whole: DeserializeOwned>(bytes: &[u8], format: impl Config) -> Result<(Whole, usize)> {
    let explain = |why| match why {
        DecodeError::Serde(_) => refuse::<T>(&"it can only be read from a format that describes itself"),
        why => refuse::<T>(&why),
    };
    bincode::serde::borrow_decode_from_slice(bytes, format).map_err(explain)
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

/// The byte form of `value` as a number, and its length, if that is at most 8.
#[inline(always)]
pub(crate) fn as_word<T: Serialize + ?Sized>(value: &T) -> Option<(u64, usize)> {
    let mut word = [0; 8];
    match bincode::serde::encode_into_slice(value, &mut word, FORMAT) {
        Ok(length) => Some((u64::from_le_bytes(word), length)),
        Err(too_long @ EncodeError::UnexpectedEnd) => {
            // It owns nothing, and to drop it would be a call for every long key.
            std::mem::forget(too_long);
            None
        }
        Err(_) => None,
    }
}

/// The order of two values' byte forms.
#[inline(never)]
pub fn compare<T: Serialize>(a: &T, b: &T) -> Ordering {
    let (mut first, mut second) = (SmallVec::<[u8; 64]>::new(), SmallVec::<[u8; 64]>::new());
    visit_bytes(a, |bytes| first.extend_from_slice(bytes));
    visit_bytes(b, |bytes| second.extend_from_slice(bytes));
    first.cmp(&second)
}

/// A checksum of `value`, which does not depend on the order in which a hash map gives its entries.
pub(crate) fn checksum<T: Serialize>(value: &T) -> u64 {
    let mut sum = 1_u64;
    visit_bytes(value, |bytes| sum = sum.wrapping_add(rapidhash::v3::rapidhash_v3(bytes)));
    sum
}

/// About how much memory `value` holds, counting what it owns on the heap.
#[inline(always)]
pub fn weigh<T: Serialize>(value: &T) -> usize {
    let mut weight = size_of::<T>().max(1);
    if std::mem::needs_drop::<T>() {
        visit_bytes(value, |bytes| weight += bytes.len());
    }
    weight
}
