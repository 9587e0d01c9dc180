import json
import subprocess
import sys
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pytest

import fire_dist
from fire_dist import UserError
from fire_dist.profiles import mathematics
from fire_dist.profiles.build import build, finish, settings_for
from fire_dist.profiles.counts import Neighborhood
from fire_dist.profiles.model import Category, Profile, Profiles
from fire_dist.profiles.settings import VARIANTS, ProfileSettings
from fire_dist.profiles.snippets import SearXNG, cache_snippets
from fire_dist.profiles.sources import open_source
from fire_dist.profiles.word_lists import read_words
from fire_dist.storage.location import Location
from tests.helpers import TOPICS, separation, toy_text

WORDS = sorted({word for words in TOPICS.values() for word in words})
KEEP_ALL = {"cutoff": "top", "share": 0.999}


def test_a_dpw_counted_by_hand(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/cat.txt").write_text(
        "The cats, it is 3 fish! Dog.\n" * 4 + "cat fishes\n" * 4 + "cat owl\n" * 3
    )
    settings = ProfileSettings(variant="dpw", window=1, min_term_count=4, **KEEP_ALL)
    profiles = build(
        open_source(tmp_path / "in"), ["Cat", "dog", "zebra"], settings, tmp_path / "out"
    )
    # Near the stem cat: cat 7, cats 4, fish 4, fishes 4, and owl 3, which is too few.
    # Near dog: dog 4, fish 4.
    (category,) = profiles["cat"].categories
    assert (category.stems, category.weights) == (["cat", "fish"], pytest.approx([11 / 19, 8 / 19]))
    assert profiles.similarity("cat", "dog") == pytest.approx(8 / (11**2 + 8**2) ** 0.5 / 2**0.5)
    assert profiles.similarity("cat", "zebra") == 0


@pytest.mark.parametrize(
    ("cutoff", "kept"), [("top", 2), ("mass", 3), ("knee", 4), ("significance", 3)]
)
def test_the_cut_offs(cutoff, kept):
    counts = np.array([100.0, 50, 30, 8, 7, 6, 5, 5, 5, 4])
    assert mathematics.cut(counts, np.full(10, 5), cutoff, 0.2).tolist() == [True] * kept + [
        False
    ] * (10 - kept)


def test_the_latent_matrix_fills_in_what_is_missing():
    factor = np.array([0.9, 0.5, 0.3, 0.7, 0.6, 0.4])
    whole = np.outer(factor, factor)
    observed = whole.copy()
    observed[0, 1] = observed[1, 0] = 0
    np.fill_diagonal(observed, 1)
    np.testing.assert_allclose(mathematics.latent(observed, reduction=6), whole, atol=0.005)


def test_a_dpwc_worked_out_by_hand():
    profiles = np.array([[0, 0.6, 0.1, 0.2], [0.5, 0, 0, 0], [0, 0, 0, 0.3], [0.1, 0, 0.7, 0]])
    first, second = finish(
        ProfileSettings(variant="dpwc"), Neighborhood(9, [*"abcd"], [*"abcd"], profiles)
    ).categories
    assert (first.stems, first.weights, second.stems, second.weights) == (
        ["a", "b"],
        [1, 0.6],
        ["d", "c"],
        [0.2, 0.1],
    )
    assert (first.affinity, second.affinity) == pytest.approx((0.8 / 0.95, 0.15 / 0.95))
    other = Profile(9, [Category(0.9, ["x"], ["x"], [1]), Category(0.1, ["c"], ["c"], [1])])
    both = Profiles({"a": Profile(9, [first, second]), "x": other}, ProfileSettings(), "")
    assert both.similarity("a", "x") == pytest.approx(0.1 / 0.05**0.5 * (0.15 / 0.95 + 0.1) / 2)


@pytest.mark.parametrize("variant", VARIANTS)
def test_it_learns_and_survives_a_round_trip(dataset, tmp_path, variant):
    built = build(
        open_source(dataset.folder), WORDS, ProfileSettings(variant=variant, **KEEP_ALL), tmp_path
    )
    loaded = fire_dist.load(tmp_path)
    assert loaded.profiles == built.profiles
    assert separation(loaded.similarity) > 0.95
    assert loaded.neighbors("song", 1)[0][0] in TOPICS["music"]


def test_senses_and_queries_without_torch_or_ray(dataset, tmp_path):
    profiles = build(
        open_source(dataset.folder), ["bank"], ProfileSettings(variant="dpwc", **KEEP_ALL), tmp_path
    )
    assert sorted(len(sense.words) for sense in profiles.senses("bank")) == [10, 11]
    assert sum(sense.share for sense in profiles.senses("bank")) == pytest.approx(1)
    assert "river" in profiles.sense_in("bank", "Boats on the bank").words
    code = "import sys, fire_dist; fire_dist.load(sys.argv[1]).similarity('bank', 'bank')"
    code += "; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, tmp_path], text=True).split()
    assert "fire_dist.profiles.model" in modules
    assert not {"torch", "ray"} & set(modules)


