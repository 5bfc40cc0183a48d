//! Tokens as they travel: a column of values, with metadata only where it changes.

use std::vec::Drain;

use crate::codec;
use crate::token::{Data, Meta, Token};

#[derive(Clone)]
pub struct Batch<T> {
    values: Vec<T>,
    /// From each index on, values have this metadata. Before the first, they have none.
    changes: Vec<(usize, Meta)>,
    /// The weight of the values, if they own memory; otherwise their number tells it.
    owned_bytes: usize,
}

impl<T> Default for Batch<T> {
    fn default() -> Self {
        Self { values: Vec::new(), changes: Vec::new(), owned_bytes: 0 }
    }
}

impl<T: Data> Batch<T> {
    const OWNS_MEMORY: bool = std::mem::needs_drop::<T>();
    const VALUE_SIZE: usize = if size_of::<T>() == 0 { 1 } else { size_of::<T>() };

    /// The most values that a batch of this many bytes can hold.
    pub fn capacity(bytes: usize) -> usize {
        bytes.div_ceil(Self::VALUE_SIZE)
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.values.len()
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    pub fn bytes(&self) -> usize {
        if Self::OWNS_MEMORY { self.owned_bytes } else { self.len() * Self::VALUE_SIZE }
    }

    /// Adds a value, and tells whether the batch has reached that many values or bytes.
    #[inline(always)]
    pub fn push(&mut self, value: T, values: usize, bytes: usize) -> bool {
        if Self::OWNS_MEMORY {
            self.owned_bytes += codec::weigh(&value);
        }
        let length = self.len() + 1;
        self.values.push(value);
        length >= values || Self::OWNS_MEMORY && self.owned_bytes >= bytes
    }

    /// Whether any value has metadata.
    #[inline(always)]
    pub fn has_meta(&self) -> bool {
        !self.changes.is_empty()
    }

    /// Gives this metadata to the values that are pushed from now on.
    pub fn set_meta(&mut self, meta: &Meta) {
        let next = self.len();
        self.changes.pop_if(|(from, _)| *from == next);
        if !self.changes.last().map_or(meta.is_empty(), |(_, current)| current.is(meta)) {
            self.changes.push((next, meta.clone()));
        }
    }

    /// Empties the batch, showing `each` every run of values with the same
    /// metadata, and its length. It must take that many from the iterator.
    #[inline(always)]
    pub fn drain_runs(&mut self, mut each: impl FnMut(&Meta, usize, &mut Drain<T>)) {
        let total = self.len();
        let mut values = self.values.drain(..);
        let (mut start, mut meta) = (0, Meta::default());
        for (end, next) in self.changes.drain(..).chain([(total, Meta::default())]) {
            if end > start {
                each(&meta, end - start, &mut values);
            }
            (start, meta) = (end, next);
        }
        self.owned_bytes = 0;
    }

    /// Empties the batch token by token.
    pub fn drain_tokens(&mut self, mut each: impl FnMut(Token<T>)) {
        self.drain_runs(|meta, count, values| {
            values.take(count).for_each(|value| each(Token { value, meta: meta.clone() }));
        });
    }

    /// Moves the tokens to the end of `other`, converting their values.
    pub fn move_to<U: Data>(&mut self, other: &mut Batch<U>, convert: impl Fn(T) -> U) {
        other.owned_bytes += self.bytes();
        self.drain_runs(|meta, count, values| {
            other.set_meta(meta);
            other.values.extend(values.take(count).map(&convert));
        });
    }

    pub fn push_token(&mut self, token: Token<T>) {
        self.set_meta(&token.meta);
        self.push(token.value, usize::MAX, usize::MAX);
    }

    pub fn values_mut(&mut self) -> &mut [T] {
        &mut self.values
    }
}
