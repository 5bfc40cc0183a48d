use std::collections::BTreeMap;
use std::time::Duration;

use super::{Aggregate, Windowed, grid};
use crate::prelude::*;

/// The end and the state of each session, by its start. No two overlap.
type Sessions<S> = BTreeMap<i64, (i64, S)>;

defoperation! {
    /// Folds each key's values in sessions, each of which ends a gap after its last value.
    pub SessionWindow<K: Key, V: Data, A: Aggregate<V>> {
        in pair: (K, V);
        out windowed: Windowed<K, <A as Aggregate<V>>::Output>;
        strategy TwoStage;
        config { gap: i64, aggregate: A }
        initial_state: Sessions<A::State> = Sessions::new();

        fn conf(gap: Duration, aggregate: A) -> Config {
            Config { gap: grid::length("a session's gap", gap)?, aggregate }
        }

        fn key(pair: &(K, V)) -> &K {
            &pair.0
        }

        fn react(pair: (K, V)) {
            let (time, aggregate) = (grid::checked(time_of(pair)?)?, &config().aggregate);
            let end = time + config().gap;
            if let Some((&start, (last_end, state))) = state().range_mut(..end).next_back()
                && (start..*last_end).contains(&time)
            {
                *last_end = end.max(*last_end);
                aggregate.add(state, pair.1)?;
                return;
            }
            // The first session has a timer, at its end or before, and that sets the next.
            if state().first_key_value().is_none_or(|(&start, _)| time < start) {
                set_timer(Timestamp::from_micros(end));
            }
            let mut session = aggregate.start();
            aggregate.add(&mut session, pair.1)?;
            join(&mut state(), time, (end, session), aggregate)?;
        }

        fn merge(other: Sessions<A::State>) {
            other.into_iter().try_for_each(|(start, session)| join(&mut state(), start, session, &config().aggregate))?;
        }

        fn timer(key: K, time: Timestamp) {
            if let Some(first) = state().first_entry().filter(|first| first.get().0 <= time.as_micros()) {
                let (start, (end, folded)) = first.remove_entry();
                let session = Windowed::new(key, start..end, config().aggregate.result(folded)?);
                at_time(session, session.last_instant()) ~> windowed;
            }
            match state().first_key_value() {
                Some((_, (end, _))) => set_timer(Timestamp::from_micros(*end)),
                None => forget_state(),
            }
        }
    }
}

/// Adds a session, joined with all that it overlaps.
fn join<V, A: Aggregate<V>>(
    sessions: &mut Sessions<A::State>,
    mut start: i64,
    (mut end, mut state): (i64, A::State),
    aggregate: &A,
) -> Outcome {
    while let Some((&other, _)) =
        sessions.range(..end).next_back().filter(|(_, (other_end, _))| *other_end > start)
    {
        let (other_end, mut other_state) = sessions.remove(&other).expect("it was just found");
        aggregate.merge(&mut other_state, state)?;
        (start, end, state) = (start.min(other), end.max(other_end), other_state);
    }
    sessions.insert(start, (end, state));
    Ok(())
}
