use pondskater::prelude::*;

defoperation! {
    Sum {
        in value: i64;
        out sum: i64;
        initial_state: i64 = 0;
        fn react(value: i64) { state() <~ state() + value; state() ~> sum; }
        fn merge(other: i64) { state() <~ state() + other; }
    }
}

fn main() {
    let _ = workflow! {
        source([1]) ~> node(Sum, with: TwoStage);
    };
}
