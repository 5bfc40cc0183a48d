//! Text that keeps short contents inline, as two machine words.

use std::any::TypeId;
use std::borrow::Borrow;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::num::NonZeroU64;
use std::ops::Deref;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::words::Spans;

/// Immutable text in 16 bytes, the type to use for words, names and other short keys.
///
/// Up to 15 bytes of text need no allocation, and are copied, compared and hashed as two integers.
/// Longer text is shared between clones. It dereferences to `str`, and serializes as a string.
#[derive(Clone, PartialEq, Eq)]
pub struct Text(Form);

/// Text is inline exactly when it fits, so equal texts have the same form.
#[derive(Clone, PartialEq, Eq)]
enum Form {
    Inline(Inline),
    Shared(Arc<Box<str>>),
}

/// In memory order: the text, zeros, and one more than the length as the last byte.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
struct Inline {
    head: u64,
    tail: NonZeroU64,
}

const WIDTH: usize = size_of::<Inline>();

/// For each length that fits inline, the bits that the text occupies.
const MASKS: [u128; WIDTH] = {
    let (mut masks, mut length) = ([0; WIDTH], 0);
    while length < WIDTH {
        masks[length] = (1 << (8 * length)) - 1;
        length += 1;
    }
    masks
};

impl Inline {
    /// The first `length` of `bytes`, which are a whole `str`.
    #[inline(always)]
    fn new(bytes: [u8; WIDTH], length: usize) -> Self {
        let text = u128::from_le_bytes(bytes) & MASKS[length];
        let tail = (text >> 64) as u64 | (length as u64 + 1) << 56;
        Self {
            head: (text as u64).to_le(),
            tail: NonZeroU64::new(tail.to_le()).expect("the length is marked"),
        }
    }

    // Checking UTF-8 again on each use would cost more than counting the word does.
    #[allow(unsafe_code)]
    #[inline(always)]
    fn as_str(&self) -> &str {
        let length = (u64::from_le(self.tail.get()) >> 56) as usize - 1;
        // SAFETY: `Inline` is 16 initialised bytes with no padding. `new` put a whole `str` of
        // `length` bytes, fewer than 16, at their start.
        unsafe { str::from_utf8_unchecked(std::slice::from_raw_parts((&raw const *self).cast(), length)) }
    }
}

impl Text {
    /// The words of `text`, as `str::split_ascii_whitespace` finds them, but 64 bytes at a time.
    #[inline]
    pub fn words(text: &str) -> impl Iterator<Item = Self> {
        // ASCII whitespace is never part of a longer character, so each span is a whole `str`.
        Spans::new(text.as_bytes()).map(|span| match text.as_bytes()[span.start..].first_chunk() {
            Some(&bytes) if span.len() < WIDTH => Self(Form::Inline(Inline::new(bytes, span.len()))),
            _ => Self::from(&text[span]),
        })
    }

    /// The text as a string slice.
    #[inline(always)]
    pub fn as_str(&self) -> &str {
        match &self.0 {
            Form::Inline(inline) => inline.as_str(),
            Form::Shared(text) => text,
        }
    }

    /// The 16 bytes of `key`, if it is a `Text` that is inline.
    #[allow(unsafe_code)]
    #[inline(always)]
    pub(super) fn inline_bytes<K: ?Sized + 'static>(key: &K) -> Option<[u8; WIDTH]> {
        if TypeId::of::<K>() != TypeId::of::<Self>() {
            return None;
        }
        // SAFETY: `K` is `Text`. This is `Any::downcast_ref`, which an unsized `K` cannot call.
        let text = unsafe { &*std::ptr::from_ref(key).cast::<Self>() };
        let Form::Inline(Inline { head, tail }) = text.0 else { return None };
        Some((u128::from(u64::from_le(head)) | u128::from(u64::from_le(tail.get())) << 64).to_le_bytes())
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        if text.len() >= WIDTH {
            return Self(Form::Shared(Arc::new(text.into())));
        }
        let mut bytes = [0; WIDTH];
        bytes[..text.len()].copy_from_slice(text.as_bytes());
        Self(Form::Inline(Inline::new(bytes, text.len())))
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        if text.len() < WIDTH { Self::from(&*text) } else { Self(Form::Shared(Arc::new(text.into()))) }
    }
}

impl From<Text> for String {
    fn from(text: Text) -> Self {
        text.as_str().to_owned()
    }
}

impl Default for Text {
    fn default() -> Self {
        Self::from("")
    }
}

impl Deref for Text {
    type Target = str;

    #[inline(always)]
    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl AsRef<str> for Text {
    fn as_ref(&self) -> &str {
        self
    }
}

impl Borrow<str> for Text {
    fn borrow(&self) -> &str {
        self
    }
}

impl PartialEq<&str> for Text {
    fn eq(&self, other: &&str) -> bool {
        self.as_str() == *other
    }
}

impl Ord for Text {
    fn cmp(&self, other: &Self) -> Ordering {
        self.as_str().cmp(other)
    }
}

impl PartialOrd for Text {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Text {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.as_str().hash(state);
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.as_str(), f)
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self.as_str(), f)
    }
}

impl Serialize for Text {
    #[inline(always)]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self)
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;

        impl de::Visitor<'_> for Visitor {
            type Value = Text;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a string")
            }

            fn visit_str<E>(self, text: &str) -> Result<Text, E> {
                Ok(text.into())
            }
        }

        deserializer.deserialize_str(Visitor)
    }
}
