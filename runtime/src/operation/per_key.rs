//! Keyed state.

use std::borrow::{Borrow, Cow};

use super::table::Table;
use super::{Instance, Operation, React};
use crate::Outcome;
use crate::token::KeyHasher;

/// An operation's state for each key that a worker has seen.
pub struct PerKey<Op: Operation> {
    /// Boxed, so that the compiler sees that an insertion leaves the rest of the worker alone.
    table: Box<Table<Op::Key, Op::State>>,
    hasher: KeyHasher,
}

impl<Op: Operation> PerKey<Op> {
    pub(crate) fn new(op: &Instance<Op>) -> Self {
        // Keys that one table gives up in its own order would pile up in another with the same seed.
        Self { table: Box::new(Table::new()), hasher: KeyHasher::new(op.part.job.fresh_seed()) }
    }

    /// The state of `key`, which starts as the operation's initial state.
    #[inline(always)]
    pub fn get(&mut self, op: &Instance<Op>, key: Cow<'_, Op::KeyRef>) -> &mut Op::State {
        self.table.entry(
            self.hasher.hash(&*key),
            key,
            |stored, key| *stored.borrow() == **key,
            |key| (key.into_owned(), op.initial_state()),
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

    /// Starts to fetch the state of these keys, if it is unlikely to be in the cache, and tells if so.
    #[inline(always)]
    pub fn anticipate<'a>(&self, keys: impl Iterator<Item = Cow<'a, Op::KeyRef>>) -> bool {
 let worth_it = self.table.outgrows_cache();
       if worth_it {
            keys.for_each(|key| self.table.prefetch(self.hasher.hash(&*key)));
        }
 worth_it
    }

    /// Calls `finish` for each key, and forgets them.
    ///
    /// An operation with no `key` has its one state even if no value came: the owner finishes it.
    pub fn finish(&mut self, op: &mut Instance<Op>) -> Outcome {
        if let Some(key) = Op::SOLE_KEY
            && KeyHasher::owner(op.part.job.hasher.hash(key), op.part.count) == op.part.index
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
        self.table.iter()
    }

    /// Takes out the keys and their states, in no particular order.
    pub fn drain(&mut self) -> impl Iterator<Item = (Op::Key, Op::State)> {
        self.table.drain()
    }
}
