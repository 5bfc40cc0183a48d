//! Tokens as they travel: a column of values, one of event times, and metadata where it changes.

use std::vec::Drain;

use prefetch_index::prefetch_index;

use super::local::with_local;
use super::values::Values;
use crate::codec;
use crate::operation::PartitionId;
use crate::time::Timestamp;
use crate::token::{Data, Meta, Token};

#[derive(Clone)]
pub struct Batch<T> {
    values: Vec<T>,
    /// Empty if no value has an event time. It is as long as `values` when the batch is passed on.
    times: Vec<Timestamp>,
    /// Where the tokens come from, for as long as they keep its order.
    pub partition: PartitionId,
    /// From each index on, values have this metadata. Before the first, they have none.
    changes: Vec<(usize, Meta)>,
    /// The weight of the values, if they own memory; otherwise their number tells it.
    owned_bytes: usize,
    meta_bytes: usize,
    /// The room for values of no size, whose vector has no end.
    nominal_room: usize,
}

impl<T> Default for Batch<T> {
    fn default() -> Self {
        Self {
            values: Vec::new(),
            times: Vec::new(),
            partition: PartitionId::default(),
            changes: Vec::new(),
            owned_bytes: 0,
            meta_bytes: 0,
            nominal_room: 0,
        }
    }
}

impl<T: Data> Batch<T> {
    const OWNS_MEMORY: bool = std::mem::needs_drop::<T>();
    const VALUE_SIZE: usize = if size_of::<T>() == 0 { 1 } else { size_of::<T>() };

    /// The most values that a batch of this many bytes can hold.
    pub fn values_in(bytes: usize) -> usize {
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
        self.value_bytes() + self.meta_bytes + size_of_val(&self.times[..])
    }

    fn value_bytes(&self) -> usize {
        if Self::OWNS_MEMORY { self.owned_bytes } else { self.len() * Self::VALUE_SIZE }
    }

    /// How many values it has room for.
    #[inline(always)]
    pub fn room(&self) -> usize {
        if size_of::<T>() == 0 { self.nominal_room } else { self.values.capacity() }
    }

    /// Gives it room for exactly this many values, or for those that it has.
    pub fn set_room(&mut self, values: usize) {
        self.nominal_room = values.max(self.len());
        self.values.shrink_to(values);
        self.values.reserve_exact(values.saturating_sub(self.len()));
    }

    /// Whether it is out of room, or has reached this many bytes.
    #[inline(always)]
    pub fn is_full(&self, bytes: usize) -> bool {
        self.len() == self.room() || Self::OWNS_MEMORY && self.owned_bytes >= bytes
    }

    /// Adds a value for which there is room.
    #[inline(always)]
    pub fn push(&mut self, value: T) {
        if Self::OWNS_MEMORY {
            self.owned_bytes += codec::weigh(&value);
        }
        // With no call that grows the vector, a hot loop keeps its fields in registers.
        assert!(self.len() != self.values.capacity(), "a full batch is passed on before the next push");
        self.values.push(value);
    }

    /// Adds values that own no memory.
    #[inline(always)]
    pub fn extend(&mut self, values: impl Iterator<Item = T>) {
        debug_assert!(!Self::OWNS_MEMORY);
        self.values.extend(values);
    }

    /// Adds a value if `wanted`. A small one is written either way, so that nothing is mispredicted.
    #[inline(always)]
    pub fn push_if(&mut self, wanted: bool, value: T) {
        if !Self::OWNS_MEMORY && size_of::<T>() <= 64 {
            let length = self.len() + usize::from(wanted);
            self.push(value);
            self.values.truncate(length);
        } else if wanted {
            self.push(value);
        }
    }

    /// Gives this event time to the values that have been pushed since the last call.
    #[inline(always)]
    pub fn stamp(&mut self, time: Timestamp) {
        match self.len() - self.times.len() {
            0 => {}
            1 if self.times.len() != self.times.capacity() && time != Timestamp::NONE => {
                self.times.push(time)
            }
            _ => self.stamp_many(time),
        }
    }

    #[inline(never)]
    fn stamp_many(&mut self, time: Timestamp) {
        if time != Timestamp::NONE || self.has_times() {
            self.times.resize(self.values.len(), time);
        }
    }

    /// Gives these event times to the last values. Those before them that have none keep none.
    pub fn stamp_last(&mut self, times: &[Timestamp]) {
        self.times.resize(self.len() - times.len(), Timestamp::NONE);
        self.times.extend_from_slice(times);
    }

    /// Adds a value with an event time of its own. Those before it that have none get `earlier`.
    #[inline(always)]
    pub fn push_at(&mut self, value: T, time: Timestamp, earlier: Timestamp) {
        if self.times.len() != self.len() || self.times.len() == self.times.capacity() {
            self.make_room_for_time(earlier);
        }
        self.times.push(time);
        self.push(value);
    }

    #[cold]
    pub fn make_room_for_time(&mut self, earlier: Timestamp) {
        self.times.resize(self.values.len(), earlier);
        self.times.reserve(1);
    }

    pub fn set_times(&mut self, times: &[Timestamp]) {
        assert_eq!(times.len(), self.len(), "each token has one event time");
        times.clone_into(&mut self.times);
    }

    pub fn has_times(&self) -> bool {
        !self.times.is_empty()
    }

    /// Whether any value has metadata.
    #[inline(always)]
    pub fn has_meta(&self) -> bool {
        !self.changes.is_empty()
    }

