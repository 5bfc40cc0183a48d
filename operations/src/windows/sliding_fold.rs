//! Each key's fold over a queue of panes, at a few merges for each entry however long the queue is.
//!
//! The queue has an older and a newer stretch, and each key has a fold of either. A pane of the older
//! holds what its keys' folds will be once it is dropped. When that stretch runs out, the newer
//! becomes it.

use std::collections::VecDeque;
use std::mem::replace;

use serde::{Deserialize, Serialize};

use super::Aggregate;
use super::keyed_states::KeyedStates;
use super::pane_states::PaneStates;
use crate::prelude::*;

#[derive(Clone, Serialize, Deserialize)]
pub struct SlidingFold<K, S> {
    /// Where each key's folds are.
    places: KeyedStates<K, usize>,
    folds: Vec<Folds<S>>,
    /// The places that no key has.
    free: Vec<usize>,
    /// Each pane's start, and a state for some places. Oldest first.
    panes: VecDeque<(i64, Vec<(usize, S)>)>,
    older_panes: usize,
    dropped_panes: u64,
    /// How many keys are in any pane.
    present: usize,
}

#[derive(Clone, Serialize, Deserialize)]
struct Folds<S> {
    older: S,
    newer: S,
    /// The last pane that has the key, counted from 1, and the key's position in it.
    last_pane: u64,
    position: usize,
}

impl<K: Key, S: Data> SlidingFold<K, S> {
    pub fn new() -> Self {
        Self {
            places: KeyedStates::new(),
            folds: Vec::new(),
            free: Vec::new(),
            panes: VecDeque::new(),
            older_panes: 0,
            dropped_panes: 0,
            present: 0,
        }
    }

    /// The start of the oldest pane, if there is any.
    pub fn start(&self) -> Option<i64> {
        self.panes.front().map(|(start, _)| *start)
    }

    #[inline(never)]
    pub fn push<V>(
        &mut self,
        start: i64,
        states: PaneStates<K, S>,
        aggregate: &impl Aggregate<V, State = S>,
    ) -> Outcome {
        prefetch(&self.folds);
        prefetch(&states.list);
        let number = self.dropped_panes + self.panes.len() as u64 + 1;
        let mut pane = Vec::<(usize, S)>::with_capacity(states.len().min(self.places.len() + 1));
        states.drain(
            #[inline(always)]
            |(hash, key, state)| {
                let place = *self.places.get(hash, key, || {
                    self.free.pop().unwrap_or_else(|| {
                        let (older, newer) = (aggregate.start(), aggregate.start());
                        self.folds.push(Folds { older, newer, last_pane: 0, position: 0 });
                        self.folds.len() - 1
                    })
                });
                let folds = &mut self.folds[place];
                aggregate.merge(&mut folds.newer, state.clone())?;
                if folds.last_pane == number {
                    return aggregate.merge(&mut pane[folds.position].1, state);
                }
                self.present += usize::from(folds.last_pane <= self.dropped_panes);
                (folds.last_pane, folds.position) = (number, pane.len());
                pane.push((place, state));
                Ok(())
            },
        )?;
        self.panes.push_back((start, pane));
        // It is dropped next.
        prefetch(&self.panes[0].1);
        Ok(())
    }

    /// Drops the panes that start before `time`.
    #[inline(never)]
    pub fn drop_before<V>(&mut self, time: i64, aggregate: &impl Aggregate<V, State = S>) -> Outcome {
        while self.start().is_some_and(|start| start < time) {
            if self.older_panes == 0 {
                self.turn_over(aggregate)?;
            }
            (self.older_panes, self.dropped_panes) = (self.older_panes - 1, self.dropped_panes + 1);
            for (place, without) in self.panes.pop_front().unwrap_or_default().1 {
                self.folds[place].older = without;
                self.present -= usize::from(self.folds[place].last_pane == self.dropped_panes);
            }
        }
        // Absent keys may come back, so they stay until they are half of all.
        if self.present < self.places.len() / 2 {
            self.places.retain(|&place| {
                let is_present = self.folds[place].last_pane > self.dropped_panes;
                self.free.extend((!is_present).then_some(place));
                is_present
            });
        }
        Ok(())
    }

    fn turn_over<V>(&mut self, aggregate: &impl Aggregate<V, State = S>) -> Outcome {
        let mut panes = self.panes.iter_mut().rev().peekable();
        while let Some((_, pane)) = panes.next() {
            panes.peek().inspect(|(_, next)| prefetch(next));
            for (place, state) in pane {
                let folds = &mut self.folds[*place];
                folds.newer = aggregate.start();
                let own = replace(state, folds.older.clone());
                aggregate.merge(&mut folds.older, own)?;
            }
        }
        self.older_panes = self.panes.len();
        Ok(())
    }

    /// Gives each key that is in any pane, with its fold over them all.
    #[inline(always)]
    pub fn each_fold<V>(
        &self,
        aggregate: &impl Aggregate<V, State = S>,
        mut each: impl FnMut(K, S) -> Outcome,
    ) -> Outcome {
        for (key, &place) in self.places.iter() {
            let Folds { older, newer, last_pane, .. } = &self.folds[place];
            if *last_pane > self.dropped_panes {
                let mut all = older.clone();
                aggregate.merge(&mut all, newer.clone())?;
                each(key.clone(), all)?;
            }
        }
        Ok(())
    }
}

/// Starts to fetch the head of a list. One group's are too short for the processor to notice them.
#[inline(always)]
fn prefetch<T>(list: &[T]) {
    const LINE: usize = 64;
    for at in (0..list.len()).step_by((LINE / size_of::<T>()).max(1)).take(128) {
        prefetch_index::prefetch_index(list, at);
    }
}
