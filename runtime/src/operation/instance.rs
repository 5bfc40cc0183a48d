//! An operation as one worker holds it: what its callbacks can reach.

use std::borrow::Cow;
use std::sync::Arc;

use super::Operation;
use crate::execution::fiber;
use crate::execution::outlet::{Outlet, Outlets, Wiring};
use crate::job::Shared;
use crate::token::{Data, Meta};
use crate::{Outcome, Progress, Settings};

/// Which of its role's workers this one is.
#[derive(Clone)]
pub struct Part {
    /// This worker's number, from 0.
    pub index: usize,
    /// How many workers there are.
    pub count: usize,
    pub(crate) host: Arc<str>,
    pub(crate) job: Arc<Shared>,
}

impl Part {
    /// This worker's share of `items`: every `count`-th one.
    pub fn share<I: IntoIterator>(&self, items: I) -> impl Iterator<Item = I::Item> + use<I> {
        let mut items = items.into_iter();
        if let Some(last_skipped) = self.index.checked_sub(1) {
            items.nth(last_skipped);
        }
        items.step_by(self.count)
    }

    /// The name of this worker's host.
    pub fn host(&self) -> &str {
        &self.host
    }

    /// The job's settings.
    pub fn settings(&self) -> &Settings {
        &self.job.settings
    }

    /// Where a source tells how much it has to read, and how far it is.
    pub fn progress(&self) -> &Progress {
        &self.job.progress
    }
}

/// An operation on one worker, with its config, resource and out ports. Callbacks take one.
pub struct Instance<Op: Operation> {
    #[doc(hidden)]
    pub config: Arc<Op::Config>,
    #[doc(hidden)]
    pub resource: Op::Resource,
    #[doc(hidden)]
    pub part: Part,
    /// The metadata of the token that is being handled.
    #[doc(hidden)]
    pub meta: Meta,
    #[doc(hidden)]
    pub emitter: Emitter<Op::Outlets>,
}

impl<Op: Operation> Instance<Op> {
    pub(crate) fn new(config: Arc<Op::Config>, part: Part, wirings: Vec<Wiring>) -> Outcome<Self> {
        let resource = Op::resource(&config, &part)?;
        let emitter = Emitter(Outlets::new(&mut wirings.into_iter()));
        Ok(Self { config, resource, part, meta: Meta::default(), emitter })
    }

    /// The node's config.
    #[inline(always)]
    pub fn config(&self) -> &Op::Config {
        &self.config
    }

    /// Which worker this is.
    pub fn part(&self) -> &Part {
        &self.part
    }

    /// The key of `value`.
    #[inline(always)]
    pub fn key<'a>(&self, value: &'a Op::In) -> Cow<'a, Op::KeyRef> {
        Op::key(&self.config, value)
    }

    /// A fresh state.
    #[inline]
    pub fn initial_state(&self) -> Op::State {
        Op::initial_state(&self.config)
    }

    /// Makes `meta` what callbacks see and what they emit inherits.
    #[inline]
    pub(crate) fn set_meta(&mut self, meta: &Meta) {
        if !self.meta.is(meta) {
            self.meta = meta.clone();
            self.emitter.0.set_meta(meta);
        }
    }
}

/// What `~>` calls.
pub struct Emitter<O>(pub(crate) O);

impl<O: Outlets> Emitter<O> {
    /// Emits with the metadata of the token that is being handled.
    ///
    /// A worker makes room before each token too. So in a callback that emits once, the compiler
    /// drops this test, and is left with a loop that calls nothing.
    #[inline(always)]
    pub fn emit<T: Data>(&mut self, port: impl FnOnce(&mut O) -> &mut Outlet<T>, value: T) {
        self.make_room();
        port(&mut self.0).push(value);
    }

    /// `if wanted { value ~> port }`.
    #[inline(always)]
    pub fn emit_if<T: Data>(&mut self, wanted: bool, port: impl FnOnce(&mut O) -> &mut Outlet<T>, value: T) {
        self.make_room();
        port(&mut self.0).push_if(wanted, value);
    }

    /// Emits with other metadata.
    pub fn emit_with<T: Data>(&mut self, port: impl FnOnce(&mut O) -> &mut Outlet<T>, value: T, meta: &Meta) {
        self.make_room();
        port(&mut self.0).push_with(value, meta);
    }

    /// Passes a full batch on. A loop calls this after it emits, as its next round may take long.
    #[inline(always)]
    pub fn make_room(&mut self) {
        if self.0.is_any_full() {
            self.pass_on();
        }
    }

    // All ports go on together, so that an endless stream on one holds back no other.
    #[cold]
    fn pass_on(&mut self) {
        self.0.pass_on();
        fiber::share_thread();
    }
}
