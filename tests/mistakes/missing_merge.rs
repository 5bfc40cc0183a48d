use pondskater::prelude::*;

defoperation! {
    Sum {
        in value: i64;
        initial_state: i64 = 0;
        fn react(value: i64) { state() <~ state() + value; }
    }
}

fn main() {
    let _ = workflow! {
        source([1]) ~> node(Sum, with: TwoStage);
    };
}
