//! A host: offers itself to a master, builds the job's plan, and runs its share of it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::ErrorKind;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::connection::{Connection, ConnectionId, Event};
use super::fingerprint::{Digest, Fingerprint};
use super::network::{Listener, Network};
use super::protocol::{Assignment, Hello, Message};
use super::{Security, lost};
use crate::execution::fiber::Clock;
use crate::execution::task;
use crate::graph::Workflow;
use crate::job::{Shared, Supervisor};
use crate::placement::Topology;
use crate::plan::{Layout, Share};
use crate::{Error, Job, Result, Settings};

/// How often a host tries to reach a master that is not there.
const RETRY: Duration = Duration::from_millis(250);

/// How long a host that was started for one job tries to reach its master.
const PATIENCE: Duration = Duration::from_secs(10);

/// Who a host is, and whom it serves.
#[derive(Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HostOptions {
    /// The master's address, as `name:port`.
    pub master: String,
    /// What it shares with the master.
    pub security: Security,
    /// Its name; by default, the machine's.
    pub name: String,
    /// What placements can ask for.
    pub tags: Vec<String>,
    /// Its worker threads; by default, what the job says, or else one a core.
    pub threads: Option<usize>,
    /// Where other hosts reach it; by default, any port on the address from which it reaches the master.
    pub listen: Option<String>,
    /// Whether it ends after one job, instead of waiting for the next master.
    pub once: bool,
}

impl HostOptions {
    /// A host with the default options.
    pub fn new(master: impl Into<String>, security: impl Into<Security>) -> Self {
        let name = gethostname::gethostname().to_string_lossy().into_owned();
        let (master, security) = (master.into(), security.into());
        Self { master, security, name, tags: Vec::new(), threads: None, listen: None, once: false }
    }
}

type Build<'a> = &'a dyn Fn(&[OsString]) -> Result<(Workflow, Settings)>;

/// Serves one master after another, building each job from its arguments with `build`.
///
/// It fails if a master turns it away. A job's own failure is the master's to report.
pub fn serve(
    options: &HostOptions,
    build: impl Fn(&[OsString]) -> Result<(Workflow, Settings)>,
) -> Result<()> {
    let _span = tracing::error_span!("host", name = options.name).entered();
    let (network, binary) = (Network::new(&options.security)?, Digest::of_binary()?);
    let fixed = options.listen.as_deref().map(|address| network.listen(address)).transpose()?;
    loop {
        let master = reach_master(&network, options)?;
        let own_ip = master.local_address.ip();
        let any_port =
            fixed.is_none().then(|| network.listen(&SocketAddr::new(own_ip, 0).to_string())).transpose()?;
        let Listener { mut address, .. } =
            *fixed.as_ref().or(any_port.as_ref()).expect("one of them listens");
        if address.ip().is_unspecified() {
            address.set_ip(own_ip);
        }
        let HostOptions { name, tags, threads, .. } = options.clone();
        let cores = Settings::default().threads;
        master.say(&Message::Hello(Hello { name, tags, threads, cores, binary: binary.clone(), address }));

        let mut session = Session {
            network: &network,
            master,
            assignment: None,
            strangers: Vec::new(),
            peers: BTreeMap::new(),
        };
        match session.run(&build) {
            Ending::Refused(why) => {
                return Err(Error::new(format!(
                    "the master at {} turned this host away: {why}",
                    options.master
                )));
            }
            Ending::Over(None) => tracing::info!("the job has ended"),
            // Whoever started this host for the job also shows the master's error.
            Ending::Over(Some(why)) if options.once => tracing::info!("the job failed: {why}"),
            Ending::Over(Some(why)) => tracing::warn!("the job failed: {why}"),
        }
        if options.once {
            return Ok(());
        }
        drop(session);
        std::thread::sleep(RETRY);
    }
}

fn reach_master(network: &Network, options: &HostOptions) -> Result<Connection> {
    let (start, address) = (Instant::now(), &options.master);
    let mut last_trouble = String::new();
    loop {
        let why = match network.dial(address) {
            Ok(connection) => return Ok(connection),
            Err(why) => why,
        };
        let trouble = match why.kind() {
            ErrorKind::InvalidData => {
                format!("the master at {address} does not have this host's credentials: {why}")
            }
            _ => format!("cannot reach the master at {address}: {why}"),
        };
        if why.kind() == ErrorKind::InvalidInput || options.once && start.elapsed() > PATIENCE {
            return Err(Error::new(trouble));
        }
        // An impostor on the master's port must not be able to end the host.
        if trouble != last_trouble && why.kind() == ErrorKind::ConnectionRefused {
            tracing::info!("waiting for a master at {address}");
        } else if trouble != last_trouble {
            tracing::warn!("{trouble}; trying again");
        }
        last_trouble = trouble;
        std::thread::sleep(RETRY);
    }
}

/// A host's dealings with one master.
struct Session<'a> {
    network: &'a Network,
    master: Connection,
    assignment: Option<Assignment>,
    /// Members that have dialed in, each with its greeting once that has come.
    strangers: Vec<(Connection, Option<(u64, usize)>)>,
    peers: BTreeMap<usize, Connection>,
}

enum Ending {
    Refused(String),
    Over(Option<String>),
}

