//! Keyed state.

use std::borrow::{Borrow, Cow};

use super::table::Table;
use super::{Instance, Operation, React};
use crate::Outcome;
use crate::token::KeyHasher;

/// An operation's state for each key that a worker has seen.
pub struct PerKey<Op: Operation> {
    table: Table<Op::Key, Op::State>,
    hasher: KeyHasher,
}

impl<Op: Operation> PerKey<Op> {
    pub(crate) fn new(hasher: KeyHasher) -> Self {
        Self { table: Table::new(), hasher }
    }

    /// The state of `key`, which starts as the operation's initial state.
    #[inline(always)]
    pub fn get(&mut self, op: &Instance<Op>, key: Cow<'_, Op::KeyRef>) -> &mut Op::State {
        let hasher = &self.hasher;
        self.table.entry(
            hasher.hash(&*key),
            key,
            |stored, key| *stored.borrow() == **key,
            |key| (key.into_owned(), op.initial_state()),
            |stored| hasher.hash::<Op::KeyRef>(stored.borrow()),
        )
    }

    /// Calls `react` with the state of the value's key.
    #[inline(always)]
    pub fn react(&mut self, op: &mut Instance<Op>, value: Op::In) -> Outcome
    where
        Op: React,
    {
        let state = self.get(op, op.key(&value));
        Op::react(op, state, value)
    }

    /// Starts to fetch the state that `upcoming` will need, if it is unlikely to be in the cache.
    #[inline(always)]
    pub fn anticipate(&self, op: &Instance<Op>, upcoming: &Op::In) {
        if self.table.outgrows_cache() {
            self.anticipate_key(&op.key(upcoming));
        }
    }

    /// As [`PerKey::anticipate`], for a key.
    #[inline(always)]
    pub fn anticipate_key(&self, upcoming: &Op::KeyRef) {
        if self.table.outgrows_cache() {
            self.table.prefetch(self.hasher.hash(upcoming));
        }
    }

    /// Calls `finish` for each key, and forgets them.
    ///
    /// An operation with no `key` has its one state even if no value came: the owner finishes it.
    pub fn finish(&mut self, op: &mut Instance<Op>) -> Outcome {
        if let Some(key) = Op::SOLE_KEY
            && KeyHasher::owner(self.hasher.hash(key), op.part.count) == op.part.index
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
