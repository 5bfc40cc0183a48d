use pondskater_runtime::operation::{Accumulate, Merge};
use pondskater_runtime::strategy::{Deployment, Strategy};

use crate::partials::split;

/// Deals values to every thread in turn, whatever their key, and merges the partial states.
///
/// The load is even, and every thread holds a part of every frequent key.
#[derive(Clone, Copy, Debug)]
pub struct Shuffle;

impl<Op: Merge + Accumulate> Strategy<Op> for Shuffle {
    fn deploy(self, node: &mut Deployment<Op>) {
        split(node, |_, to| to.next_in_turn());
    }
}
