//! The benchmark jobs' generated inputs. The peers in `benchmarks/` include this file too.

/// SplitMix64's output function: spreads consecutive numbers evenly.
#[inline]
pub fn mix(i: u64) -> u64 {
    let z = i.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}

/// The key of record `i`, below `keys`. It multiplies because a division would outweigh the engine.
#[inline]
pub fn key(i: u64, keys: u64) -> u64 {
    ((u128::from(mix(i)) * u128::from(keys)) >> 64) as u64
}

pub const WINDOW_MS: i64 = 10_000;
pub const SLIDE_MS: i64 = 1_000;

/// Event `i` of `sliding-sum`: key, event time in milliseconds, value.
#[inline]
pub fn reading(i: u64, keys: u64) -> (u64, i64, u64) {
    (key(i, keys), (i / 100) as i64, i % 7)
}

/// Row `i` of a side of `join`: key and value. Each left row has exactly one partner.
#[inline]
pub fn join_row(i: u64, records: u64, left: bool) -> (u64, u64) {
    (mix(if left { i } else { records - 1 - i }), i)
}
