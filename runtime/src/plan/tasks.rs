//! Tasks, and how one makes and wires its workers: a head with an inbox, and all that are fused below it.

use std::collections::BTreeMap;
use std::sync::Arc;

use tracing::Span;

use super::blueprint::{AnyInbox, Factory, Recipient, Seat};
use super::layout::{Layout, Worker};
use super::routes::Route;
use super::topology::Thread;
use crate::Result;
use crate::checkpoint::coordinator::{Coordinator, commit_at_end};
use crate::checkpoint::reports::Reports;
use crate::execution::alarm::Alarm;
use crate::execution::exchange::{ChannelId, Exchange};
use crate::execution::inlet::AnyInlet;
use crate::execution::outlet::Wiring;
use crate::execution::saving::Saving;
use crate::execution::task::{self, Label};
use crate::job::Shared;
use crate::operation::Part;
use crate::strategy::Holding;
use crate::strategy::delivery::Dispatch;
use crate::watch::meter::Meter;

/// What the tasks of one process have in common.
pub(super) struct Plan {
    pub layout: Arc<Layout>,
    pub host: usize,
    /// The inbox of each worker on this host that heads a task.
    pub inboxes: Vec<Option<AnyInbox>>,
    /// The meter of each worker on this host.
    pub meters: BTreeMap<usize, Arc<Meter>>,
    pub exchange: Arc<Exchange>,
    pub job: Arc<Shared>,
    pub span: Span,
}

/// A task that can be sent to its thread, where its workers are made.
pub struct Task {
    pub thread: Thread,
    pub(super) plan: Arc<Plan>,
    pub(super) work: Work,
}

pub(super) enum Work {
    /// The worker that heads the task.
    Head(usize),
    Commit(Arc<Reports>),
    Coordinate(Box<Coordinator>),
}

impl Task {
    /// The name of the node that heads it; nothing for the coordinator.
    pub fn name(&self) -> Option<&str> {
        let Work::Head(head) = self.work else { return None };
        Some(&self.plan.layout.nodes[self.plan.layout.workers[head].node].name)
    }

    pub async fn run(self) -> Result<()> {
        let Self { plan, work, .. } = self;
        let clock = plan.job.clock;
        let body = move || match work {
            Work::Head(head) => {
                plan.run(head);
                Ok(())
            }
            Work::Commit(reports) => commit_at_end(&reports),
            Work::Coordinate(coordinator) => coordinator.run(),
        };
        task::run(clock, body).await.flatten()
    }
}

impl Plan {
    fn run(&self, head: usize) {
        let worker = &self.layout.workers[head];
        let inbox = (!worker.lanes.is_empty()).then(|| self.inbox(head));
        let alarm = Alarm::new();
        self.meters[&head].waker.get_or_init(|| alarm.clone().into());
        if self.layout.first_checkpoint.is_some() {
            self.job.control.enlist(&alarm);
        }
        self.factory(worker).run(self.seat(head, &alarm), inbox);
        if inbox.is_none() {
            self.job.watch.progress().source_ends(&self.layout.nodes[worker.node].name);
        }
    }

    pub fn factory(&self, worker: &Worker) -> &dyn Factory {
        &*self.layout.nodes[worker.node].blueprint.roles[worker.role].factory
    }

    pub fn inbox(&self, worker: usize) -> &AnyInbox {
        self.inboxes[worker].as_ref().expect("a worker that is not fused has an inbox")
    }

    fn seat(&self, id: usize, alarm: &Arc<Alarm>) -> Seat {
        let worker = &self.layout.workers[id];
        let node = &self.layout.nodes[worker.node];
        let peers = &node.workers[worker.role];
        let host = self.layout.topology.hosts[self.host].name.as_str().into();
        let part = Part {
            index: id - peers.start,
            count: peers.len(),
            id,
            checkpoint: self.layout.first_checkpoint,
            is_resumed: worker.inheritance.is_some(),
            ended_ports: 0,
            node: node.name.as_str().into(),
            host,
            job: self.job.clone(),
            hasher: self.job.hasher,
            alarm: alarm.clone(),
            meter: self.meters[&id].clone(),
        };
        let saving = Saving {
            inheritance: worker.inheritance.clone(),
            is_copy: node.blueprint.home() == Some(worker.role)
                && node.blueprint.roles[worker.role].holding == Some(Holding::Copies)
                && part.index > 0,
            is_source: node.blueprint.is_source_role(worker.role),
            ..Saving::default()
        };
        let role = &node.blueprint.roles[worker.role].name;
        let span = tracing::info_span!(parent: &self.span, "worker", node = &*node.name, host = &*part.host, role, index = part.index);

        let may_block = worker.place.thread == Thread::Own { eager: true };
        let unlinked =
            worker.outlets.last().is_some_and(Vec::is_empty).then(|| format!("the link of {role}"));
        let muted = (!node.blueprint.roles[worker.role].emits).then(|| format!("the out ports of {role}"));
        let dead_ends = node.dead_ends.iter().map(|port| muted.clone().or(port.clone())).chain([unlinked]);
        let mut ports: Vec<_> = std::iter::zip(dead_ends, &worker.outlets)
            .enumerate()
            .map(|(port, (dead_end, routes))| Wiring {
                emitted: part.meter.emitted.get(port).cloned().unwrap_or_default(),
                dead_end,
                inlets: routes.iter().map(|route| self.inlet(worker, route, &part)).collect(),
                batch_size: if may_block { 1 } else { self.job.settings.batch_size },
            })
            .collect();
        let link = ports.pop().expect("the last outlet is the role's link");
        Seat { label: Label::new(&node.name, span, part.meter.clone()), part, saving, ports, link }
    }

    fn inlet(&self, sender: &Worker, route: &Route, senders_part: &Part) -> AnyInlet {
        let first = &self.layout.workers[route.recipients.start];
        let inlet = if first.fused_depth > 0 {
            self.factory(first).fused(self.seat(route.recipients.start, &senders_part.alarm))
        } else {
            let node = &self.layout.nodes[route.node];
            let dispatch = Dispatch {
                // A failure is that of the node whose hook this is, and the time is the sender's.
                label: Label::new(&node.name, Span::none(), senders_part.meter.clone()),
                job: &self.job,
                carries: route.carries,
                eager: sender.place.thread == Thread::Own { eager: true },
                neighbour: route
                    .recipients
                    .clone()
                    .position(|id| self.layout.workers[id].place == sender.place),
            };
            let recipient = |id: usize| match &self.inboxes[id] {
                Some(inbox) => Recipient::Local(inbox, route.lane),
                None => Recipient::Remote(self.exchange.sender(ChannelId::new(route.id, id))),
            };
            let recipients = route.recipients.clone().map(recipient).collect();
            (node.blueprint.links[route.link].connect)(recipients, dispatch)
        };
        match &route.convert {
            Some(convert) => convert(inlet),
            None => inlet,
        }
    }
}
