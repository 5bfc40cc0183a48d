//! Aggregates that are made of others.

use super::Aggregate;
use crate::prelude::*;

/// Aggregates the values that are `Some`. The result is `None` if there are none.
#[derive(Clone, Copy, Debug)]
pub struct Present<A>(pub A);

impl<V, A: Aggregate<V>> Aggregate<Option<V>> for Present<A> {
    type State = Option<A::State>;
    type Output = Option<A::Output>;

    fn start(&self) -> Self::State {
        None
    }

    #[inline(always)]
    fn add(&self, state: &mut Self::State, value: Option<V>) -> Outcome {
        value.map_or(Ok(()), |value| self.0.add(state.get_or_insert_with(|| self.0.start()), value))
    }

    #[inline]
    fn merge(&self, state: &mut Self::State, other: Self::State) -> Outcome {
        other.map_or(Ok(()), |other| self.0.merge(state.get_or_insert_with(|| self.0.start()), other))
    }

    fn result(&self, state: Self::State) -> Outcome<Self::Output> {
        state.map(|state| self.0.result(state)).transpose()
    }
}

macro_rules! tuples {
    ($(($($part:ident $at:tt),+))+) => {$(
        impl<V: Clone, $($part: Aggregate<V>),+> Aggregate<V> for ($($part,)+) {
            type State = ($($part::State,)+);
            type Output = ($($part::Output,)+);

            fn start(&self) -> Self::State {
                ($(self.$at.start(),)+)
            }

            #[inline(always)]
            fn add(&self, state: &mut Self::State, value: V) -> Outcome {
                $(self.$at.add(&mut state.$at, value.clone())?;)+
                Ok(())
            }

            #[inline]
            fn merge(&self, state: &mut Self::State, other: Self::State) -> Outcome {
                $(self.$at.merge(&mut state.$at, other.$at)?;)+
                Ok(())
            }

            fn result(&self, state: Self::State) -> Outcome<Self::Output> {
                Ok(($(self.$at.result(state.$at)?,)+))
            }
        }
    )+};
}

tuples! { (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) }
