//! How far each partition is in event time, and the watermark that follows from that.

use std::collections::BTreeMap;
use std::time::Duration;

use pondskater_runtime::operation::{PartitionEvent, PartitionId};
use serde::{Deserialize, Serialize};

use super::Delay;
use crate::prelude::*;

/// How often in the time after which a partition is idle the clock is looked at.
const LOOKS: u32 = 8;

#[derive(Clone, Serialize, Deserialize)]
pub struct Clocks {
    delay_micros: i64,
    /// The partition whose values are coming, and its floor while they do.
    current: Option<PartitionId>,
    floor: Timestamp,
    open: BTreeMap<PartitionId, Clock>,
    /// The floors from a checkpoint, until this worker has heard which partitions are its own.
    saved: BTreeMap<PartitionId, Timestamp>,
    is_listed: bool,
    highest_floor: Timestamp,
    watermark: Timestamp,
    last_look: Option<Timestamp>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Clock {
    /// The time before which its values are late.
    floor: Timestamp,
    /// For how long it has been silent, if it is live.
    silence: Option<Duration>,
}

impl Clocks {
    pub fn new(delay: Delay) -> Self {
        Self {
            delay_micros: delay.most.as_micros().try_into().unwrap_or(i64::MAX),
            current: None,
            floor: Timestamp::MIN,
            open: BTreeMap::new(),
            saved: BTreeMap::new(),
            is_listed: false,
            highest_floor: Timestamp::MIN,
            watermark: Timestamp::MIN,
            last_look: None,
        }
    }

    pub fn merge(&mut self, mut other: Self) {
        other.put_down();
        self.open.extend(other.open);
        self.highest_floor = self.highest_floor.max(other.highest_floor);
        self.watermark = self.watermark.min(other.watermark);
    }

    pub fn resume(&mut self, delay: Delay) {
        self.put_down();
        let saved = self.open.iter().map(|(partition, clock)| (*partition, clock.floor)).collect();
        *self =
            Self { saved, highest_floor: self.highest_floor, watermark: self.watermark, ..Self::new(delay) };
    }

    /// Whether these values of the current partition are all on time. Only then do they move its clock.
    #[inline(always)]
    pub fn admits(&mut self, times: &[Timestamp]) -> bool {
        // Of times that are in order, the first and the last tell all.
        let are_in_order = times.array_windows().fold(true, |all, [a, b]| all & (a <= b));
        let ends =
            times.first().zip(times.last()).filter(|_| are_in_order).map(|(&first, &last)| [first, last]);
        let (mut newest, mut most_behind, mut oldest) = (i64::MIN, 0, i64::MAX);
        for time in ends.as_ref().map_or(times, |ends| ends).iter().map(|time| time.as_micros()) {
            (newest, oldest) = (newest.max(time), oldest.min(time));
            most_behind = most_behind.max(newest.wrapping_sub(time).cast_unsigned());
        }
        let are_on_time =
            oldest >= self.floor.as_micros() && most_behind <= self.delay_micros.cast_unsigned();
        if are_on_time {
            self.floor = self.floor.max(Timestamp::from_micros(newest.saturating_sub(self.delay_micros)));
        }
        are_on_time
    }

    #[inline(always)]
    pub fn turn_to(&mut self, partition: PartitionId) {
        if self.current != Some(partition) {
            self.take_up(partition);
        }
    }

    #[cold]
    fn take_up(&mut self, partition: PartitionId) {
        self.put_down();
        // The watermark is ahead only of a partition that was idle, or is new.
        self.floor =
            self.open.get(&partition).map_or(Timestamp::MIN, |clock| clock.floor).max(self.watermark);
        self.current = Some(partition);
    }

    fn put_down(&mut self) {
        if let Some(clock) = self.current.take().and_then(|partition| self.open.get_mut(&partition)) {
            *clock = Clock { floor: self.floor, silence: clock.silence.and(Some(Duration::ZERO)) };
            self.highest_floor = self.highest_floor.max(self.floor);
        }
    }

    pub fn note(&mut self, event: PartitionEvent) {
        self.put_down();
        match event {
            PartitionEvent::Opens { partition, live } => {
                let floor = self.saved.remove(&partition).unwrap_or(Timestamp::MIN);
                self.open.insert(partition, Clock { floor, silence: live.then_some(Duration::ZERO) });
            }
            PartitionEvent::Listed => (self.is_listed, self.saved) = (true, BTreeMap::new()),
            PartitionEvent::Ends(partition) => _ = self.open.remove(&partition),
        }
    }

    pub fn watermark(&mut self, Delay { idle_after, .. }: Delay, part: &Part) -> Timestamp {
        if let Some(limit) = idle_after {
            // A long gap between looks was spent behind a slow receiver, when nothing could be heard.
            let now = Timestamp::now();
            let passed = now.since(self.last_look.replace(now).unwrap_or(now)).min(limit / LOOKS * 2);
            self.open
                .values_mut()
                .filter_map(|clock| clock.silence.as_mut())
                .for_each(|silence| *silence += passed);
        }
        self.put_down();
        let is_idle =
            |clock: &&Clock| clock.silence.zip(idle_after).is_some_and(|(silence, limit)| silence >= limit);
        let slowest = self.open.values().filter(|clock| !is_idle(clock)).map(|clock| clock.floor).min();
        if let Some(limit) = idle_after.filter(|_| slowest.is_some()) {
            part.wake_by(Timestamp::now() + (limit / LOOKS).max(Duration::from_millis(1)));
        }
        if self.is_listed {
            self.watermark = self.watermark.max(slowest.unwrap_or(self.highest_floor));
        }
        self.watermark
    }
}
