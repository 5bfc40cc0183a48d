use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::future::{Either, LocalBoxFuture, select};
use futures_util::stream::{FuturesOrdered, FuturesUnordered, StreamExt};
use pondskater_runtime::operation::Never;
use pondskater_runtime::time::sleep;
use pondskater_runtime::wait;
use serde::{Deserialize, Serialize};

use crate::prelude::*;

/// How `lookup` treats a slow service.
#[derive(Clone, Copy, Debug)]
pub struct Lookups {
    /// How many may be under way at once, in the whole job; 16 by default.
    pub concurrency: usize,
    /// Whether answers keep the order of their values, as they do by default, or come when ready.
    pub ordered: bool,
    /// How long one attempt may take; 10 seconds by default.
    pub timeout: Duration,
    /// How often a value is tried in all; 3 by default.
    pub attempts: u32,
    /// The wait before the second attempt, which doubles for each further one; 100 ms by default.
    pub backoff: Duration,
}

impl Default for Lookups {
    fn default() -> Self {
        Self {
            concurrency: 16,
            ordered: true,
            timeout: Duration::from_secs(10),
            attempts: 3,
            backoff: Duration::from_millis(100),
        }
    }
}

/// A value for which every attempt failed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Failed<T> {
    /// The value.
    pub value: T,
    /// Why the last attempt failed.
    pub error: String,
}

defoperation! {
    /// Asks an async function about each value.
    pub Lookup<T: Data, U: Data, A: Future<Output = Outcome<U>>, F: Fn(T) -> A + Send + Sync> {
        in value: T;
        out answer: U;
        /// With no link, the first failure fails the job.
        aside failed: Failed<T>;
        strategy SingleWorker;
        config { options: Lookups, ask: Arc<F> }
        resource: UnderWay<T, U> = UnderWay::new(config().options)?;

        fn react(value: T) {
            let (meta, time) = (meta_of(value).clone(), time_of(value).ok());
            resource().start(config().ask.clone(), value, meta, time);
            for done in resource().finished(config().options.concurrency - 1, &part()) {
                match done {
                    Ok(token) => whole_token(token) ~> answer,
                    Err(token) => whole_token(token) ~> failed,
                }
            }
        }

        fn flush() {
            for done in resource().finished(usize::MAX, &part()) {
                match done {
                    Ok(token) => whole_token(token) ~> answer,
                    Err(token) => whole_token(token) ~> failed,
                }
            }
        }

        fn prepare() -> Option<Never> {
            for done in resource().finished(0, &part()) {
                match done {
                    Ok(token) => whole_token(token) ~> answer,
                    Err(token) => whole_token(token) ~> failed,
                }
            }
            None
        }

        fn watermark() -> Timestamp {
            resource().times.first_key_value().map_or(watermark(), |(time, _)| watermark().min(*time))
        }
    }

    GiveUp<T: Data> {
        in failed: Failed<T>;
        strategy ImmutableLocal;

        fn react(failed: Failed<T>) {
            let value = serde_json::to_string(&failed.value).unwrap_or_default();
            return Err(Error::new(format!("the lookup of {} failed: {}", &value[..value.floor_char_boundary(200)], failed.error))
                .with_help("link the port `failed` to go on without such values"));
        }
    }
}

type Done<T, U> = Result<Token<U>, Token<Failed<T>>>;

/// The lookups that a worker has started.
pub struct UnderWay<T, U> {
    options: Lookups,
    in_order: FuturesOrdered<LocalBoxFuture<'static, Done<T, U>>>,
    any_order: FuturesUnordered<LocalBoxFuture<'static, Done<T, U>>>,
    /// How many have each event time. The watermark must not pass them.
    times: BTreeMap<Timestamp, usize>,
}

impl<T: Data, U: Data> UnderWay<T, U> {
    fn new(options: Lookups) -> Result<Self, Error> {
        if options.concurrency == 0 || options.attempts == 0 {
            return Err(Error::new("the concurrency and the attempts of a lookup are at least 1"));
        }
        Ok(Self {
            options,
            in_order: FuturesOrdered::new(),
            any_order: FuturesUnordered::new(),
            times: BTreeMap::new(),
        })
    }

    fn start<A: Future<Output = Outcome<U>>>(
        &mut self,
        ask: Arc<impl Fn(T) -> A + 'static>,
        value: T,
        meta: Meta,
        time: Option<Timestamp>,
    ) {
        let (options, mut token) = (self.options, Token::new(()));
        (token.meta, token.time) = (meta, time);
        let lookup = Box::pin(async move {
            match keep_asking(options, || ask(value.clone())).await {
                Ok(answer) => Ok(token.map(|()| answer)),
                Err(why) => Err(token.map(|()| Failed { value, error: Error::new(why).to_string() })),
            }
        });
        if options.ordered {
            self.in_order.push_back(lookup)
        } else {
            self.any_order.push(lookup)
        }
        time.into_iter().for_each(|time| *self.times.entry(time).or_default() += 1);
    }

    /// Those that have finished, after waiting until at most `most_left` have not.
    fn finished(&mut self, most_left: usize, part: &Part) -> impl Iterator<Item = Done<T, U>> {
        let waker = part.waker();
        std::iter::from_fn(move || {
            let must_wait = self.in_order.len() + self.any_order.len() > most_left;
            let mut poll = |context: &mut Context| {
                if self.options.ordered {
                    self.in_order.poll_next_unpin(context)
                } else {
                    self.any_order.poll_next_unpin(context)
                }
            };
            let done = match poll(&mut Context::from_waker(&waker)) {
                Poll::Ready(done) => done?,
                Poll::Pending => must_wait.then(|| wait(std::future::poll_fn(poll)))??,
            };
            if let Some(time) = done.as_ref().map_or_else(|token| token.time, |token| token.time) {
                let left = self.times.remove(&time).unwrap_or(1) - 1;
                self.times.extend((left > 0).then_some((time, left)));
            }
            Some(done)
        })
    }
}

async fn keep_asking<U, A: Future<Output = Outcome<U>>>(options: Lookups, ask: impl Fn() -> A) -> Outcome<U> {
    let (mut left, mut backoff) = (options.attempts, options.backoff);
    loop {
        let outcome = match select(pin!(ask()), pin!(sleep(options.timeout))).await {
            Either::Left((outcome, _)) => outcome,
            Either::Right(_) => Err(format!("no answer within {:?}", options.timeout).into()),
        };
        left -= 1;
        if outcome.is_ok() || left == 0 {
            return outcome;
        }
        sleep(backoff).await;
        backoff = backoff.saturating_mul(2);
    }
}

/// The `lookup` operator.
pub trait LookupExt: Upstream {
    /// Emits the answer of an async function for each value, with many under way at once.
    /// The futures run on the worker's own Tokio runtime, and the thread does other work meanwhile.
    fn lookup<U: Data, A, F>(&self, options: Lookups, ask: F) -> Node<Lookup<Self::Item, U, A, F>>
    where
        A: Future<Output = Outcome<U>> + 'static,
        F: Fn(Self::Item) -> A + Send + Sync + 'static,
    {
        let node = self.node(Lookup::new(options, Arc::new(ask)));
        node.output(|ports| ports.failed).unless_linked(|failed| {
            failed.node(GiveUp::new());
            Ok(())
        });
        node
    }
}

impl<U: Upstream> LookupExt for U {}
