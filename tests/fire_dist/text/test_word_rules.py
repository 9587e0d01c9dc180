"""The standard tokeniser: typography makes no other word, and ids keep every token."""

import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fire_dist import UserError
from fire_dist.text import tokenizer, word_rules
from fire_dist.text.rules import VERSION, Rules
from fire_dist.text.vocabulary import Vocabulary
from tests.fire_dist.text.test_any_script import TEXTS
from tests.fire_dist.text.test_any_script import shown as shown_by


def shown(text, **rules):
    return shown_by(text, Rules(version=VERSION, **rules))


@pytest.mark.parametrize(
    ("expected", "spellings"),
    [
        ("is n't", ["isn't", "isn’t", "ISNʼT", "isn´t", "isn`t", "isn′t", "is n't"]),
        ("the owl 's nest", ["the owl's nest", "the owl’s nest", "the owl‘s nest"]),
        ('" so "', ['"so"', "“so”", "„so“", "«so»", "« so »", "``so''"]),
        ("' so '", ["'so'", "‘so’", "‚so‘"]),
        ("o'clock", ["o'clock", "o’clock"]),
        ("l' île", ["l'île", "L’Île", "l’i\u0302le"]),
        ("jusqu' à aujourd'hui", ["jusqu’à aujourd’hui"]),
        ("dell' acqua c' è", ["dell'acqua c’è"]),
        ("м'ята", ["м'ята", "м’ята", "мʼята"]),
        ("hawai'i", ["Hawaiʻi", "Hawai‘i", "Hawai'i"]),
        ("תנ״ך ג׳ונגל", ["תנ״ך ג׳ונגל", "תנ\"ך ג'ונגל", "תנ”ך ג’ונגל", "תנ''ך ג'ונגל"]),
        ("слово", ["слово", "сло\u0301во"]),
        ("അവൻ", ["അവൻ", "അവന\u0d4d\u200d"]),
        ("人", ["人", "\u2f08"]),
        ("ինչու", ["ինչու", "Ինչո՞ւ"]),
        ("col·legi", ["col·legi", "coŀlegi"]),
        ("كتاب", ["كتاب", "كتـــاب", "ﻛﺘﺎﺏ"]),
        ("office wasser", ["oﬃce Waſſer", "ｏｆｆｉｃｅ 𝐰𝐚𝐬𝐬𝐞𝐫"]),
        ("カナ 12.5", ["カナ 12.5", "ｶﾅ １２．５"]),
        ("co2 km2", ["CO₂ km²", "CO2 km2"]),
        ("well-known -5", ["well-known -5", "well\u2010known \u22125", "well\u2011known -5"]),
        ("so -- yes ...", ["so--yes...", "so—yes…", "so – yes …"]),
    ],
)
def test_typography_makes_no_other_word(expected, spellings):
    assert {shown(text) for text in spellings} == {expected}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Acme™ 10² 3½ theory¹²", "acme ™ 10² 3½ theory 12"),
        (
            "at (https://a.org/x_(y)?q=1&r=2), or www.b.org.",
            "at ( https://a.org/x_(y)?q=1&r=2 ) , or www.b.org . |",
        ),
        (
            "C#, F# and C++ for #owls by @ann or ann@b.org",
            "c# , f# and c++ for #owls by @ann or ann@b.org",
        ),
        (
            "GO:0008150 sku_12 std::map os.path __init__ CD4+",
            "go:0008150 sku_12 std::map os.path __init__ cd4+",
        ),
        ("f(x)[0]+=a<b;", "f ( x ) [ 0 ] += a < b ;"),
        ("1,000-2,500 3,5 12,7,300 p<.05 $3.88", "1,000-2,500 3,5 12 , 7 , 300 p < .05 $ 3.88"),
        ("ms.The ms.12 ms.² U.S b.i.d. v1.2", "ms . the ms . 12 ms . 2 u.s b.i.d . v1.2"),
        ("a+b@c.org a.com/x?y=1 http://a.org/x—so", "a+b@c.org a.com/x?y=1 http://a.org/x -- so"),
        ("C++11 C#m a != b && c -> d", "c++11 c#m a != b && c -> d"),
        ("D'Angelo m'n l'«eau» σ’αυτό nº ﷺ", "d'angelo m'n l' \" eau \" σ' αυτό nº ﷺ"),
        ("'שלום' ב\"שלום\"", "' שלום ' ב \" שלום \""),
        ("ACGT" * 50, "acgt" * 50),
        ("She has MS. It took 9 ms. Ms. Lee knew", "she has ms . | it took 9 ms . | ms . lee knew"),
        ("Dr. J. Ames, e.g. in the U.S. too", "dr . j . ames , e.g . in the u.s . too"),
        ('"Why?" he said... "So." Then', '" why ? " | he said ... " so . " | then'),
        ("वह आया। ٣٫١٤ ok.👋🏿 hi👩‍👩‍👧", "वह आया । | ٣٫١٤ ok . 👋🏿 | hi 👩‍👩‍👧"),
    ],
)
def test_words_marks_and_sentences(text, expected):
    assert shown(text) == expected


