//! How a job runs.

use std::num::NonZero;

use encoding_rs::Encoding;

use crate::{Error, Result};

/// How a job runs. Apart from the encoding, no setting changes the answer.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// Worker threads, from 1 to [`Settings::MAX_THREADS`]. The default is one per core.
    pub threads: usize,
    /// The size in bytes of the pieces in which a file is read in parallel.
    pub split_size: usize,
    /// The encoding of text that has no byte-order mark. The default is UTF-8.
    pub encoding: Option<&'static Encoding>,
    /// The size in bytes at which a batch of tokens is sent on.
    pub batch_size: usize,
    /// The bytes in a channel from one worker to another at which the sender waits.
    pub channel_size: usize,
}

impl Settings {
    /// The most threads a job may have. A keyed link has a channel for each pair of them.
    pub const MAX_THREADS: usize = 512;

    /// The default settings, on this many threads.
    pub fn on_threads(threads: usize) -> Self {
        Self { threads, split_size: 256 << 10, encoding: None, batch_size: 32 << 10, channel_size: 512 << 10 }
    }

    pub(crate) fn check(&self) -> Result<()> {
        if !(1..=Self::MAX_THREADS).contains(&self.threads) {
            let limit = Self::MAX_THREADS;
            return Err(Error::new(format!("a job runs on 1 to {limit} threads, not {}", self.threads)));
        }
        if [self.split_size, self.batch_size, self.channel_size].contains(&0) {
            return Err(Error::new("the split, batch and channel sizes must be above zero"));
        }
        Ok(())
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self::on_threads(std::thread::available_parallelism().map_or(1, NonZero::get).min(Self::MAX_THREADS))
    }
}
