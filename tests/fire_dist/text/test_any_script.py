import pytest
import regex
from hypothesis import example, given, settings
from hypothesis import strategies as st
from nltk.tokenize import NLTKWordTokenizer

from fire_dist.errors import UserError
from fire_dist.text import languages, marks, segmenting, tokenizer
from fire_dist.text.phrases import Phrases
from fire_dist.text.rules import Rules
from fire_dist.text.tokenizer import PASSAGE_END, SENTENCE_END

NOW = Rules(version=2)


def shown(text, rules=NOW):
    """The tokens, with | after each sentence."""
    tokens = tokenizer.tokenize(tokenizer.clean(text), rules)
    words = tokens.words.take(tokens.ids).to_pylist()
    return " ".join(word + " |" * bool(end) for word, end in zip(words, tokens.ends, strict=True))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Er rief: „Komm heim.“ Sie kam", "er rief : „ komm heim . “ | sie kam"),
        ("»Nein!« ‚Doch.‘ ‹Oui›", "» nein ! « | ‚ doch . ‘ | ‹ oui ›"),
        ("¿Qué tal? ¡Bien!", "¿ qué tal ? | ¡ bien ! |"),
        ("वह आया। हम गए॥", "वह आया । | हम गए ॥ |"),
        ("نعم، كيف حالك؟ ٣٫١٤", "نعم ، كيف حالك ؟ | ٣٫١٤"),
        ("Բարեւ։ ሰላም። 「猫」、犬。", "բարեւ ։ | ሰላም ። | 「 猫 」 、 犬 。 |"),
        ("Это я. Он А. Блок", "это я . | он а. блок"),
        ("well… so—yes•no", "well … so — yes • no"),
        ("£5 or 6€ at −3° col·lecció צה״ל", "£ 5 or 6 € at −3° col·lecció צה״ל"),
        ("nice🙂🙂 ok.👋🏿 hi👩‍👩‍👧there", "nice 🙂 🙂 ok . 👋🏿 | hi 👩‍👩‍👧 there"),
        ("go🇧🇷🇯🇵 love❤️ #️⃣1️⃣", "go 🇧🇷 🇯🇵 love ❤️ #️⃣ 1️⃣"),
        ("Fuß\u00adball \u200fשלום\u200e wo\u2060r\ufeffd\u200b", "fußball שלום word"),
        ("می\u200cروم ไป\u200bมา", "میروم ไป มา"),
        ("e\u00ad\u0301 q\u0323\u0307, İzmir I\u0307zmir ΟΔΟΣ.", "é q̣̇ , izmir izmir οδος . |"),
    ],
)
def test_marks_of_any_script(text, expected):
    assert shown(text) == expected


@pytest.mark.parametrize(
    ("rules", "text", "expected"),
    [
        ({"language": "tr"}, "ILIK ılık İNCİ", "ılık ılık inci"),
        ({"language": "de"}, "Vgl. z.B. Co. hier", "vgl. z.b. co . | hier"),
        ({"language": "ru"}, "в 1990 г. он", "в 1990 г. он"),
        (
            {"lowercase": False},
            "Mr. Ed ISN'T in İzmir. Cannot",
            "Mr. Ed IS N'T in İzmir . | Can not",
        ),
        ({"kind": "whitespace"}, "Ja\u00adwohl.“ 🙂!", "jawohl.“ 🙂!"),
        ({"version": 1}, "Heim.“ ok🙂 a\u00adb\ufeffİ", "heim. “ ok🙂 a\u00adb i\u0307"),
    ],
)
def test_the_rules_decide(rules, text, expected):
    assert shown(text, Rules(**{"version": 2} | rules)) == expected


