use pondskater_runtime::Outcome;
use pondskater_runtime::operation::{Iterate, Never, Operation};
use pondskater_runtime::strategy::{Deployment, Flow, PerWorker, Role, Strategy, Worker, Workers};

/// Runs a source that is an iterator.
///
/// A whole `stream()` is read on a thread of its own, so it may block. A `stream(part)` is read in
/// parts, one on each of the job's threads, and so should compute its items, not wait for them.
#[derive(Clone, Copy, Debug)]
pub struct StreamSource;

impl<Op: Iterate + Operation<Key = ()>> Strategy<Op> for StreamSource {
    fn deploy(self, node: &mut Deployment<Op>) {
        let workers = if Op::IN_PARTS { Workers::PerThread } else { Workers::Blocking };
        node.role_with(|op| Ok(Reader(Op::stream(op)?)), workers);
    }
}

struct Reader<I>(I);

impl<Op: Iterate + Operation<Key = ()>, I: Iterator<Item = Op::Item> + 'static> Role<Op> for Reader<I> {
    type In = Never;
    type Sends = Never;
    type State = PerWorker<Op>;

    #[inline(always)]
    fn produce(&mut self, worker: &mut Worker<Op, Self>) -> Outcome<Flow> {
        let Some(item) = self.0.next() else { return Ok(Flow::Ended) };
        Op::react(&mut worker.op, &mut worker.state, item).map(|()| Flow::More)
    }

    fn process(&mut self, nothing: Never, _: &mut Worker<Op, Self>) -> Outcome {
        match nothing {}
    }
}
