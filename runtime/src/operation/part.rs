//! What a worker knows of its place in the job.

use std::any::{Any, TypeId};
use std::sync::Arc;
use std::task::Waker;

use super::PartitionId;
use crate::commit::Report;
use crate::execution::alarm::Alarm;
use crate::job::Shared;
use crate::time::Timestamp;
use crate::token::{Data, KeyHasher};
use crate::{Outcome, Progress, Settings, codec};

/// Which of its role's workers this one is.
#[derive(Clone)]
pub struct Part {
    /// This worker's number, from 0.
    pub index: usize,
    /// How many workers there are.
    pub count: usize,
    pub(crate) node: Arc<str>,
    pub(crate) host: Arc<str>,
    pub(crate) job: Arc<Shared>,
    pub(crate) alarm: Arc<Alarm>,
}

impl Part {
    /// This worker's share of `items`: every `count`-th one.
    pub fn share<I: IntoIterator>(&self, items: I) -> impl Iterator<Item = I::Item> + use<I> {
        let mut items = items.into_iter();
        if let Some(last_skipped) = self.index.checked_sub(1) {
            items.nth(last_skipped);
        }
        items.step_by(self.count)
    }

    /// The hash of `key`, which is the same on all of the job's workers and differs between jobs.
    #[inline(always)]
    pub fn hash_of<K: serde::Serialize + Eq + ?Sized + 'static>(&self, key: &K) -> u64 {
        self.job.hasher.hash(key)
    }

    /// Whether this is the worker that owns `key`.
    pub fn owns<K: serde::Serialize + Eq + ?Sized + 'static>(&self, key: &K) -> bool {
        KeyHasher::owner(self.hash_of(key), self.count) == self.index
    }

    /// The name of this worker's host.
    pub fn host(&self) -> &str {
        &self.host
    }

    /// The job's settings.
    pub fn settings(&self) -> &Settings {
        &self.job.settings
    }

    /// Where a source tells how much it has to read, and how far it is.
    pub fn progress(&self) -> &Progress {
        &self.job.progress
    }

    /// The most records that a source may read at once, and still keep evenly to the job's rate.
    pub fn records_at_once(&self) -> usize {
        self.settings().rate.map_or(usize::MAX, |rate| (rate as usize / 100 / self.count).max(1))
    }

    /// Wakes the worker if it is waiting for input, so that `flush` or `read` is called again.
    pub fn waker(&self) -> Waker {
        self.alarm.clone().into()
    }

    /// Wakes the worker by this time, if it goes on to wait for input.
    pub fn wake_by(&self, time: Timestamp) {
        self.alarm.ring_by(time);
    }

    /// The one value of this type that all of the job's workers in this process share.
    pub fn shared<T: Any + Default + Send + Sync>(&self) -> Arc<T> {
        let mut values = self.job.values.lock();
        let value = values.entry(TypeId::of::<T>()).or_insert_with(|| Arc::new(T::default())).clone();
        value.downcast().unwrap_or_else(|_| unreachable!("it is filed under its type"))
    }

    /// This node's partition of that name.
    pub fn partition(&self, name: &str) -> PartitionId {
        PartitionId::new(&self.node, name)
    }

    pub(crate) fn report_end(&self, ticket: Option<impl Data>) -> Outcome {
        let ticket = ticket.as_ref().map(codec::encode).transpose()?;
        self.job.report(Report { node: self.node.to_string(), ticket });
        Ok(())
    }
}
