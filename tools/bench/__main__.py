"""python -m tools.bench [NAME ...]: measure, and exit 1 if a target is missed."""

import sys

from tools.bench import commands, keys, oracle, recordings, stopping, throughput

BENCHMARKS = {
    "throughput": throughput.measure,
    "pairs": oracle.measure_pairs,
    "conversation": oracle.measure_conversation,
    "scale": commands.measure_scale,
    "recording": recordings.measure,
    "keys": keys.measure,
    "start-up": commands.measure_start_up,
    "one-route": commands.measure_one_route,
    "stopping": stopping.measure,
    "replicas": commands.measure_replicas,
    "whole": commands.measure_whole_sweep,
}


def main(names: list[str]) -> int:
    if unknown := set(names) - set(BENCHMARKS):
        sys.exit(f"No benchmark {', '.join(unknown)}; choose from {', '.join(BENCHMARKS)}.")
    missed = 0
    for name in names or BENCHMARKS:
        for figure in BENCHMARKS[name]():
            print(figure, flush=True)
            missed += not figure.holds
    return 1 if missed else 0


sys.exit(main(sys.argv[1:]))
