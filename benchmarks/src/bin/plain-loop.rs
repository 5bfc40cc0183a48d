//! The jobs as plain loops on one thread: the right answers, and the cost of using no engine.

use benchmarks::*;
use foldhash::HashMap;

fn count_words(path: &str, mut on_count: impl FnMut(u64)) -> HashMap<String, u64> {
    let mut counts = HashMap::<String, u64>::default();
    for line in lines(path, 0, 1) {
        for word in line.split_ascii_whitespace() {
            let count = match counts.get_mut(word) {
                Some(count) => count,
                None => counts.entry(word.to_owned()).or_default(),
            };
            *count += 1;
            on_count(*count);
        }
    }
    counts
}

fn run(args: &Args, tally: &mut Tally) {
    match args.job() {
        "keyed-count" => {
            let (mut counts, keys) = (HashMap::<u64, u64>::default(), args.keys());
            for i in 0..args.records() {
                let count = counts.entry(key(i, keys)).or_default();
                *count += 1;
                tally.add(*count);
            }
        }
        "wordcount" | "wordcount-compact" => drop(count_words(args.path(), |count| tally.add(count))),
        "word-totals" => count_words(args.path(), drop).values().for_each(|&n| tally.add_square(n)),
        "chain" => (0..args.records())
            .map(|i| mix(i) >> 3)
            .filter(|x| x % 16 != 0)
            .for_each(|x| tally.add((x ^ 0x55) + 1)),
        job => panic!("no job named {job}"),
    }
}

fn main() {
    run(&Args::from_env(), &mut Tally::default());
    Tally::print_total();
}