@pytest.mark.parametrize(
    ("rules", "text", "expected"),
    [
        ({"language": "tr"}, "İzmir'de ILIK", "izmir 'de ılık"),
        ({"language": "de"}, "am 3. Mai z.B. hier. So", "am 3 . mai z.b . hier . | so"),
        ({"language": "it"}, "vent'anni ch’io", "vent' anni ch' io"),
        ({"language": "fr"}, "D'Arles aujourd'hui", "d' arles aujourd'hui"),
        ({"language": "ro"}, "Ţară şi", "țară și"),
        ({"language": "fa"}, "كتابي", "کتابی"),
        ({"lowercase": False}, "L’Île ISN'T", "L' Île IS N'T"),
        ({"lemmas": True}, "Banks were meetings, sku12s", "bank be meet , sku12s"),
        ({"lemmas": True, "language": "de"}, "Haus Häuser gingen sagen", "haus haus gehen sagen"),
        (
            {"segmented": True},
            "我们喜欢音乐。“iPhone手机！”好",
            '我们 喜欢 音乐 。 | " iphone 手机 ! " | 好',
        ),
        ({"segmented": True}, "猫が窓を見る", "猫 が 窓 を 見る"),
        ({"segmented": True}, "อากาศดีมาก", "อากาศ ดี มาก"),
    ],
)
def test_the_rules_decide(rules, text, expected):
    assert shown(text, **rules) == expected


@given(
    st.text(
        st.characters(codec="ascii", min_codepoint=32, max_codepoint=126, exclude_characters="`'")
    )
)
def test_no_character_is_lost(text):
    assert "".join(tokenizer.split(text, Rules(version=VERSION))) == "".join(text.lower().split())


@settings(max_examples=200)
@given(
    st.lists(
        st.sampled_from(
            [
                *'("[-/.,;:!?%)]1x ',
                "'s",
                "Mr",
                "Ms",
                "all",
                "12",
                "1999",
                "3.5",
                "1,000",
                "é",
                "Owl",
                "www",
            ]
        )
    ),
    st.sampled_from(["en", "de"]),
)
def test_the_fast_tokeniser_equals_its_plain_definition(parts, language):
    text, rules = "".join(parts), Rules(version=VERSION, language=language)
    plain = " ".join(word_rules.split("\n".join([*text.split(), ""]), rules))
    assert shown(text, language=language).split() == plain.lower().replace("\x01", "|").split()


@given(st.lists(TEXTS, max_size=4))
def test_a_chunk_s_tokens_do_not_depend_on_the_others(texts):
    rules = Rules(version=VERSION)
    together = tokenizer.tokenize_each(texts, rules).lists()
    assert together == [tokenizer.split(text, rules) for text in texts]


@pytest.mark.parametrize(
    "unit", ["a.", ".", "1,", "a+", "(", "'", "?", "http://(", "a'", "²", "x-\u0301"]
)
@pytest.mark.parametrize("start", ["", "http://"])
def test_a_chunk_of_very_many_characters_is_read(start, unit):
    tokens = tokenizer.tokenize(
        f"{start}{unit * (50_000 // len(unit))} end", Rules(version=VERSION), True
    )
    assert tokens.words[tokens.ids[-1]].as_py() == "end"


def test_a_typed_word_is_found_in_any_form():
    rules = Rules(version=VERSION, lemmas=True)
    vocabulary = Vocabulary(["<unk>", "bank", "mr", "o'clock", "fish"], [0, 4, 3, 2, 1], rules)
    assert vocabulary.rows(["Banks", "Mr.", "o’clock", "ﬁshes"]).tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("rule", "module", "extra"),
    [("lemmas", "simplemma", "lemmas"), ("segmented", "icu4py.breakers", "segmenting")],
)
def test_a_missing_extra_is_named(monkeypatch, rule, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(UserError, match=rf"fire-dist\[{extra}\]"):
        shown("banks 我们喜欢音乐", **{rule: True})
