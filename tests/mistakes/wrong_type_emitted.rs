use pondskater::prelude::*;

defoperation! {
    Double {
        in value: i64;
        out doubled: i64;
        fn react(value: i64) { value.to_string() ~> doubled; }
    }
}

fn main() {}
