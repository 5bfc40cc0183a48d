use pondskater_runtime::operation::{Accumulate, Merge};
use pondskater_runtime::strategy::{Deployment, Strategy};

use crate::loads::Loads;
use crate::partials::split;

/// Gives each key two workers, and each value to the one that its sender has loaded less.
///
/// A key's state is in at most two parts, so it evens out the load until one key has more than two
/// workers' share. See Nasir et al., "The Power of Both Choices", ICDE 2015.
#[derive(Clone, Copy, Debug)]
pub struct PartialKeyGrouping;

impl<Op: Merge + Accumulate> Strategy<Op> for PartialKeyGrouping {
    fn deploy(self, node: &mut Deployment<Op>) {
        let mut loads = Loads::default();
        split(node, move |hash, to| loads.choose(hash, 2, to.count()));
    }
}
