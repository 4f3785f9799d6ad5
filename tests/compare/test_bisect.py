import pytest

from sweep.compare.bisection import Measurement, bisect, conclusion, releases_between
from sweep.errors import InputError

OUTCOMES = {"d": "dropped", "p": "preserved", "a": "altered", "x": "could-not-start"}


def search(history):
    asked = []

    def measure(version):
        asked.append(version)
        return Measurement(version, OUTCOMES[history[int(version)]], "no wheel")

    finding = bisect([str(index) for index in range(len(history))], measure)
    assert len(asked) == len(set(asked))
    return finding, asked


@pytest.mark.parametrize("fixed", range(1, 33))
def test_the_release_is_found_in_few_steps(fixed):
    finding, asked = search("d" * fixed + "p" * (33 - fixed))
    assert finding.after.version == str(fixed)
    assert len(asked) <= 7


@pytest.mark.parametrize(
    ("history", "said"),
    [
        ("xddxdppx", "Changed in 5: dropped in 4, then preserved."),
        ("ddxxp", "could not be measured: 2, 3."),
        ("dap", "It changed again later: preserved in 2."),
        ("ddd", "No change: dropped in both 0 and 2."),
    ],
)
def test_the_conclusion_says_no_more_than_was_measured(history, said):
    assert conclusion(search(history)[0]).endswith(said)


@pytest.mark.parametrize("history", ["xxx", "xdx"])
def test_too_few_releases_that_start_is_an_error(history):
    with pytest.raises(InputError, match="no wheel"):
        search(history)


@pytest.mark.parametrize(
    ("span", "message"), [("1.0", "expected two"), ("1.0..1.11", "did you mean '1.1'"), ("2.0..1.0", "older")]
)
def test_a_bad_span_is_refused(span, message):
    with pytest.raises(InputError, match=message):
        releases_between(["1.0", "1.1", "2.0"], span)
