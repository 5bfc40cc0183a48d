//! Checks a sketch, names its nodes, opens up its nested workflows, and puts senders first.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use heck::ToSnakeCase;

use super::sketch::{Deploy, Port, Sketch, SketchedNode};
use crate::execution::inlet::AnyInlet;
use crate::placement::Hosts;
use crate::{Error, Result};

pub type Convert = Arc<dyn Fn(AnyInlet) -> AnyInlet + Send + Sync>;

pub struct FlatNode {
    pub name: String,
    pub spec: Spec,
    pub inputs: Vec<FlatInput>,
    /// For each out port, a port with no link that its tokens reach, if there is one.
    pub dead_ends: Vec<Option<String>>,
}

pub struct Spec {
    pub kind: &'static str,
    pub in_ports: &'static [&'static str],
    pub out_ports: &'static [&'static str],
    pub deploy: Deploy,
    /// What the workflow confines it to.
    pub hosts: Vec<Hosts>,
}

impl Spec {
    /// The names of its operation and its strategy.
    pub fn description(&self) -> String {
        format!("{} with {}", self.kind, self.deploy.strategy)
    }
}

/// A link into a node, from an out port of an earlier one.
pub struct FlatInput {
    pub node: usize,
    pub out_port: usize,
    pub in_port: usize,
    pub convert: Option<Convert>,
}

pub fn flatten(mut sketch: Sketch) -> Result<Vec<FlatNode>> {
    if sketch.taken {
        return Err(Error::new("this workflow has been used up").with_help("build it again for each run"));
    }
    let names = names(&sketch)?;
    check_wired(&sketch, &names)?;
    pass_on_confinement(&mut sketch, &names)?;
    let order = senders_first(&sketch, &names)?;
    let mut flattening = Flattening {
        origins: vec![Vec::new(); sketch.ports.len()],
        placed: vec![None; sketch.nodes.len()],
        linked: sketch.ports.iter().flat_map(|port| port.sources.clone()).collect(),
        flat: Vec::new(),
        sketch,
        names,
    };
    order.into_iter().for_each(|port| flattening.visit(port));
    Ok(flattening.flat)
}

struct Flattening {
    sketch: Sketch,
    names: Vec<String>,
    /// For each port so far, the operations' out ports whose tokens reach it, as (flat node, port).
    origins: Vec<Vec<(usize, usize)>>,
    /// Where each operation is in `flat`, once it is.
    placed: Vec<Option<usize>>,
    /// The ports that lead somewhere.
    linked: HashSet<usize>,
    flat: Vec<FlatNode>,
}

impl Flattening {
    fn visit(&mut self, port: usize) {
        let Port { node: id, ref sources, .. } = self.sketch.ports[port];
        self.origins[port] = sources.iter().flat_map(|&source| self.origins[source].clone()).collect();
        self.place_if_fed(id);

        let node = &self.sketch.nodes[id];
        let index = port - node.first_port;
        match (self.placed[id], index.checked_sub(node.in_ports.len())) {
            (Some(placed), Some(out_port)) => self.origins[port] = vec![(placed, out_port)],
            // An operation takes what comes to its in port.
            (placed, None) if placed.is_some() || node.deploy.is_some() => return,
            _ => {}
        }
        if !self.linked.contains(&port) {
            let name = node.in_ports.iter().chain(node.out_ports).nth(index).expect("it is one of its ports");
            for &(origin, out_port) in &self.origins[port] {
                self.flat[origin].dead_ends[out_port] = Some(format!("{}.{name}", self.names[id]));
            }
        }
    }

    /// Adds an operation once the senders of all its in ports have been added.
    fn place_if_fed(&mut self, id: usize) {
        let SketchedNode { kind, first_port, in_ports, out_ports, ref hosts, ref mut deploy, .. } =
            self.sketch.nodes[id];
        let origins = &self.origins[first_port..first_port + in_ports.len()];
        let Some(deploy) = deploy.take_if(|_| origins.iter().all(|origins| !origins.is_empty())) else {
            return;
        };
        let mut inputs = Vec::new();
        for (in_port, origins) in origins.iter().enumerate() {
            let convert = &self.sketch.ports[first_port + in_port].convert;
            inputs.extend(origins.iter().map(|&(node, out_port)| FlatInput {
                node,
                out_port,
                in_port,
                convert: convert.clone(),
            }));
        }
        let spec = Spec { kind, in_ports, out_ports, deploy, hosts: hosts.clone() };
        self.placed[id] = Some(self.flat.len());
        self.flat.push(FlatNode {
            name: self.names[id].clone(),
            spec,
            inputs,
            dead_ends: vec![None; out_ports.len()],
        });
    }
}