def by_nltk(part, abbreviations):
    """The tokens of a part with no marks but ASCII's, and whether it ends a sentence."""
    body = part.rstrip("\"')]}>»”’")
    word = body[:-1].lstrip("\"'([{«“‘")
    is_short = (len(word) == 1 and word.isalpha()) or word.lower() in abbreviations
    has_stop = body.endswith(".") and not is_short and not word.endswith(".")
    if has_stop:
        part = f"{body[:-1]} {part[len(body) - 1 :]}"
    tokens = NLTKWordTokenizer().tokenize(f"one {part} two")[1:-1]
    return tokens, has_stop or body.endswith(("?", "!"))


def plain_definition(text, rules):
    """[token, end] for each, one chunk at a time."""
    found = [["", 0]]
    for line in text.split("\n"):
        for chunk in line.split():
            ends = False
            for part in rules.spelled(chunk, set_marks_apart=True).split():
                if part[0] in (marks.MARK, marks.ENDING_MARK):
                    tokens = [part[1:]]
                    ends = ends or bool(regex.match(r"\p{Sentence_Terminal}", part[1]))
                else:
                    tokens, ends = by_nltk(part, rules.abbreviations)
                found += [[token, 0] for token in tokens if len(token) <= 100]
            found[-1][1] = max(found[-1][1], SENTENCE_END * ends)
        found[-1][1] = PASSAGE_END
    return found[1:]


TRICKY = [
    *" \n.,:;?!'\"()-/%$#’“„…।·°Iİıяx1٣é東Σ\u00ad\u200d\u0301\ufe0f\u20e3👍🏽🇧",
    "n't",
    "'s",
    "Mr",
    "GONNA",
]
TEXTS = st.lists(st.sampled_from(TRICKY) | st.characters(codec="utf-8"), max_size=60).map("".join)


@settings(max_examples=150)
@given(TEXTS, st.booleans(), st.sampled_from(["en", "tr", "ru"]))
@example("(ÉCOLE's), “Cannot.” \u00ad \x1c٣,٣", False, "en")
def test_the_fast_tokeniser_equals_its_plain_definition(text, lowercase, language):
    text, rules = tokenizer.clean(text), Rules("nltk", lowercase, 2, language)
    tokens = tokenizer.tokenize(text + "\n", rules)
    pairs = zip(tokens.words.take(tokens.ids).to_pylist(), tokens.ends.tolist(), strict=True)
    assert list(map(list, pairs)) == plain_definition(text, rules)


@given(st.text(st.characters(codec="ascii")))
def test_both_versions_split_ascii_alike(text):
    assert shown(text) == shown(text, Rules())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("今天的天气很好，我们去公园散步。", True),
        ("猫が窓の外を見ている。", True),
        ("วันนี้อากาศดีมาก เราจะไปเดินเล่น", True),
        ("今天 的 天气 很 好 ， 我们 去 公园 散步 。", False),
        ("วันนี้ อากาศ ดี มาก", False),
        (
            "The capital, called 中华人民共和国首都 at home, lies in the north. "
            + "It is old. " * 9,
            False,
        ),
        ("오늘 날씨가 좋습니다", False),
    ],
)
def test_text_that_needs_segmenting_is_known(text, expected):
    assert segmenting.is_needed(segmenting.measure(text)) == expected


def test_a_language_may_be_named_in_many_ways():
    assert set(map(languages.code_of, ["tr", "TR", "tr-TR", "tr_TR", " Turkish", "tur"])) == {"tr"}
    with pytest.raises(UserError, match="did you mean 'turkish'"):
        languages.code_of("turkisch")


def test_the_longest_phrase_wins_from_the_left_within_a_sentence():
    phrases = Phrases(["a_b", "a_b_c_d", "b_c", "c_a", "_", "d_"])
    texts = ["a b c a b", "a b c d. c", "a", "b c\nd", "c! a a_b"]
    assert tokenizer.tokenize_each(texts, NOW, phrases.join).lists() == [
        ["a_b", "c_a", "b"],
        ["a_b", "c", "d.", "c"],
        ["a"],
        ["b_c", "d"],
        ["c", "!", "a", "a_b"],
    ]
    assert tokenizer.tokenize_each(["a b c d"], NOW, phrases.join).lists() == [["a_b_c_d"]]
