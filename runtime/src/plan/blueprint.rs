//! What a strategy declared for a node, with the types erased.

use std::any::Any;
use std::path::PathBuf;
use std::sync::Arc;

use crate::Outcome;
use crate::execution::channel::Inbox;
use crate::execution::exchange::{Arrivals, Refund, RemoteSender};
use crate::execution::fiber::Clock;
use crate::execution::inlet::AnyInlet;
use crate::execution::outlet::{Outlet, Wiring};
use crate::execution::stage::Stage;
use crate::execution::task::Label;
use crate::graph::short_name;
use crate::job::Shared;
use crate::operation::{Instance, Operation, Part};
use crate::placement::Placement;
use crate::strategy::recipients::{Delivery, Way};
use crate::strategy::{Link, Recipients, Role, StateKind, Worker};
use crate::token::Data;

/// An [`Inbox`] of some type.
pub type AnyInbox = Arc<dyn Any + Send + Sync>;

fn typed<T: Data>(inbox: &AnyInbox) -> Arc<Inbox<T>> {
    inbox.clone().downcast().unwrap_or_else(|_| unreachable!("a link has the type of the role it leads to"))
}

#[derive(Default)]
pub struct Blueprint {
    pub roles: Vec<RolePlan>,
    pub links: Vec<LinkPlan>,
    /// The files that the operation says it reads.
    pub files: Vec<PathBuf>,
}

pub struct RolePlan {
    pub name: String,
    /// None for a role that runs beside the node's senders.
    pub placement: Option<Placement>,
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
    /// The name of the type that its workers receive.
    fn input_type(&self) -> &'static str;

    fn inbox(&self, batch_size: usize, lane_size: usize) -> AnyInbox;

    fn remote_sender(&self, inbox: &AnyInbox, refund: Refund) -> Box<dyn Arrivals>;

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
        placement: Option<Placement>,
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
    fn input_type(&self) -> &'static str {
        std::any::type_name::<R::In>()
    }

    fn inbox(&self, batch_size: usize, lane_size: usize) -> AnyInbox {
        Inbox::<R::In>::new(batch_size, lane_size)
    }

    fn remote_sender(&self, inbox: &AnyInbox, refund: Refund) -> Box<dyn Arrivals> {
        typed::<R::In>(inbox).remote_sender(refund)
    }

    fn fused(&self, seat: Seat) -> AnyInlet {
        AnyInlet::new(self.stage(seat))
    }

    fn run(&self, seat: Seat, inbox: &AnyInbox, senders: usize) {
        self.stage(seat).drive(typed(inbox).receiver(senders));
    }
}

/// Where one of a link's recipients is.
pub enum Recipient<'a> {
    Local(&'a AnyInbox),
    Remote(RemoteSender),
}

/// Makes one sender's end of a link. The flag tells whether the sender may block.
type Connect = dyn Fn(Label, Vec<Recipient>, &Shared, bool) -> AnyInlet + Send + Sync;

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
        let connect = move |label, recipients: Vec<Recipient>, job: &Shared, eager| {
            let way = |recipient| match recipient {
                Recipient::Local(inbox) => {
                    Way::Local(typed::<T>(inbox).sender(eager && job.clock == Clock::Real))
                }
                Recipient::Remote(sender) => Way::Remote(sender),
            };
            let ways = recipients.into_iter().map(way).collect();
            AnyInlet::new(Delivery::new(label, deliver.clone(), ways, job, eager))
        };
        Self { from, to, connect: Box::new(connect) }
    }
}
