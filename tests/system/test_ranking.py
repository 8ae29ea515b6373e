"""The default ranking of `text`: names, corrections, synonyms and search as you type."""

import pytest
from conftest import Database

PACKAGES = {
    "git": "fast, scalable, distributed revision control system",
    "git-man": "manual pages of git: git log, git diff and git merge",
    "git-map": "draws branches",
    "gitk": "viewer of history",
    "tig": "text interface for git, to browse git with git keys",
    "gimp": "image manipulation program",
    "gimp-data": "data files for gimp, the gimp brushes and gimp palettes",
    "thunderbird": "mail client",
    "lightning": "calendar for thunderbird, the thunderbird mail client",
    "chromium": "web browser",
    "libreoffice": "productivity suite",
    "office-tools": "libre office tools for the libre office",
    "forum": "message board",
    "paperwork": "fills in a form",
    "New York City": "a city",
    "East New York": "new york city, a part of new york city",
    "kodi": "media centre for a television",
    "mythtv": "records tv",
    "wallmount": "holds a flat screen",
    "pancake": "screen that is flat",
}
SYNONYMS = [["tv", "television", "flat screen"]]


@pytest.fixture(scope="module", params=[1, 3], ids=["one shard", "three shards"])
def shop(request, tmp_path_factory):
    db = Database(tmp_path_factory.mktemp("ranking"))
    rows = [
        {"id": f"#{number}", "name": name, "about": about}
        for number, (name, about) in enumerate(PACKAGES.items())
    ]
    db.ingest(rows, "--shards", str(request.param), schema={"fields": {}, "synonyms": SYNONYMS})
    return db


def ask(db, text, **request):
    return db.search(text=text, select=["name"], **request)


def names(db, text, **request):
    return [hit["document"]["name"] for hit in ask(db, text, **request)["hits"]]


@pytest.mark.parametrize("name", ["git", "gimp", "thunderbird", "New York City", "git-man"])
def test_the_named_document_is_first(shop, name):
    assert names(shop, name)[0] == name
    assert names(shop, name.upper(), match="all")[0] == name
    assert "corrections" not in ask(shop, name)


def test_the_plain_formula_has_no_names_corrections_or_synonyms(shop):
    assert names(shop, "git", ranking="bm25")[0] == "git-man"
    assert names(shop, "thunderbrid", ranking="bm25") == []
    assert names(shop, "television", ranking="bm25") == ["kodi"]


def test_a_name_is_found_with_other_separators(shop):
    assert names(shop, "libre office")[:2] == ["libreoffice", "office-tools"]
    assert names(shop, "newyorkcity", match="all")[0] == "New York City"


@pytest.mark.parametrize(
    ("typed", "corrections", "first"),
    [
        ("thunderbrid", {"thunderbrid": ["thunderbird"]}, "thunderbird"),
        ("Thnuderbrid", {"Thnuderbrid": ["thunderbird"]}, "lightning"),
        ("chromi", {"chromi": ["chromium"]}, "chromium"),
        ("webbrowser", {"webbrowser": ["web browser"]}, "chromium"),
        ("calend ar", {"calend": ["calendar"], "calend ar": ["calendar"]}, "lightning"),
        ("imgae progr", {"imgae": ["image"], "progr": ["program"]}, "gimp"),
        ("gti", {"gti": ["git"]}, "git"),
    ],
)
def test_an_unknown_word_is_corrected_and_the_response_says_how(shop, typed, corrections, first):
    for match in ("any", "all"):
        answer = ask(shop, typed, match=match)
        assert {each["from"]: each["to"] for each in answer["corrections"]} == corrections
        assert first in [hit["document"]["name"] for hit in answer["hits"][:2]]
    assert names(shop, typed, typos=False) == []


def test_a_document_with_the_typed_words_is_never_displaced(shop):
    assert names(shop, "form") == ["paperwork"]
    assert names(shop, "git log")[0] == "git-man"
    found = names(shop, "git")
    assert found.index("tig") < found.index("gitk")
    assert names(shop, "git mat")[:2] in (["git-man", "git-map"], ["git-map", "git-man"])


