from bench.relevance import name_queries
from bench.relevance.name_queries import CUT, EDITED, MENTIONED, SEPARATED

ROWS = [
    {"name": "new york"},
    {"name": "york"},
    {"name": "yorkshire"},
    {"name": "yorkshi"},
    *({"name": "paris", "note": "New, unlike York"} for _ in range(20)),
]


def test_a_mention_is_the_whole_name_in_a_row_of_another_name() -> None:
    assert name_queries.draw(ROWS, "name", 9, seed=1)[MENTIONED.name] == [("york", "york")]


def test_a_changed_name_is_no_name_of_any_row() -> None:
    names = {row["name"] for row in ROWS}
    for seed in range(50):
        drawn = name_queries.draw(ROWS, "name", 9, seed)
        assert drawn == name_queries.draw(ROWS, "name", 9, seed)
        assert sorted(drawn[CUT.name]) == [("new yo", "new york"), ("yorks", "yorkshi")]
        assert {text for text, _ in drawn[SEPARATED.name]} <= {"newyork", "new-york"}
        assert drawn[EDITED.name] and not names & {text for text, _ in drawn[EDITED.name]}
