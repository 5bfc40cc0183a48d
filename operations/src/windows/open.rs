//! One group's windows that have not ended. A value is added to one pane, which they share.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Aggregate;
use super::grid::Grid;
use super::pane_states::PaneStates;
use super::panes::Panes;
use super::sliding_fold::SlidingFold;
use crate::prelude::*;

#[derive(Clone, Serialize, Deserialize)]
pub struct Open<K, S> {
    pub(super) panes: Panes<PaneStates<K, S>>,
    /// The earliest end for which a timer is set. Each sets the next.
    due: i64,
    /// Where windows overlap, the panes that have ended and that a later window holds too.
    ended: Option<Box<SlidingFold<K, S>>>,
}

impl<K: Key, S: Data> Open<K, S> {
    pub(super) fn new() -> Self {
        Self { panes: Panes::new(), due: i64::MAX, ended: None }
    }

    /// The timer that a new pane needs, unless an earlier one leads to it.
    #[inline]
    pub(super) fn timer_for(&mut self, pane: &Range<i64>, grid: &Grid) -> Option<Timestamp> {
        let end = grid.first_end(pane);
        let timer = (end < self.due).then(|| Timestamp::from_micros(end));
        self.due = self.due.min(end);
        timer
    }

    /// Gives the start of the window that ends here, with each of its keys and that key's state.
    #[inline(always)]
    pub(super) fn close<V>(
        &mut self,
        end: i64,
        grid: &Grid,
        aggregate: &impl Aggregate<V, State = S>,
        mut each: impl FnMut(i64, K, S) -> Outcome,
    ) -> Outcome {
        let Some((size, step)) = grid.overlap() else {
            let Some(mut pane) = self.panes.pop_ended(end) else { return Ok(()) };
            pane.state.settle(|state, other| aggregate.merge(state, other))?;
            for (_, key, state) in pane.state.table.into_entries() {
                each(pane.span.start, key, state)?;
            }
            return Ok(());
        };
        let ended = self.ended.get_or_insert_with(|| Box::new(SlidingFold::new()));
        while let Some(pane) = self.panes.pop_ended(end) {
            ended.push(pane.span.start, pane.state, aggregate)?;
        }
        // Every window from here to that pane would hold it.
        if ended.start().is_some_and(|start| start >= end) {
            return Err("its state in the checkpoint is damaged: a window holds a later pane".into());
        }
        ended.each_fold(
            aggregate,
            #[inline(always)]
            |key, state| each(end - size, key, state),
        )?;
        ended.drop_before(end + step - size, aggregate)?;
        self.ended.take_if(|ended| ended.start().is_none());
        Ok(())
    }

    /// The next end of a window that holds a value. Empty ones between are never visited.
    #[inline]
    pub(super) fn next_end(&mut self, end: i64, grid: &Grid) -> Option<Timestamp> {
        self.due = match grid.overlap().filter(|_| self.ended.is_some()) {
            Some((_, step)) => end + step,
            None => grid.first_end(self.panes.first()?),
        };
        Some(Timestamp::from_micros(self.due))
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::windows::Windows;
    use crate::windows::aggregates::Count;

    #[test]
    fn a_timer_from_before_the_ended_panes_fails_at_once() {
        let grid = Grid::new(Windows::sliding(Duration::from_micros(30), Duration::from_micros(10))).unwrap();
        let mut open = Open::<char, u64>::new();
        *open.panes.get(1000..1010, PaneStates::new).state.table.get(0, 'a', || 0) += 1;
        let mut close = |end| open.close::<()>(end, &grid, &Count, |_, _, _| Ok(()));
        assert!(close(1010).is_ok());
        assert!(close(10).is_err_and(|error| error.to_string().contains("damaged")));
    }
}
