"""A loss that only some style of answer brings about is charged to that style, and to no other feature."""

from sweep.store.records import FAILURES
from tests.sweeps.harness import sweep

FAULTS = {
    "ignores_arguments_beside_a_name": """tool_use.whole tool_use.together tool_use.in_finish chunks.one
        tool_use.name.repeated tool_use.index.repeated tool_use.index.absent""",
    "ignores_the_delta_of_the_finish": "chunks.content_in_finish",
    "gives_each_chunk_an_id": "envelope.id",
    "leaves_out_the_time": "envelope",
    "needs_a_space_after_data": "framing.no_space",
}


def test_each_fault_shows_in_the_cells_of_the_styles_that_set_it_off(tmp_path):
    run = sweep(tmp_path, *FAULTS, route="openai-chat:openai-chat", family="stream", flags=["--runs", 1])
    failing = {cell.feature for cell in run.cells if cell.outcome in FAILURES}
    assert failing == {feature for features in FAULTS.values() for feature in features.split()}
