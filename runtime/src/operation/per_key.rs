//! Keyed state.

use std::borrow::{Borrow, Cow};

use hashbrown::HashTable;
use prefetch_index::prefetch_index;

use super::huge_pages::HugePages;
use super::{Instance, Operation, React, Timer};
use crate::Outcome;
use crate::token::KeyHasher;

type Entry<Op> = (<Op as Operation>::Key, <Op as Operation>::State);
type Table<Op> = HashTable<Entry<Op>, HugePages>;

/// An operation's state for each key that a worker has seen.
pub struct PerKey<Op: Operation> {
    /// Boxed, so that the compiler sees that an insertion leaves the rest of the worker alone.
    table: Box<Table<Op>>,
    hasher: KeyHasher,
}

impl<Op: Operation> PerKey<Op> {
    /// The bytes of entries up to which prefetching costs more than the cache misses that it saves.
    /// Keys that own memory branch on their lengths, so the processor overlaps fewer misses by itself.
    const CACHE_SIZE: usize = if std::mem::needs_drop::<Op::Key>() { 256 << 10 } else { 2 << 20 };

    pub(crate) fn new(op: &Instance<Op>) -> Self {
        // Keys that one table gives up in its own order would pile up in another with the same seed.
        Self { table: Box::default(), hasher: KeyHasher::new(op.part.job.fresh_seed()) }
    }

    /// The state of `key`, which starts as the operation's initial state.
    #[inline(always)]
    pub fn get(&mut self, op: &Instance<Op>, key: Cow<'_, Op::KeyRef>) -> &mut Op::State {
        &mut self.entry(op, key).1
    }

    #[inline(always)]
    fn entry(&mut self, op: &Instance<Op>, key: Cow<'_, Op::KeyRef>) -> &mut Entry<Op> {
        // The one state of an operation with no `key` needs no search.
        if Op::SOLE_KEY.is_some() && !self.is_empty() {
            return self.table.iter_mut().next().expect("the table is not empty");
        }
        let hash = self.hasher.quick_hash(&*key);
        let is_key = |(stored, _): &Entry<Op>| *stored.borrow() == *key;
        match self.table.find_entry(hash, is_key) {
            Ok(found) => found.into_mut(),
            Err(absent) => {
                Self::insert(absent.into_table(), self.hasher, hash, (key.into_owned(), op.initial_state()))
            }
        }
    }

    #[cold]
    #[inline(never)]
    fn insert(table: &mut Table<Op>, hasher: KeyHasher, hash: u64, entry: Entry<Op>) -> &mut Entry<Op> {
        let rehash = |(key, _): &Entry<Op>| hasher.quick_hash::<Op::KeyRef>(key.borrow());
        table.insert_unique(hash, entry, rehash).into_mut()
    }

    /// Calls `react` with the state of the value's key.
    #[inline(always)]
    pub fn react(&mut self, op: &mut Instance<Op>, value: Op::In) -> Outcome
    where
        Op: React,
    {
        // The function itself would be called through a shim that is not inlined.
        #[allow(clippy::redundant_closure)]
        self.call(
            op,
            value,
            #[inline(always)]
            |op, state, value| Op::react(op, state, value),
        )
    }

    /// Calls a callback with the state of the value's key, and sets the timers that it asks for.
    #[inline(always)]
    pub fn call(
        &mut self,
        op: &mut Instance<Op>,
        value: Op::In,
        callback: impl FnOnce(&mut Instance<Op>, &mut Op::State, Op::In) -> Outcome,
    ) -> Outcome {
        let (key, state) = self.entry(op, op.key(&value));
        op.renew_if_expired(key, state);
        callback(op, state, value)?;
        if let Some(key) = op.grant_wishes(key) {
            self.remove(key.borrow());
        }
        Ok(())
    }

    /// Does what is due for `key`.
    #[inline]
    pub fn fire(&mut self, op: &mut Instance<Op>, key: Op::Key, timer: Timer) -> Outcome {
        let (stored, state) = self.entry(op, Cow::Borrowed(key.borrow()));
        op.fire(state, key, timer)?;
        if let Some(key) = op.grant_wishes(stored) {
            self.remove(key.borrow());
        }
        Ok(())
    }

    pub(crate) fn reserve(&mut self, keys: usize) {
        self.table.reserve(keys, |(key, _)| self.hasher.quick_hash::<Op::KeyRef>(key.borrow()));
    }

    pub(crate) fn restore(&mut self, op: &Instance<Op>, key: Op::Key, state: Op::State) -> Outcome {
        let (hasher, hash) = (self.hasher, self.hasher.quick_hash::<Op::KeyRef>(key.borrow()));
        match self.table.find_entry(hash, |(stored, _)| *stored == key) {
            Ok(found) => return Op::merge_saved(op.config(), &mut found.into_mut().1, state),
            Err(absent) => Self::insert(absent.into_table(), hasher, hash, (key, state)),
        };
        Ok(())
    }

    pub(crate) fn resume(&mut self, op: &mut Instance<Op>) -> Outcome {
        self.table.iter_mut().try_for_each(|(key, state)| Op::resume(op, state, key))
    }

    /// Whether `key` has a state.
    pub fn contains(&self, key: &Op::KeyRef) -> bool {
        self.table.find(self.hasher.quick_hash(key), |(stored, _)| *stored.borrow() == *key).is_some()
    }

    /// Takes out the state of `key`, if there is one.
    pub fn remove(&mut self, key: &Op::KeyRef) -> Option<Op::State> {
        let found =
            self.table.find_entry(self.hasher.quick_hash(key), |(stored, _)| *stored.borrow() == *key);
        Some(found.ok()?.remove().0.1)
    }

    /// Starts to fetch the state of these keys, if it is unlikely to be in the cache, and tells if so.
    #[inline(always)]
    pub fn anticipate<'a>(&self, keys: impl Iterator<Item = Cow<'a, Op::KeyRef>>) -> bool {
        if self.len() * size_of::<Entry<Op>>() < Self::CACHE_SIZE {
            return false;
        }
        let Some(known) = self.table.iter_buckets().next() else { return false };
        let Some(entry) = self.table.get_bucket(known) else { return false };
        for key in keys {
            // This reads only the table's compact tags. A new key will lie near the first bucket searched.
            let hash = self.hasher.quick_hash(&*key);
            let first = hash as usize & (self.table.num_buckets() - 1);
            let likely = self.table.iter_hash_buckets(hash).next().unwrap_or(first);
            // Buckets lie in falling order, so one entry's address gives that of any other.
            prefetch_index(std::slice::from_ref(entry), known.wrapping_sub(likely));
        }
        true
    }

    /// Calls `finish` for each key, and forgets them.
    ///
    /// An operation with no `key` has its one state even if no value came: the owner finishes it.
    pub fn finish(&mut self, op: &mut Instance<Op>) -> Outcome {
        if let Some(key) = Op::SOLE_KEY
            && op.part.owns(key)
        {
            self.get(op, Cow::Borrowed(key));
        }
        self.drain().try_for_each(|(key, mut state)| Op::finish(op, &mut state, key))
    }

    /// How many keys there are.
    #[inline]
    pub fn len(&self) -> usize {
        self.table.len()
    }

    /// Whether there are no keys.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The keys and their states, in no particular order.
    pub fn iter(&self) -> impl Iterator<Item = (&Op::Key, &Op::State)> {
        self.table.iter().map(|(key, state)| (key, state))
    }

    /// Takes out the keys and their states, in no particular order.
    pub fn drain(&mut self) -> impl Iterator<Item = (Op::Key, Op::State)> {
        self.table.drain()
    }
}
