use pondskater::prelude::*;

defoperation! {
    Sum {
        in value: i64;
        state_struct { total: i64 }
        fn react(value: i64) { totl <~ value; }
    }
}

fn main() {}
