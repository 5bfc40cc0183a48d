use pondskater::prelude::*;

defoperation! {
    Sum {
        in value: i64;
        initial_state: i64 = 0;
        fn open() { state() <~ 1; }
        fn react(value: i64) {}
    }
}

fn main() {}
