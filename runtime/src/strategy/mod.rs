//! Strategies: how an operation is distributed.
//!
//! A strategy has three hooks. [`Strategy::deploy`] declares roles and the links between them. A
//! *deliver* function on each link picks [`Recipients`] for a token. [`Role::process`] handles it
//! there. The runtime carries back-pressure, watermarks, barriers and the end along the declared links.

pub(crate) mod delivery;
mod deployment;
pub(crate) mod recipients;
mod role;
mod state;
mod tokens;
mod tray;

pub use crate::placement::{Gather, Hosts, Placement, Workers};
pub use deployment::{Deployment, RoleId};
pub use recipients::Recipients;
pub use role::{Flow, Link, Role, Worker};
pub use state::{Holding, PerWorker, StateKind};
pub use tokens::Tokens;

use crate::operation::Operation;
pub use crate::operation::PerKey;

/// A way to run operations that have the callbacks it needs.
///
/// ```
/// use pondskater::operation::{Never, React, Stateless};
/// use pondskater::prelude::*;
/// use pondskater::strategy::{Deployment, PerWorker, Role, Strategy, Worker, Workers};
///
/// /// Gives long texts a worker of their own, so that short ones do not wait for them.
/// struct SlowLane;
///
/// impl<Op: React<In = String> + Stateless> Strategy<Op> for SlowLane {
///     fn deploy(self, node: &mut Deployment<Op>) {
///         let lanes = node.role(Lane, Workers::Exactly(2));
///         node.input(&lanes, |text, to| to.send(usize::from(text.len() > 1000), text));
///     }
/// }
///
/// #[derive(Clone)]
/// struct Lane;
///
/// impl<Op: React + Stateless> Role<Op> for Lane {
///     type In = Op::In;
///     type Sends = Never;
///     type State = PerWorker<Op>;
///
///     fn process(&mut self, value: Op::In, worker: &mut Worker<Op, Self>) -> pondskater::Outcome {
///         worker.state.react(&mut worker.op, value)
///     }
/// }
///
/// let lengths = Collector::new();
/// workflow! { source(["pond".to_owned()]) ~> map(|text| text.len(), with: SlowLane) ~> collect(&lengths) }
///     .run()?;
/// assert_eq!(lengths.take(), [4]);
/// # Ok::<(), pondskater::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a strategy that can run `{Op}`",
    note = "a strategy implements `Strategy<Op>` for the operations that it can run"
)]
pub trait Strategy<Op: Operation>: 'static {
    /// Declares the node's roles, their workers, and the links between them.
    fn deploy(self, node: &mut Deployment<Op>);

    /// What drawings, the dashboard and checkpoints call it; by default, the name of its type.
    fn label(&self) -> String
    where
        Self: Sized,
    {
        crate::graph::short_name::<Self>()
    }
}
