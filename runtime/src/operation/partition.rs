//! Partitions: the parts of an input that each have an order of their own.

use serde::{Deserialize, Serialize};

use crate::token::stable_hash;

/// A partition of a source. It is the same in every run, on any number of workers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct PartitionId(u64);

impl PartitionId {
    pub(crate) fn new(node: &str, name: &str) -> Self {
        Self(stable_hash(&(node.to_owned(), name.to_owned())))
    }
}

/// What a source tells of its partitions, to the workers that get its tokens in their own order.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum PartitionEvent {
    /// There is such a partition.
    Opens {
        /// Which one.
        partition: PartitionId,
        /// Whether it waits for the outside world, and so may fall silent.
        live: bool,
    },
    /// Every partition that there is at the start has been told of.
    Listed,
    /// It has no more tokens.
    Ends(PartitionId),
}

/// The names of a source's partitions, and how to read them.
#[derive(Clone, Debug, PartialEq)]
pub enum Partitions {
    /// Each is read to its end before the next, as files are.
    InSequence(Vec<String>),
    /// They are read in turn, until all have ended.
    SideBySide(Vec<String>),
    /// They are read in turn, and the list is asked for again every second. The source never ends.
    Live(Vec<String>),
}
