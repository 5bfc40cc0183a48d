//! The strategy of windows.

use std::borrow::Cow;

use pondskater_runtime::operation::{Never, Timer};
use pondskater_runtime::strategy::{Deployment, Holding, PerKey, Role, Strategy, Worker, Workers};

use super::combiner::Combiner;
use super::pane_states::PaneStates;
use super::parcel::Parcel;
use super::{Aggregate, Window};
use crate::prelude::*;

/// As [`TwoStage`], where a combiner has one table of keys for each pane, and sends it on when the pane
/// has ended. It is the default of [`Window`].
#[derive(Clone, Copy, Debug)]
pub struct ByPane;

impl<K: Key, V: Data, A: Aggregate<V>> Strategy<Window<K, V, A>> for ByPane {
    fn deploy(self, node: &mut Deployment<Window<K, V, A>>) {
        let count = node.threads();
        let combiners = node.local_role_with(move |op| Ok(Combiner::new(op.part(), count)));
        let owners = node.role(Owner, Workers::PerThread);
        node.holds(&owners, Holding::Owned);
        node.link(&combiners, &owners, |parcel, to| to.send(parcel.owner, parcel));
    }
}

/// Adds the states that it is sent to their groups' panes.
#[derive(Clone)]
struct Owner;

impl<K: Key, V: Data, A: Aggregate<V>> Role<Window<K, V, A>> for Owner {
    type In = Parcel<K, A::State>;
    type Sends = Never;
    type State = PerKey<Window<K, V, A>>;

    fn process(&mut self, parcel: Self::In, worker: &mut Worker<Window<K, V, A>, Self>) -> Outcome {
        let (Worker { op, state, .. }, mut states) = (worker, parcel.states.into_iter());
        for (group, count) in parcel.groups {
            let open = state.get(op, Cow::Owned(group));
            if let Some(end) = open.timer_for(&parcel.pane, &op.config().grid) {
                op.set_timer(&group, Timer::Event(end));
            }
            let pane = &mut open.panes.get(parcel.pane.clone(), PaneStates::new).state;
            let own = states.by_ref().take(count).map(|(key, state)| (op.part().hash_of(&key), key, state));
            pane.append(own, |state, other| op.config().aggregate.merge(state, other))?;
        }
        Ok(())
    }
}
