//! What a worker knows of its place in the job.

use std::any::{Any, TypeId};
use std::fmt::Display;
use std::path::PathBuf;
use std::sync::Arc;
use std::task::Waker;

use super::PartitionId;
use crate::checkpoint::control::Report;
use crate::execution::alarm::Alarm;
use crate::job::Shared;
use crate::time::Timestamp;
use crate::token::{KeyHasher, stable_hash};
use crate::watch::meter::Meter;
use crate::watch::{Counter, Gauge};
use crate::{Error, Progress, Result, Settings};

/// Which of its role's workers this one is.
#[derive(Clone)]
pub struct Part {
    /// This worker's number, from 0.
    pub index: usize,
    /// How many workers there are.
    pub count: usize,
    /// Its number among all of the job's workers.
    pub(crate) id: usize,
    pub(crate) checkpoint: Option<u64>,
    pub(crate) is_resumed: bool,
    pub(crate) ended_ports: u64,
    pub(crate) node: Arc<str>,
    pub(crate) host: Arc<str>,
    pub(crate) job: Arc<Shared>,
    /// A copy of the job's, which a loop can keep in registers.
    pub(crate) hasher: KeyHasher,
    pub(crate) alarm: Arc<Alarm>,
    pub(crate) meter: Arc<Meter>,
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
        self.hasher.hash(key)
    }

    /// Whether this is the worker that owns `key`.
    pub fn owns<K: serde::Serialize + Eq + ?Sized + 'static>(&self, key: &K) -> bool {
        self.owner_of(key, self.count) == self.index
    }

    /// Which worker owns `key`, in a role that has this many.
    pub fn owner_of<K: serde::Serialize + Eq + ?Sized + 'static>(&self, key: &K, workers: usize) -> usize {
        KeyHasher::owner(self.hash_of(key), workers)
    }

    /// Whether this worker knows that no more tokens will come to it on an in port. Ports count from 0,
    /// as they are declared. It may learn of an end late, or never.
    #[inline(always)]
    pub fn has_ended(&self, in_port: usize) -> bool {
        self.ended_ports.unbounded_shr(in_port as u32) & 1 == 1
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
        self.job.watch.progress()
    }

    /// This worker's counter of that name, which the dashboard and the metrics show.
    pub fn counter(&self, name: &str) -> Counter {
        self.meter.counter(name)
    }

    /// This worker's gauge of that name, which the dashboard and the metrics show.
    pub fn gauge(&self, name: &str) -> Gauge {
        self.meter.gauge(name)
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

    /// If the job keeps checkpoints, the number of the one that this worker's next `prepare` is for.
    /// Each run of the job starts above the numbers of all that has been committed.
    pub fn checkpoint(&self) -> Option<u64> {
        self.checkpoint
    }

    /// Whether this node goes on from a checkpoint.
    pub fn is_resumed(&self) -> bool {
        self.is_resumed
    }

    /// In the master of a job with checkpoints, a folder of this node's own for files that its state
    /// names. It outlives a crash, and is cleared away when the job has finished.
    pub fn durable_folder(&self) -> Option<PathBuf> {
        let folder = self
            .job
            .control
            .durable_folder
            .get()?
            .join(format!("{:016x}", stable_hash(&self.node.to_string())));
        let mut builder = std::fs::DirBuilder::new();
        // Every user of the machine can look into its temporary folder.
        #[cfg(unix)]
        if folder.starts_with(std::env::temp_dir()) {
            std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        }
        // If this fails, so does the caller's first write, with the cause.
        let _ = builder.recursive(true).create(&folder);
        Some(folder)
    }

    /// Says that this input cannot be read again after a crash. A job with checkpoints then resumes only
    /// if it accepts lost input and, if this is the master, a cluster does not recover by itself.
    pub fn cannot_replay(&self, input: impl Display) -> Result<()> {
        if self.checkpoint.is_none() {
            return Ok(());
        }
        self.job.control.fleeting_input.get_or_init(|| input.to_string());
        if self.is_resumed {
            return self.has_lost_input(format!("{input} cannot be read again from the checkpoint on"));
        }
        tracing::warn!("{input} cannot be read again, so this job cannot resume without a loss");
        Ok(())
    }

    /// Fails with `why`, unless the job [accepts](crate::checkpoint::Checkpoints) that some of
    /// its input since the checkpoint may be lost.
    pub fn has_lost_input(&self, why: impl Display) -> Result<()> {
        if !self.settings().checkpoints.as_ref().is_some_and(|options| options.accepts_lost_input) {
            let help = "go on without it by --accept-lost-input, or remove the checkpoints and the output";
            return Err(Error::new(why.to_string()).with_help(help));
        }
        tracing::warn!("{why}");
        Ok(())
    }

    /// Has a job with checkpoints say that what it writes to this output cannot be taken back.
    pub fn cannot_commit(&self, output: impl Display) {
        if self.checkpoint.is_some() && self.index == 0 {
            tracing::warn!("{output} cannot commit, so it gets each row at least once");
        }
    }

    pub(crate) fn report(&self, report: Report) {
        self.job.control.report(self.id, report);
    }
}
