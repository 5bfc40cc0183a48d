//! Turns a layout into tasks: each is a worker with an inbox, and all that are fused below it.

use std::sync::Arc;

use tracing::Span;

use super::blueprint::{AnyInbox, Factory, Recipient, Seat};
use super::layout::{Layout, Route, Thread, Worker};
use crate::execution::exchange::{ChannelId, Exchange, Outbox};
use crate::execution::inlet::AnyInlet;
use crate::execution::outlet::Wiring;
use crate::execution::task::{self, Label};
use crate::job::Shared;
use crate::operation::Part;
use crate::{Result, Settings};

/// Past this many senders, the lanes into a worker share that many lanes' room.
const FULL_SIZE_LANES: usize = 16;

struct Plan {
    layout: Arc<Layout>,
    host: usize,
    /// The inbox of each worker on this host that heads a task.
    inboxes: Vec<Option<AnyInbox>>,
    exchange: Arc<Exchange>,
    job: Arc<Shared>,
    span: Span,
}

/// A task that can be sent to its thread, where its workers are made.
pub struct Task {
    pub thread: Thread,
    plan: Arc<Plan>,
    head: usize,
}

/// One process's share of a job.
pub struct Share {
    pub tasks: Vec<Task>,
    /// Where frames from the other processes go.
    pub exchange: Arc<Exchange>,
    pub job: Arc<Shared>,
}

impl Share {
    /// `outboxes` lead to each of the other processes, by their number.
    pub fn new(
        layout: Arc<Layout>,
        host: usize,
        job: Arc<Shared>,
        outboxes: &dyn Fn(usize) -> Outbox,
    ) -> Self {
        let (inboxes, exchange, span) = (Vec::new(), Arc::default(), Span::current());
        let mut plan = Plan { layout: layout.clone(), host, inboxes, exchange, job: job.clone(), span };
        let heads_here = |worker: &Worker| worker.place.host == host && worker.fused_depth == 0;
        let inbox = |worker| plan.factory(worker).inbox(job.settings.batch_size, plan.lane_size(worker));
        plan.inboxes =
            layout.workers.iter().map(|worker| heads_here(worker).then(|| inbox(worker))).collect();
        plan.exchange = Arc::new(plan.remote_channels(outboxes));

        let plan = Arc::new(plan);
        let mut tasks = Vec::new();
        for (head, worker) in layout.workers.iter().enumerate().filter(|(_, worker)| heads_here(worker)) {
            if worker.senders == 0 {
                job.progress.source_opens(&layout.nodes[worker.node].name);
            }
            tasks.push(Task { thread: worker.place.thread, plan: plan.clone(), head });
        }
        Self { tasks, exchange: plan.exchange.clone(), job }
    }
}

impl Task {
    /// The name of the node that heads it.
    pub fn name(&self) -> &str {
        &self.plan.layout.nodes[self.plan.layout.workers[self.head].node].name
    }

    pub async fn run(self) -> Result<()> {
        let Self { plan, head, .. } = self;
        task::run(plan.job.clock, move || {
            let worker = &plan.layout.workers[head];
            plan.factory(worker).run(plan.seat(head), plan.inbox(head), worker.senders);
            if worker.senders == 0 {
                plan.job.progress.source_ends(&plan.layout.nodes[worker.node].name);
            }
        })
        .await
    }
}

impl Plan {
    fn factory(&self, worker: &Worker) -> &dyn Factory {
        &*self.layout.nodes[worker.node].blueprint.roles[worker.role].factory
    }

    fn inbox(&self, worker: usize) -> &AnyInbox {
        self.inboxes[worker].as_ref().expect("a worker that is not fused has an inbox")
    }

    fn lane_size(&self, recipient: &Worker) -> usize {
        let Settings { batch_size, channel_size, .. } = self.job.settings;
        let shared = channel_size.saturating_mul(FULL_SIZE_LANES) / recipient.senders.max(1);
        shared.max(batch_size).min(channel_size)
    }

    /// The channels that have one end in this process and the other in another.
    fn remote_channels(&self, outboxes: &dyn Fn(usize) -> Outbox) -> Exchange {
        let mut exchange = Exchange::default();
        for sender in &self.layout.workers {
            for route in sender.outlets.iter().flatten() {
                for id in route.recipients.clone() {
                    let (recipient, channel) = (&self.layout.workers[id], ChannelId::new(route.id, id));
                    let (from, to, window) =
                        (sender.place.host, recipient.place.host, self.lane_size(recipient));
                    if from == self.host && to != self.host {
                        exchange.open_outbound(channel, window, outboxes(to));
                    } else if from != self.host && to == self.host {
                        let lane = |refund| self.factory(recipient).remote_sender(self.inbox(id), refund);
                        exchange.open_inbound(channel, window, outboxes(from), lane);
                    }
                }
            }
        }
        exchange
    }

    fn seat(&self, id: usize) -> Seat {
        let worker = &self.layout.workers[id];
        let node = &self.layout.nodes[worker.node];
        let peers = &node.workers[worker.role];
        let host = self.layout.topology.hosts[self.host].name.as_str().into();
        let part = Part { index: id - peers.start, count: peers.len(), host, job: self.job.clone() };
        let role = &node.blueprint.roles[worker.role].name;
        let span =
            tracing::info_span!(parent: &self.span, "worker", node = &*node.name, role, index = part.index);

        let may_block = worker.place.thread == Thread::Own;
        let unlinked =
            worker.outlets.last().is_some_and(Vec::is_empty).then(|| format!("the link of {role}"));
        let dead_ends = node.dead_ends.iter().cloned().chain([unlinked]);
        let mut ports: Vec<_> = std::iter::zip(dead_ends, &worker.outlets)
            .map(|(dead_end, routes)| Wiring {
                dead_end,
                inlets: routes.iter().map(|route| self.inlet(route, may_block)).collect(),
                batch_size: if may_block { 1 } else { self.job.settings.batch_size },
            })
            .collect();
        let link = ports.pop().expect("the last outlet is the role's link");
        Seat { label: Label::new(&node.name, span), part, ports, link }
    }

    fn inlet(&self, route: &Route, sender_may_block: bool) -> AnyInlet {
        let first = &self.layout.workers[route.recipients.start];
        let inlet = if first.fused_depth > 0 {
            self.factory(first).fused(self.seat(route.recipients.start))
        } else {
            let node = &self.layout.nodes[route.node];
            let label = Label::new(&node.name, Span::none());
            let recipient = |id: usize| match &self.inboxes[id] {
                Some(inbox) => Recipient::Local(inbox),
                None => Recipient::Remote(self.exchange.sender(ChannelId::new(route.id, id))),
            };
            let recipients = route.recipients.clone().map(recipient).collect();
            (node.blueprint.links[route.link].connect)(label, recipients, &self.job, sender_may_block)
        };
        match &route.convert {
            Some(convert) => convert(inlet),
            None => inlet,
        }
    }
}
