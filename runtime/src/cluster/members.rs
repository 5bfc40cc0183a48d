//! A master's hosts once they have joined: it has them plan the job, starts it, and hears how it ends.

use std::ffi::OsString;
use std::sync::Arc;

use super::connection::{Connection, ConnectionId, Event};
use super::fingerprint::Reference;
use super::lost;
use super::network::Network;
use super::protocol::{Assignment, Hello, Message};
use crate::execution::fiber::Clock;
use crate::graph::flatten::FlatNode;
use crate::job::{Shared, Supervisor};
use crate::placement::{Host, Topology};
use crate::plan::{Layout, Share};
use crate::{Error, Job, Result, Settings};

pub struct Member {
    pub connection: Connection,
    pub hello: Hello,
}

/// The hosts of a job. Dropping it tells them that the job is over.
pub struct Members {
    members: Vec<Member>,
    failure: Option<String>,
    network: Network,
}

impl Members {
    pub fn new(members: Vec<Member>, network: Network) -> Self {
        Self { members, failure: None, network }
    }

    pub fn start(
        mut self,
        nodes: Vec<FlatNode>,
        arguments: Vec<OsString>,
        settings: Settings,
        host_threads: Option<usize>,
    ) -> Result<Job> {
        let share = self.prepare(nodes, arguments, settings, host_threads);
        let share = self.noting_failure(share)?;
        let supervisor = Arc::<Supervisor>::default();
        supervisor.spawn("pondskater-master".into(), move |supervisor| {
            let result = self.watch(supervisor);
            // The cause is recorded first, so that the workers here stop at once.
            if let Err(error) = self.noting_failure(result) {
                supervisor.stop(Some(error));
            }
            drop(self);
            Ok(())
        })?;
        Job::start_share(share, supervisor)
    }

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
                    (Some(witness), Message::LostPeer { host, why }) => {
                        let host = self.members.get(host.wrapping_sub(1)).ok_or_else(out_of_turn)?;
                        return Err(lost(&host.hello.name, &format!("{why}, says host `{witness}`")));
                    }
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
