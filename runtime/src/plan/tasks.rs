//! Turns a layout into tasks: each is a worker with an inbox, and all that are fused below it.

use std::sync::Arc;

use tracing::Span;

use super::blueprint::{AnyInbox, Factory, Seat};
use super::layout::{Layout, Route, Thread, Worker};
use crate::Result;
use crate::execution::inlet::AnyInlet;
use crate::execution::outlet::Wiring;
use crate::execution::task::{self, Label};
use crate::job::Shared;
use crate::operation::Part;

struct Plan {
    layout: Layout,
    /// The inbox of each worker that heads a task.
    inboxes: Vec<Option<AnyInbox>>,
    job: Arc<Shared>,
    span: Span,
}

/// A task that can be sent to its thread, where its workers are made.
pub struct Task {
    pub thread: Thread,
    plan: Arc<Plan>,
    head: usize,
}

pub fn tasks(layout: Layout, job: Arc<Shared>) -> Vec<Task> {
    let mut plan = Plan { layout, inboxes: Vec::new(), job, span: Span::current() };
    let inbox =
        |worker: &Worker| (worker.fused_depth == 0).then(|| plan.factory(worker).inbox(&plan.job.settings));
    plan.inboxes = plan.layout.workers.iter().map(inbox).collect();
    for source in plan.layout.workers.iter().filter(|worker| worker.senders == 0) {
        plan.job.progress.source_opens(&plan.layout.nodes[source.node].name);
    }
    let plan = Arc::new(plan);
    let heads = plan.layout.workers.iter().enumerate().filter(|(_, worker)| worker.fused_depth == 0);
    heads.map(|(head, worker)| Task { thread: worker.thread, plan: plan.clone(), head }).collect()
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

    fn seat(&self, id: usize) -> Seat {
        let worker = &self.layout.workers[id];
        let node = &self.layout.nodes[worker.node];
        let peers = &node.workers[worker.role];
        let part = Part { index: id - peers.start, count: peers.len(), job: self.job.clone() };
        let role = &node.blueprint.roles[worker.role].name;
        let span =
            tracing::info_span!(parent: &self.span, "worker", node = &*node.name, role, index = part.index);

        let may_block = worker.thread == Thread::Own;
        let names = node.out_ports.iter().chain(&["its strategy's link"]);
        let mut ports: Vec<_> = std::iter::zip(names, &worker.outlets)
            .map(|(port, routes)| Wiring {
                port,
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
            let inboxes: Vec<_> = route.recipients.clone().map(|worker| self.inbox(worker)).collect();
            (node.blueprint.links[route.link].connect)(label, &inboxes, &self.job, sender_may_block)
        };
        match &route.convert {
            Some(convert) => convert(inlet),
            None => inlet,
        }
    }
}
