//! Runs a workflow's real workers on one thread, in an order that a seed decides.

use std::collections::{BTreeMap, VecDeque};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::{Context, Poll, Wake, Waker};

use parking_lot::Mutex;

use crate::execution::exchange::{ChannelId, Outbox, Traffic};
use crate::execution::fiber::Clock;
use crate::graph::Workflow;
use crate::job::Shared;
use crate::placement::{Host, Topology};
use crate::plan::{Layout, Share};
use crate::time::clock::Control;
use crate::{Error, Result, Settings, cluster};

/// Runs workflows with no threads, so that a failure replays from its seed.
///
/// The seed picks the settings, the hosts, the routing of keys, which worker runs next, and how long
/// each connection delays its traffic. Every value that crosses a channel is encoded and decoded.
pub struct Simulator {
    /// The settings that the seed picked, with tiny batches and channels. They may be changed.
    pub settings: Settings,
    hosts: Vec<Host>,
    stands_in: bool,
    loses_a_connection: bool,
    random: fastrand::Rng,
}

struct Running {
    name: String,
    host: usize,
    runnable: Arc<Runnable>,
    task: Pin<Box<dyn Future<Output = Result<()>>>>,
}

struct Runnable(AtomicBool);

impl Wake for Runnable {
    fn wake(self: Arc<Self>) {
        self.0.store(true, SeqCst);
    }
}

/// What is on its way from one process to another.
type Connections = Arc<Mutex<BTreeMap<(usize, usize), VecDeque<(ChannelId, Traffic)>>>>;

enum Step {
    Poll(usize),
    Carry(usize, usize),
}

impl Simulator {
    /// The simulator for this seed. Half of the seeds run in one process, and half on a cluster,
    /// whose hosts pass over any placement that they cannot meet.
    pub fn new(seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut settings = Settings::on_threads(random.usize(1..=5));
        for size in [&mut settings.split_size, &mut settings.batch_size, &mut settings.channel_size] {
            let scale = random.u32(0..10);
            *size = random.usize(1..=1 << scale);
        }
        let hosts = if random.bool() { random.usize(1..=3) } else { 0 };
        let hosts =
            (1..=hosts).map(|n| Host::new(format!("host-{n}"), random.usize(1..=2), &[""; 0])).collect();
        Self { settings, hosts, stands_in: true, loses_a_connection: false, random }
    }

    /// Runs on these hosts instead, which must meet every placement; with none, in one process.
    #[must_use]
    pub fn on_hosts(self, hosts: Vec<Host>) -> Self {
        Self { hosts, stands_in: false, ..self }
    }

    /// Lets a connection break at any step, with whatever is on its way.
    #[must_use]
    pub fn losing_a_connection(self) -> Self {
        Self { loses_a_connection: true, ..self }
    }

    /// Runs `workflow` to its end. It fails if no worker can go on, since nothing outside is waited for.
    pub fn run(mut self, workflow: Workflow) -> Result<()> {
        let clock = Control::simulated();
        let mut topology = Topology::new(&self.settings, std::mem::take(&mut self.hosts));
        topology.stands_in |= self.stands_in;
        let layout = Arc::new(Layout::new(workflow.into_nodes()?, &self.settings, topology)?);
        let (hosts, connections, seed) =
            (&layout.topology.hosts, Connections::default(), self.random.u64(..));
        let (mut running, mut exchanges) = (Vec::new(), Vec::new());
        for host in 0..hosts.len() {
            let job = Shared::new(self.settings.clone(), seed, Clock::Simulated);
            let share = Share::new(layout.clone(), host, job, &|to| outbox(&connections, host, to));
            exchanges.push(share.exchange);
            running.extend(share.tasks.into_iter().map(|task| {
                let (name, runnable) = (task.name().to_owned(), Arc::new(Runnable(true.into())));
                Running { name, host, runnable, task: Box::pin(task.run()) }
            }));
        }

        let mut lost = None;
        while !running.is_empty() {
            // An end notices some time after the loss, and cares only while it still has work.
            let notices = |&(from, to): &(usize, usize)| {
                let at_work = |host| running.iter().any(|task| task.host == host);
                let (_, other) = [(to, from), (from, to)].into_iter().find(|(end, _)| at_work(*end))?;
                Some(cluster::lost(&hosts[other].name, "the simulator cut the connection"))
            };
            let step = self.choose(&running, &connections, lost);
            if step.is_none() && lost.is_none() && clock.skip_ahead() {
                continue;
            }
            if let Some(error) =
                lost.filter(|_| step.is_none() || self.random.u8(..20) == 0).as_ref().and_then(notices)
            {
                return Err(error);
            }
            match step.ok_or_else(|| stuck(&running))? {
                Step::Carry(from, to)
                    if self.loses_a_connection && lost.is_none() && self.random.u8(..50) == 0 =>
                {
                    lost = Some((from, to));
                }
                Step::Carry(from, to) => {
                    let next = connections.lock().get_mut(&(from, to)).and_then(VecDeque::pop_front);
                    next.and_then(|(channel, traffic)| exchanges[to].receive(channel, traffic))
                        .expect("its channel exists");
                }
                Step::Poll(chosen) => {
                    let Running { runnable, task, host, .. } = &mut running[chosen];
                    runnable.0.store(false, SeqCst);
                    if let Poll::Ready(result) =
                        task.as_mut().poll(&mut Context::from_waker(&Waker::from(runnable.clone())))
                    {
                        result.map_err(
                            |error| if *host == 0 { error } else { error.on_host(&hosts[*host].name) },
                        )?;
                        drop(running.remove(chosen));
                    }
                }
            }
        }
        Ok(())
    }

    fn choose(
        &mut self,
        running: &[Running],
        connections: &Connections,
        lost: Option<(usize, usize)>,
    ) -> Option<Step> {
        let runnable = (0..running.len()).filter(|&task| running[task].runnable.0.load(SeqCst));
        let mut steps: Vec<_> = runnable.map(Step::Poll).collect();
        for (&(from, to), traffic) in connections.lock().iter() {
            if !traffic.is_empty() && lost != Some((from, to)) && lost != Some((to, from)) {
                steps.push(Step::Carry(from, to));
            }
        }
        self.random.choice(steps)
    }
}

fn outbox(connections: &Connections, from: usize, to: usize) -> Outbox {
    let connections = connections.clone();
    Arc::new(move |channel, traffic| {
        connections.lock().entry((from, to)).or_default().push_back((channel, traffic))
    })
}

fn stuck(running: &[Running]) -> Error {
    let mut waiting: Vec<_> =
        running.iter().filter(|task| task.name != "commit").map(|task| format!("`{}`", task.name)).collect();
    waiting.sort();
    waiting.dedup();
    Error::new(format!("no worker can go on; waiting are {}", waiting.join(", ")))
}
