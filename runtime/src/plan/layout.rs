//! Places each role's workers on threads, and works out who sends to whom.

use std::collections::BTreeMap;
use std::ops::Range;

use super::blueprint::Blueprint;
use crate::execution::task;
use crate::graph::flatten::{Convert, FlatNode};
use crate::placement::{Hosts, Placement, Topology, Workers};
use crate::{Error, Result, Settings};

/// Fused workers call one another on one stack, so a longer chain is broken by a channel.
const LONGEST_FUSED_CHAIN: usize = 64;

/// The most workers that a role may ask for.
const MOST_WORKERS: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Thread {
    Core(usize),
    /// A thread for one worker that blocks.
    Own,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub host: usize,
    pub thread: Thread,
}

pub struct Node {
    pub name: String,
    /// The names of its operation and its strategy.
    pub kind: String,
    /// For each out port, a port with no link that its tokens reach, if there is one.
    pub dead_ends: Vec<Option<String>>,
    pub blueprint: Blueprint,
    /// The workers of each role.
    pub workers: Vec<Range<usize>>,
}

pub struct Worker {
    pub node: usize,
    pub role: usize,
    pub place: Place,
    pub senders: usize,
    /// How many workers are above it on the same stack; 0 if it heads a task.
    pub fused_depth: usize,
    /// Where each out port leads and, last, where the role's links lead.
    pub outlets: Vec<Vec<Route>>,
}

/// One sender's way along a link.
pub struct Route {
    /// Its number among all of the job's routes.
    pub id: usize,
    pub node: usize,
    pub link: usize,
    pub recipients: Range<usize>,
    pub convert: Option<Convert>,
}

/// A worker's outlet that feeds a link.
struct Sender {
    worker: usize,
    outlet: usize,
    convert: Option<Convert>,
}

pub struct Layout {
    pub nodes: Vec<Node>,
    pub workers: Vec<Worker>,
    pub topology: Topology,
    routes: usize,
    /// Workers that could go anywhere take the threads in turn.
    next_thread: usize,
}

impl Layout {
    /// Deploys the nodes, each of which comes after those that send to it.
    pub fn new(nodes: Vec<FlatNode>, settings: &Settings, topology: Topology) -> Result<Self> {
        settings.check()?;
        topology.check()?;
        let mut layout = Self { nodes: Vec::new(), workers: Vec::new(), topology, routes: 0, next_thread: 0 };
        for node in nodes {
            let name = node.name.clone();
            layout.add_node(node).map_err(|error| error.in_node(&name))?;
        }
        Ok(layout)
    }

    fn add_node(&mut self, FlatNode { name, spec, inputs, dead_ends }: FlatNode) -> Result<()> {
        let (kind, tied_to_caller) = (spec.description(), spec.deploy.tied_to_caller);
        let confined = self.narrow(self.topology.working_hosts(), &spec.hosts, &[])?;
        let threads = self.topology.cores(&confined).len();
        let blueprint = task::catching(|| spec.deploy.run(threads))?.map_err(Error::new)?;
        check(&blueprint, !inputs.is_empty())?;
        let (node, roles) = (self.nodes.len(), blueprint.roles.len());
        let links: Vec<_> = blueprint.links.iter().map(|link| (link.from, link.to)).collect();
        self.nodes.push(Node { name, kind, dead_ends, blueprint, workers: Vec::new() });

        for role in 0..roles {
            let mut senders = Vec::new();
            for (link, &(from, _)) in links.iter().enumerate().filter(|(_, (_, to))| *to == role) {
                if let Some(from) = from {
                    let outlet = spec.out_ports.len();
                    let workers = self.nodes[node].workers[from].clone();
                    senders.extend(workers.map(|worker| (link, Sender { worker, outlet, convert: None })));
                    continue;
                }
                for input in &inputs {
                    let workers = self.nodes[input.node].workers.iter().cloned().flatten();
                    let sender =
                        |worker| Sender { worker, outlet: input.out_port, convert: input.convert.clone() };
                    senders.extend(workers.map(|worker| (link, sender(worker))));
                }
            }
            self.add_role(node, role, senders, &spec.hosts, tied_to_caller)?;
        }
        Ok(())
    }

