//! What a strategy declared for a node, with the types erased.

use std::any::Any;
use std::sync::Arc;

use crate::execution::channel::Inbox;
use crate::execution::inlet::AnyInlet;
use crate::execution::outlet::{Outlet, Wiring};
use crate::execution::stage::Stage;
use crate::execution::task::Label;
use crate::graph::short_name;
use crate::job::Shared;
use crate::operation::{Instance, Operation, Part};
use crate::strategy::recipients::Delivery;
use crate::strategy::{Link, Recipients, Role, StateKind, Worker, Workers};
use crate::token::Data;
use crate::{Outcome, Settings};

/// An [`Inbox`] of some type.
pub type AnyInbox = Arc<dyn Any + Send + Sync>;

fn typed<T: Data>(inbox: &AnyInbox) -> Arc<Inbox<T>> {
    inbox.clone().downcast().unwrap_or_else(|_| unreachable!("a link has the type of the role it leads to"))
}

#[derive(Default)]
pub struct Blueprint {
    pub roles: Vec<RolePlan>,
    pub links: Vec<LinkPlan>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Placement {
    Chosen(Workers),
    /// On the threads of the node's senders.
    Local,
}

pub struct RolePlan {
    pub name: String,
    pub placement: Placement,
    pub factory: Box<dyn Factory>,
}

/// Who a worker is, and where its tokens go.
pub struct Seat {
    pub label: Label,
    pub part: Part,
    pub ports: Vec<Wiring>,
    pub link: Wiring,
}

/// Makes a role's workers.
pub trait Factory: Send + Sync {
    fn inbox(&self, settings: &Settings) -> AnyInbox;

    /// A worker that its one sender calls directly.
    fn fused(&self, seat: Seat) -> AnyInlet;

    /// Runs a worker on what `senders` put in its inbox, until they have all ended.
    fn run(&self, seat: Seat, inbox: &AnyInbox, senders: usize);
}

type MakeRole<Op, R> = dyn Fn(&mut Instance<Op>) -> Outcome<R> + Send + Sync;

struct TypedFactory<Op: Operation, R> {
    config: Arc<Op::Config>,
    make: Box<MakeRole<Op, R>>,
}

impl RolePlan {
    pub fn new<Op: Operation, R: Role<Op>>(
        config: Arc<Op::Config>,
        make: impl Fn(&mut Instance<Op>) -> Outcome<R> + Send + Sync + 'static,
        placement: Placement,
    ) -> Self {
        let factory = Box::new(TypedFactory { config, make: Box::new(make) });
        Self { name: short_name::<R>(), placement, factory }
    }
}

impl<Op: Operation, R: Role<Op>> TypedFactory<Op, R> {
    fn stage(&self, Seat { label, part, ports, link }: Seat) -> Stage<Op, R> {
        Stage::new(label, || {
            let mut op = Instance::new(self.config.clone(), part, ports)?;
            let role = (self.make)(&mut op)?;
            Ok((role, Worker { state: StateKind::new(&op), op, link: Link(Outlet::new(link)) }))
        })
    }
}

impl<Op: Operation, R: Role<Op>> Factory for TypedFactory<Op, R> {
    fn inbox(&self, settings: &Settings) -> AnyInbox {
        Inbox::<R::In>::new(settings.batch_size, settings.channel_size)
    }

    fn fused(&self, seat: Seat) -> AnyInlet {
        AnyInlet::new(self.stage(seat))
    }

    fn run(&self, seat: Seat, inbox: &AnyInbox, senders: usize) {
        self.stage(seat).drive(typed(inbox).receiver(senders));
    }
}

/// Makes one sender's end of a link to these inboxes. The flag tells whether the sender may block.
type Connect = dyn Fn(Label, &[&AnyInbox], &Shared, bool) -> AnyInlet + Send + Sync;

pub struct LinkPlan {
    /// The role that sends, or none for the node's in ports.
    pub from: Option<usize>,
    pub to: usize,
    pub connect: Box<Connect>,
}

impl LinkPlan {
    pub fn new<T: Data>(
        from: Option<usize>,
        to: usize,
        deliver: impl FnMut(T, &mut Recipients<T>) + Clone + Send + Sync + 'static,
    ) -> Self {
        let connect = move |label, inboxes: &[&AnyInbox], job: &Shared, eager| {
            let senders = inboxes.iter().map(|inbox| typed::<T>(inbox).sender()).collect();
            AnyInlet::new(Delivery::new(label, deliver.clone(), senders, job, eager))
        };
        Self { from, to, connect: Box::new(connect) }
    }
}
