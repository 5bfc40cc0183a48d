use std::cmp::Ordering;

use pondskater::Outcome;
use pondskater::prelude::*;

/// The highest score, and all the items that have it.
pub struct Highest;

impl<T: Data> Aggregate<(u64, T)> for Highest {
    type State = (u64, Vec<T>);
    type Output = (u64, Vec<T>);

    fn start(&self) -> Self::State {
        (0, Vec::new())
    }

    fn add(&self, (best, items): &mut Self::State, (score, item): (u64, T)) -> Outcome {
        match score.cmp(best) {
            Ordering::Less => {}
            Ordering::Equal => items.push(item),
            Ordering::Greater => (*best, *items) = (score, vec![item]),
        }
        Ok(())
    }

    fn merge(&self, state: &mut Self::State, (score, items): Self::State) -> Outcome {
        items.into_iter().try_for_each(|item| self.add(state, (score, item)))
    }

    fn result(&self, state: Self::State) -> Outcome<Self::Output> {
        Ok(state)
    }
}
