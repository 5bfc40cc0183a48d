use pondskater::prelude::*;

defoperation! {
    Double {
        in value: i64;
        fn recat(value: i64) {}
    }
}

fn main() {}
