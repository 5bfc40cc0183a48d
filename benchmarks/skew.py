"""How evenly each strategy spreads skewed keys, drawn to docs/skew.svg."""

from collections import defaultdict

from matplotlib.figure import Figure
from measure import PEERS, ROOT, medians, run, timed

SKEW = PEERS / "skew"


def report(runs: int) -> None:
    shares: dict[str, dict[str, dict[int, float]]] = defaultdict(lambda: defaultdict(dict))
    for line in run([SKEW, "balance"]).output.splitlines():
        exponent, workers, strategy, share = line.split()
        shares[exponent][strategy][int(workers)] = 100 * float(share)
    draw(shares)
    print("| strategy | the busiest worker, over an even share | relative to it |\n|---|--:|--:|")
    for strategy in shares["1"]:
        points = [point for by_strategy in shares.values() for point in by_strategy[strategy].items()]
        excess, factor = max(share - 100 / n for n, share in points), max(share * n / 100 for n, share in points)
        print(f"| {strategy} | {excess:.3f} points | {factor:.3f}× |")
    strategies = ["keyed", "partial-key", "w-choices"]
    times = medians([timed([SKEW, "hot", strategy]) for strategy in strategies], runs)
    for strategy, seconds in zip(strategies, times, strict=True):
        print(f"one hot key, {strategy}: {seconds:.2f} s, {times[0] / seconds:.2f}×")


def draw(shares: dict[str, dict[str, dict[int, float]]]) -> None:
    figure = Figure(figsize=(9, 3.2), layout="constrained")
    for column, (exponent, by_strategy) in enumerate(shares.items(), 1):
        axes = figure.add_subplot(1, len(shares), column, xscale="log", yscale="log", ylim=(0.8, 100))
        for (strategy, points), style in zip(by_strategy.items(), ["o-", "k:", "s-", "^-", "x--"], strict=True):
            axes.plot(list(points), list(points.values()), style, label=strategy, fillstyle="none")
        axes.set(title=f"Zipf exponent {exponent}", xlabel="workers")
        axes.set_xticks(list(points), [str(workers) for workers in points])
        axes.set_yticks([1, 3, 10, 30, 100], ["1%", "3%", "10%", "30%", "100%"])
        axes.minorticks_off()
    figure.axes[0].set_ylabel("the busiest worker's share")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right center")
    figure.savefig(ROOT / "docs/skew.svg", metadata={"Date": None, "Creator": None})
