use pondskater::prelude::*;

fn main() {
    let _ = workflow! {
        source(["borrowed"]) ~> print();
    };
}
