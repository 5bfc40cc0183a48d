//! The fold of a queue of panes, at a few merges for each pane however long the queue is.

use serde::{Deserialize, Serialize};

use crate::prelude::*;

/// Two stacks, of panes by their starts. One takes new panes, and the other gives up old ones.
#[derive(Clone, Serialize, Deserialize)]
pub struct SlidingFold<S> {
    /// Newest first, each folded with all before it here. So the last holds them all.
    older: Vec<(i64, S)>,
    /// Oldest first, and their fold.
    newer: Vec<(i64, S)>,
    all_newer: Option<S>,
}

impl<S: Clone> SlidingFold<S> {
    pub fn new() -> Self {
        Self { older: Vec::new(), newer: Vec::new(), all_newer: None }
    }

    #[inline]
    pub fn push(&mut self, start: i64, state: S, merge: impl Fn(&mut S, S) -> Outcome) -> Outcome {
        match &mut self.all_newer {
            Some(all) => merge(all, state.clone())?,
            None => self.all_newer = Some(state.clone()),
        }
        self.newer.push((start, state));
        Ok(())
    }

    /// Drops the panes that start before `time`.
    #[inline]
    pub fn drop_before(&mut self, time: i64, merge: impl Fn(&mut S, S) -> Outcome) -> Outcome {
        while self.older.pop_if(|(start, _)| *start < time).is_some() {}
        if self.older.is_empty() && self.newer.first().is_some_and(|(start, _)| *start < time) {
            self.all_newer = None;
            for (start, mut state) in self.newer.drain(..).rev().take_while(|(start, _)| *start >= time) {
                self.older.last().map_or(Ok(()), |(_, later)| merge(&mut state, later.clone()))?;
                self.older.push((start, state));
            }
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.older.is_empty() && self.newer.is_empty()
    }

    #[inline]
    pub fn fold(&self, merge: impl Fn(&mut S, S) -> Outcome) -> Outcome<Option<S>> {
        let Some((_, older)) = self.older.last() else { return Ok(self.all_newer.clone()) };
        let mut all = older.clone();
        self.all_newer.clone().map_or(Ok(()), |newer| merge(&mut all, newer))?;
        Ok(Some(all))
    }
}
