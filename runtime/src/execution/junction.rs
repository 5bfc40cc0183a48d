//! Where the lanes into a worker meet: which may go next, and what their marks add up to.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

use super::mark::Mark;
use crate::operation::PartitionEvent;
use crate::time::Timestamp;

/// How long a lane that is ahead in event time waits for others that send nothing. They may be waiting
/// for its own sender, so it then gets four times the lead, and waits twice as long the next time. Behind
/// a sender that only pauses, the lead thus stops growing.
const PATIENCE: Duration = Duration::from_millis(30);

/// What the plan says of a lane.
#[derive(Clone, Default)]
pub struct LanePlan {
    /// The lanes with which it takes turns, itself among them.
    pub turns: Option<Range<usize>>,
    /// Whether it is read to its end before the lanes that are not.
    pub first: bool,
    /// The node's in port whose tokens it brings, unless it comes from another role.
    pub in_port: Option<usize>,
}

impl LanePlan {
    /// A bit for each in port whose tokens it may bring.
    fn ports(&self) -> u64 {
        self.in_port.map_or(u64::MAX, |port| 1_u64.unbounded_shl(port as u32))
    }
}

struct Lane {
    plan: LanePlan,
    has_turn: bool,
    /// Whether its barrier has come, so that the rest of it waits for those of the other lanes.
    is_held: bool,
    has_ended: bool,
    watermark: Timestamp,
    /// Its watermarks that are ahead of the junction's, and the bytes taken after each.
    ahead: VecDeque<(Timestamp, usize)>,
    lead: usize,
}

pub struct Junction {
    lanes: Vec<Lane>,
    watermark: Timestamp,
    open: usize,
    held: usize,
    open_first: usize,
    /// A bit for each in port on which nothing more will come.
    pub ended_ports: u64,
    /// The streams whose sources have not yet listed their partitions.
    unlisted: usize,
    /// The bytes that a lane may bring from beyond the watermark, which pile up as state.
    allowed_lead: usize,
    patience: Duration,
    stalled_since: Option<Timestamp>,
}

impl Junction {
    pub fn new(plans: &[LanePlan], allowed_lead: usize) -> Self {
        let lane = |(at, plan): (usize, &LanePlan)| Lane {
            has_turn: plan.turns.as_ref().is_none_or(|turns| turns.start == at),
            is_held: false,
            has_ended: false,
            plan: plan.clone(),
            watermark: Timestamp::MIN,
            ahead: VecDeque::new(),
            lead: 0,
        };
        let lanes: Vec<_> = plans.iter().enumerate().map(lane).collect();
        Self {
            watermark: Timestamp::MIN,
            open: lanes.len(),
            held: 0,
            ended_ports: 0,
            open_first: plans.iter().filter(|plan| plan.first).count(),
            unlisted: lanes.iter().filter(|lane| lane.has_turn).count(),
            allowed_lead,
            patience: PATIENCE,
            stalled_since: None,
            lanes,
        }
    }

    pub fn has_ended(&self) -> bool {
        self.open == 0
    }

    /// Until then a barrier could wait behind tokens that wait for the lanes that are read first.
    pub fn takes_barriers(&self) -> bool {
        self.open_first == 0
    }

    /// Tells whether every open lane has brought its barrier, and if so lets them all go on.
    pub fn release(&mut self) -> bool {
        let is_aligned = self.held > 0 && self.held == self.open;
        if is_aligned {
            self.held = 0;
            self.lanes.iter_mut().for_each(|lane| lane.is_held = false);
        }
        is_aligned
    }

    /// Whether a lane's next message, which is `mark` or else tokens, may be taken now.
    pub fn admits(&self, lane: usize, mark: Option<Mark>) -> bool {
        let lane = &self.lanes[lane];
        match mark {
            _ if lane.is_held => false,
            // It speaks for its own lane only, so it need not wait for a turn.
            Some(Mark::Watermark(_)) => true,
            Some(_) => lane.has_turn,
            None => {
                lane.has_turn && (lane.plan.first || self.open_first == 0) && !self.is_too_far_ahead(lane)
            }
        }
    }

    fn is_too_far_ahead(&self, lane: &Lane) -> bool {
        // The lanes that it would wait for may be held, and waiting for its barrier.
        self.held == 0 && lane.lead > self.allowed_lead && lane.plan.turns.is_none() && !lane.plan.first
    }

