//! The generated actor type.

use std::sync::{Arc, Mutex};

use pondskater::actix::prelude::*;
use pondskater::actor::{Emitted, Finish, Input, Subscribe};
use pondskater::prelude::*;

use crate::fixtures::*;

struct Listener(Arc<Mutex<Vec<u64>>>);

impl Actor for Listener {
    type Context = Context<Self>;
}

impl Handler<Emitted<u64>> for Listener {
    type Result = ();

    fn handle(&mut self, Emitted(token): Emitted<u64>, _: &mut Context<Self>) {
        self.0.lock().unwrap().push(token.value);
    }
}

#[test]
fn a_subscriber_gets_its_own_port_in_order() -> pondskater::Outcome {
    System::new().block_on(async {
        let (parity, heard) = (ParityActor::new(Parity)?.start(), Arc::default());
        parity
            .send(Subscribe::new(Parity::outputs().odd, Listener(Arc::clone(&heard)).start().recipient()))
            .await?;
        (0..100).for_each(|number| parity.do_send(Input::new(Parity::inputs().number, number)));
        parity.send(Finish).await??;
        assert_eq!(*heard.lock().unwrap(), Vec::from_iter((1..100).step_by(2)));
        Ok(())
    })
}

#[test]
fn a_failing_callback_is_the_reply_and_the_actor_goes_on() -> pondskater::Outcome {
    defoperation! {
        Halve { in n: u64; out half: u64; fn react(n: u64) { assert!(n.is_multiple_of(2), "{n} is odd"); n / 2 ~> half; } }
    }
    System::new().block_on(async {
        let halve = HalveActor::new(Halve)?.start();
        let reply = halve.send(Input::new(Halve::inputs().n, 3)).await?;
        assert!(reply.unwrap_err().to_string().ends_with("3 is odd"));
        Ok(halve.send(Input::new(Halve::inputs().n, 4)).await??)
    })
}