    /// The metadata of the values that are pushed from now on.
    pub fn meta(&self) -> Meta {
        self.changes.last().map(|(_, meta)| meta.clone()).unwrap_or_default()
    }

    /// Gives this metadata to the values that are pushed from now on.
    pub fn set_meta(&mut self, meta: &Meta) {
        let next = self.len();
        if let Some((_, unused)) = self.changes.pop_if(|(from, _)| *from == next) {
            self.meta_bytes -= unused.weight();
        }
        if !self.changes.last().map_or(meta.is_empty(), |(_, current)| current.is(meta)) {
            self.meta_bytes += meta.weight();
            self.changes.push((next, meta.clone()));
        }
    }

    /// Empties the batch, run by run of values with the same metadata. `each` gets a run's length,
    /// and must take that many.
    #[inline(always)]
    pub fn drain_runs(&mut self, mut each: impl FnMut(Meta, usize, &mut Values<T>)) {
        let total = self.len();
        (self.owned_bytes, self.meta_bytes) = (0, 0);
        let mut values = Values::new(self.values.drain(..), &self.times);
        let (mut start, mut meta) = (0, Meta::default());
        for (end, next) in self.changes.drain(..).chain([(total, Meta::default())]) {
            if end > start {
                each(meta, end - start, &mut values);
            }
            (start, meta) = (end, next);
        }
        drop(values);
        self.times.clear();
    }

    /// Empties the batch into `take`, unless a token has no event time.
    #[inline(always)]
    pub fn drain_timed<R>(&mut self, take: impl FnOnce(&[Timestamp], &mut Drain<T>) -> R) -> Option<R> {
        // A search that does not stop early is vectorised.
        let are_timed =
            self.times.iter().fold(self.has_times(), |all, &time| all & (time != Timestamp::NONE));
        if !are_timed {
            return None;
        }
        let result = with_local(
            &mut self.values.drain(..),
            #[inline(always)]
            |values| take(&self.times, values),
        );
        self.clear();
        Some(result)
    }

    /// Empties the batch token by token.
    pub fn drain_tokens(&mut self, mut each: impl FnMut(Token<T>)) {
        self.drain_runs(|meta, count, values| {
            let mut times = values.times().iter().map(|time| time.known());
            values
                .take(count, |value| each(Token { value, meta: meta.clone(), time: times.next().flatten() }));
        });
    }

    pub fn can_append(&self, other: &Self) -> bool {
        self.partition == other.partition && self.has_times() == other.has_times()
    }

    /// Moves the tokens of `other` to the end of this batch, whose weight grows by theirs.
    pub fn append(&mut self, other: &mut Self) {
        let offset = self.len();
        if self.has_meta() {
            self.changes.push((offset, Meta::default()));
        }
        self.changes.extend(other.changes.drain(..).map(|(from, meta)| (offset + from, meta)));
        self.values.append(&mut other.values);
        self.times.append(&mut other.times);
        self.partition = other.partition;
        self.owned_bytes += std::mem::take(&mut other.owned_bytes);
        self.meta_bytes += std::mem::take(&mut other.meta_bytes);
    }

    /// Moves the tokens to the empty batch `other`, converting their values.
    pub fn convert_into<U: Data>(&mut self, other: &mut Batch<U>, convert: fn(&mut Vec<T>, &mut Vec<U>)) {
        (other.owned_bytes, other.meta_bytes) = (self.value_bytes(), self.meta_bytes);
        (self.owned_bytes, self.meta_bytes) = (0, 0);
        other.changes.append(&mut self.changes);
        other.times.append(&mut self.times);
        other.partition = self.partition;
        convert(&mut self.values, &mut other.values);
    }

    pub fn push_token(&mut self, token: Token<T>) {
        self.set_meta(&token.meta);
        self.values.reserve(1);
        self.push(token.value);
        self.stamp(token.time.unwrap_or(Timestamp::NONE));
    }

    /// Starts to fetch what the values own on the heap, which another core may have written. The
    /// processor does that by itself for large ones.
    pub fn prefetch_contents(&self) {
        if Self::OWNS_MEMORY && self.owned_bytes <= 128 * self.len() {
            self.values.iter().for_each(|value| codec::visit_bytes(value, |bytes| prefetch_index(bytes, 0)));
        }
    }

    /// Empties the batch into its byte form.
    pub fn encode(&mut self) -> crate::Result<Vec<u8>> {
        let bytes = codec::encode_as::<T>(
            &(&self.values, &self.times, &self.changes, self.partition),
            self.bytes() + 32,
        );
        self.clear();
        bytes
    }

    pub fn clear(&mut self) {
        self.times.clear();
        self.values.clear();
        self.changes.clear();
        (self.owned_bytes, self.meta_bytes) = (0, 0);
    }

    pub fn decode(bytes: &[u8]) -> crate::Result<Self> {
        let (values, times, changes, partition) = codec::decode_as::<T, _>(bytes)?;
        let batch = Self { values, times, changes, partition, ..Self::default() };
        let is_sound = [0, batch.len()].contains(&batch.times.len())
            && batch.changes.iter().map(|(from, _)| *from).chain([batch.len()]).is_sorted();
        if is_sound {
            Ok(batch)
        } else {
            Err(crate::Error::new("a batch's times or metadata do not fit its values"))
        }
    }

    pub fn values(&self) -> &[T] {
        &self.values
    }

    pub fn values_mut(&mut self) -> &mut [T] {
        &mut self.values
    }
}
