//! `pondskater run nexmark`: the queries of the NEXMark benchmark, over a generated auction site.

mod events;
mod highest;
mod queries;
mod sales;

use pondskater::clap;
use pondskater::prelude::*;

#[derive(clap::Args)]
pub struct Arguments {
    query: Query,

    /// How many people, auctions and bids to generate, at 10,000 a second of event time
    #[arg(long, value_name = "N")]
    events: u64,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Query {
    /// Every bid
    Q0,
    /// Every bid, in euros
    Q1,
    /// The bids on some auctions
    Q2,
    /// Who sells in one category, in three states
    Q3,
    /// The mean winning price in each category
    Q4,
    /// The auctions with the most bids, in sliding windows
    Q5,
    /// Each seller's mean price, over their last ten sales
    Q6,
    /// The highest bids of each ten seconds
    Q7,
    /// Who opened an auction in the ten seconds in which they joined
    Q8,
    /// How many bids each bidder makes in a session
    Q11,
    /// Nothing: it shows what generating the events costs
    Generate,
}

pub fn workflow(Arguments { query, events }: Arguments) -> pondskater::Result<Workflow> {
    Ok(match query {
        Query::Q0 => queries::q0(events),
        Query::Q1 => queries::q1(events),
        Query::Q2 => queries::q2(events),
        Query::Q3 => queries::q3(events),
        Query::Q4 => queries::q4(events),
        Query::Q5 => queries::q5(events),
        Query::Q6 => queries::q6(events),
        Query::Q7 => queries::q7(events),
        Query::Q8 => queries::q8(events),
        Query::Q11 => queries::q11(events),
        Query::Generate => {
            workflow! { parallel_source(move |part| events::generate(events, &part)) ~> discard() }
        }
    })
}
