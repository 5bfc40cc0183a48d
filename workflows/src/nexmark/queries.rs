//! The queries. Each row is a tuple, whose parts are listed above its query.

use std::time::Duration;

use pondskater::prelude::aggregates::Count;
use pondskater::prelude::*;

use super::events::EventsExt;
use super::highest::Highest;
use super::sales::{RecentMean, Sales};

const TWO_SECONDS: Duration = Duration::from_secs(2);
const TEN_SECONDS: Duration = Duration::from_secs(10);

/// Auction, bidder, price, time, extra.
pub fn q0(count: u64) -> Workflow {
    workflow! { events(count) ~> map(|bid| (bid.auction, bid.bidder, bid.price, bid.date_time, bid.extra)) ~> results() }
}

/// As `q0`, with the price in euros.
pub fn q1(count: u64) -> Workflow {
    workflow! {
        events(count) ~> map(|bid| (bid.auction, bid.bidder, bid.price as f64 * 0.908, bid.date_time, bid.extra)) ~> results();
    }
}

/// Auction, price.
pub fn q2(count: u64) -> Workflow {
    workflow! { events(count) ~> filter(|bid| bid.auction % 123 == 0) ~> map(|bid| (bid.auction, bid.price)) ~> results() }
}

/// Name, city, state, auction.
pub fn q3(count: u64) -> Workflow {
    workflow! {
        events(count, as: site);
        site.people
            ~> filter(|person| ["or", "id", "ca"].contains(&&*person.state))
            ~> map(|person| (person.id, [person.name, person.city, person.state].map(Text::from)), as: sellers);
        site.auctions ~> filter(|auction| auction.category == 10) ~> map(|auction| (auction.seller, auction.id), as: offers);
        node(Join::inner(), as: join);
        sellers ~> join.left;
        offers ~> join.right;
        join ~> map(|(_, [name, city, state], auction)| (name, city, state, auction)) ~> results();
    }
}

/// Category, mean price.
pub fn q4(count: u64) -> Workflow {
    workflow! {
        node(Sales::new(count))
            ~> map(|sale| (sale.category, (sale.price as u128, 1_u64)))
            ~> keyed_reduce(|a, b| (a.0 + b.0, a.1 + b.1))
            ~> map(|(category, (total, sales))| (category, total as f64 / sales as f64))
            ~> results();
    }
}

/// The window's end, auction, bids.
pub fn q5(count: u64) -> Workflow {
    workflow! {
        events(count)
            ~> map(|bid| (bid.auction, ()))
            ~> window(Windows::sliding(TEN_SECONDS, TWO_SECONDS), Count)
            ~> map(|bids| ((), (bids.value, bids.key)))
            ~> window(Windows::tumbling(TWO_SECONDS), Highest)
            ~> flat_map(|Windowed { end, value: (bids, auctions), .. }| auctions.into_iter().map(move |auction| (end, auction, bids)))
            ~> results();
    }
}

/// Seller, mean price.
pub fn q6(count: u64) -> Workflow {
    workflow! { node(Sales::new(count)) ~> node(RecentMean) ~> results() }
}

/// Auction, bidder, time, price.
pub fn q7(count: u64) -> Workflow {
    workflow! {
        events(count)
            ~> map(|bid| ((), (bid.price as u64, (bid.auction, bid.bidder, bid.date_time))))
            ~> window(Windows::tumbling(TEN_SECONDS), Highest)
            ~> flat_map(|Windowed { value: (price, bids), .. }| bids.into_iter().map(move |(auction, bidder, at)| (auction, bidder, at, price)))
            ~> results();
    }
}

/// Person, name, the window's start.
pub fn q8(count: u64) -> Workflow {
    workflow! {
        events(count, as: site);
        node(Join::inner().within(Windows::tumbling(TEN_SECONDS)), as: join);
        site.people ~> map(|person| (person.id, person.name)) ~> join.left;
        site.auctions
            ~> map(|auction| (auction.seller, ()))
            ~> window(Windows::tumbling(TEN_SECONDS), Count)
            ~> map(|auctions| (auctions.key, auctions.start))
            ~> join.right;
        join ~> results();
    }
}

/// Bidder, bids, the session's start and end.
pub fn q11(count: u64) -> Workflow {
    workflow! {
        events(count)
            ~> map(|bid| (bid.bidder, ()))
            ~> session_window(TEN_SECONDS, Count)
            ~> map(|session| (session.key, session.value, session.start, session.end))
            ~> results();
    }
}
