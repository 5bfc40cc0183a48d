//! Keys, and the stable hash that routes and finds them.

use std::hash::Hash;

use rapidhash::v3::{RapidSecrets, rapidhash_v3_inline};
use serde::Serialize;

use super::Data;
use super::packed::Packed;
use crate::codec;

/// A type by which state can be kept and tokens routed.
///
/// Keys are hashed by what serde writes for them, so equal keys must serialize alike, as they do
/// when both traits are derived. `Hash` is never called: it rules out floats and hash maps.
#[diagnostic::on_unimplemented(message = "`{Self}` cannot be a key, because it cannot be hashed")]
pub trait Key: Data + Eq + Hash {}

#[diagnostic::do_not_recommend]
impl<T: Data + Eq + Hash> Key for T {}

/// What a `key` callback may return or lend. It gives that mistake an error in the user's words.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a key, because it cannot be hashed",
    label = "not a key",
    note = "a key derives `Clone`, `PartialEq`, `Eq`, `Hash`, `Serialize` and `Deserialize`",
    note = "for a float, use `to_bits()` or round it to an integer"
)]
pub trait AsKey {
    /// The key as it is stored.
    type Key;
}

#[diagnostic::do_not_recommend]
impl<T: ToOwned<Owned: Key> + ?Sized> AsKey for T {
    type Key = T::Owned;
}

/// A hash of `key` that is the same in every job, on every machine and in every build.
#[inline(always)]
pub fn stable_hash<K: Key>(key: &K) -> u64 {
    const { KeyHasher::new(0) }.hash(key)
}

/// Hashes a key's byte form, the same on every machine and in every build.
#[derive(Clone, Copy)]
pub(crate) struct KeyHasher(RapidSecrets);

impl KeyHasher {
    /// Keys move between workers in this many groups, each of which stays whole.
    const GROUPS: u64 = 1 << 16;

    pub const fn new(seed: u64) -> Self {
        Self(RapidSecrets::seed(seed))
    }

    /// A hash whose bits are all evenly spread. That of a key of up to 8 bytes takes only
    /// multiplications and shifts of 64 bits, which a loop can do for several keys at once.
    #[inline(always)]
    pub fn hash<K: Serialize + ?Sized + 'static>(&self, key: &K) -> u64 {
        let stir = |word: u64, factor| {
            let product = word.wrapping_mul(factor);
            product ^ product >> 32
        };
        self.hash_with(
            key,
            #[inline(always)]
            |word, length| match length {
                // Steps of the golden ratio share out a few small numbers more evenly than chance does.
                1 => stir(word.wrapping_add(self.0.seed), 0x9e37_79b9_7f4a_7c15),
                _ => stir(stir(word ^ self.0.seed, 0xbf58_476d_1ce4_e5b9), 0x94d0_49bb_1331_11eb),
            },
        )
    }

    /// A hash that is good enough for a table. For one key of up to 8 bytes it takes half as long.
    #[inline(always)]
    pub fn quick_hash<K: Serialize + ?Sized + 'static>(&self, key: &K) -> u64 {
        self.hash_with(key, |word, _| {
            let (low, high) = word.carrying_mul(self.0.secrets[0], 0);
            low ^ high
        })
    }

    /// `of_word` hashes a key of up to 8 bytes, given with its length, and rapidhash v3 any other.
    #[inline(always)]
    fn hash_with<K: Serialize + ?Sized + 'static>(
        &self,
        key: &K,
        of_word: impl Fn(u64, usize) -> u64,
    ) -> u64 {
        // Short text is hashed at its full width, since a branch on its length is mispredicted.
        if let Some(bytes) = Packed::inline_bytes(key) {
            return self.mix(self.0.seed, &bytes);
        }
        if let Some((word, length)) = codec::as_word(key) {
            return of_word(word, length);
        }
        let mut hash = self.0.seed;
        codec::visit_bytes(key, |bytes| {
            hash = if bytes.len() <= 16 { self.mix(hash, bytes) } else { self.mix_long(hash, bytes) };
        });
        hash
    }

    #[inline(always)]
    fn mix(&self, seed: u64, bytes: &[u8]) -> u64 {
        rapidhash_v3_inline::<false, false, false>(bytes, &RapidSecrets { seed, secrets: self.0.secrets })
    }

    /// Only a long field needs the secrets copied beside its seed, and apart it alone pays for that.
    #[inline(never)]
    fn mix_long(&self, seed: u64, bytes: &[u8]) -> u64 {
        self.mix(seed, bytes)
    }

    /// Another hash of the same key, which differs for each `salt`.
    #[inline(always)]
    pub fn rehash(&self, hash: u64, salt: u64) -> u64 {
        self.hash(&(u128::from(hash) << 64 | u128::from(salt)))
    }

    /// Whether two workers, each given as its index and the number of its kind, own any key in common.
    pub fn share_keys((a, of_a): (usize, usize), (b, of_b): (usize, usize)) -> bool {
        a * of_b < (b + 1) * of_a && b * of_a < (a + 1) * of_b
    }

    /// Which of `workers` owns the group of the key with this hash.
    #[inline(always)]
    pub fn owner(hash: u64, workers: usize) -> usize {
        // Tables use the low bits, so groups use the high ones.
        let group = hash >> (u64::BITS - Self::GROUPS.ilog2());
        (group * u64::from(workers as u32) / Self::GROUPS) as usize
    }
}

#[cfg(test)]
mod tests {
    use serde::Serialize;

    use super::{KeyHasher, stable_hash};

    /// The most of these keys that one of `workers` owns, under any of many seeds.
    fn busiest<K: Serialize + 'static>(keys: &[K], workers: usize) -> usize {
        let loads = (0..50).map(KeyHasher::new).flat_map(|hasher| {
            let mut loads = vec![0; workers];
            keys.iter().for_each(|key| loads[KeyHasher::owner(hasher.hash(key), workers)] += 1);
            loads
        });
        loads.max().unwrap()
    }

    #[test]
    fn numbers_in_any_steps_are_spread_evenly() {
        for step in [1, 1000, 86_400_000, 832_040, 1 << 20, 1 << 32, 1 << 51] {
            let keys = Vec::from_iter((0..8000_u64).map(|number| number * step));
            assert!(busiest(&keys, 8) < 1150, "in steps of {step}");
        }
    }

    #[test]
    fn bytes_are_spread_more_evenly_than_by_chance() {
        assert!(busiest(&Vec::from_iter(0..128_u8), 8) <= 18);
    }

    /// Checkpoints rely on these.
    #[test]
    fn hashes_never_change() {
        let words = [stable_hash(&7_u8), stable_hash(&7_u64), stable_hash(&(7_u32, 7_u64))];
        let texts = ["pond", "a text of more than sixteen bytes"].map(|text| stable_hash(&text.to_owned()));
        assert_eq!(words, [0x0d54_c79c_8410_1373, 0x6674_0fc1_3ed6_2377, 0x62be_28b1_6d22_ab89]);
        assert_eq!(texts, [0xbfd9_2e94_b84e_2a99, 0xc095_fc4b_661a_bf44]);
    }
}