    fn add_role(
        &mut self,
        node: usize,
        role: usize,
        senders: Vec<(usize, Sender)>,
        confined: &[Hosts],
        tied_to_caller: bool,
    ) -> Result<()> {
        let first = self.workers.len();
        let Node { blueprint, workers: earlier_roles, .. } = &self.nodes[node];
        let placement = blueprint.roles[role].placement.clone();
        let wanted: Vec<_> =
            confined.iter().chain(placement.iter().flat_map(|placement| &placement.hosts)).cloned().collect();
        let hosts = if tied_to_caller {
            vec![0]
        } else if placement.is_none() && wanted.is_empty() {
            (0..self.topology.hosts.len()).collect()
        } else {
            self.narrow(self.topology.working_hosts(), &wanted, earlier_roles)?
        };
        if let Some(Placement { workers, .. }) = placement {
            for place in self.places_for(workers, &hosts) {
                self.add_worker(node, role, place);
            }
            for (link, sender) in senders {
                self.connect(sender, node, link, first..self.workers.len());
            }
        } else {
            let mut by_place = BTreeMap::<_, Vec<_>>::new();
            for (link, sender) in senders {
                let place = self.core_beside(self.workers[sender.worker].place, &hosts);
                by_place.entry(place).or_default().push((link, sender));
            }
            for (place, senders) in by_place {
                self.add_local_worker(node, role, place, senders);
            }
        }
        self.nodes[node].workers.push(first..self.workers.len());
        Ok(())
    }

    /// Those of `hosts` that meet every wish. `roles` are the workers of the node's earlier roles.
    fn narrow(&self, hosts: Vec<usize>, wishes: &[Hosts], roles: &[Range<usize>]) -> Result<Vec<usize>> {
        let runs_role = |role: usize, host| {
            self.workers[roles[role].clone()].iter().any(|worker| worker.place.host == host)
        };
        wishes.iter().try_fold(hosts, |hosts, wish| self.topology.narrow(hosts, wish, runs_role))
    }

    fn add_local_worker(&mut self, node: usize, role: usize, place: Place, senders: Vec<(usize, Sender)>) {
        let worker = self.add_worker(node, role, place);
        if let [(_, sole)] = &senders[..] {
            let Worker { place: senders_place, fused_depth, .. } = self.workers[sole.worker];
            if senders_place == place && fused_depth < LONGEST_FUSED_CHAIN {
                self.workers[worker].fused_depth = fused_depth + 1;
            }
        }
        for (link, sender) in senders {
            self.connect(sender, node, link, worker..worker + 1);
        }
    }

    fn places_for(&mut self, workers: Workers, hosts: &[usize]) -> Vec<Place> {
        match workers {
            Workers::PerThread => self.topology.cores(hosts),
            Workers::PerHost => hosts.iter().map(|&host| self.any_core(&[host])).collect(),
            Workers::Exactly(count) => (0..count).map(|_| self.any_core(hosts)).collect(),
            Workers::Blocking => vec![Place { thread: Thread::Own, ..self.any_core(hosts) }],
        }
    }

    /// The sender's own core, or else the nearest one on these hosts.
    fn core_beside(&mut self, sender: Place, hosts: &[usize]) -> Place {
        match sender.thread {
            _ if !hosts.contains(&sender.host) => self.any_core(hosts),
            Thread::Own => self.any_core(&[sender.host]),
            Thread::Core(_) => sender,
        }
    }

    fn any_core(&mut self, hosts: &[usize]) -> Place {
        let cores = self.topology.cores(hosts);
        self.next_thread += 1;
        cores[(self.next_thread - 1) % cores.len()]
    }

    fn add_worker(&mut self, node: usize, role: usize, place: Place) -> usize {
        let outlets = (0..=self.nodes[node].dead_ends.len()).map(|_| Vec::new()).collect();
        self.workers.push(Worker { node, role, place, senders: 0, fused_depth: 0, outlets });
        self.workers.len() - 1
    }

    fn connect(&mut self, sender: Sender, node: usize, link: usize, recipients: Range<usize>) {
        self.workers[recipients.clone()].iter_mut().for_each(|recipient| recipient.senders += 1);
        self.routes += 1;
        let route = Route { id: self.routes, node, link, recipients, convert: sender.convert };
        self.workers[sender.worker].outlets[sender.outlet].push(route);
    }
}

/// Refuses a blueprint that would lose tokens or never end.
fn check(Blueprint { roles, links, .. }: &Blueprint, has_input: bool) -> Result<()> {
    let refuse = |why: String| Err(Error::new(format!("its strategy {why}")));
    if roles.is_empty() {
        return refuse("declares no role".into());
    }
    if has_input && links.iter().all(|link| link.from.is_some()) {
        return refuse("links its input to no role".into());
    }
    for role in roles {
        if let Some(Placement { workers: Workers::Exactly(count), .. }) = role.placement
            && !(1..=MOST_WORKERS).contains(&count)
        {
            return refuse(format!(
                "asks for {count} workers as `{}`; a role has 1 to {MOST_WORKERS}",
                role.name
            ));
        }
    }
    for link in links {
        if let Some(from) = link.from.filter(|&from| from >= link.to) {
            let (from, to) = (&roles[from].name, &roles[link.to].name);
            return refuse(format!("links `{from}` to `{to}`, which was not declared after it"));
        }
    }
    Ok(())
}
