use pondskater::prelude::*;

defoperation! {
    Double {
        in value: i64;
        out doubled: i64;
        fn react(value: u8) { 2 ~> doubled; }
    }
}

fn main() {}
