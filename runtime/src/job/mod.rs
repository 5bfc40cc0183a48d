//! A running workflow.

mod progress;
mod supervisor;
mod threads;

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

pub use progress::Progress;
pub(crate) use supervisor::Supervisor;

use crate::commit::Report;
use crate::execution::fiber::Clock;
use crate::graph::flatten::FlatNode;
use crate::placement::Topology;
use crate::plan::{Layout, Share};
use crate::token::KeyHasher;
use crate::{Error, Result, Settings};

/// What all of a job's workers share.
pub(crate) struct Shared {
    pub settings: Settings,
    pub hasher: KeyHasher,
    pub clock: Clock,
    pub progress: Progress,
    pub values: Mutex<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>,
    /// The way to the master's committer, if the job has one.
    pub reporter: OnceLock<Box<dyn Fn(Report) + Send + Sync>>,
    seeds: Mutex<fastrand::Rng>,
}

impl Shared {
    pub fn new(settings: Settings, seed: u64, clock: Clock) -> Arc<Self> {
        Arc::new(Self {
            settings,
            hasher: KeyHasher::new(seed),
            clock,
            progress: Progress::default(),
            values: Mutex::default(),
            reporter: OnceLock::new(),
            seeds: fastrand::Rng::with_seed(seed).into(),
        })
    }

    pub fn report(&self, report: Report) {
        if let Some(send) = self.reporter.get() {
            send(report);
        }
    }

    /// A new seed, which follows from the job's.
    pub fn fresh_seed(&self) -> u64 {
        self.seeds.lock().u64(..)
    }
}

/// A handle on a running workflow. Wait for it, `.await` it, or stop it; dropping it stops it too.
#[must_use = "a job stops when its handle is dropped"]
pub struct Job {
    supervisor: Arc<Supervisor>,
    shared: Arc<Shared>,
    /// What must not outlive the job, such as its hosts' processes.
    pub(crate) belongings: Option<Box<dyn Send + Sync>>,
}

impl Job {
    /// Starts a job that is all in this process.
    pub(crate) fn start(nodes: Vec<FlatNode>, settings: Settings) -> Result<Self> {
        let _span = Self::span().entered();
        let layout = Layout::new(nodes, &settings, Topology::new(&settings, Vec::new()))?;
        let shared = Shared::new(settings, fastrand::u64(..), Clock::Real);
        let share = Share::new(layout.into(), 0, shared, &|_| unreachable!("there is no other process"));
        Self::start_share(share, Arc::default())
    }

    pub(crate) fn span() -> tracing::Span {
        static JOBS: AtomicU64 = AtomicU64::new(1);
        tracing::info_span!("job", id = JOBS.fetch_add(1, Ordering::Relaxed))
    }

    /// Starts this process's tasks.
    pub(crate) fn start_share(
        Share { tasks, job: shared, .. }: Share,
        supervisor: Arc<Supervisor>,
    ) -> Result<Self> {
        tracing::info!(tasks = tasks.len(), shared.settings.threads, "starting");
        let job = Self { supervisor, shared, belongings: None };
        threads::spawn(tasks, &job.supervisor)?;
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