def test_a_deleted_word_is_unknown_and_corrects_nothing(db):
    db.ingest([{"id": "a", "about": "wireless"}, {"id": "b", "about": "wirless"}], "--shards", "2")
    assert "corrections" not in db.search(text="wirless")
    db.json("delete", "b")
    for typed in ("wirless", "wirlessx wirless"):
        answer = db.search(text=typed)
        assert [hit["id"] for hit in answer["hits"]] == ["a"]
        assert {word for each in answer["corrections"] for word in each["to"]} == {"wireless"}


def test_a_code_needs_all_its_parts_and_an_unknown_name_any(db):
    texts = ["order17", "order18", "17 apples", "order no. 17", "call getLogger"]
    db.ingest([{"id": text, "about": text} for text in texts])
    assert db.ids(text="order17") == ["order17", "order no. 17"]
    assert db.ids(text="order19") == []
    assert db.ids(text="logging.getLogger") == ["call getLogger"]
    assert db.ids(text="logging.getLogger", match="all") == []


def test_as_you_type(shop):
    for size in range(2, len("thunderbird") + 1):
        assert names(shop, "thunderbird"[:size], as_you_type=True)[0] == "thunderbird"
    assert names(shop, "mail cl", as_you_type=True, match="all", k=1) != []
    assert names(shop, "mail cl ", as_you_type=True, match="all") == []
    assert "*" in shop.refuses("search", "--query", "mail", "--as-you-type")


def test_a_mistyped_start_is_corrected_as_you_type(shop):
    assert names(shop, "thundre", as_you_type=True) == ["thunderbird", "lightning"]
    answer = ask(shop, "web borws", as_you_type=True, match="all")
    assert [hit["document"]["name"] for hit in answer["hits"]] == ["chromium"]
    assert answer["corrections"] == [{"from": "borws", "to": ["brows*"]}]
    assert names(shop, "prudoctivi", as_you_type=True) == ["libreoffice"]
    assert names(shop, "prudoct", as_you_type=True) == names(shop, "cje", as_you_type=True) == []
    assert names(shop, "thundre") == names(shop, "thundre ", as_you_type=True) == []
    assert names(shop, "thundre", as_you_type=True, typos=False) == []


def test_a_rare_start_does_not_outscore_a_common_one(db):
    texts = ["python", "python", "python", "phytoplankton"]
    db.ingest([{"id": str(number), "about": f"{text} a"} for number, text in enumerate(texts)])
    hits = db.search(text="a pyhto", as_you_type=True)["hits"]
    assert len(hits) == len(texts) and len({hit["score"] for hit in hits}) == 1


def test_words_typed_as_one_come_before_a_near_name_only_together(db):
    about = {"ruby-cri": "commands", "sassc": "c library for ruby", "inline": "ruby C extensions"}
    rows = [{"id": name, "name": name, "about": text} for name, text in about.items()]
    db.ingest(rows, schema={"fields": {}, "title": "name"})
    assert db.ids(text="ruby-c") == ["inline", "ruby-cri", "sassc"]
    assert db.ids(text="ruby c")[-1] == "ruby-cri"


def test_a_wrong_letter_costs_a_name_more_than_two_missing_ones(db):
    db.ingest([{"id": name, "name": name} for name in ("Anna", "Ankara", "Ankazobe")])
    assert db.ids(text="anka") == ["Ankara", "Anna", "Ankazobe"]


def test_synonyms_of_one_word_and_of_several(shop):
    assert names(shop, "television")[0] == "kodi"
    for text in ("tv", "Televisions"):
        assert set(names(shop, text)) == {"kodi", "mythtv", "wallmount"}
    found = names(shop, "flat screens", match="all")
    assert set(found[:2]) == {"wallmount", "pancake"} and set(found[2:]) == {"kodi", "mythtv"}


def leaves(node):
    children = node["children"]
    if node["description"].endswith("the product of"):
        return [node]
    return [leaf for child in children for leaf in leaves(child)]


