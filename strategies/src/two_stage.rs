use pondskater_runtime::operation::{Accumulate, Merge};
use pondskater_runtime::strategy::{Deployment, Strategy};

use crate::partials::{Combiner, merge_at_owners};

/// Combines values where they arise, and sends only the partial states to each key's owner.
///
/// It suits totals and windows, where a hot key then costs nothing. The operation emits in `finish`
/// or `timer`, and its `merge` must give the same state in any order, with the initial state
/// counting for nothing.
#[derive(Clone, Copy, Debug)]
pub struct TwoStage;

impl<Op: Merge + Accumulate> Strategy<Op> for TwoStage {
    fn deploy(self, node: &mut Deployment<Op>) {
        let combiners = node.local_role(Combiner::new());
        merge_at_owners(node, &combiners);
    }
}
