use std::ops::Range;

use pondskater_runtime::token::stable_hash;
use serde::{Deserialize, Serialize};

use super::grid::{self, Grid};
use super::open::Open;
use super::pane_states::PaneStates;
use super::{Aggregate, ByPane, Windows};
use crate::prelude::*;

/// What one key's values in one window come to. Its event time is the window's last instant.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Windowed<K, V> {
    /// The key.
    pub key: K,
    /// The window's start, which it includes.
    pub start: Timestamp,
    /// The window's end, which it excludes.
    pub end: Timestamp,
    /// The aggregate's result.
    pub value: V,
}

impl<K, V> Windowed<K, V> {
    #[inline(always)]
    pub(super) fn new(key: K, span: Range<i64>, value: V) -> Self {
        Self { key, start: Timestamp::from_micros(span.start), end: Timestamp::from_micros(span.end), value }
    }

    #[inline(always)]
    pub(super) fn last_instant(&self) -> Timestamp {
        Timestamp::from_micros(self.end.as_micros() - 1)
    }
}

defoperation! {
    /// Folds each key's values in tumbling, sliding or calendar windows.
    ///
    /// Strategies see its keys in 128 groups. A group has one table of keys for each pane and one
    /// timer for each window, where separate keys would each need panes and timers of their own.
    pub Window<K: Key, V: Data, A: Aggregate<V>> {
        in pair: (K, V);
        out windowed: Windowed<K, <A as Aggregate<V>>::Output>;
        strategy ByPane;
        config { grid: Grid, aggregate: A }
        initial_state: Open<K, A::State> = Open::new();

        fn conf(windows: Windows, aggregate: A) -> Config {
            Config { grid: Grid::new(windows)?, aggregate }
        }

        fn key(pair: &(K, V)) -> u8 {
            group_of(&pair.0)
        }

        fn key_label(pair: &(K, V)) -> String {
            serde_json::to_string(&pair.0).unwrap_or_default()
        }

        fn react(pair: (K, V)) {
            let (time, grid, aggregate) = (time_of(pair)?, &config().grid, &config().aggregate);
            let pane = match state().panes.last_at(time.as_micros()) {
                Some(pane) => pane,
                None => {
                    let Some(span) = grid.pane(grid::checked(time)?)? else { return };
                    state().timer_for(&span, grid).into_iter().for_each(|end| set_timer(end));
                    &mut state().panes.get(span, PaneStates::new).state
                }
            };
            aggregate.add(pane.table.get(part().hash_of(&pair.0), pair.0, || aggregate.start()), pair.1)?;
        }

        fn merge(other: Open<K, A::State>) {
            for pane in other.panes.into_panes() {
                let there = state().panes.get(pane.span, PaneStates::new);
                there.state.merge(pane.state, |state, other| config().aggregate.merge(state, other))?;
            }
        }

        fn timer(_: u8, end: Timestamp) {
            let (end, grid, aggregate) = (end.as_micros(), &config().grid, &config().aggregate);
            state().close(end, grid, aggregate, #[inline(always)] |start, key, state| {
                let window = Windowed::new(key, start..end, aggregate.result(state)?);
                at_time(window, window.last_instant()) ~> windowed;
                Ok(())
            })?;
            match state().next_end(end, grid) {
                Some(next) => set_timer(next),
                None => forget_state(),
            }
        }
    }
}

pub(super) const GROUPS: usize = 128;

#[inline(always)]
pub(super) fn group_of<K: Key>(key: &K) -> u8 {
    (stable_hash(key) >> (u64::BITS - GROUPS.ilog2())) as u8
}
