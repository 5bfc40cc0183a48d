use pondskater::prelude::*;

defoperation! {
    Pair {
        in left: i64;
        in right: i64;
        fn react(left: i64) {}
    }
}

fn main() {}
