//! The jobs on Renoir, with two cores.

use benchmarks::*;
use compact_str::CompactString;
use renoir::Stream;
use renoir::config::ConfigBuilder;
use renoir::operator::{ExchangeDataKey, Operator};
use renoir::prelude::*;

fn running_count<K: ExchangeDataKey>(keys: Stream<impl Operator<Out = K> + 'static>) {
    let (mut count, mut tally) = (0, Tally::default());
    keys.group_by(K::clone)
        .rich_map(move |_| {
            count += 1;
            count
        })
        .for_each(move |(_, count)| tally.add(count));
}

fn words<W: for<'a> From<&'a str>>(line: String) -> Vec<W> {
    line.split_ascii_whitespace().map(W::from).collect()
}

fn config() -> RuntimeConfig {
    let Some(process) = process() else { return RuntimeConfig::local(2).expect("two cores") };
    let host = |port| format!("[[host]]\naddress = \"127.0.0.1\"\nbase_port = {port}\nnum_cores = 1\n");
    let mut builder = ConfigBuilder::new_remote();
    builder.parse_toml_str(&(host(21100) + &host(21200))).expect("two hosts");
    builder.host_id(process as u64).build().expect("two hosts")
}

fn main() {
    let args = Args::from_env();
    let context = StreamContext::new(config());
    let batches = BatchMode::fixed(std::env::var("BATCH").map_or(8192, |n| n.parse().expect("BATCH")));
    let numbers = || {
        let records = args.records();
        let source = move |index, parts| share(records, index as usize, parts as usize);
        context.stream_par_iter(source).batch_mode(batches)
    };
    let text = || context.stream_file(args.path()).batch_mode(batches);
    let mut tally = Tally::default();
    match args.job() {
        "keyed-count" => {
            let keys = args.keys();
            running_count(numbers().map(move |i| key(i, keys)));
        }
        "wordcount" => running_count(text().flat_map(words::<String>)),
        "wordcount-compact" => running_count(text().flat_map(words::<CompactString>)),
        "word-totals" => text()
            .flat_map(words::<String>)
            .group_by_count(String::clone)
            .for_each(move |(_, total)| tally.add_square(total as u64)),
        "chain" => numbers()
            .map(mix)
            .map(|x| x >> 3)
            .filter(|x| x % 16 != 0)
            .map(|x| x ^ 0x55)
            .map(|x| x + 1)
            .for_each(move |x| tally.add(x)),
        // Renoir starts a key's windows at its first event, so this result differs from the others'.
        "sliding-sum" => {
            let (keys, mut pane) = (args.keys(), 0);
            numbers()
                .map(move |i| reading(i, keys))
                .add_timestamps(
                    |row| row.1,
                    move |_, time| (std::mem::replace(&mut pane, time / SLIDE_MS) < pane).then_some(time - 1),
                )
                .group_by(|row| row.0)
                .map(|(_, row)| row.2)
                .window(EventTimeWindow::sliding(WINDOW_MS, SLIDE_MS))
                .sum::<u64>()
                .for_each(move |(_, sum)| tally.add_square(sum));
        }
        "join" => {
            let records = args.records();
            let side = |left| numbers().map(move |i| join_row(i, records, left));
            side(true)
                .join(side(false), |row| row.0, |row| row.0)
                .for_each(move |(_, (left, right))| tally.add(left.1.wrapping_mul(right.1)));
        }
        job => panic!("no job named {job}"),
    }
    context.execute_blocking();
    Tally::print_total();
}
