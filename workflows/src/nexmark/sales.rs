//! What auctions sell for.

use std::collections::VecDeque;

use nexmark::event::Auction;
use pondskater::prelude::*;
use serde::{Deserialize, Serialize};

use super::events::{EventsExt, time};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Sale {
    closes: u64,
    auction: usize,
    opens: u64,
    pub seller: usize,
    pub category: usize,
    pub price: usize,
}

workflow! {
    /// Emits each auction that had a bid while it was open, with the highest, once it has closed.
    pub Sales(count: u64) {
        out sale: Sale;

        node(WinningBid, as: winner) ~> sale;
        events(count, as: site) ~> map(|bid| (bid.auction, bid.date_time, bid.price)) ~> winner.bid;
        site.auctions
            ~> map(|Auction { id, date_time, expires, seller, category, .. }| {
                Sale { closes: expires, auction: id, opens: date_time, seller, category, price: 0 }
            })
            ~> winner.auction;
    }
}

defoperation! {
    WinningBid {
        in auction: Sale;
        in bid: (usize, u64, usize);
        out sale: Sale;
        strategy KeyedState;
        state_struct { auction: Option<Sale>, bids: Vec<(u64, usize)> }

        fn key(auction: &Sale) -> usize {
            auction.auction
        }

        fn key(bid: &(usize, u64, usize)) -> usize {
            bid.0
        }

        fn react(auction: Sale) {
            set_timer(time(auction.closes + 1));
            auction <~ Some(auction);
        }

        fn react(bid: (usize, u64, usize)) {
            // Its auction may be still to come, or may have closed.
            if ~f{auction}.is_none() {
                set_timer(time((bid.1 + 1).next_multiple_of(1000)));
            }
            ~f{bids}.push((bid.1, bid.2));
        }

        fn timer(_: usize, now: Timestamp) {
            if let Some(closed) = ~f{auction}.take_if(|auction| time(auction.closes) < now) {
                let in_time = ~f{bids}.drain(..).filter(|(at, _)| (closed.opens..=closed.closes).contains(at));
                in_time.map(|(_, price)| price).max().map(|price| Sale { price, ..closed }) ~>> sale;
            }
            if ~f{auction}.is_none() && ~f{bids}.iter().all(|(at, _)| time(*at) < now) {
                forget_state();
            }
        }
    }

    /// At each of a seller's sales, in the order of closing, emits the mean price of their last ten.
    pub RecentMean {
        in sale: Sale;
        out mean: (usize, f64);
        strategy KeyedState;
        state_struct { waiting: Vec<Sale>, recent: VecDeque<usize> }

        fn key(sale: &Sale) -> usize {
            sale.seller
        }

        fn react(sale: Sale) {
            set_timer(time(sale.closes + 2));
            ~f{waiting}.push(sale);
        }

        fn timer(seller: usize, now: Timestamp) {
            ~f{waiting}.sort_by(|a, b| b.cmp(a));
            while let Some(sale) = ~f{waiting}.pop_if(|sale| time(sale.closes + 2) <= now) {
                ~f{recent}.truncate(9);
                ~f{recent}.push_front(sale.price);
                (seller, ~f{recent}.iter().sum::<usize>() as f64 / ~f{recent}.len() as f64) ~> mean;
            }
            ~f{waiting}.shrink_to_fit();
        }
    }
}
