//! How a job runs.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::num::NonZero;
use std::sync::Arc;

use crate::checkpoint::Checkpoints;
use crate::watch::Watch;
use crate::{Error, Result};

/// How a job runs. None of its fields changes the answer.
///
/// ```
/// use pondskater::prelude::*;
///
/// let mut settings = Settings::on_threads(2);
/// settings.rate = Some(1000);
/// workflow! { source(1..=10) ~> discard() }.run_with(settings)?;
/// # Ok::<(), pondskater::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// Worker threads, from 1 to [`Settings::MAX_THREADS`]. The default is one per core.
    pub threads: usize,
    /// The size in bytes of the pieces in which a file is read in parallel.
    pub split_size: usize,
    /// The records that each source reads a second, on all of its workers together.
    pub rate: Option<u64>,
    /// The size in bytes at which a batch of tokens is sent on.
    pub batch_size: usize,
    /// The bytes in a channel from one worker to another at which the sender waits.
    pub channel_size: usize,
    /// Where it keeps checkpoints and resumes from, if it does.
    pub checkpoints: Option<Checkpoints>,
    pub(crate) watch: Option<Watch>,
    options: HashMap<TypeId, Arc<dyn Any + Send + Sync>>,
}

impl Settings {
    /// The most threads a job may have. A keyed link has a channel for each pair of them.
    pub const MAX_THREADS: usize = 512;

    /// The default settings, on this many threads.
    pub fn on_threads(threads: usize) -> Self {
        Self {
            threads,
            split_size: 256 << 10,
            rate: None,
            batch_size: 64 << 10,
            channel_size: 512 << 10,
            checkpoints: None,
            watch: None,
            options: HashMap::new(),
        }
    }

    /// Keeps checkpoints, and resumes from the newest.
    #[must_use]
    pub fn with_checkpoints(self, checkpoints: Checkpoints) -> Self {
        Self { checkpoints: Some(checkpoints), ..self }
    }

    /// Shows the job in `watch`, with its workers' loads, hottest keys and sizes of state.
    #[must_use]
    pub fn watched_by(self, watch: &Watch) -> Self {
        Self { watch: Some(watch.clone()), ..self }
    }

    /// Adds options for the operations that know their type, such as how files are read.
    #[must_use]
    pub fn with<T: Any + Send + Sync>(mut self, options: T) -> Self {
        self.options.insert(TypeId::of::<T>(), Arc::new(options));
        self
    }

    /// The options of this type, or its default.
    pub fn options<T: Any + Clone + Default>(&self) -> T {
        self.options
            .get(&TypeId::of::<T>())
            .and_then(|options| options.downcast_ref().cloned())
            .unwrap_or_default()
    }

    pub(crate) fn check(&self) -> Result<()> {
        if !(1..=Self::MAX_THREADS).contains(&self.threads) {
            let limit = Self::MAX_THREADS;
            return Err(Error::new(format!("a job runs on 1 to {limit} threads, not {}", self.threads)));
        }
        if [self.split_size, self.batch_size, self.channel_size].contains(&0) || self.rate == Some(0) {
            return Err(Error::new("the rate and the split, batch and channel sizes must be above zero"));
        }
        if self
            .checkpoints
            .as_ref()
            .is_some_and(|options| options.every.is_zero() || options.timeout.is_zero())
        {
            return Err(Error::new("the interval and the timeout of checkpoints must be above zero"));
        }
        Ok(())
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self::on_threads(std::thread::available_parallelism().map_or(1, NonZero::get).min(Self::MAX_THREADS))
    }
}
