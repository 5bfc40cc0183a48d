//! Places each role's workers on threads, and works out who sends to whom.

use std::collections::BTreeMap;
use std::ops::Range;

use super::blueprint::{Blueprint, Placement};
use crate::execution::task;
use crate::graph::flatten::{Convert, FlatNode};
use crate::strategy::Workers;
use crate::{Error, Result, Settings};

/// Fused workers call one another on one stack, so a longer chain is broken by a channel.
const LONGEST_FUSED_CHAIN: usize = 64;

/// The most workers that a role may ask for.
const MOST_WORKERS: usize = 4096;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Thread {
    Core(usize),
    /// A thread for one worker that blocks.
    Own,
}

pub struct Node {
    pub name: String,
    pub out_ports: &'static [&'static str],
    pub blueprint: Blueprint,
    /// The workers of each role.
    pub workers: Vec<Range<usize>>,
}

pub struct Worker {
    pub node: usize,
    pub role: usize,
    pub thread: Thread,
    pub senders: usize,
    /// How many workers are above it on the same stack; 0 if it heads a task.
    pub fused_depth: usize,
    /// Where each out port leads and, last, where the role's links lead.
    pub outlets: Vec<Vec<Route>>,
}

/// One sender's way along a link.
pub struct Route {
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
    threads: usize,
    /// Workers that could go anywhere take the threads in turn.
    next_thread: usize,
}

impl Layout {
    /// Deploys the nodes, each of which comes after those that send to it.
    pub fn new(nodes: Vec<FlatNode>, settings: &Settings) -> Result<Self> {
        settings.check()?;
        let mut layout =
            Self { nodes: Vec::new(), workers: Vec::new(), threads: settings.threads, next_thread: 0 };
        for node in nodes {
            let name = node.name.clone();
            layout.add_node(node).map_err(|error| error.in_node(&name))?;
        }
        Ok(layout)
    }

    fn add_node(&mut self, FlatNode { name, spec, inputs }: FlatNode) -> Result<()> {
        let blueprint = task::catching(|| spec.deploy.run(self.threads))?.map_err(Error::new)?;
        check(&blueprint, !inputs.is_empty())?;
        let (node, roles) = (self.nodes.len(), blueprint.roles.len());
        let links: Vec<_> = blueprint.links.iter().map(|link| (link.from, link.to)).collect();
        self.nodes.push(Node { name, out_ports: spec.out_ports, blueprint, workers: Vec::new() });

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
            self.add_role(node, role, senders);
        }
        Ok(())
    }

    fn add_role(&mut self, node: usize, role: usize, senders: Vec<(usize, Sender)>) {
        let first = self.workers.len();
        let placement = self.nodes[node].blueprint.roles[role].placement;
        match placement {
            Placement::Chosen(workers) => {
                for thread in self.threads_for(workers) {
                    self.add_worker(node, role, thread);
                }
                for (link, sender) in senders {
                    self.connect(sender, node, link, first..self.workers.len());
                }
            }
            Placement::Local => {
                let mut by_thread = BTreeMap::<_, Vec<_>>::new();
                for (link, sender) in senders {
                    let thread = match self.workers[sender.worker].thread {
                        Thread::Own => self.any_core(),
                        core => core,
                    };
                    by_thread.entry(thread).or_default().push((link, sender));
                }
                for (thread, senders) in by_thread {
                    self.add_local_worker(node, role, thread, senders);
                }
            }
        }
        self.nodes[node].workers.push(first..self.workers.len());
    }

    fn add_local_worker(&mut self, node: usize, role: usize, thread: Thread, senders: Vec<(usize, Sender)>) {
        let worker = self.add_worker(node, role, thread);
        if let [(_, sole)] = &senders[..] {
            let Worker { thread: senders_thread, fused_depth, .. } = self.workers[sole.worker];
            if senders_thread == thread && fused_depth < LONGEST_FUSED_CHAIN {
                self.workers[worker].fused_depth = fused_depth + 1;
            }
        }
        for (link, sender) in senders {
            self.connect(sender, node, link, worker..worker + 1);
        }
    }

    fn threads_for(&mut self, workers: Workers) -> Vec<Thread> {
        match workers {
            Workers::PerThread => (0..self.threads).map(Thread::Core).collect(),
            Workers::Exactly(count) => (0..count).map(|_| self.any_core()).collect(),
            Workers::Blocking => vec![Thread::Own],
        }
    }

    fn any_core(&mut self) -> Thread {
        self.next_thread += 1;
        Thread::Core((self.next_thread - 1) % self.threads)
    }

    fn add_worker(&mut self, node: usize, role: usize, thread: Thread) -> usize {
        let outlets = (0..=self.nodes[node].out_ports.len()).map(|_| Vec::new()).collect();
        self.workers.push(Worker { node, role, thread, senders: 0, fused_depth: 0, outlets });
        self.workers.len() - 1
    }

    fn connect(&mut self, sender: Sender, node: usize, link: usize, recipients: Range<usize>) {
        self.workers[recipients.clone()].iter_mut().for_each(|recipient| recipient.senders += 1);
        let route = Route { node, link, recipients, convert: sender.convert };
        self.workers[sender.worker].outlets[sender.outlet].push(route);
    }
}

/// Refuses a blueprint that would lose tokens or never end.
fn check(Blueprint { roles, links }: &Blueprint, has_input: bool) -> Result<()> {
    let refuse = |why: String| Err(Error::new(format!("its strategy {why}")));
    if roles.is_empty() {
        return refuse("declares no role".into());
    }
    if has_input && links.iter().all(|link| link.from.is_some()) {
        return refuse("links its input to no role".into());
    }
    for role in roles {
        if let Placement::Chosen(Workers::Exactly(count)) = role.placement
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
