//! A pane's states on their way to their owners, packed group by group.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::cells::Cells;
use super::window::GROUPS;
use crate::prelude::*;

/// A parcel is closed after the group that brings it to this many states.
const FULL: usize = 1 << 13;

/// Some keys' states in one pane.
#[derive(Clone, Serialize, Deserialize)]
pub struct Parcel<K, S> {
    pub owner: usize,
    pub pane: Range<i64>,
    /// Each group, and how many of the states are its own.
    pub groups: Vec<(u8, usize)>,
    pub states: Vec<(K, S)>,
}

/// Packs parcels, in lists that are empty between panes.
pub struct Packer<K, S> {
    /// Each group with its owner, in the owners' order.
    groups: [(usize, u8); GROUPS],
    /// For each group, where its keys are in the table that is being packed.
    places: [Vec<u32>; GROUPS],
    states: Vec<(K, S)>,
}

impl<K: Key, S> Packer<K, S> {
    pub fn new(part: &Part, owners: usize) -> Self {
        let mut groups = std::array::from_fn(|group| (part.owner_of(&(group as u8), owners), group as u8));
        groups.sort_unstable();
        Self { groups, places: [const { Vec::new() }; GROUPS], states: Vec::new() }
    }

    /// Takes the states out of `cells`, where each starts again.
    #[inline(never)]
    pub fn pack(
        &mut self,
        pane: Range<i64>,
        cells: &mut Cells<K, S>,
        start: impl Fn() -> S,
        mut send: impl FnMut(Parcel<K, S>),
    ) {
        cells.each_used(|place, group| self.places[usize::from(group) % GROUPS].push(place));
        let (mut groups, mut used) = (Vec::new(), 0);
        for (at, &(owner, group)) in self.groups.iter().enumerate() {
            let places = &mut self.places[usize::from(group)];
            if !places.is_empty() {
                groups.push((group, places.len()));
                self.states.extend(places.iter().map(|&place| cells.take(place, start())));
                places.clear();
            }
            let is_last = self.groups.get(at + 1).is_none_or(|next| next.0 != owner);
            if self.states.len() >= FULL || is_last && !self.states.is_empty() {
                used += self.states.len();
                // One copy into memory that another core has read is cheaper than filling it state by state.
                let mut states = Vec::new();
                states.append(&mut self.states);
                send(Parcel { owner, pane: pane.clone(), groups: std::mem::take(&mut groups), states });
            }
        }
        cells.renew(used);
    }
}
