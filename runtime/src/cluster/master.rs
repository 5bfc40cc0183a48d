//! The master: gathers hosts, has them plan the job, starts it, and hears how it ends.

use std::ffi::OsString;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::connection::{Connection, ConnectionId, Event};
use super::fingerprint::{Digest, Reference};
use super::network::{Listener, Network};
use super::protocol::{Assignment, Hello, Message};
use super::{Security, lost};
use crate::execution::fiber::Clock;
use crate::graph::Workflow;
use crate::graph::flatten::FlatNode;
use crate::job::{Shared, Supervisor};
use crate::placement::{Host, MASTER, Topology};
use crate::plan::{Layout, Share};
use crate::{Error, Job, Result, Settings};

const OTHER_BINARY: &str = "its binary differs from the master's";

/// The hosts that a master waits for.
#[derive(Clone, Debug)]
pub enum Expected {
    /// The first this many.
    Count(usize),
    /// These, and no others.
    Names(Vec<String>),
}

impl Expected {
    /// How many they are.
    pub fn count(&self) -> usize {
        match self {
            Self::Count(count) => *count,
            Self::Names(names) => names.len(),
        }
    }
}

/// The owner of hosts' processes. The job drops it at its end.
pub trait Launcher: Send + Sync + 'static {
    /// Fails if a host has ended, so that the master need not wait for it.
    fn check(&mut self) -> Result<()>;
}

/// A master that is listening for hosts.
pub struct Master {
    listener: Listener,
    network: Network,
    expected: Expected,
    wait: Duration,
    /// The threads of a host that has no setting of its own; by default, one for each of its cores.
    pub host_threads: Option<usize>,
}

struct Member {
    connection: Connection,
    hello: Hello,
}

/// The hosts of a job. Dropping it tells them that the job is over.
struct Members {
    members: Vec<Member>,
    failure: Option<String>,
    network: Network,
}

impl Master {
    /// Listens on `address` for hosts, for at most `wait` once the job is started.
    pub fn listen(address: &str, security: &Security, expected: Expected, wait: Duration) -> Result<Self> {
        let network = Network::new(security)?;
        Ok(Self { listener: network.listen(address)?, network, expected, wait, host_threads: None })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.listener.address
    }

    /// Waits for the hosts, and starts `workflow` on them. Each builds its own from `arguments`.
    pub fn start(
        self,
        workflow: Workflow,
        arguments: Vec<OsString>,
        settings: Settings,
        mut launcher: impl Launcher,
    ) -> Result<Job> {
        let _span = Job::span().entered();
        let nodes = workflow.into_nodes()?;
        let members = self.gather(&mut launcher)?;
        let Self { listener, network, host_threads, .. } = self;
        drop(listener);

        let mut members = Members { members, failure: None, network };
        let share = members.prepare(nodes, arguments, settings, host_threads);
        let share = members.noting_failure(share)?;
        let supervisor = Arc::<Supervisor>::default();
        supervisor.spawn("pondskater-master".into(), |supervisor| {
            let result = members.watch(supervisor);
            // The cause is recorded first, so that the workers here stop at once.
            if let Err(error) = members.noting_failure(result) {
                supervisor.stop(Some(error));
            }
            drop(members);
            Ok(())
        })?;
        let mut job = Job::start_share(share, supervisor)?;
        job.belongings = Some(Box::new(launcher));
        Ok(job)
    }

    fn gather(&self, launcher: &mut impl Launcher) -> Result<Vec<Member>> {
        let (binary, start) = (Digest::of_binary()?, Instant::now());
        let (mut strangers, mut members, mut refusals) = (Vec::new(), Vec::<Member>::new(), Vec::new());
        let wanted = self.expected.count();
        while members.len() < wanted {
            launcher.check()?;
            if start.elapsed() > self.wait {
                return Err(self.missing(&members, wanted, &refusals));
            }
            match self.network.events.recv_timeout(Duration::from_millis(50)) {
                Ok(Event::Accepted(connection)) => strangers.push(connection),
                Ok(Event::Heard(id, Message::Hello(mut hello))) => {
                    let Some(connection) = strangers.extract_if(.., |stranger| stranger.id == id).next()
                    else {
                        continue;
                    };
                    if hello.binary != binary {
                        connection.say(&Message::Refused(OTHER_BINARY.into()));
                    }
                    match self.admit(&mut hello, &binary, &members) {
                        Ok(()) => {
                            tracing::info!("host `{}` has joined", hello.name);
                            members.push(Member { connection, hello });
                        }
                        // One that is only hung up on tries again, and may suit the next master.
                        Err(why) => {
                            let refusal = format!("host `{}` was not taken: {why}", hello.name);
                            if !refusals.contains(&refusal) {
                                tracing::warn!("{refusal}");
                                refusals.push(refusal);
                            }
                        }
                    }
                }
                Ok(Event::Lost(id, _)) => {
                    strangers.retain(|stranger| stranger.id != id);
                    members.retain(|member| member.connection.id != id);
                }
                _ => {}
            }
        }
        members.sort_by(|a, b| a.hello.name.cmp(&b.hello.name));
        Ok(members)
    }

