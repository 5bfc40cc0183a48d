use pondskater_runtime::feed::Feed;

use crate::prelude::*;

defoperation! {
    /// Emits what is sent to a feed.
    pub Receive<T: Data> {
        out value: T;
        strategy PassiveSource;
        tied_to_caller;
        config { feed: Feed<T> }

        fn subscribe() -> Feed<T> {
            config().feed.clone()
        }
    }
}

/// The `receive` operator.
pub trait ReceiveExt {
    /// Emits what the feed's feeders send, in order, until the last of them is dropped.
    fn receive<T: Data>(&self, feed: Feed<T>) -> Node<Receive<T>>;
}

impl ReceiveExt for Workflow {
    fn receive<T: Data>(&self, feed: Feed<T>) -> Node<Receive<T>> {
        self.node(Receive::new(feed))
    }
}
