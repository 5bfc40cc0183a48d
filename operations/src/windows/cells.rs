//! A table in which a pane's values are folded, and which keeps its keys for the next pane.
//!
//! Most keys come again, and to find one costs a fraction of what it does to add one.

use std::vec::Drain;

use hashbrown::HashTable;

use super::Aggregate;
use super::window::group_of;
use crate::prelude::*;

/// Where keys did not come again, they are not kept for this many panes.
const PAUSE: u8 = 15;

pub struct Cells<K, S> {
    table: HashTable<Cell<K, S>>,
    pause: u8,
}

struct Cell<K, S> {
    key: K,
    state: S,
    group: u8,
    is_used: bool,
}

impl<K, S> Default for Cells<K, S> {
    fn default() -> Self {
        Self { table: HashTable::new(), pause: 0 }
    }
}

impl<K: Key, S> Cells<K, S> {
    pub fn len(&self) -> usize {
        self.table.len()
    }

    /// Adds each value to the state of its key. A function of its own has the registers to itself.
    #[inline(never)]
    pub fn add_all<V>(
        &mut self,
        hashes: &[u64],
        pairs: &mut Drain<(K, V)>,
        part: &Part,
        aggregate: &impl Aggregate<V, State = S>,
    ) -> Outcome {
        for (&hash, (key, value)) in hashes.iter().zip(pairs) {
            let cell = match self.table.find_entry(hash, |cell| cell.key == key) {
                Ok(found) => found.into_mut(),
                Err(absent) => Self::insert(absent.into_table(), hash, key, aggregate.start(), part),
            };
            cell.is_used = true;
            aggregate.add(&mut cell.state, value)?;
        }
        Ok(())
    }

    #[cold]
    #[inline(never)]
    fn insert<'a>(
        table: &'a mut HashTable<Cell<K, S>>,
        hash: u64,
        key: K,
        state: S,
        part: &Part,
    ) -> &'a mut Cell<K, S> {
        let cell = Cell { group: group_of(&key), key, state, is_used: true };
        table.insert_unique(hash, cell, |cell| part.hash_of(&cell.key)).into_mut()
    }

    /// Gives the place and the group of each key that has been used.
    #[inline(always)]
    pub fn each_used(&self, mut each: impl FnMut(u32, u8)) {
        for place in self.table.iter_buckets() {
            if let Some(Cell { is_used: true, group, .. }) = self.table.get_bucket(place) {
                each(place as u32, *group);
            }
        }
    }

    /// The key at a place, and its state, which starts again.
    #[inline(always)]
    pub fn take(&mut self, place: u32, start: S) -> (K, S) {
        let cell = self.table.get_bucket_mut(place as usize).expect("a used place holds a key");
        cell.is_used = false;
        (cell.key.clone(), std::mem::replace(&mut cell.state, start))
    }

    /// Gets ready for another pane, when all of this many keys have been taken.
    pub fn renew(&mut self, used: usize) {
        self.pause = if used * 5 < self.len() * 3 { PAUSE } else { self.pause.saturating_sub(1) };
        if used < self.table.capacity() / 4 {
            self.table = HashTable::with_capacity(used);
        } else if self.pause > 0 {
            self.clear();
        }
    }

    pub fn clear(&mut self) {
        self.table.clear();
    }
}
