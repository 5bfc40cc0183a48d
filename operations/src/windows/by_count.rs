use super::Aggregate;
use crate::prelude::*;

defoperation! {
    /// Folds each key's values so many at a time, in the order in which they come.
    pub CountWindow<K: Key, V: Data, A: Aggregate<V>> {
        in pair: (K, V);
        out folded: (K, <A as Aggregate<V>>::Output);
        strategy KeyedState;
        config { size: u64, aggregate: A }
        initial_state: (u64, A::State) = (0, config().aggregate.start());

        fn conf(size: u64, aggregate: A) -> Config {
            Config { size: Some(size).filter(|&size| size > 0).ok_or("a window holds at least one value")?, aggregate }
        }

        fn key(pair: &(K, V)) -> &K {
            &pair.0
        }

        fn react((key, value): (K, V)) {
            config().aggregate.add(&mut state().1, value)?;
            state().0 += 1;
            if state().0 == config().size {
                (key, config().aggregate.result(std::mem::replace(&mut state().1, config().aggregate.start()))?) ~> folded;
                forget_state();
            }
        }

        fn finish(key: K) {
            (key, config().aggregate.result(state().1.clone())?) ~> folded;
        }
    }
}
