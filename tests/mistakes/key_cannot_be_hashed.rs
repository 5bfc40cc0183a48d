use pondskater::prelude::*;

defoperation! {
    ByFloat {
        in value: f64;
        fn key(value: &f64) -> &f64 { value }
        fn react(value: f64) {}
    }
}

fn main() {}
