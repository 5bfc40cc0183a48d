//! A running workflow.

mod progress;
mod threads;

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use tokio_util::sync::CancellationToken;

pub use progress::Progress;

use crate::execution::fiber::Clock;
use crate::graph::flatten::FlatNode;
use crate::plan::{self, Layout};
use crate::token::KeyHasher;
use crate::{Error, Result, Settings};

/// How long a stopped job waits for a callback or a read that does not return.
const GRACE: Duration = Duration::from_millis(250);

/// What all of a job's workers share.
pub(crate) struct Shared {
    pub settings: Settings,
    pub hasher: KeyHasher,
    pub clock: Clock,
    pub progress: Progress,
    seeds: Mutex<fastrand::Rng>,
}

impl Shared {
    pub fn new(settings: Settings, seed: u64, clock: Clock) -> Arc<Self> {
        Arc::new(Self {
            settings,
            hasher: KeyHasher::new(seed),
            clock,
            progress: Progress::default(),
            seeds: fastrand::Rng::with_seed(seed).into(),
        })
    }

    /// A new seed, which follows from the job's.
    pub fn fresh_seed(&self) -> u64 {
        self.seeds.lock().u64(..)
    }
}

/// Decides when a job has ended, and how.
#[derive(Default)]
struct Supervisor {
    status: Mutex<Status>,
    changed: Condvar,
    stopping: CancellationToken,
}

#[derive(Default)]
struct Status {
    running_threads: usize,
    give_up_at: Option<Instant>,
    failure: Option<Error>,
}

impl Supervisor {
    /// Stops every worker. Only a failure that comes before any other stop is reported.
    fn stop(&self, failure: Option<Error>) {
        let mut status = self.status.lock();
        if status.give_up_at.is_none() {
            (status.give_up_at, status.failure) = (Some(Instant::now() + GRACE), failure);
        }
        drop(status);
        self.stopping.cancel();
        self.changed.notify_all();
    }

    /// Waits for the job to end, at most until `deadline`, and tells whether it has.
    fn ended_by(&self, deadline: Option<Instant>) -> bool {
        let mut status = self.status.lock();
        loop {
            let is_past = |time: Option<Instant>| time.is_some_and(|time| time <= Instant::now());
            let ended = status.running_threads == 0 || is_past(status.give_up_at);
            if ended || is_past(deadline) {
                return ended;
            }
            match deadline.into_iter().chain(status.give_up_at).min() {
                Some(until) => _ = self.changed.wait_until(&mut status, until),
                None => self.changed.wait(&mut status),
            }
        }
    }

    fn result(&self) -> Result<()> {
        self.ended_by(None);
        self.status.lock().failure.take().map_or(Ok(()), Err)
    }
}

/// A handle on a running workflow. Wait for it, `.await` it, or stop it; dropping it stops it too.
#[must_use = "a job stops when its handle is dropped"]
pub struct Job {
    supervisor: Arc<Supervisor>,
    shared: Arc<Shared>,
}

impl Job {
    pub(crate) fn start(nodes: Vec<FlatNode>, settings: Settings) -> Result<Self> {
        static JOBS: AtomicU64 = AtomicU64::new(1);
        let _span = tracing::info_span!("job", id = JOBS.fetch_add(1, Ordering::Relaxed)).entered();
        let layout = Layout::new(nodes, &settings)?;
        tracing::info!(
            nodes = layout.nodes.len(),
            workers = layout.workers.len(),
            settings.threads,
            "starting"
        );
        let job = Self {
            supervisor: Arc::default(),
            shared: Shared::new(settings, fastrand::u64(..), Clock::Real),
        };
        threads::spawn(plan::tasks(layout, job.shared.clone()), &job.supervisor)?;
        Ok(job)
    }

    /// Blocks until the input is exhausted and everything is flushed, or until the job fails.
    pub fn wait(self) -> Result<()> {
        self.supervisor.result()
    }

    /// Blocks for at most `timeout`, and tells whether the job has ended.
    pub fn ends_within(&self, timeout: Duration) -> bool {
        self.supervisor.ended_by(Instant::now().checked_add(timeout))
    }

    /// Stops the job where it is. It is an error only if the job had failed before.
    ///
    /// Tokens on their way are abandoned and `finish` is not called, so that a partial total never
    /// passes for a whole one. To have everything processed, end the input and wait instead.
    pub fn stop(self) -> Result<()> {
        self.supervisor.stop(None);
        self.wait()
    }

    /// How far the sources are through their input.
    pub fn progress(&self) -> &Progress {
        &self.shared.progress
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.supervisor.stop(None);
    }
}

impl IntoFuture for Job {
    type Output = Result<()>;
    type IntoFuture = Pin<Box<dyn Future<Output = Result<()>> + Send>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async move {
            let (sender, result) = tokio::sync::oneshot::channel();
            let supervisor = self.supervisor.clone();
            std::thread::Builder::new().spawn(move || sender.send(supervisor.result()))?;
            let result = result.await.map_err(Error::new)?;
            drop(self);
            result
        })
    }
}
