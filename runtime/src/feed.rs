//! A way to put values into a running workflow from outside, with back-pressure.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use parking_lot::Mutex;

use crate::execution::batch::Batch;
use crate::execution::channel::{Inbox, Received, Receiver, Sender};
use crate::execution::fiber;
use crate::operation::Operation;
use crate::strategy::{Flow, Role, Worker};
use crate::token::{Data, Meta, Token};
use crate::{Error, Outcome, Result, Settings};

/// Makes a feed for a source to read, and the handle that fills it.
pub fn feed<T: Data>() -> (Feeder<T>, Feed<T>) {
    let Settings { batch_size, channel_size, .. } = Settings::on_threads(1);
    let inbox = Inbox::new(batch_size, channel_size);
    let end = SendingEnd { sender: inbox.sender(true), batch: Batch::default() };
    let feeder = Feeder { end: Arc::new(end.into()), abandoned: Arc::default() };
    let open = OpenFeed { receiver: inbox.receiver(1), abandoned: feeder.abandoned.clone() };
    (feeder, Feed(Arc::new(Mutex::new(Some(open)))))
}

/// The handle that fills a [`Feed`]. The feed ends when this and all its clones are dropped.
///
/// If one is dropped by a panic, the job then fails, so that a part does not pass for the whole.
#[derive(Clone)]
pub struct Feeder<T: Data> {
    end: Arc<futures_util::lock::Mutex<SendingEnd<T>>>,
    abandoned: Arc<AtomicBool>,
}

impl<T: Data> Drop for Feeder<T> {
    fn drop(&mut self) {
        self.abandoned.fetch_or(std::thread::panicking(), SeqCst);
    }
}

struct SendingEnd<T: Data> {
    sender: Sender<T>,
    batch: Batch<T>,
}

impl<T: Data> Drop for SendingEnd<T> {
    fn drop(&mut self) {
        self.sender.end();
    }
}

impl<T: Data> Feeder<T> {
    /// Sends a value, blocking while the workflow is behind. It fails once the job has ended.
    pub fn send(&self, value: T) -> Result<()> {
        self.send_token(Token::new(value))
    }

    /// As [`Feeder::send`], with metadata.
    pub fn send_token(&self, token: Token<T>) -> Result<()> {
        fiber::wait(self.send_token_async(token))
    }

    /// As [`Feeder::send`], for async code.
    pub async fn send_async(&self, value: T) -> Result<()> {
        self.send_token_async(Token::new(value)).await
    }

    /// As [`Feeder::send_token`], for async code. If it is cancelled, the token is not sent.
    pub async fn send_token_async(&self, token: Token<T>) -> Result<()> {
        let SendingEnd { sender, batch } = &mut *self.end.lock().await;
        batch.drain_tokens(drop);
        batch.push_token(token);
        sender.send(batch).await.map_err(|_| Error::new("the job that this feed led to has ended"))
    }
}

/// Values from a [`Feeder`]. Clones are the same feed, which only one source may read.
#[derive(Clone)]
pub struct Feed<T>(Arc<Mutex<Option<OpenFeed<T>>>>);

impl<T> fmt::Debug for Feed<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Feed")
    }
}

impl<T: Data> Feed<T> {
    /// Claims the feed for one worker.
    pub fn open(self) -> Result<OpenFeed<T>> {
        self.0.lock().take().ok_or_else(|| Error::new("another source reads this feed"))
    }
}

/// A feed that a worker has claimed.
pub struct OpenFeed<T> {
    receiver: Receiver<T>,
    abandoned: Arc<AtomicBool>,
}

impl<T: Data> OpenFeed<T> {
    /// Hands the values that have come to `each`, under their metadata, or else waits for some.
    pub fn read<Op: Operation, R: Role<Op>>(
        &mut self,
        worker: &mut Worker<Op, R>,
        mut each: impl FnMut(T, &mut Worker<Op, R>) -> Outcome,
    ) -> Outcome<Flow> {
        match self.receiver.receive() {
            Received::Tokens(batch) => {
                let mut outcome = Ok(());
                batch.drain_runs(|meta, count, values| {
                    if outcome.is_ok() {
                        worker.set_meta(meta);
                        outcome = values
                            .take_while(count, worker, |_| true, |worker, value| each(value, worker))
                            .map(drop);
                    }
                });
                worker.set_meta(&Meta::default());
                outcome?;
            }
            Received::Dry => {
                worker.flush()?;
                fiber::wait(self.receiver.ready());
            }
            Received::End if self.abandoned.load(SeqCst) => {
                return Err("the code that fed it panicked".into());
            }
            Received::End => return Ok(Flow::Ended),
        }
        Ok(Flow::More)
    }
}
