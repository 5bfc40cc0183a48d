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
        "sliding-sum" => {
            let (mut panes, keys) = (Vec::<HashMap<u64, u64>>::new(), args.keys());
            for (key, time, value) in (0..args.records()).map(|i| reading(i, keys)) {
                panes.resize_with((time / SLIDE_MS) as usize + 1, HashMap::default);
                *panes[(time / SLIDE_MS) as usize].entry(key).or_default() += value;
            }
            let width = (WINDOW_MS / SLIDE_MS) as usize;
            for end in 1..panes.len() + width {
                let mut window = HashMap::<u64, u64>::default();
                for (key, sum) in panes[end.saturating_sub(width)..end.min(panes.len())].iter().flatten() {
                    *window.entry(*key).or_default() += sum;
                }
                window.values().for_each(|&sum| tally.add_square(sum));
            }
        }
        "join" => {
            let records = args.records();
            let lefts: HashMap<u64, u64> = (0..records).map(|i| join_row(i, records, true)).collect();
            for (key, right) in (0..records).map(|i| join_row(i, records, false)) {
                tally.add(lefts[&key].wrapping_mul(right));
            }
        }
        job => panic!("no job named {job}"),
    }
}

fn main() {
    run(&Args::from_env(), &mut Tally::default());
    Tally::print_total();
}
