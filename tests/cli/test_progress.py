import io

from rich.console import Console
from rich.progress import Progress

from sweep.cli.progress import LiveBars, PlainLines


def test_plain_lines_give_the_share_done_and_the_time_of_the_slowest_gateway(capsys):
    now = [0.0]
    lines = PlainLines(lambda: now[0])
    for name in ("fast", "slow", "absent"):
        lines.planned(name, 100)
    now[0] = 10  # installing is not probing
    lines.probed("fast")
    lines.probed("slow")
    lines.ended("absent")
    lines.advanced("fast", 90)
    lines.advanced("slow", 10)
    now[0] = 30
    lines.probed("slow")
    assert capsys.readouterr().err == "[  30 s] 50% done, 3 probes, about 3 min left\n"


def test_no_time_is_promised_before_any_work_is_done_and_a_state_is_said_once(capsys):
    now = [0.0]
    lines = PlainLines(lambda: now[0])
    lines.planned("one", 100)
    lines.state("one", "starting")
    lines.state("one", "starting")
    now[0] = 20
    lines.probed("one")
    assert capsys.readouterr().err == "[   0 s] one: starting\n[  20 s] 0% done, 1 probes\n"


def test_the_bars_show_the_share_of_the_run_and_hide_a_gateway_that_has_ended():
    progress = Progress(console=Console(file=io.StringIO()))
    bars = LiveBars(progress)
    bars.planned("one", 100)
    bars.state("one", "probing")
    bars.advanced("one", 25)
    for _ in range(10):
        bars.probed("one")
    whole, one = progress.tasks
    assert (whole.percentage, one.percentage, one.visible) == (25, 25, True)
    bars.ended("one")
    assert not one.visible
