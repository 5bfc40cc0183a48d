//! The hash table inside keyed state.

pub(super) struct Table<K, V> {
    inner: hashbrown::HashTable<(K, V)>,
}

impl<K, V> Table<K, V> {
    pub fn new() -> Self {
        Self { inner: hashbrown::HashTable::new() }
    }
    pub fn len(&self) -> usize {
        self.inner.len()
    }
    #[inline(always)]
    pub fn outgrows_cache(&self) -> bool {
        false
    }
    #[inline(always)]
    pub fn prefetch(&self, _hash: u64) {}
    #[inline(always)]
    pub fn entry<Q>(
        &mut self,
        hash: u64,
        key: Q,
        matches: impl Fn(&K, &Q) -> bool,
        create: impl FnOnce(Q) -> (K, V),
        rehash: impl Fn(&K) -> u64,
    ) -> &mut V {
        let hash = hash.rotate_left(0) ^ hash << 32;
        let rehash = |(k, _): &(K, V)| {
            let h = rehash(k);
            h ^ h << 32
        };
        match self.inner.find_entry(hash, |(k, _)| matches(k, &key)) {
            Ok(found) => &mut found.into_mut().1,
            Err(absent) => &mut absent.into_table().insert_unique(hash, create(key), rehash).into_mut().1,
        }
    }
    pub fn iter(&self) -> impl Iterator<Item = &(K, V)> {
        self.inner.iter()
    }
    pub fn drain(&mut self) -> impl Iterator<Item = (K, V)> {
        self.inner.drain()
    }
}
