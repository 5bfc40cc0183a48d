//! An operation as an actix actor, with no workflow around it.

use pondskater::actix::prelude::*;
use pondskater::actor::{Emitted, Finish, Input, Subscribe};
use pondskater::prelude::*;

defoperation! {
    /// Adds one to each number.
    Increment {
        in value: i64;
        out incremented: i64;

        fn react(value: i64) {
            value + 1 ~> incremented;
        }
    }
}

struct Printer;

impl Actor for Printer {
    type Context = Context<Self>;
}

impl Handler<Emitted<i64>> for Printer {
    type Result = ();

    fn handle(&mut self, Emitted(token): Emitted<i64>, _: &mut Context<Self>) {
        println!("{}", token.value);
    }
}

fn main() -> pondskater::Outcome {
    System::new().block_on(async {
        let increment = IncrementActor::new(Increment)?.start();
        increment.send(Subscribe::new(Increment::outputs().incremented, Printer.start().recipient())).await?;
        for value in [1, 41] {
            increment.send(Input::new(Increment::inputs().value, value)).await??;
        }
        Ok(increment.send(Finish).await??)
    })
}
