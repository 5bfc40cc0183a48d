//! The hash table inside keyed state.
//!
//! It is flat and probed linearly, so a key's place follows from its hash alone and can be
//! prefetched. hashbrown needs two cache misses in a row to find it.

use std::num::NonZeroU64;

use prefetch_index::prefetch_index;

/// About what stays in a core's own cache.
const CACHE_SIZE: usize = 512 << 10;

struct Entry<K, V> {
    hash: NonZeroU64,
    key: K,
    value: V,
}

pub(super) struct Table<K, V> {
    /// A power of two of them, never more than half full, so that every probe ends.
    slots: Vec<Option<Entry<K, V>>>,
    len: usize,
}

impl<K, V> Table<K, V> {
    const SLOTS_IN_CACHE: usize = CACHE_SIZE / size_of::<Option<Entry<K, V>>>();

    pub fn new() -> Self {
        Self { slots: Self::empty_slots(2), len: 0 }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn outgrows_cache(&self) -> bool {
        self.slots.len() > Self::SLOTS_IN_CACHE
    }

    #[inline(always)]
    pub fn prefetch(&self, hash: u64) {
        let home = self.home(Self::stored(hash));
        prefetch_index(&self.slots, home);
        prefetch_index(&self.slots, home + 2);
    }

    /// The value for `key`. If there is none, `create` makes the entry.
    #[inline(always)]
    pub fn entry<Q>(
        &mut self,
        hash: u64,
        key: Q,
        matches: impl Fn(&K, &Q) -> bool,
        create: impl FnOnce(Q) -> (K, V),
    ) -> &mut V {
        let hash = Self::stored(hash);
        let mut at = self.home(hash);
        loop {
            match &self.slots[at] {
                Some(entry) if entry.hash == hash && matches(&entry.key, &key) => break,
                Some(_) => at = self.after(at),
                None => {
                    let (key, value) = create(key);
                    return self.insert(Entry { hash, key, value });
                }
            }
        }
        &mut self.slots[at].as_mut().expect("it was just found").value
    }

    pub fn iter(&self) -> impl Iterator<Item = (&K, &V)> {
        self.slots.iter().flatten().map(|entry| (&entry.key, &entry.value))
    }

    /// Takes every entry out, whether or not the iterator is read to its end.
    pub fn drain(&mut self) -> impl Iterator<Item = (K, V)> + use<K, V> {
        let Self { slots, .. } = std::mem::replace(self, Self::new());
        slots.into_iter().flatten().map(|entry| (entry.key, entry.value))
    }

    #[cold]
    #[inline(never)]
    fn insert(&mut self, entry: Entry<K, V>) -> &mut V {
        self.len += 1;
        // A collision costs a mispredicted branch, so a table is kept sparse while that is cheap.
        let slots_per_entry = if self.slots.len() * 2 > Self::SLOTS_IN_CACHE { 2 } else { 16 };
        if self.len * slots_per_entry > self.slots.len() {
            let larger = Self::empty_slots(self.slots.len() * 2);
            for entry in std::mem::replace(&mut self.slots, larger).into_iter().flatten() {
                self.place(entry);
            }
        }
        self.place(entry)
    }

    #[inline(always)]
    fn place(&mut self, entry: Entry<K, V>) -> &mut V {
        let mut at = self.home(entry.hash);
        while self.slots[at].is_some() {
            at = self.after(at);
        }
        &mut self.slots[at].insert(entry).value
    }

    fn empty_slots(count: usize) -> Vec<Option<Entry<K, V>>> {
        std::iter::repeat_with(|| None).take(count).collect()
    }

    /// With its top bit set, a hash is never zero, which marks an empty slot for free.
    #[inline(always)]
    fn stored(hash: u64) -> NonZeroU64 {
        hash | const { NonZeroU64::new(1 << 63).unwrap() }
    }

    #[inline(always)]
    fn home(&self, hash: NonZeroU64) -> usize {
        hash.get() as usize & (self.slots.len() - 1)
    }

    #[inline(always)]
    fn after(&self, at: usize) -> usize {
        (at + 1) & (self.slots.len() - 1)
    }
}
