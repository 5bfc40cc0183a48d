//! The loops in which a worker spends its time.

use super::batch::Batch;
use super::hot_loop;
use super::local::with_local;
use super::outlet::Outlets;
use super::values::Values;
use crate::Outcome;
use crate::operation::Operation;
use crate::strategy::{Flow, Role, Tokens, Worker};
use crate::time::Timestamp;

/// Offers the role a whole batch.
#[inline(always)]
pub fn process_all<Op: Operation, R: Role<Op>>(
    role: &mut R,
    worker: &mut Worker<Op, R>,
    batch: &mut Batch<R::In>,
) -> Outcome {
    hot_loop::run::<R::In, _, _, _, _>(
        role,
        worker,
        batch,
        #[inline(always)]
        |role, worker, batch| role.process_all(Tokens(batch), worker),
    )
}

/// Processes up to `count` values, while the outlets have room, and tells how many.
#[inline(always)]
pub fn process<Op: Operation, R: Role<Op>>(
    role: &mut R,
    worker: &mut Worker<Op, R>,
    values: &mut Values<R::In>,
    count: usize,
) -> Outcome<usize> {
    let times = values.times();
    if const { !passes_times::<Op, R>() } && !times.is_empty() {
        let Some(time) = common_time(&times[..count]) else {
            return process_timed(role, worker, values, count);
        };
        worker.set_time(time);
    }
    let taken = hot_loop::run::<R::In, _, _, _, _>(
        role,
        worker,
        values,
        #[inline(always)]
        move |role, worker, values| {
            values.take_while(
                count,
                worker,
                Worker::has_room,
                #[inline(always)]
                |worker, value| role.process(value, worker),
            )
        },
    )?;
    if passes_times::<Op, R>() && !times.is_empty() {
        worker.op.emitter.0.stamp_last(&times[..taken]);
    }
    Ok(taken)
}

/// Whether each token's event time goes, unseen, to the one token that it gives.
const fn passes_times<Op: Operation, R: Role<Op>>() -> bool {
    Op::IS_ONE_FOR_ONE && R::ONLY_REACTS
}

/// The one time of them all, as a window's results have.
fn common_time(times: &[Timestamp]) -> Option<Timestamp> {
    let (&first, rest) = times.split_first()?;
    (times.last() == Some(&first) && rest.iter().fold(true, |all, &time| all & (time == first)))
        .then_some(first)
}

/// A loop of its own, so that tokens with no event time pay nothing for it.
#[inline(never)]
fn process_timed<Op: Operation, R: Role<Op>>(
    role: &mut R,
    worker: &mut Worker<Op, R>,
    values: &mut Values<R::In>,
    count: usize,
) -> Outcome<usize> {
    let mut times = values.times().iter();
    values.take_while(
        count,
        worker,
        Worker::has_room,
        #[inline(always)]
        |worker, value| {
            times.next().into_iter().for_each(|&time| worker.set_time(time));
            role.process(value, worker)
        },
    )
}

/// Has a source take up to `most` items, while the outlets have room. It tells how many calls gave
/// [`Flow::More`], and what the last one gave.
#[inline(always)]
pub fn produce<Op: Operation, R: Role<Op>>(
    role: &mut R,
    worker: &mut Worker<Op, R>,
    most: usize,
) -> Outcome<(usize, Flow)> {
    hot_loop::run::<R::In, _, _, _, _>(
        role,
        worker,
        &mut (),
        #[inline(always)]
        move |role, worker, ()| {
            with_local(
                role,
                #[inline(always)]
                |role| produce_from(role, worker, most),
            )
        },
    )
}

#[inline(always)]
fn produce_from<Op: Operation, R: Role<Op>>(
    role: &mut R,
    worker: &mut Worker<Op, R>,
    most: usize,
) -> Outcome<(usize, Flow)> {
    with_local(
        worker,
        #[inline(always)]
        |worker| {
            for calls in 0..most {
                if !worker.has_room() {
                    return Ok((calls, Flow::More));
                }
                match role.produce(worker)? {
                    Flow::More => {}
                    flow => return Ok((calls, flow)),
                }
            }
            Ok((most, Flow::More))
        },
    )
}
