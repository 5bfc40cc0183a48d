//! An aggregate's state for each key in one pane, or in a fold of panes.

use hashbrown::HashTable;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::prelude::*;

/// Each entry keeps its key's hash, which is the same on all of a job's workers.
#[derive(Clone)]
pub struct KeyedStates<K, S>(HashTable<(u64, K, S)>);

impl<K: Eq, S> KeyedStates<K, S> {
    pub fn with_capacity(keys: usize) -> Self {
        Self(HashTable::with_capacity(keys))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    #[inline(always)]
    pub fn get(&mut self, hash: u64, key: K, start: impl FnOnce() -> S) -> &mut S {
        match self.0.find_entry(hash, |(_, other, _)| *other == key) {
            Ok(found) => &mut found.into_mut().2,
            Err(absent) => {
                &mut absent
                    .into_table()
                    .insert_unique(hash, (hash, key, start()), |entry| entry.0)
                    .into_mut()
                    .2
            }
        }
    }

    #[inline]
    pub fn merge(&mut self, mut other: Self, merge: impl Fn(&mut S, S) -> Outcome) -> Outcome {
        if other.len() > self.len() {
            std::mem::swap(self, &mut other);
        }
        for (hash, key, state) in other.0 {
            match self.0.find_mut(hash, |(_, other, _)| *other == key) {
                Some((.., there)) => merge(there, state)?,
                None => _ = self.0.insert_unique(hash, (hash, key, state), |entry| entry.0),
            }
        }
        Ok(())
    }

    pub fn into_pairs(self) -> impl Iterator<Item = (K, S)> {
        self.0.into_iter().map(|(_, key, state)| (key, state))
    }
}

impl<K: Serialize, S: Serialize> Serialize for KeyedStates<K, S> {
    fn serialize<T: Serializer>(&self, serializer: T) -> Result<T::Ok, T::Error> {
        serializer.collect_seq(&self.0)
    }
}

impl<'de, K: Deserialize<'de>, S: Deserialize<'de>> Deserialize<'de> for KeyedStates<K, S> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let entries = Vec::<(u64, K, S)>::deserialize(deserializer)?;
        let mut table = HashTable::with_capacity(entries.len());
        entries.into_iter().for_each(|entry| _ = table.insert_unique(entry.0, entry, |entry| entry.0));
        Ok(Self(table))
    }
}
