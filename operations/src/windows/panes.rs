//! One key's panes that may still get values.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::prelude::*;

/// The most panes that are moved to make room for one.
const LONGEST_SHIFT: usize = 128;

#[derive(Clone, Serialize, Deserialize)]
pub struct Pane<S> {
    pub span: Range<i64>,
    pub state: S,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Panes<S> {
    /// In order. Time mostly moves on, so most values are for the last.
    row: VecDeque<Pane<S>>,
    /// Those that belong deep inside the row, as in a large input that is in no order.
    strays: BTreeMap<i64, Pane<S>>,
}

impl<S> Panes<S> {
    pub fn new() -> Self {
        Self { row: VecDeque::new(), strays: BTreeMap::new() }
    }

    /// The state of the last pane, if it holds `time`.
    #[inline(always)]
    pub fn last_at(&mut self, time: i64) -> Option<&mut S> {
        self.row.back_mut().filter(|pane| pane.span.contains(&time)).map(|pane| &mut pane.state)
    }

    /// Adds a pane, or joins it to the one that is there.
    #[inline]
    pub fn put(&mut self, pane: Pane<S>, merge: impl FnOnce(&mut S, S) -> Outcome) -> Outcome {
        let start = pane.span.start;
        if self.row.back().is_none_or(|last| last.span.start < start) && self.strays.is_empty() {
            self.row.push_back(pane);
            return Ok(());
        }
        let found = self.row.binary_search_by_key(&start, |pane| pane.span.start);
        match (found, self.strays.get_mut(&start)) {
            (_, Some(there)) => merge(&mut there.state, pane.state)?,
            (Ok(at), _) => merge(&mut self.row[at].state, pane.state)?,
            (Err(at), _) if at.min(self.row.len() - at) <= LONGEST_SHIFT => self.row.insert(at, pane),
            (Err(_), _) => _ = self.strays.insert(start, pane),
        }
        Ok(())
    }

    #[inline]
    pub fn first(&self) -> Option<&Range<i64>> {
        let firsts = self.row.front().into_iter().chain(self.strays.values().next());
        firsts.map(|pane| &pane.span).min_by_key(|span| span.start)
    }

    /// Takes out the first pane, if it has ended by `time`.
    #[inline]
    pub fn pop_ended(&mut self, time: i64) -> Option<Pane<S>> {
        let start = self.first().filter(|span| span.end <= time)?.start;
        self.row.pop_front_if(|pane| pane.span.start == start).or_else(|| self.strays.remove(&start))
    }

    pub fn into_panes(self) -> impl Iterator<Item = Pane<S>> {
        self.row.into_iter().chain(self.strays.into_values())
    }
}
