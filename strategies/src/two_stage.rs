use std::borrow::{Borrow, Cow};

use pondskater_runtime::Outcome;
use pondskater_runtime::operation::{Accumulate, Merge, Never};
use pondskater_runtime::strategy::{Deployment, PerKey, Role, Strategy, Worker};

use crate::keyed_state::owners;

/// Combines values where they arise, and sends only the partial states to each key's owner.
///
/// It suits totals, where a hot key then costs nothing. The operation emits in `finish`, and its
/// `merge` must give the same state in any order, with the initial state counting for nothing.
#[derive(Clone, Copy, Debug)]
pub struct TwoStage;

/// A combiner with this many keys sends them on, so that the owners alone hold a large state.
const MOST_PARTIAL_STATES: usize = 1 << 17;

impl<Op: Merge + Accumulate> Strategy<Op> for TwoStage {
    fn deploy(self, node: &mut Deployment<Op>) {
        let combiners = node.local_role(Combiner);
        let mergers = node.role(Merger, owners::<Op>());
        node.link(&combiners, &mergers, |(key, partial), to| {
            let owner = to.owner_of::<Op::KeyRef>(key.borrow());
            to.send(owner, (key, partial));
        });
    }
}

#[derive(Clone)]
struct Combiner;

impl<Op: Accumulate> Role<Op> for Combiner {
    type In = Op::In;
    type Sends = (Op::Key, Op::State);
    type State = PerKey<Op>;

    #[inline(always)]
    fn process(&mut self, value: Op::In, worker: &mut Worker<Op, Self>) -> Outcome {
        worker.state.react(&mut worker.op, value)?;
        if worker.state.len() < MOST_PARTIAL_STATES { Ok(()) } else { self.finish(worker) }
    }

    #[inline(always)]
    fn anticipate(&self, upcoming: &[Op::In], worker: &Worker<Op, Self>) -> bool {
        worker.state.anticipate(upcoming.iter().map(|value| worker.op.key(value)))
    }

    #[cold]
    fn finish(&mut self, worker: &mut Worker<Op, Self>) -> Outcome {
        worker.state.drain().for_each(|partial| worker.link.send(partial));
        Ok(())
    }
}

#[derive(Clone)]
struct Merger;

impl<Op: Merge> Role<Op> for Merger {
    type In = (Op::Key, Op::State);
    type Sends = Never;
    type State = PerKey<Op>;

    #[inline(always)]
    fn process(&mut self, (key, partial): Self::In, worker: &mut Worker<Op, Self>) -> Outcome {
        Op::merge(worker.op.config(), worker.state.get(&worker.op, Cow::Owned(key)), partial)
    }

    #[inline(always)]
    fn anticipate(&self, upcoming: &[Self::In], worker: &Worker<Op, Self>) -> bool {
        worker.state.anticipate(upcoming.iter().map(|(key, _)| Cow::Borrowed(key.borrow())))
    }
}
