//! Finds the frequent keys among one sender's values, in bounded space (Misra and Gries, 1982).

use hashbrown::HashTable;

/// A key is hot if it has this part of one worker's fair share: one in five.
const THRESHOLD: u64 = 5;

/// The counters for each worker. A count is too low by at most a quarter of the threshold.
const COUNTERS: usize = 4 * THRESHOLD as usize;

/// After this many values all counts are halved, so that a key which turns hot late is found.
const MEMORY: u64 = 1 << 20;

#[derive(Clone, Default)]
pub struct HotKeys {
    /// Keys' hashes, and their counts.
    counts: HashTable<(u64, u64)>,
    total: u64,
}

impl HotKeys {
    /// Counts a value, and tells whether its key is hot.
    #[inline]
    pub fn count(&mut self, hash: u64, workers: usize) -> bool {
        self.total += 1;
        let entry = self.counts.entry(hash, |(other, _)| *other == hash, |(hash, _)| *hash);
        let (_, count) = entry.or_insert((hash, 0)).into_mut();
        *count += 1;
        let is_hot = *count * THRESHOLD * workers as u64 >= self.total;
        if self.counts.len() > COUNTERS * workers {
            self.shrink(|count| count - 1);
        }
        if self.total >= MEMORY {
            self.total /= 2;
            self.shrink(|count| count / 2);
        }
        is_hot
    }

    /// The hot keys' shares of all values, largest first.
    pub fn shares(&self, workers: usize) -> Vec<f64> {
        let hot = self.counts.iter().filter(|(_, count)| count * THRESHOLD * workers as u64 >= self.total);
        let mut shares = Vec::from_iter(hot.map(|(_, count)| *count as f64 / self.total as f64));
        shares.sort_by(|a, b| b.total_cmp(a));
        shares
    }

    #[cold]
    fn shrink(&mut self, smaller: impl Fn(u64) -> u64) {
        self.counts.retain(|(_, count)| {
            *count = smaller(*count);
            *count > 0
        });
    }
}