def test_adding_a_word_builds_only_that_word(dataset, tmp_path):
    source, settings, jobs = open_source(dataset.folder), ProfileSettings(variant="dpwc"), []

    def executor(work, items, label):
        jobs.extend(
            word.forms[0] for group in items for word in group
        ) if label == "profile" else None
        return map(work, items)

    before = build(source, ["river", "song"], settings, tmp_path)
    build(source, ["song", "cake"], settings_for(tmp_path, {"variant": None}), tmp_path, executor)
    after = fire_dist.load(tmp_path)
    assert (jobs, after.words, after["song"]) == (
        ["cake"],
        ["river", "song", "cake"],
        before["song"],
    )
    with pytest.raises(UserError, match="variant was dpwc and is now dpwc-latent"):
        build(source, ["mud"], ProfileSettings(), tmp_path)


def test_words_with_vowel_signs_are_terms_and_an_empty_profile_is_named(tmp_path, caplog):
    (tmp_path / "a.txt").write_text("पानी नदी झील\n" * 9)
    profiles = build(
        open_source(tmp_path),
        ["पानी", "नदी", "zebra"],
        ProfileSettings(**KEEP_ALL),
        tmp_path / "out",
    )
    assert profiles.similarity("पानी", "नदी") > 0
    profiles.parse("zebra")
    assert "its profile is empty" in caplog.messages[-1]


def test_a_folder_among_the_snippets_is_named(tmp_path, caplog):
    (tmp_path / "more").mkdir()
    (tmp_path / "a.txt").write_text("river lake")
    assert open_source(tmp_path).corpus().words == ["river", "lake"]
    assert "are not read: more" in caplog.text


def test_snippets_come_from_searxng_once(serve, tmp_path):
    asked = []

    class Engine(BaseHTTPRequestHandler):
        def do_GET(self):
            query = {key: value for key, (value,) in parse_qs(urlsplit(self.path).query).items()}
            assert (urlsplit(self.path).path, query["format"]) == ("/search", "json")
            lines = [line for line in toy_text(200).splitlines() if query["q"] in line] * (
                query["pageno"] == "1"
            )
            asked.extend([query["q"]] * (query["pageno"] == "1"))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(
                json.dumps(
                    {"results": [{"title": None, "content": line} for line in lines]}
                ).encode()
            )

    source, words = (
        open_source(tmp_path / "snippets", serve(Engine)),
        ["song", "drum", "cake", "../up"],
    )
    for out in "first", "second":
        profiles = build(source, words, ProfileSettings(variant="dpwc", **KEEP_ALL), tmp_path / out)
        assert profiles.similarity("song", "drum") > profiles.similarity("song", "cake")
    assert sorted(asked) == sorted([*TOPICS["music"], *TOPICS["food"], "../up"])
    assert len(list((tmp_path / "snippets").iterdir())) == len(asked)
    with pytest.raises(UserError, match="check the address"):
        build(
            open_source(tmp_path / "new", serve(BaseHTTPRequestHandler)),
            words,
            ProfileSettings(),
            tmp_path / "third",
        )


@pytest.mark.parametrize(
    "text",
    [
        "café\nnull\n",
        '\ufeffWord\r\n\r\n"CAFÉ"\r\n# no\r\n null \r\n',
        "cafe\u0301, null",
        "café;;\nnull\t\ncafé",
    ],
)
def test_word_lists_as_people_save_them(tmp_path, text):
    (tmp_path / "words.txt").write_bytes(text.encode())
    assert read_words(tmp_path / "words.txt") == ["café", "null"]


def test_a_title_in_a_word_list_is_named(tmp_path):
    (tmp_path / "words.txt").write_text("My words\ncat\n")
    with pytest.raises(UserError, match="line 1: 'My words' is not one word"):
        read_words(tmp_path / "words.txt")


@pytest.mark.parametrize("first_empty_page", [1, 2])
def test_what_suspended_engines_leave_out_is_not_cached(serve, tmp_path, first_empty_page):
    suspended = [["a", "Suspended: CAPTCHA"], ["b", "Suspended: too many requests"]]

    class Engine(BaseHTTPRequestHandler):
        def do_GET(self):
            has_results = int(parse_qs(urlsplit(self.path).query)["pageno"][0]) < first_empty_page
            results = [{"content": "A song"}] * has_results
            answer = {"results": results, "unresponsive_engines": suspended[: 2 - has_results]}
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

    arguments = Location(tmp_path), SearXNG(serve(Engine)), ["song"]
    with pytest.raises(UserError, match="too many requests"):
        cache_snippets(*arguments)
    first_empty_page = 2
    del suspended[1]  # one engine is always down, and the other has come back
    cache_snippets(*arguments)
    assert (tmp_path / "song.txt").read_text() == "A song\n"


def test_a_word_with_no_hits_is_no_outage_though_one_engine_is_down(monkeypatch):
    def page(engine, session, word, number):
        results = [{"content": "A river"}] * (word != "zzqx")
        return {"results": results, "unresponsive_engines": [["a", "CAPTCHA"]]}

    monkeypatch.setattr(SearXNG, "_page", page)
    assert SearXNG("http://127.0.0.1").snippets("zzqx") == []