/// A nested workflow's `on:` holds for its nodes, except those that are tied to the caller.
fn pass_on_confinement(sketch: &mut Sketch, names: &[String]) -> Result<()> {
    for (id, name) in names.iter().enumerate() {
        let inherited = sketch.nodes[id].parent.map(|parent| sketch.nodes[parent].hosts.clone());
        let node = &mut sketch.nodes[id];
        if !node.deploy.as_ref().is_some_and(|deploy| deploy.tied_to_caller) {
            node.hosts.extend(inherited.into_iter().flatten());
        } else if !node.hosts.is_empty() {
            let why = "it is tied to the caller, so `on:` cannot move it to a host";
            return Err(Error::new(why).in_node(name));
        }
    }
    Ok(())
}

/// Each node's name, after those of the workflows around it. Unnamed ones get their operation's.
fn names(sketch: &Sketch) -> Result<Vec<String>> {
    let mut taken = HashSet::new();
    for node in &sketch.nodes {
        if let Some(name) = &node.name
            && !taken.insert((node.parent, name.clone()))
        {
            return Err(
                Error::new(format!("two nodes are named `{name}`")).with_help("give each its own name")
            );
        }
    }
    let mut uses = HashMap::new();
    let mut names: Vec<String> = Vec::new();
    for node in &sketch.nodes {
        let own = node.name.clone().unwrap_or_else(|| {
            let (base, uses) = (node.kind.to_snake_case(), uses.entry((node.parent, node.kind)).or_insert(0));
            loop {
                *uses += 1;
                let name = if *uses == 1 { base.clone() } else { format!("{base}_{uses}") };
                if taken.insert((node.parent, name.clone())) {
                    break name;
                }
            }
        });
        names.push(node.parent.map_or(own.clone(), |parent| format!("{}/{own}", names[parent])));
    }
    Ok(names)
}

fn check_wired(sketch: &Sketch, names: &[String]) -> Result<()> {
    for (node, name) in sketch.nodes.iter().zip(names) {
        let ins = node.in_ports.iter().map(|port| ("in", port));
        let nested_outs = node.out_ports.iter().filter(|_| node.deploy.is_none()).map(|port| ("out", port));
        for ((side, name_of_port), port) in ins.chain(nested_outs).zip(&sketch.ports[node.first_port..]) {
            if port.sources.is_empty() {
                let error = Error::new(format!("nothing is linked to its {side} port `{name_of_port}`"));
                return Err(error
                    .with_help("every in port needs a link, if only from an empty source")
                    .in_node(name));
            }
        }
    }
    Ok(())
}

/// The ports, each after all that tokens can reach it from.
fn senders_first(sketch: &Sketch, names: &[String]) -> Result<Vec<usize>> {
    let before = |port: usize| {
        let node = &sketch.nodes[sketch.ports[port].node];
        let in_ports = node.first_port..node.first_port + node.in_ports.len();
        let through_operation = node.deploy.is_some() && !in_ports.contains(&port);
        if through_operation { in_ports.collect() } else { sketch.ports[port].sources.clone() }
    };
    let (mut order, mut seen, mut done) = (Vec::new(), HashSet::new(), HashSet::new());
    for start in 0..sketch.ports.len() {
        let mut path: Vec<(usize, Vec<usize>)> =
            Vec::from_iter(seen.insert(start).then(|| (start, before(start))));
        while let Some((port, waiting_for)) = path.last_mut() {
            match waiting_for.pop() {
                None => {
                    done.insert(*port);
                    order.push(*port);
                    path.pop();
                }
                Some(next) if seen.insert(next) => path.push((next, before(next))),
                Some(next) if done.contains(&next) => {}
                Some(next) => {
                    let ports = path.iter().map(|(port, _)| *port).skip_while(|&port| port != next);
                    let mut cycle: Vec<_> = ports.map(|port| &*names[sketch.ports[port].node]).collect();
                    cycle.dedup();
                    cycle.reverse();
                    if cycle.len() == 1 || cycle.first() != cycle.last() {
                        cycle.push(cycle[0]);
                    }
                    return Err(Error::new(format!("the workflow has a cycle: {}", cycle.join(" ~> ")))
                        .with_help(
                            "tokens flow one way; keep what must be remembered in an operation's state",
                        ));
                }
            }
        }
    }
    Ok(order)
}
