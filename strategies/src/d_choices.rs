use pondskater_runtime::operation::{Accumulate, Merge};
use pondskater_runtime::strategy::{Deployment, Strategy};

use crate::hot_keys::HotKeys;
use crate::loads::Loads;
use crate::partials::split;

/// As [`WChoices`](crate::WChoices), but a hot key gets only as many workers as an even load needs.
///
/// See Nasir et al., "When Two Choices Are Not Enough", ICDE 2016.
#[derive(Clone, Copy, Debug)]
pub struct DChoices;

/// By how much a worker's share of the load may exceed an even one.
const TOLERANCE: f64 = 1e-4;

/// The most values after which the number of choices is worked out again.
const REVIEW: u64 = 1 << 14;

impl<Op: Merge + Accumulate> Strategy<Op> for DChoices {
    fn deploy(self, node: &mut Deployment<Op>) {
        let (mut loads, mut hot_keys, mut choices, mut sent) =
            (Loads::default(), HotKeys::default(), 2, 0_u64);
        split(node, move |hash, to| {
            let is_hot = hot_keys.count(hash, to.count());
            sent += 1;
            if sent.is_power_of_two() || sent.is_multiple_of(REVIEW) {
                choices = fewest_choices(&hot_keys.shares(to.count()), to.count());
            }
            loads.choose(hash, if is_hot { choices } else { 2 }, to.count())
        });
    }
}

/// The fewest choices with which, for every `h`, the workers of the `h` hottest keys can bear those
/// keys and all others whose choices fall among them.
fn fewest_choices(shares: &[f64], workers: usize) -> usize {
    let (n, head) = (workers as f64, shares.iter().sum::<f64>());
    let suffices = |&choices: &usize| {
        let mut hottest = 0.0;
        shares.iter().zip(1..).all(|(share, h)| {
            hottest += share;
            let covered = 1.0 - (1.0 - 1.0 / n).powi(h * choices as i32);
            let load =
                hottest + covered.powi(choices as i32) * (head - hottest) + covered.powi(2) * (1.0 - head);
            load <= covered * n * (1.0 / n + TOLERANCE)
        })
    };
    let least = shares.first().map_or(0, |hottest| (hottest * n).ceil() as usize).max(2);
    (least..workers).find(suffices).unwrap_or(workers)
}
