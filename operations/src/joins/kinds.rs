//! What becomes of rows that have no partner.

use crate::prelude::*;

/// [`Inner`], [`Left`] or [`Full`].
pub trait JoinKind: 'static {
    /// What it emits: the key and the two sides, of which one that may be missing is an `Option`.
    type Row<K: Data, L: Data, R: Data>: Data;

    /// Whether it emits any row that has no partner.
    const IS_OUTER: bool = true;

    /// What it emits for these sides, if anything.
    fn row<K: Data, L: Data, R: Data>(
        key: &K,
        left: Option<L>,
        right: Option<R>,
    ) -> Option<Self::Row<K, L, R>>;
}

/// Only pairs.
#[derive(Clone, Copy, Debug)]
pub struct Inner;

/// Pairs, and the left rows that have no partner.
#[derive(Clone, Copy, Debug)]
pub struct Left;

/// Pairs, and all rows that have no partner.
#[derive(Clone, Copy, Debug)]
pub struct Full;

impl JoinKind for Inner {
    type Row<K: Data, L: Data, R: Data> = (K, L, R);
    const IS_OUTER: bool = false;

    #[inline(always)]
    fn row<K: Data, L: Data, R: Data>(key: &K, left: Option<L>, right: Option<R>) -> Option<(K, L, R)> {
        left.zip(right).map(|(left, right)| (key.clone(), left, right))
    }
}

impl JoinKind for Left {
    type Row<K: Data, L: Data, R: Data> = (K, L, Option<R>);

    #[inline(always)]
    fn row<K: Data, L: Data, R: Data>(
        key: &K,
        left: Option<L>,
        right: Option<R>,
    ) -> Option<Self::Row<K, L, R>> {
        left.map(|left| (key.clone(), left, right))
    }
}

impl JoinKind for Full {
    type Row<K: Data, L: Data, R: Data> = (K, Option<L>, Option<R>);

    #[inline(always)]
    fn row<K: Data, L: Data, R: Data>(
        key: &K,
        left: Option<L>,
        right: Option<R>,
    ) -> Option<Self::Row<K, L, R>> {
        Some((key.clone(), left, right))
    }
}
