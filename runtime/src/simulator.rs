//! Runs a workflow's real workers on one thread, in an order that a seed decides.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::{Context, Poll, Wake, Waker};

use crate::execution::fiber::Clock;
use crate::graph::Workflow;
use crate::job::Shared;
use crate::plan::{self, Layout};
use crate::{Error, Result, Settings};

/// Runs workflows with no threads, so that a failure replays from its seed.
///
/// The seed picks the settings, the routing of keys and which worker runs next. Every value that
/// crosses a channel is encoded and decoded.
pub struct Simulator {
    /// The settings that the seed picked, with tiny batches and channels. They may be changed.
    pub settings: Settings,
    random: fastrand::Rng,
}

struct Runnable(AtomicBool);

impl Wake for Runnable {
    fn wake(self: Arc<Self>) {
        self.0.store(true, SeqCst);
    }
}

impl Simulator {
    /// The simulator for this seed.
    pub fn new(seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut settings = Settings::on_threads(random.usize(1..=5));
        for size in [&mut settings.split_size, &mut settings.batch_size, &mut settings.channel_size] {
            let scale = random.u32(0..10);
            *size = random.usize(1..=1 << scale);
        }
        Self { settings, random }
    }

    /// Runs `workflow` to its end. It fails if no worker can go on, since nothing outside is waited for.
    pub fn run(mut self, workflow: Workflow) -> Result<()> {
        let layout = Layout::new(workflow.into_nodes()?, &self.settings)?;
        let job = Shared::new(self.settings, self.random.u64(..), Clock::Simulated);
        let mut tasks: Vec<_> = plan::tasks(layout, job)
            .into_iter()
            .map(|task| (task.name().to_owned(), Arc::new(Runnable(true.into())), Box::pin(task.run())))
            .collect();
        while !tasks.is_empty() {
            let runnable: Vec<_> = (0..tasks.len()).filter(|&task| tasks[task].1.0.load(SeqCst)).collect();
            let Some(chosen) = self.random.choice(runnable) else {
                let mut waiting: Vec<_> = tasks.iter().map(|(name, ..)| format!("`{name}`")).collect();
                waiting.dedup();
                return Err(Error::new(format!("no worker can go on; waiting are {}", waiting.join(", "))));
            };
            let (_, runnable, task) = &mut tasks[chosen];
            runnable.0.store(false, SeqCst);
            if let Poll::Ready(result) =
                task.as_mut().poll(&mut Context::from_waker(&Waker::from(runnable.clone())))
            {
                result?;
                drop(tasks.remove(chosen));
            }
        }
        Ok(())
    }
}
