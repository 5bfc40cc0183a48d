use pondskater_runtime::operation::{Accumulate, Merge};
use pondskater_runtime::strategy::{Deployment, Strategy};

use crate::hot_keys::HotKeys;
use crate::loads::Loads;
use crate::partials::split;

/// As [`PartialKeyGrouping`](crate::PartialKeyGrouping), but a hot key may go to any worker.
///
/// See Nasir et al., "When Two Choices Are Not Enough", ICDE 2016.
#[derive(Clone, Copy, Debug)]
pub struct WChoices;

impl<Op: Merge + Accumulate> Strategy<Op> for WChoices {
    fn deploy(self, node: &mut Deployment<Op>) {
        let (mut loads, mut hot_keys) = (Loads::default(), HotKeys::default());
        split(node, move |hash, to| {
            let choices = if hot_keys.count(hash, to.count()) { to.count() } else { 2 };
            loads.choose(hash, choices, to.count())
        });
    }
}
