use pondskater::prelude::*;

fn main() {
    let _ = workflow! {
        source([1]) ~> print(as: printer);
        source([2]) ~> printre;
    };
}
