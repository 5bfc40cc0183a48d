use pondskater::prelude::*;

defoperation! {
    ByPair {
        in value: (u8, String);
        fn key(value: &(u8, String)) -> (u8, &str) { (value.0, &value.1) }
        fn react(value: (u8, String)) {}
    }
}

fn main() {}
