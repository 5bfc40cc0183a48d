use std::time::Duration;

use pondskater_runtime::operation::Either;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::timed::Closeness;
use super::{Full, Inner, JoinKind, Left, TimedJoin};
use crate::prelude::*;
use crate::windows::Windows;

defoperation! {
    /// Pairs each left row with each right row of its key. It keeps every row until the input ends.
    pub Join<K: Key, L: Data, R: Data, Kind: JoinKind> {
        in left: (K, L);
        in right: (K, R);
        out joined: Kind::Row<K, L, R>;
        strategy KeyedState;
        initial_state: Rows<L, R> = Rows::default();

        fn key(left: &(K, L)) -> &K {
            &left.0
        }

        fn key(right: &(K, R)) -> &K {
            &right.0
        }

        fn react(left: (K, L)) {
            state().rights.iter().filter_map(|right| Kind::row(&left.0, Some(left.1.clone()), Some(right.clone()))) ~>> joined;
            state().lefts.push(left.1);
        }

        fn react(right: (K, R)) {
            state().lefts.iter().filter_map(|left| Kind::row(&right.0, Some(left.clone()), Some(right.1.clone()))) ~>> joined;
            state().rights.push(right.1);
        }

        fn finish(key: K) {
            let Rows { lefts, rights } = &mut state();
            if Kind::IS_OUTER && (lefts.is_empty() || rights.is_empty()) {
                lefts.drain(..).filter_map(|left| Kind::row(&key, Some(left), None::<R>)) ~>> joined;
                rights.drain(..).filter_map(|right| Kind::row(&key, None::<L>, Some(right))) ~>> joined;
            }
        }

        impl ProbeAndStore {
            fn probe(row: Either<(K, L), (K, R)>) {
                let (key, row) = keyed(row);
                state().pairs(&row).filter_map(|(left, right)| Kind::row(&key, Some(left.clone()), Some(right.clone()))) ~>> joined;
            }

            fn store(row: Either<(K, L), (K, R)>) {
                state().store(keyed(row).1);
            }
        }
    }
}

impl<K: Key, L: Data, R: Data> InnerJoin for Join<K, L, R, Inner> {}

impl<K: Key, L: Data, R: Data> Join<K, L, R, Inner> {
    /// Emits `(key, left, right)` for each pair.
    pub fn inner() -> Self {
        Self::new()
    }
}

impl<K: Key, L: Data, R: Data> Join<K, L, R, Left> {
    /// Emits `(key, left, Option<right>)`, for left rows that have no partner too.
    pub fn left() -> Self {
        Self::new()
    }
}

impl<K: Key, L: Data, R: Data> Join<K, L, R, Full> {
    /// Emits `(key, Option<left>, Option<right>)`, for all rows that have no partner too.
    pub fn full() -> Self {
        Self::new()
    }
}

impl<K: Key, L: Data, R: Data, Kind: JoinKind> Join<K, L, R, Kind> {
    /// Pairs only rows that share a window. Where windows overlap, a pair still comes once.
    pub fn within(self, windows: Windows) -> TimedJoin<K, L, R, Kind> {
        TimedJoin::new(Closeness::Windows(windows))
    }

    /// Pairs a left row only with right rows from `before` it to `after` it, both included.
    pub fn between(self, before: Duration, after: Duration) -> TimedJoin<K, L, R, Kind> {
        TimedJoin::new(Closeness::Interval { before, after })
    }
}

pub(super) fn keyed<K, L, R>(row: Either<(K, L), (K, R)>) -> (K, Either<L, R>) {
    match row {
        Either::Left((key, left)) => (key, Either::Left(left)),
        Either::Right((key, right)) => (key, Either::Right(right)),
    }
}

/// The rows of both sides. Most keys have one on each, which then needs no allocation.
#[derive(Clone, Serialize, Deserialize)]
#[serde(bound = "L: Data, R: Data")]
pub struct Rows<L, R> {
    lefts: SmallVec<[L; 1]>,
    rights: SmallVec<[R; 1]>,
}

impl<L, R> Default for Rows<L, R> {
    fn default() -> Self {
        Self { lefts: SmallVec::new(), rights: SmallVec::new() }
    }
}

impl<L, R> Rows<L, R> {
    /// A row with each of the other side.
    pub(super) fn pairs<'a>(&'a self, row: &'a Either<L, R>) -> impl Iterator<Item = (&'a L, &'a R)> {
        let (lefts, rights) = match row {
            Either::Left(left) => (std::slice::from_ref(left), &self.rights[..]),
            Either::Right(right) => (&self.lefts[..], std::slice::from_ref(right)),
        };
        lefts.iter().flat_map(move |left| rights.iter().map(move |right| (left, right)))
    }

    pub(super) fn store(&mut self, row: Either<L, R>) {
        match row {
            Either::Left(left) => self.lefts.push(left),
            Either::Right(right) => self.rights.push(right),
        }
    }
}
