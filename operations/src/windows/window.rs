use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::grid::{self, Grid};
use super::panes::{Pane, Panes};
use super::sliding_fold::SlidingFold;
use super::{Aggregate, Windows};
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
    pub Window<K: Key, V: Data, A: Aggregate<V>> {
        in pair: (K, V);
        out windowed: Windowed<K, <A as Aggregate<V>>::Output>;
        strategy TwoStage;
        config { grid: Grid, aggregate: A }
        initial_state: Open<A::State> = Open { panes: Panes::new(), due: i64::MAX, ended: None };

        fn conf(windows: Windows, aggregate: A) -> Config {
            Config { grid: Grid::new(windows)?, aggregate }
        }

        fn key(pair: &(K, V)) -> &K {
            &pair.0
        }

        fn react(pair: (K, V)) {
            let time = time_of(pair)?;
            if let Some(pane) = state().panes.last_at(time.as_micros()) {
                config().aggregate.add(pane, pair.1)?;
            } else if let Some(due) = state().add(time, pair.1, &config().grid, &config().aggregate)? {
                set_timer(due);
            }
        }

        fn merge(other: Open<A::State>) {
            let merge = |state: &mut _, other| config().aggregate.merge(state, other);
            other.panes.into_panes().try_for_each(|pane| state().panes.put(pane, merge))?;
        }

        fn timer(key: K, end: Timestamp) {
            let merge = |state: &mut _, other| config().aggregate.merge(state, other);
            if let Some((span, folded)) = state().close(end.as_micros(), &config().grid, merge)? {
                let window = Windowed::new(key, span, config().aggregate.result(folded)?);
                at_time(window, window.last_instant()) ~> windowed;
            }
            match state().next_end(end.as_micros(), &config().grid) {
                Some(next) => set_timer(next),
                None => forget_state(),
            }
        }
    }
}

/// One key's windows that have not ended. A value is added to one pane, which windows share.
#[derive(Clone, Serialize, Deserialize)]
pub struct Open<S> {
    panes: Panes<S>,
    /// The earliest end for which a timer is set. Each sets the next.
    due: i64,
    /// Where windows overlap, the panes that have ended and that a later window holds too.
    ended: Option<Box<SlidingFold<S>>>,
}

impl<S: Clone> Open<S> {
    /// Adds a value to any pane, and gives the time of a timer that this needs.
    #[inline(never)]
    fn add<V>(
        &mut self,
        time: Timestamp,
        value: V,
        grid: &Grid,
        aggregate: &impl Aggregate<V, State = S>,
    ) -> Outcome<Option<Timestamp>> {
        let Some(span) = grid.pane(grid::checked(time)?)? else { return Ok(None) };
        let (mut state, before) = (aggregate.start(), self.due);
        aggregate.add(&mut state, value)?;
        if span.end < self.due {
            self.due = self.due.min(grid.first_end(&span));
        }
        self.panes.put(Pane { span, state }, |state, other| aggregate.merge(state, other))?;
        Ok((self.due < before).then(|| Timestamp::from_micros(self.due)))
    }

    /// The window that ends here and its fold, if it holds a value.
    #[inline]
    fn close(
        &mut self,
        end: i64,
        grid: &Grid,
        merge: impl Fn(&mut S, S) -> Outcome + Copy,
    ) -> Outcome<Option<(Range<i64>, S)>> {
        let Some((size, step)) = grid.overlap() else {
            return Ok(self.panes.pop_ended(end).map(|pane| (pane.span, pane.state)));
        };
        let ended = self.ended.get_or_insert_with(|| SlidingFold::new().into());
        while let Some(pane) = self.panes.pop_ended(end) {
            ended.push(pane.span.start, pane.state, merge)?;
        }
        let folded = ended.fold(merge)?;
        ended.drop_before(end + step - size, merge)?;
        Ok(folded.map(|folded| (end - size..end, folded)))
    }

    /// The next end of a window that holds a value. Empty ones between are never visited.
    #[inline]
    fn next_end(&mut self, end: i64, grid: &Grid) -> Option<Timestamp> {
        self.due = match grid.overlap().filter(|_| self.ended.as_ref().is_some_and(|ended| !ended.is_empty()))
        {
            Some((_, step)) => end + step,
            None => grid.first_end(self.panes.first()?),
        };
        Some(Timestamp::from_micros(self.due))
    }
}
