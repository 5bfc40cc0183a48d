use pondskater::prelude::*;

defoperation! {
    Last {
        in value: i64;
        strategy ImmutableLocal;
        initial_state: i64 = 0;
        fn react(value: i64) { state() <~ value; }
    }
}

fn main() {}
