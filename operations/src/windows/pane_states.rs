//! What one group's keys have in one pane.

use serde::{Deserialize, Serialize};

use super::keyed_states::{Entry, KeyedStates};
use crate::prelude::*;

/// The list may always be this long, and otherwise as long as the table.
const SHORT_LIST: usize = 512;

#[derive(Clone, Serialize, Deserialize)]
pub struct PaneStates<K, S> {
    pub table: KeyedStates<K, S>,
    /// States from other workers, as they came. A sliding window can take them in with no table between.
    pub list: Vec<Entry<K, S>>,
}

impl<K: Eq, S> PaneStates<K, S> {
    pub fn new() -> Self {
        Self { table: KeyedStates::new(), list: Vec::new() }
    }

    /// How many entries it has. A key may have several.
    pub fn len(&self) -> usize {
        self.table.len() + self.list.len()
    }

    #[inline]
    pub fn append(
        &mut self,
        entries: impl ExactSizeIterator<Item = Entry<K, S>>,
        merge: impl Fn(&mut S, S) -> Outcome,
    ) -> Outcome {
        if self.list.is_empty() {
            // Another worker is likely to send as many.
            self.list.reserve_exact(entries.len() * 9 / 4);
        }
        self.list.extend(entries);
        if self.list.len() > SHORT_LIST.max(self.table.len()) { self.settle(merge) } else { Ok(()) }
    }

    #[inline]
    pub fn merge(&mut self, mut other: Self, merge: impl Fn(&mut S, S) -> Outcome) -> Outcome {
        if other.table.len() > self.table.len() {
            std::mem::swap(self, &mut other);
        }
        other.drain(|entry| self.table.absorb([entry], &merge))
    }

    /// Merges the list into the table.
    #[inline]
    pub fn settle(&mut self, merge: impl Fn(&mut S, S) -> Outcome) -> Outcome {
        self.table.reserve(self.list.len().saturating_sub(self.table.len()));
        self.table.absorb(std::mem::take(&mut self.list), merge)
    }

    #[inline(always)]
    pub fn drain(self, mut each: impl FnMut(Entry<K, S>) -> Outcome) -> Outcome {
        for entry in self.table.into_entries() {
            each(entry)?;
        }
        for entry in self.list {
            each(entry)?;
        }
        Ok(())
    }
}