/// Why a session's work is cut short.
enum Interruption {
    Ended(Ending),
    Failed(Error),
}

impl From<Error> for Interruption {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// What a session goes on with.
enum Next {
    Start,
    Finished,
    Nothing,
}

impl Session<'_> {
    fn run(&mut self, build: Build) -> Ending {
        let report = match self.work(build) {
            Ok(()) => Message::Finished,
            Err(Interruption::Failed(error)) => Message::Failed(error.into()),
            Err(Interruption::Ended(ending)) => return ending,
        };
        self.master.say(&report);
        // The connections stay until the master ends the job, or their loss would hide the real cause.
        loop {
            if let Err(Interruption::Ended(ending)) = self.next() {
                return ending;
            }
        }
    }

    fn work(&mut self, build: Build) -> std::result::Result<(), Interruption> {
        let Assignment { generation, seed, arguments, master_threads, hosts, number } = loop {
            match &self.assignment {
                Some(assignment) => break assignment.clone(),
                None => self.next()?,
            };
        };
        let _span = Job::span().entered();
        for (peer, (host, address)) in (1..number).zip(&hosts) {
            let connection = self.network.dial(&address.to_string());
            let connection = connection.map_err(|why| {
                Error::new(format!("cannot reach host `{}` at {address}: {why}", host.name))
            })?;
            connection.say(&Message::Greet { generation, host: number });
            self.peers.insert(peer, connection);
        }

        let (workflow, mut settings) = task::catching(|| build(&arguments)).flatten()?;
        let topology = Topology::new(
            &Settings::on_threads(master_threads),
            hosts.iter().map(|(host, _)| host.clone()).collect(),
        );
        settings.threads = topology.hosts[number].threads;
        let layout = Layout::new(workflow.into_nodes()?, &settings, topology)?;
        let fingerprint = Fingerprint::of_host(&layout, number, &arguments)?;
        while self.peers.len() + 1 < hosts.len() {
            self.next()?;
        }

        let outboxes = |process| self.peers.get(&process).unwrap_or(&self.master).outbox();
        let share = Share::new(layout.into(), number, Shared::new(settings, seed, Clock::Real), &outboxes);
        self.peers
            .values()
            .chain([&self.master])
            .for_each(|connection| connection.deliver_to(&share.exchange));
        self.master.say(&Message::Ready(fingerprint));
        while !matches!(self.next()?, Next::Start) {}

        let (supervisor, notifier) = (Arc::<Supervisor>::default(), self.network.notifier());
        let _job = Job::start_share(share, supervisor.clone())?;
        let report = move || _ = notifier.send(Event::Ended(generation, supervisor.result()));
        std::thread::Builder::new().spawn(report).map_err(Error::new)?;
        while !matches!(self.next()?, Next::Finished) {}
        Ok(())
    }

    /// Handles the next event.
    fn next(&mut self) -> std::result::Result<Next, Interruption> {
        let over = |why| Err(Interruption::Ended(Ending::Over(why)));
        let generation = self.assignment.as_ref().map(|assignment| assignment.generation);
        match self.network.events.recv().map_err(Error::new)? {
            Event::Heard(id, message) if id == self.master.id => match message {
                Message::Refused(why) => return Err(Interruption::Ended(Ending::Refused(why))),
                Message::End(why) => return over(why),
                Message::Start => return Ok(Next::Start),
                Message::Assign(assignment) => self.assignment = Some(assignment),
                _ => {}
            },
            // A master that has enough hosts, or has given up, just hangs up.
            Event::Lost(id, why) if id == self.master.id => {
                return over(generation.map(|_| format!("lost the master: {why}")));
            }
            Event::Lost(id, why) => self.lose(id, &why)?,
            Event::Accepted(connection) => self.strangers.push((connection, None)),
            Event::Heard(id, Message::Greet { generation, host }) => {
                if let Some((_, greeting)) = self.strangers.iter_mut().find(|(stranger, _)| stranger.id == id)
                {
                    *greeting = Some((generation, host));
                }
            }
            Event::Ended(of, result) if Some(of) == generation => return Ok(result.map(|()| Next::Finished)?),
            Event::Heard(..) | Event::Ended(..) => {}
        }
        self.take_in_peers();
        Ok(Next::Nothing)
    }

    /// A greeting may come before the assignment does. One from another attempt is dropped.
    fn take_in_peers(&mut self) {
        let Some(assignment) = &self.assignment else { return };
        for (connection, greeting) in self.strangers.extract_if(.., |(_, greeting)| greeting.is_some()) {
            let is_expected = |&(generation, host): &(u64, usize)| {
                generation == assignment.generation
                    && (assignment.number + 1..=assignment.hosts.len()).contains(&host)
            };
            if let Some((_, host)) = greeting.filter(is_expected) {
                self.peers.entry(host).or_insert(connection);
            }
        }
    }

    fn lose(&mut self, id: ConnectionId, why: &str) -> Result<()> {
        self.strangers.retain(|(stranger, _)| stranger.id != id);
        match self.peers.iter().find(|(_, peer)| peer.id == id).zip(self.assignment.as_ref()) {
            Some(((&peer, _), assignment)) => Err(lost(&assignment.hosts[peer - 1].0.name, why)),
            None => Ok(()),
        }
    }
}
