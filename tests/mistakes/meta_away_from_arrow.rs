use pondskater::prelude::*;

defoperation! {
    Double {
        in value: i64;
        out doubled: i64;
        fn react(value: i64) { let token = extend_meta(value, "a", 1); token ~> doubled; }
    }
}

fn main() {}
