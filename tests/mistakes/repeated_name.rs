use pondskater::prelude::*;

fn main() {
    let _ = workflow! {
        source([1], as: a) ~> print(as: a);
    };
}
