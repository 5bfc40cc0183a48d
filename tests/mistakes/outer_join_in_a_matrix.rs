use pondskater::prelude::*;

fn main() {
    let _ = workflow! { node(Join::<u8, u8, u8, _>::left(), with: JoinMatrix) };
}
