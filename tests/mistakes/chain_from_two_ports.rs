use pondskater::prelude::*;

defoperation! {
    Parity {
        in value: i64;
        out even: i64;
        out odd: i64;
        strategy ImmutableLocal;
        fn react(value: i64) { value ~> even; }
    }
}

fn main() {
    let _ = workflow! {
        source([1])
            ~> node(Parity)
            ~> print();
    };
}