    /// Takes a host or says why not. Where any names will do, a repeated one gets a number.
    fn admit(
        &self,
        hello: &mut Hello,
        binary: &Digest,
        members: &[Member],
    ) -> std::result::Result<(), &'static str> {
        let is_taken = |name: &str| name == MASTER || members.iter().any(|member| member.hello.name == name);
        match &self.expected {
            _ if hello.binary != *binary => Err(OTHER_BINARY),
            Expected::Names(names) if !names.contains(&hello.name) => {
                Err("the master expects no host of that name")
            }
            Expected::Names(_) if is_taken(&hello.name) => Err("that name is taken"),
            _ => {
                let numbered = (2..).map(|number| format!("{}-{number}", hello.name));
                let free = [hello.name.clone()].into_iter().chain(numbered).find(|name| !is_taken(name));
                hello.name = free.expect("numbers do not run out");
                Ok(())
            }
        }
    }

    fn missing(&self, members: &[Member], wanted: usize, refusals: &[String]) -> Error {
        let joined: Vec<_> = members.iter().map(|member| &member.hello.name).collect();
        let (label, names) = match &self.expected {
            Expected::Count(_) => ("here", joined.clone()),
            Expected::Names(names) => {
                ("missing", names.iter().filter(|name| !joined.contains(name)).collect())
            }
        };
        let names = Vec::from_iter(names.iter().map(|name| format!("`{name}`"))).join(", ");
        let mut facts =
            vec![format!("only {} of {wanted} hosts joined within {:?}", joined.len(), self.wait)];
        facts.extend((!names.is_empty()).then(|| format!("{label}: {names}")));
        facts.extend_from_slice(refusals);
        Error::new(facts.join("; ")).with_help(format!(
            "hosts need the same credentials and must reach {}; --wait gives them longer",
            self.address()
        ))
    }
}

impl Members {
    /// Plans the job here and on every host, and starts the hosts once all plans agree.
    fn prepare(
        &self,
        nodes: Vec<FlatNode>,
        arguments: Vec<OsString>,
        settings: Settings,
        host_threads: Option<usize>,
    ) -> Result<Share> {
        let host = |Member { hello, .. }: &Member| {
            (
                Host::new(&hello.name, hello.threads.or(host_threads).unwrap_or(hello.cores), &hello.tags),
                hello.address,
            )
        };
        let hosts: Vec<_> = self.members.iter().map(host).collect();
        let topology = Topology::new(&settings, hosts.iter().map(|(host, _)| host.clone()).collect());
        let layout = Layout::new(nodes, &settings, topology)?;
        let mut reference = Reference::new(&layout)?;

        let (generation, seed, master_threads) = (fastrand::u64(..), fastrand::u64(..), settings.threads);
        let assignment = Assignment { generation, seed, arguments, master_threads, hosts, number: 0 };
        for (member, number) in self.members.iter().zip(1..) {
            member.connection.say(&Message::Assign(Assignment { number, ..assignment.clone() }));
        }
        let outboxes = |host: usize| self.members[host - 1].connection.outbox();
        let share = Share::new(layout.into(), 0, Shared::new(settings, seed, Clock::Real), &outboxes);
        self.members.iter().for_each(|member| member.connection.deliver_to(&share.exchange));
        for _ in &self.members {
            let Some((host, Message::Ready(fingerprint))) = self.hear()? else { return Err(out_of_turn()) };
            reference.check(host, fingerprint).map_err(|error| error.on_host(host))?;
        }
        self.members.iter().for_each(|member| member.connection.say(&Message::Start));
        Ok(share)
    }

    /// Waits until every host has finished, or the job has stopped. A host's last tokens come before
    /// it says so.
    fn watch(&mut self, supervisor: &Arc<Supervisor>) -> Result<()> {
        let (supervisor, notifier) = (supervisor.clone(), self.network.notifier());
        let _until_stopped = self.network.spawn(async move {
            supervisor.stopped().await;
            let _ = notifier.send(Event::Ended(0, Ok(())));
        });
        for _ in 0..self.members.len() {
            match self.hear()? {
                Some((_, Message::Finished)) => {}
                Some(_) => return Err(out_of_turn()),
                None => {
                    self.failure = Some("the master stopped it".to_owned());
                    break;
                }
            }
        }
        Ok(())
    }

    /// The next message from a host, or nothing if the job was stopped here.
    fn hear(&self) -> Result<Option<(&str, Message)>> {
        let name = |id: ConnectionId| {
            self.members.iter().find(|member| member.connection.id == id).map(|member| &*member.hello.name)
        };
        loop {
            match self.network.events.recv().map_err(Error::new)? {
                Event::Heard(id, message) => match (name(id), message) {
                    (Some(host), Message::Failed(report)) => return Err(report.into_error().on_host(host)),
                    (Some(host), message) => return Ok(Some((host, message))),
                    (None, _) => {}
                },
                Event::Lost(id, why) => name(id).map_or(Ok(()), |host| Err(lost(host, &why)))?,
                Event::Ended(..) => return Ok(None),
                Event::Accepted(_surplus) => {}
            }
        }
    }

    fn noting_failure<T>(&mut self, result: Result<T>) -> Result<T> {
        result.inspect_err(|error| self.failure = Some(error.to_string()))
    }
}

impl Drop for Members {
    fn drop(&mut self) {
        self.members.drain(..).for_each(|member| member.connection.say(&Message::End(self.failure.clone())));
    }
}

fn out_of_turn() -> Error {
    Error::new("a host spoke out of turn")
}