@pytest.mark.parametrize("text", ["git", "thunderbrid mial", "chromi", "tv", "git-ma"])
def test_every_part_is_explained(shop, text):
    for hit in ask(shop, text, explain=True)["hits"]:
        assert hit["explain"]["value"] == hit["score"]
        for leaf in leaves(hit["explain"]):
            product = 1.0
            for factor in leaf["children"]:
                product *= factor["value"]
            assert product == pytest.approx(leaf["value"], rel=1e-12)


def test_the_command_shows_corrections_and_takes_the_flags(shop):
    assert shop.text("search", "thunderbrid").startswith("thunderbrid is read as thunderbird\n")
    for flags in (["--no-typos"], ["--ranking", "bm25"]):
        assert shop.json("search", "thunderbrid", *flags)["hits"] == []
    assert shop.json("search", "ch", "--as-you-type")["hits"][0]["document"]["name"] == "chromium"


def test_corrections_are_highlighted(shop):
    hit = ask(shop, "calender", highlight=["about"])["hits"][0]
    assert hit["highlights"]["about"][0]["snippet"].startswith("<mark>calendar</mark>")


def test_each_half_of_a_split_word_has_three_letters(db):
    db.ingest([{"id": "short", "about": "да нет"}, {"id": "long", "about": "дом кот"}])
    assert db.ids(text="домкот") == ["long"]
    assert db.ids(text="данет") == []


@pytest.mark.slow
def test_forms_that_find_no_room_are_left_out(db):
    near = [f"wor{letter}" for letter in "abcdefghijklmnopqrstuvwxy"]
    fields = {f"f{number}": {"type": "text"} for number in range(990)}
    rows = [
        {"id": "all", **dict.fromkeys(fields, "filler")},
        {"id": "near", "f1": " ".join(near)},
        {"id": "cjk", "f2": "手机壳"},
        {"id": "tv", "f3": "tv"},
    ]
    synonyms = [["tv", *(f"set{number}" for number in range(40))]]
    db.ingest(rows, schema={"fields": fields, "title": "f0", "synonyms": synonyms})
    assert db.ids(text="手机壳手机壳手机") == ["cjk"]
    assert db.ids(text="手机壳手机壳手机", as_you_type=True, match="all") == ["cjk"]
    assert db.ids(text="tv") == ["tv"]
    assert db.ids(text="z" * 32) == []
    answer = db.search(text="worz")
    assert [hit["id"] for hit in answer["hits"]] == ["near"]
    assert answer["corrections"] == [{"from": "worz", "to": near[:13]}]
    assert db.search(text="worz", fields=["f1"])["corrections"][0]["to"] == near


def test_a_stem_does_not_keep_a_near_name_down(db):
    db.ingest([{"id": name, "name": name} for name in ("Ainu (Japan)", "Japanese")])
    assert db.ids(text="japanes") == ["Japanese", "Ainu (Japan)"]


def test_a_small_number_is_a_word_before_it_is_a_count_and_a_code_is_a_value(db):
    rows = [
        {"id": "501", "name": "Phone case", "sku": "PC-1", "stock": 3},
        {"id": "2", "name": "Blue 501 jeans", "sku": "BJ-2", "stock": 7},
        {"id": "3", "name": "Headphones", "sku": "WH-1000XM5", "stock": 501},
        {"id": "4", "name": "WH-1000XM5 ear pads", "sku": "EP-4", "stock": 9},
    ]
    db.ingest(rows)
    assert db.ids(text="501") == ["2", "501", "3"]
    assert db.ids(text="wh-1000xm5")[:2] == ["3", "4"]


def test_a_name_leaves_the_other_matches_their_share_of_a_blend(db):
    rows = [("Wireless headphones", 1.0), ("Big wireless headphones", 0.8), ("Bed sheet", 0.9)]
    rows += [(f"Lamp {number}", 0.0) for number in range(5)]
    db.ingest(
        [{"id": name, "name": name, "v": [near, 1 - near]} for name, near in rows],
        schema={"fields": {"v": {"type": "vector", "dimensions": 2, "metric": "dot"}}},
    )
    found = db.ids(text="wireless headphones", vector={"values": [1, 0]}, k=3)
    assert found == [name for name, _ in rows[:3]]
