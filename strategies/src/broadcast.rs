use pondskater_runtime::operation::{Operation, React};
use pondskater_runtime::strategy::{Deployment, Strategy, Workers};

use crate::immutable_local::Reactor;

/// Gives every token to a worker on every thread, each with its own copy of the state.
///
/// So whatever the operation emits comes once for each thread, unless it uses `part()` to take only
/// its share of the work, such as a slice of a rule book to test each token against.
#[derive(Clone, Copy, Debug)]
pub struct Broadcast;

impl<Op: React + Operation<Key = ()>> Strategy<Op> for Broadcast {
    fn deploy(self, node: &mut Deployment<Op>) {
        let replicas = node.role(Reactor, Workers::PerThread);
        node.input(&replicas, |value, to| to.send_to_all(value));
    }
}