    /// Notes that none of these waiting lanes was admitted, and tells when to look again.
    pub fn stall(
        &mut self,
        mut waiting: impl Iterator<Item = usize>,
        now: impl FnOnce() -> Timestamp,
    ) -> Option<Timestamp> {
        waiting.find(|&lane| self.is_too_far_ahead(&self.lanes[lane]))?;
        let now = now();
        let until = *self.stalled_since.get_or_insert(now) + self.patience;
        if now >= until {
            (self.allowed_lead, self.stalled_since) = (self.allowed_lead.saturating_mul(4), None);
            self.patience *= 2;
        }
        Some(until)
    }

    pub fn took_tokens(&mut self, lane: usize, bytes: usize) {
        let lane = &mut self.lanes[lane];
        match lane.ahead.back_mut() {
            Some((_, taken)) => (*taken, lane.lead) = (*taken + bytes, lane.lead + bytes),
            None => self.stalled_since = None,
        }
    }

    /// Takes a lane's mark, and gives the one that the worker must hear, if any.
    pub fn took_mark(&mut self, lane: usize, mark: Mark) -> Option<Mark> {
        match mark {
            Mark::Turn => (!self.pass_turn(lane)).then_some(mark),
            Mark::Partition(PartitionEvent::Listed) => {
                self.unlisted -= 1;
                (self.unlisted == 0).then_some(mark)
            }
            Mark::Partition(_) => Some(mark),
            Mark::Watermark(time) => self.advance(lane, time),
            Mark::Barrier => {
                (self.lanes[lane].is_held, self.held) = (true, self.held + 1);
                self.pass_turn(lane);
                None
            }
            Mark::End => {
                (self.lanes[lane].has_ended, self.open) = (true, self.open - 1);
                let open = self.lanes.iter().filter(|lane| !lane.has_ended);
                self.ended_ports = !open.fold(0, |ports, lane| ports | lane.plan.ports());
                self.open_first -= usize::from(self.lanes[lane].plan.first);
                self.pass_turn(lane);
                self.advance(lane, Timestamp::MAX).filter(|_| !self.has_ended())
            }
        }
    }

    /// Gives the turn to the next lane, and tells whether this one takes turns.
    fn pass_turn(&mut self, lane: usize) -> bool {
        let Some(turns) = self.lanes[lane].plan.turns.clone() else { return false };
        self.lanes[lane].has_turn = false;
        self.lanes[if lane + 1 < turns.end { lane + 1 } else { turns.start }].has_turn = true;
        true
    }

    fn advance(&mut self, lane: usize, time: Timestamp) -> Option<Mark> {
        let Lane { watermark, ahead, .. } = &mut self.lanes[lane];
        let was_slowest = std::mem::replace(watermark, time) == self.watermark;
        ahead.pop_back_if(|(_, taken)| *taken == 0);
        ahead.push_back((time, 0));
        if !was_slowest {
            return None;
        }
        self.stalled_since = None;
        let least =
            self.lanes.iter().map(|lane| lane.watermark).min().filter(|&least| least > self.watermark)?;
        for lane in &mut self.lanes {
            while let Some((_, taken)) = lane.ahead.pop_front_if(|(time, _)| *time <= least) {
                lane.lead -= taken;
            }
        }
        self.watermark = least;
        Some(Mark::Watermark(least))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The most that a lane gets ahead of one that sends a watermark once in `gap`, in `length` ms.
    fn greatest_lead(gap: i64, length: i64) -> usize {
        let (mut junction, mut greatest) = (Junction::new(&vec![LanePlan::default(); 2], 1000), 0);
        for now in 0..length {
            let time = Timestamp::from_millis(now);
            if now % gap == 0 {
                junction.took_mark(1, Mark::Watermark(time));
            }
            junction.took_mark(0, Mark::Watermark(Timestamp::from_millis(now + 1)));
            while junction.admits(0, None) {
                junction.took_tokens(0, 1 + junction.allowed_lead / 4);
            }
            greatest = greatest.max(junction.lanes[0].lead);
            junction.stall([0].into_iter(), || time);
        }
        greatest
    }

    #[test]
    fn the_lead_stops_growing_behind_a_lane_that_pauses_but_not_behind_one_that_waits() {
        assert_eq!(greatest_lead(400, 4000), greatest_lead(400, 40_000));
        assert!(greatest_lead(i64::MAX, 10_000) > 50_000_000);
    }
}
