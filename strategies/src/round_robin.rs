use pondskater_runtime::operation::{React, Stateless};
use pondskater_runtime::strategy::{Deployment, Strategy, Workers};

use crate::immutable_local::Reactor;

/// Deals the tokens of an operation that has no state to every thread in turn.
///
/// It makes costly work parallel after a source that is not, and gives up the tokens' order.
#[derive(Clone, Copy, Debug)]
pub struct RoundRobin;

impl<Op: React + Stateless> Strategy<Op> for RoundRobin {
    fn deploy(self, node: &mut Deployment<Op>) {
        let reactors = node.role(Reactor, Workers::PerThread);
        node.input(&reactors, |value, to| {
            let next = to.next_in_turn();
            to.send(next, value);
        });
    }
}
