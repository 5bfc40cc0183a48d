//! The NEXMark queries, against serial versions that keep every event.

use std::collections::{BTreeMap, BTreeSet};

use ::nexmark::EventGenerator;
use ::nexmark::config::NexmarkConfig;
use ::nexmark::event::{Auction, Bid, Event, Person};
use pondskater::prelude::Timestamp;
use serde_json::{Value, json};

use crate::fixtures::sorted;
use crate::processes::start;

/// Long enough in event time for three windows, and for sessions to end.
const EVENTS: usize = 250_000;

fn grouped<K: Ord, V>(pairs: impl IntoIterator<Item = (K, V)>) -> BTreeMap<K, Vec<V>> {
    let mut groups = BTreeMap::<K, Vec<V>>::new();
    pairs.into_iter().for_each(|(key, value)| groups.entry(key).or_default().push(value));
    groups
}

fn mean(prices: &[usize]) -> f64 {
    prices.iter().sum::<usize>() as f64 / prices.len() as f64
}

fn time(millis: u64) -> Timestamp {
    Timestamp::from_millis(millis as i64)
}

#[track_caller]
fn check(query: &str, events: usize, right: impl IntoIterator<Item = Value>) {
    let got = start("pondskater", &format!("run nexmark {query} --events {events} --threads 3")).succeeds();
    let right = sorted(right.into_iter().map(|row| row.to_string()));
    assert!(
        !right.is_empty() && sorted(got.lines()) == right,
        "{query}: {} rows, not {}",
        got.lines().count(),
        right.len()
    );
}

#[test]
fn each_query_gives_the_serial_rows() {
    let (mut people, mut auctions, mut bids) =
        (BTreeMap::<usize, Person>::new(), Vec::<Auction>::new(), Vec::<Bid>::new());
    for event in EventGenerator::new(NexmarkConfig { base_time: 0, ..Default::default() }).take(EVENTS) {
        match event {
            Event::Person(person) => _ = people.insert(person.id, person),
            Event::Auction(auction) => auctions.push(auction),
            Event::Bid(bid) => bids.push(bid),
        }
    }
    // Of each fifty events, 46 are bids.
    let first = &bids[..9200];
    check(
        "q0",
        10_000,
        first.iter().map(|bid| json!([bid.auction, bid.bidder, bid.price, bid.date_time, bid.extra])),
    );
    check(
        "q1",
        10_000,
        first
            .iter()
            .map(|bid| json!([bid.auction, bid.bidder, bid.price as f64 * 0.908, bid.date_time, bid.extra])),
    );
    check(
        "q2",
        10_000,
        first.iter().filter(|bid| bid.auction % 123 == 0).map(|bid| json!([bid.auction, bid.price])),
    );

    let sellers = || auctions.iter().filter_map(|auction| Some((people.get(&auction.seller)?, auction)));
    let local = sellers()
        .filter(|(person, auction)| auction.category == 10 && matches!(&*person.state, "or" | "id" | "ca"));
    check(
        "q3",
        EVENTS,
        local.map(|(person, auction)| json!([person.name, person.city, person.state, auction.id])),
    );
    let new = sellers().filter(|(person, auction)| person.date_time / 10_000 == auction.date_time / 10_000);
    let new = BTreeSet::from_iter(
        new.map(|(person, _)| (person.id, &person.name, time(person.date_time / 10_000 * 10_000))),
    );
    check("q8", EVENTS, new.iter().map(|row| json!(row)));

    let by_auction = grouped(bids.iter().map(|bid| (bid.auction, bid)));
    let price = |auction: &Auction| {
        let open = by_auction
            .get(&auction.id)?
            .iter()
            .filter(|bid| auction.date_time <= bid.date_time && bid.date_time <= auction.expires);
        open.map(|bid| bid.price).max()
    };
    let mut sales = Vec::from_iter(auctions.iter().filter_map(|auction| Some((auction, price(auction)?))));
    sales.sort_by_key(|(auction, _)| (auction.expires, auction.id));
    let by_category = grouped(sales.iter().map(|(auction, price)| (auction.category, *price)));
    check("q4", EVENTS, by_category.iter().map(|(category, prices)| json!([category, mean(prices)])));
    let by_seller = grouped(sales.iter().map(|(auction, price)| (auction.seller, *price)));
    let recent = by_seller.iter().flat_map(|(seller, prices)| {
        (1..=prices.len()).map(move |end| json!([seller, mean(&prices[end.saturating_sub(10)..end])]))
    });
    check("q6", EVENTS, recent);

    let hottest = (2000..40_000).step_by(2000).flat_map(|end: u64| {
        let counts = grouped(
            bids.iter()
                .filter(|bid| bid.date_time < end && end <= bid.date_time + 10_000)
                .map(|bid| (bid.auction, ())),
        );
        let most = counts.values().map(Vec::len).max();
        counts
            .into_iter()
            .filter(move |(_, bids)| Some(bids.len()) == most)
            .map(move |(auction, _)| json!([time(end), auction, most]))
    });
    check("q5", EVENTS, hottest);
    let highest = bids.chunk_by(|a, b| a.date_time / 10_000 == b.date_time / 10_000).flat_map(|bids| {
        let most = bids.iter().map(|bid| bid.price).max();
        bids.iter()
            .filter(move |bid| Some(bid.price) == most)
            .map(|bid| json!([bid.auction, bid.bidder, bid.date_time, bid.price]))
    });
    check("q7", EVENTS, highest);
    let by_bidder = grouped(bids.iter().map(|bid| (bid.bidder, bid.date_time)));
    let sessions = by_bidder.iter().flat_map(|(bidder, times)| {
        times
            .chunk_by(|a, b| b - a < 10_000)
            .map(move |run| json!([bidder, run.len(), time(run[0]), time(run[run.len() - 1] + 10_000)]))
    });
    check("q11", EVENTS, sessions);
}
