import pytest

from eval.pair_files import read_pairs
from eval.suite import gather_benchmarks
from fire_dist import UserError
from fire_dist.storage.location import Location

ROWS = [("café", "null", 1.5), ("nan", "na", 2), ("1990", "<unk>", -0.25)]


def read(tmp_path, text):
    (tmp_path / "mine.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_pairs(Location(tmp_path / "mine.csv"))


def rows(pairs):
    return [
        (a.lower(), b.lower(), score)
        for a, b, score in zip(pairs.left, pairs.right, pairs.gold, strict=True)
    ]


@pytest.mark.parametrize(
    "text",
    [
        "café,null,1.5\nnan,na,2\n1990,<unk>,-0.25",
        "\ufeffWord 1;Word 2;Score\r\nCafé;NULL;1,5\r\n;;\r\nNaN;NA;2\r\n1990;<unk>;-0,25\r\n\r\n",
        "# a comment, 1, 2\ncafé\tnull\t1.5\n\n#x\ty\t3\nnan\tna\t2e0\n1990\t<unk>\t-.25\n",
        "café   null 1,5\n  nan na   2\n1990 <unk> −0,25  \n",
        'Ratings, made in 2024\n\n"a","b","c"\n'
        '"café", "null", "1,5"\nnan,na,+2\n1990,<unk>,-0.25,,\n',
        ",word1,word2,similarity\n0,café,null,1.5\n1,nan,na,2\n2,1990,<unk>,-0.25\n3,,,\n",
        "1,café,null,1.5\n2,nan,na,2\n3,1990,<unk>,-0.25\n",
        "sep=;\nMy pairs;;\nsd;score;word1;word2;note\n"
        "0,1;1,5;café;null;x\n0,2;2;nan;na\n0,3;-0,25;1990;<unk>;y\n",
        "café-n|null-v|1.5\rnan-j|na-n|2\r1990-n|<unk>-n|-0.25\r",
        "Word 1,Word 2,Human (mean),1,score_sd\n"
        "café,null,1.5,7,8\nnan,na,2,7,8\n1990,<unk>,-0.25,7,8\n",
        "0,1,2\ncafé,null,1.5\nnan,na,2\n1990,<unk>,-0.25",
        ",0,1,2\n0,café,null,1.5\n1,nan,na,2\n2,1990,<unk>,-0.25",
        '"word1" "word2" "score"\n'
        '"1" "café" "null" 1.5\n"2" "nan" "na" 2\n"3" "1990" "<unk>" -0.25',
        "word1,word2,score,\ncafé,null,1.5,x\nnan,na,2,y\n1990,<unk>,-0.25,z",
        "Table 1 of my paper\nword1 word2 score\ncafé null 1.5\nnan na 2\n1990 <unk> -0.25\n",
    ],
)
def test_word_pairs_as_people_save_them(tmp_path, text):
    pairs = read(tmp_path, text)
    assert (rows(pairs), pairs.name, pairs.are_sentences) == (ROWS, "mine", False)


PUBLISHED = [("old", "new", 1.5), ("smart", "clever", 9), ("hard", "soft", 2.25)]
LAYOUTS = {
    "SimLex-999": (
        "word1\tword2\tPOS\tSimLex999\tconc(w1)\tSD(SimLex)",
        "{a}\t{b}\tA\t{s}\t2.7\t1",
    ),
    "SimVerb-3500": ("", "{a}\t{b}\tV\t{s}\t{relation}"),
    "Rare Words": ("", "{a}\t{b}\t{s}\t{judges}"),
    "WordSim-353, annotated": ("# i = identical", "{letter}\t{a}\t{b}\t{s}"),
    "HyperLex": (
        "WORD1 WORD2 POS TYPE AVG_SCORE AVG_SCORE_0_10 STD SCORES..",
        "{a} {b} N hyp-1 {s} 7.5 1.2 5 6 4",
    ),
    "SCWS": ("", "{n}\t{a}\tj\t{b}\tj\tan <b> {a} </b> cat\ta <b> {b} </b> dog\t{s}\t{judges}"),
    "an empty first column": (",word1,word2,score", ",{a},{b},{s}"),
    "an empty column with no header": ("", "{a};;{b};;{s};"),
    "an empty column with a name": ("word1,word2,note,score", "{a},{b},,{s}"),
    "empty columns under other names": (",first,,second,,mark", ",{a},,{b},,{s}"),
}
SENTENCE_LAYOUTS = {
    "STS Benchmark": ("", "main-{relation}\tMSRvid\t201{n}\t000{n}\t{s:.3f}\t{a}\t{b}{sources}"),
    "the same, one genre": ("", "main-news\theadlines\t2012test\t00{s:02.0f}\t{s:.3f}\t{a}\t{b}"),
    "GLUE": (
        "index\tgenre\tfilename\tyear\told_index\tsource1\tsource2\tsentence1\tsentence2\tscore",
        "{n}\tnews\tMSRvid\t2012test\t000{n}\tnone\tnone\t{a}\t{b}\t{s}",
    ),
    "Hugging Face": ("sentence1,sentence2,label,idx", "{a},{b},{s},{n}"),
    "SICK": (
        "pair_ID\tsentence_A\tsentence_B\trelatedness_score\tentailment_judgment",
        "{n}\t{a}\t{b}\t{s}\tNEUTRAL",
    ),
}


@pytest.mark.parametrize("name", LAYOUTS | SENTENCE_LAYOUTS)
def test_the_layouts_of_well_known_sets_and_of_spreadsheets(tmp_path, name):
    header, line = (LAYOUTS | SENTENCE_LAYOUTS)[name]
    form = "it is {}." if name in SENTENCE_LAYOUTS else "{}"
    expected = [(form.format(a), form.format(b), score) for a, b, score in PUBLISHED]
    lines = [
        line.format(
            a=a,
            b=b,
            s=s,
            n=n + 1,
            relation=["ANTONYMS", "SYNONYMS", "HYPER/HYPONYMS"][n],
            letter="sSt"[n],
            judges="\t".join(map(str, [s - 1, s + 1, *[s] * min(n, 1)])),
            sources="\tone site\tanother" * (n == 1),
        )
        for n, (a, b, s) in enumerate(expected)
    ]
    assert rows(read(tmp_path, "\n".join([header, *lines]))) == expected


@pytest.mark.parametrize("header", ["", "word1,word2,score\n", "My ratings,,\nA,B,mark\n"])
@pytest.mark.parametrize("separator", ",;\t")
def test_pairs_with_no_score_yet_are_skipped_and_counted(tmp_path, caplog, header, separator):
    text = header + "x,y,\nold,new,1.5\nu,v, \nsmart,clever,9\nhard,soft,2.25\np,q\n"
    assert rows(read(tmp_path, text.replace(",", separator))) == PUBLISHED
    assert "3 pairs have no score yet" in caplog.text


@pytest.mark.parametrize("header", ["", "id,word1,word2,score\n"])
@pytest.mark.parametrize("missing", ["", "NA", "#DIV/0!"])
def test_ids_are_no_scores_where_most_pairs_have_none_yet(tmp_path, header, missing):
    unscored = "".join(f"{number},x,y,{missing}\n" for number in range(3, 9))
    text = f"{header}1,old,new,1.5\n2,smart,clever,9\n{unscored}9,hard,soft,2.25\n"
    assert rows(read(tmp_path, text)) == PUBLISHED


@pytest.mark.parametrize(
    "text",
    [
        'He has 2, or 3; no?\t"Yes, she said\t4,5\nA b\tC d\t1\n',
        'sentence1,sentence2,score\n"He has 2, or 3; no?","""Yes, she said",4.5\nA b,C d,1\n',
        '4.5\tHe has 2, or 3; no?\t"Yes, she said\n1\tA b\tC d\n',
    ],
)
def test_sentence_pairs(tmp_path, text):
    pairs = read(tmp_path, text)
    assert (rows(pairs), pairs.are_sentences) == (
        [("he has 2, or 3; no?", '"yes, she said', 4.5), ("a b", "c d", 1)],
        True,
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b,1,5\nc,d,2,5\n", "unclear which"),
        ("word1,word2,score\na,b,1,5\nc,d,2,5\n", "line 2 has more cells than the header"),
        ("id,word1,word2,score\n1,a,b,1,5\n2,c,d,2,5\n", "line 2 has more cells than the header"),
        ("Similarity ratings 2024\na b 1\nc d 2\ne f 9\ng h 4\n", "line 1 may be a title"),
        ("a,b,1\nc,d,2\ne,f,2,5\n", "line 3"),
        ("e,f,2,5\na,b,1\nc,d,2\n", "line 1"),
        ("a,b,1\n\nc,d,high\ne,f,3\n", "line 3 is not a pair with a score: 'c,d,high'"),
        ("a,b,n/a\nc,d,2\ne,f,3\n", "line 1"),
        ("word1,word2,score\na,2\nc,d,2\n", "line 2"),
        ("Wort,Wort,Wert\na,b,about 1\nc,d,2\n", "line 2"),
        ("a,b,1\nc,,2\ne,f,3\n", "line 2"),
        ("id,word1,word2,score\n1,a,b,\n2,c,d,\n", "no pair has a score yet"),
        ("a,b\nc,d\n", "no line holds"),
        ("", "no line holds"),
        ("café,b,1".encode("cp1252"), "UTF-8"),
        ("a,b,1".encode("utf-16-le"), "UTF-8"),
        (f"{'a ' * 6000},b c,1", "longer than the limit"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_unclear_file_names_its_cause(tmp_path, text, message):
    with pytest.raises(UserError, match=rf"mine\.csv.*{message}"):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("limit", "message"),
    [("cells.MAX_PAIRS", "limit of 2 pairs"), ("MAX_BYTES", "limit of 2 bytes")],
)
def test_limits(tmp_path, monkeypatch, limit, message):
    monkeypatch.setattr(f"eval.pair_files.{limit}", 2)
    with pytest.raises(UserError, match=message):
        read(tmp_path, "a,b,1\n" * 3)


def test_files_of_one_name_stay_apart(tmp_path):
    files = [
        Location(tmp_path / name)
        for name in ("en/test.csv", "de/test.csv", "de/dev.csv", "de/dev.csv")
    ]
    for file in files:
        file.write(b"a,b,1")
    assert [benchmark.pairs.name for benchmark in gather_benchmarks(None, [], files)] == [
        files[0].url,
        files[1].url,
        "dev",
    ]


def test_203_pairs_stay_203(shared):
    assert (
        len(
            read_pairs(
                Location(
                    shared / "data/benchmarks/word-similarity/monolingual/en/wordsim353-sim.csv"
                )
            )
        )
        == 203
    )
