//! Two operations in a workflow: counts the remainders of 2 to 101, divided by three.

use pondskater::prelude::*;

defoperation! {
    /// Adds one to each number.
    pub Increment {
        in value: i64;
        out incremented: i64;
        strategy ImmutableLocal;

        fn react(value: i64) {
            value + 1 ~> incremented;
        }
    }
}

defoperation! {
    /// Counts how often it has seen each value.
    pub Count<K: Key> {
        in value: K;
        out seen: (K, u64);
        strategy KeyedState;
        initial_state: u64 = 0;

        fn key(value: &K) -> &K {
            value
        }

        fn react(value: K) {
            state() <~ state() + 1;
            (value, state()) ~> seen;
        }
    }
}

fn main() -> pondskater::Result<()> {
    workflow! {
        source(1..=100_i64)
            ~> node(Increment)
            ~> map(|n| n % 3)
            ~> node(Count::new(), with: KeyedState, as: counts)
            ~> print();
    }
    .run()?;
    Ok(())
}
