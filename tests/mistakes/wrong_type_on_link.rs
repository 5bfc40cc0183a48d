use pondskater::prelude::*;

defoperation! {
    Double {
        in value: i64;
        out doubled: i64;
        strategy ImmutableLocal;
        fn react(value: i64) { value * 2 ~> doubled; }
    }
}

fn main() {
    let _ = workflow! {
        source([true])
            ~> node(Double)
            ~> print();
    };
}
