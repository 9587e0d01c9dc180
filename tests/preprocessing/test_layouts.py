"""Each layout gives its text alone, or is refused by name."""

import gzip
import io
import json

import pyarrow as pa
import pytest

from fire_dist import UserError
from fire_dist.text.tokenizer import PASSAGE_END
from preprocessing.prepare import prepare
from preprocessing.readers.formats import READERS
from preprocessing.settings import FORMATS, Preparation
from tests.helpers import all_words
from tests.preprocessing.files import parquet, prepared, zipped, zstd

WORDS = "owls flew . mice hid ."
LEMMAS = "owl fly . mouse hide ."
SENTENCES = [
    [("Owls", "NNS", "owl"), ("flew", "VBD", "fly"), (".", "SENT", ".")],
    [("Mice", "NNS", "mouse"), ("hid", "VBD", "hide"), (".", "SENT", ".")],
]
TEXTS = ["Owls flew.", "Mice hid."]
LISTS = [["Owls", "flew", "."], ["Mice", "hid", "."]]


def token_lines(line, before="", after="\n", top="", bottom=""):
    def lines(sentence):
        return "".join(
            line.format(n=n, word=word, tag=tag, lemma=lemma, lower=word.lower()) + "\n"
            for n, (word, tag, lemma) in enumerate(sentence, 1)
        )

    return top + "".join(before + lines(sentence) + after for sentence in SENTENCES) + bottom


def arrow(new, **columns):
    data, table = io.BytesIO(), pa.table(columns)
    with new(data, table.schema) as writer:
        writer.write_table(table)
    return data.getvalue()


def jsonl(values, field="text"):
    return "".join(json.dumps({"id": 7, field: value}) + "\n" for value in values)


WITH_LEMMAS = {
    "ukwac.xml": token_lines("{word}\t{tag}\t{lemma}", "<s>\n", "</s>\n", '<text id="x">\n'),
    "pukwac": token_lines(
        "{word}\t{lemma}\t{tag}\t{n}\t0\tP", "<s>\n", "</s>\n", '<text id="x">\n'
    ),
    "sketch.vert": token_lines(
        "<g/>\n{word}\t{lower}\t{tag}\t{lemma}-x", '<s n="1">\n', "</s>\n", '<doc id="1">\n<p>\n'
    ),
    "cwb.vrt": token_lines(
        "{word}\t{tag}\t{lemma}\t_",
        "<sentence>\n<np>\n",
        "</np>\n</sentence>\n",
        '<?xml version="1.0"?>\n<!-- made by a tagger -->\n<corpus>\n',
    ),
    "tagged.txt": token_lines("{word}\t{tag}\t{lemma}", after=""),
    "ud.conllu": token_lines(
        "{n}\t{word}\t{lemma}\tX\t{tag}\t_\t0\tdep\t_\t_",
        "# text = a\tb\n# a remark\n1-2\tBoth\t_\t_\t_\t_\t_\t_\t_\t_\n",
        "3.1\tgap\t_\t_\t_\t_\t_\t_\t_\t_\n\n",
        "# newdoc id = a\n",
    ),
    "conll-x": token_lines("{n}\t{word}\t{lemma}\t{tag}"),
    "ontonotes": token_lines(
        "bc/news   0   {n}   {word}   {tag}   *   {lemma}",
        top="#begin document (a)\n",
        bottom="#end document\n",
    ),
}
LAYOUTS = WITH_LEMMAS | {
    "eng.train": token_lines("{word} {tag} B-NP O", top="-DOCSTART- -X- O O\n\n"),
    "ner.txt": token_lines("{word} O"),
    "pos.txt": token_lines("{word} {tag}"),
    "ner.tsv": token_lines("{word}\tB-LOC", top="token\tlabel\n"),
    "label-first.bio": token_lines("O\t{word}"),
    "tiger.conll09": token_lines("7_{n}\t{word}\t{lemma}\t{tag}"),
    "udpipe.tsv": token_lines("doc1\t1\t1\t{n}\t{word}", top="doc_id\tp_id\ts_id\tid\ttoken\n"),
    "spaced.vert": token_lines("{word}  {tag} {lemma}", "<s>\n", "</s>\n", '<doc id="1">\n'),
    "small-tags.txt": token_lines("{word} nns"),
    "with-ids.txt": token_lines("{word} _ _ O", "# id 0d88 domain=en\n"),
    "sentences.txt": "<s> Owls flew. </s>\n<s> Mice hid. </s>\n",
    "europarl.txt": '<CHAPTER ID=1>\nOwls flew.\n<SPEAKER ID=1 NAME="Chair">\nMice hid.\n',
    "page.jsonl": jsonl(["<nav>Owls flew.<script async>a<b</script>", "<!-- x -->Mice hid.</nav>"]),
    "wiki.jsonl": jsonl(["__NOTOC__Section::::Owls flew.", float("nan"), "Mice hid."]),
    "short.jsonl": jsonl([TEXTS]),
    "pandas.csv": "text\n" + "".join(f'"{tokens}"\n' for tokens in LISTS),
    "spelled.csv": "id,text\n1,Owls flew.\\n\\nMice hid.\n",
    "from-r.tsv": '"n"\t"text"\n"1"\t5\t"Owls flew."\n"2"\t6\t"Mice hid."\n',
    "film.sub": (
        "[INFORMATION]\n[TITLE]A\n[END INFORMATION]\n\n[SUBTITLE]\n[SIZE]18\n"
        "00:00:01.00,00:00:02.00\nOwls[br]flew.\n\n00:00:03.00,00:00:04.00\nMice hid.\n"
    ),
    "rolling.vtt": (
        "WEBVTT\n\n00:01.000 --> 00:02.000\nOwls<00:01.500><c> flew.</c>\n\n"
        "00:02.000 --> 00:02.010\nOwls flew.\n \n\n00:03.000 --> 00:04.000\nOwls flew.\nMice hid.\n"
    ),
    "one-column.vert": token_lines("{word}", "<s>\n", "</s>\n", '<doc id="1">\n', "</doc>\n"),
    "one-column.txt": token_lines("{word}"),
    "leipzig.txt": "1\tOwls flew.\n2\tMice hid.\n",
    "plain.csv": "id,text\n1,Owls flew.\n2,Mice hid.\n",
    "excel.csv": (
        '\ufeffsep=;\r\nMy notes;;\r\n;;\r\nID;Text ;x\r\n1;"Owls flew.";\r\n;;\r\n2;Mice hid.;1,5'
    ),
    "one-column.csv": "text\nOwls flew.\n\nMice hid.\n",
    "broken-line.csv": 'text,note\n"Owls flew.\nMice hid.","a, ""b"""\n',
    "broken-line.tsv": 'id\ttext\n1\t"Owls flew.\nMice hid."\n',
    "stray-quote.tsv": 'note\ttext\n"odd\tOwls flew.\n"even" more\tMice hid.\n',
    "tabs.txt": "id\ttext\n1\tOwls flew.\n2\tMice hid.\n",
    "commas.txt": "id,text\n1,Owls flew.\n2,Mice hid.\n",
    "scraped.csv": "text\nOwls flew&#46;<br /><br />Mice <i>h</i>id.\n",
    "lists.jsonl": jsonl(LISTS),
    "nested.jsonl": jsonl([LISTS, [], None]),
    "bare.jsonl": "".join(json.dumps(tokens) + "\n" for tokens in LISTS),
    "mixed.jsonl": jsonl([TEXTS[0], LISTS[1]], "Text"),
    "joined.jsonl": "\ufeff" + jsonl(TEXTS[:1]) + "\ufeff" + jsonl(TEXTS[1:]),
    "wiki.json": jsonl(['&lt;a href="owl%20bird"&gt;Owl&lt;/a&gt;s flew.', "Mice&amp;nbsp;hid."]),
    "lists.parquet": parquet(text=LISTS),
    "data-00000-of-00001.arrow": arrow(pa.ipc.new_stream, label=[0, 1], text=TEXTS),
    "lists.feather": arrow(pa.ipc.new_file, text=LISTS),
    "wiki_00": (
        '<doc id="1" url="u" title="O">\n&lt;templatestyles src="a.css" /&gt;__NOTOC__\n'
        'Section::::&lt;a href="Owl%20%28bird%29"&gt;Owl&lt;/a&gt;s [[Flight|flew]].\n'
        'BULLET::::- <a href="M">Mi</a>ce&amp;nbsp;hid.&lt;ref name="a"&gt;&lt;/ref&gt;\n</doc>\n'
    ),
    "film.srt": (
        "1\r\n00:00:01,000 --> 00:00:02,000\r\n{\\an8}<i>Owls</i>\r\nflew.\r\n\r\n"
        '2\r\n00:00:03,000 --> 00:00:04,000\r\n<font color="#fff">Mice hid.</font>'
    ),
    "talk.vtt": (
        "WEBVTT\nKind: captions\n\nNOTE by a tool\n\nintro\n00:01.000 --> 00:02.000 align:start\n"
        "<v Ann>Owls<00:01.500><c> flew.</c>\n\n00:03.000 --> 00:04.000\nMice hid.\n"
    ),
    "video.sbv": "0:00:01.000,0:00:02.000\nOwls flew.\n\n0:00:03.000,0:00:04.000\nMice hid.\n",
    "scraped.txt": '<p class="x">Owls <b>flew</b>.</p>\n<p>Mice&nbsp;hid.</p>\n',
    "book.txt": "".join(
        f"Title: A\n\n*** START OF THE PROJECT GUTENBERG EBOOK A ***\n{text}\n"
        "*** END OF THE PROJECT GUTENBERG EBOOK A ***\nThe licence.\n"
        for text in TEXTS
    ),
}


def text_of(dataset):
    return " ".join(all_words(dataset))


def as_bytes(data):
    return data if isinstance(data, bytes) else data.encode()


def test_each_format_has_a_reader():
    assert set(FORMATS) == set(READERS)


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_layout_gives_its_words_alone_however_it_is_packed_or_cut(tmp_path, name):
    data = as_bytes(LAYOUTS[name])
    forms = [
        (name, data, 8_000_000),
        (name, data, 40),
        (f"{name}.gz", gzip.compress(data), 8_000_000),
        ("all.zip", zipped(**{f"in/{name}": data, "README.md": "Read me."}), 8_000_000),
    ]
    for number, form in enumerate(forms):
        (tmp_path / str(number)).mkdir()
        assert text_of(prepared(tmp_path / str(number), *form)) == WORDS


def test_a_compressed_file_inside_an_archive(tmp_path):
    members = {"a.csv.gz": gzip.compress(b"id,text\n1,Owls flew."), "b.zst": zstd(b"Mice hid.")}
    assert text_of(prepared(tmp_path, "a.zip", zipped(**members))) == WORDS


@pytest.mark.parametrize("name", WITH_LEMMAS)
def test_the_lemma_s_column_is_found(tmp_path, name):
    assert text_of(prepared(tmp_path, name, LAYOUTS[name], column="Lemma")) == LEMMAS


@pytest.mark.parametrize(
    ("name", "data", "settings", "expected"),
    [
        ("a", LAYOUTS["tagged.txt"], {"column": 2}, "nns vbd sent nns vbd sent"),
        ("a", "<s>\nOwls\tN\towl\nZog\tN\t<unknown>\n", {"column": "lemma"}, "owl zog"),
        ("a", "<s>\nLa Paz\tN\n<\tS\n#\tS\nžába\tN\n", {}, "la_paz < # žába"),
        ("a", "# text = x\n#owls\tO\n#\tO\n", {}, "#owls #"),
        ("a.jsonl", jsonl([["La Paz", "isn't", "U.S.,"]]), {}, "la_paz isn't u.s.,"),
        (
            "a.jsonl",
            jsonl([["Owls flew far away.", "All mice hid then."]]),
            {},
            "owls flew far away . all mice hid then .",
        ),
        ("a.csv", "id,Review\n1,Owls\n", {"text_field": "review"}, "owls"),
        ("a.txt", "pos\tOwls flew.\nneg\tMice hid.\n", {"text_field": 2}, WORDS),
        ("a", "id,review,day of the review\n1,Owls,2\n", {"text_field": "review"}, "owls"),
        (
            "a",
            "体育\t今天的比赛非常精彩\n" * 2,
            {"text_field": 2},
            "今天 的 比赛 非常 精彩 今天 的 比赛 非常 精彩",
        ),
        (
            "a",
            "1\t我们一起去公园玩\n2\t今天的比赛非常精彩\n",
            {},
            "我们 一起去 公园 玩 今天 的 比赛 非常 精彩",
        ),
        ("a", "“Café” — so".encode("cp1252"), {"encoding": "latin-1"}, '" café " -- so'),
        ("a", "<doc>\n<s>\nR&amp;D\tN\no&apos;er\tP\n", {}, "r&d o'er"),
        ("a.csv", "text\nOwls, mice\n", {}, "owls , mice"),
        ("a.csv", f"id,text\n1,{'a ' * 70_000}", {"min_count": 70_000}, " ".join("a" * 70_000)),
        ("a", "1. Owls flew.\n2. Mice hid.\n3. 4\n", {}, f"{WORDS} 4"),
        ("a.srt", "1\n00:01,000 --> 00:02,000\n1984\n\nNOTE it\n", {}, "1984 note it"),
        (
            "a",
            '<doc id="1">\nx &lt;y and z&gt; 2 &amp; R&D;\n</doc>',
            {},
            "x < y and z > 2 & r&d ;",
        ),
    ],
    ids=lambda value: str(value)[:16],
)
def test_particular_inputs(tmp_path, name, data, settings, expected):
    assert text_of(prepared(tmp_path, name, data, **settings)) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Well, text, and more\nYes, it is, he said\nNo, not, she said\n",
        "\tIndented one.\n\tIndented two.\n\tIndented three.\n",
        "owl\nmouse\ncat\ndog\nfox\nhen\nant\nbee\nelk\n",
        "owls fly .\nmice hide .\ncats hunt .\ndogs bark .\n",
        "THE OWL FLEW\nTHE MICE HID\nTHE CAT SAT\n",
        "1984 was a year.\n1985 was too.\n1986 as well.\n",
        "1914. A war began.\n1918. It ended.\n1929. Markets fell.\n",
        "Austin TX\nBoston MA\nDenver CO\n",
        "Write x[[1]] and y[[2]], or {{name}} and {{id}}.\n",
        "<anna> hello there\n<ben> hi </3\n",
        "Note: owls fly.\nAlso: mice hide.\n",
        "Use <b> for bold.\n" + "Plain words here.\n" * 200,
        "今天天气很好。\n我们去散步。\n他在家里。\n猫在睡觉。\n",
    ],
    ids=lambda text: text[:12],
)
def test_prose_is_not_taken_for_a_layout(tmp_path, text):
    assert prepared(tmp_path, "a.txt", text).stored["formats"] == ["text"]


ASCII_ROWS = b"owl\tN\towl\n" * 3000
WACKY_TOP = b'<text id="x">\n<s>\n' + ASCII_ROWS


@pytest.mark.parametrize(
    ("data", "settings", "message"),
    [
        (WACKY_TOP + "žába\tN\tx\n".encode(), {}, "looks like UTF-8: pass --encoding utf-8"),
        (b"CURRENT URL x\n" + b"owl " * 9000 + "né".encode(), {}, "--encoding utf-8"),
        (b"<doc>\n<s>\n" + ASCII_ROWS + b"caf\xe9\tN\tx\n", {}, "not utf-8 .*--encoding.*latin-1"),
        (b".\tS\t.\n" + ASCII_ROWS + b"caf\xe9\tN\tx\n", {}, "not utf-8 .*--encoding"),
        (LAYOUTS["ner.txt"], {"column": "lemma"}, "no column looks like lemmas"),
        (LAYOUTS["ner.txt"], {"column": 3}, "it has 2 columns"),
        ("pos\tOwls flew.\nneg\tMice hid.\npos\tCats sat.\n", {}, "table.*a column's number"),
        ("id,body\n1,Owls\n2,Mice\n", {}, r"table.*\['id', 'body'\]"),
        ("id,text\n1,Owls\n2,Cats\n3,Dogs\n4,Mice, rats\n", {}, "line 5 .*3 cells, not 2"),
        ('id,text\n1,Owls\n2,"Mice\n3,Cats\n', {"format": "csv"}, "line 3 .*mend its quotes"),
        ("<DOC>\n<DOCNO> AP-1 </DOCNO>\n<TEXT>\nOwls flew far.\n</TEXT>\n</DOC>", {}, "SGML"),
        ("<!-- saved -->\n<html><body>Owls</body></html>", {}, "a web page"),
        ("WARC/1.0\nWARC-Type: conversion\n\nOwls flew.", {}, "WARC"),
        ("[Script Info]\nTitle: x\n", {}, "SubStation"),
        ("{1}{25}Owls flew.\n{26}{50}Mice hid.\n", {}, "subtitles"),
        ("% draft\n\\documentclass{article}\n", {}, "LaTeX"),
        ("From: a@example.org\nTo: b@example.org\nSubject: Owls\n\nThey flew.", {}, "e-mail"),
        ("From: a@example.org\nSubject: Owls\nLines: 1\n\nThey flew.", {}, "e-mail"),
        ("From MAILER-DAEMON Fri Jul  8 12:08:34 2011\nTo: b\n\nThey flew.", {}, "e-mail"),
        ("\\section{Owls}\nThey flew.", {}, "LaTeX"),
        ("[00:00.000 --> 00:04.000]  Owls flew.\n", {}, "subtitles"),
        ("( (S (NP (NNS Owls)) (VP (VBD flew))))", {}, "treebank"),
        ("The/at owls/nns flew/vbd far/rb ./.\n", {}, "a tag on each word"),
        ("__label__pos Owls flew.\n", {}, "fastText"),
        ("{{Infobox}} An [[owl]] is a [[bird|flyer]].", {}, "MediaWiki"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:0\n", {}, "git lfs pull"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_what_cannot_be_read_rightly_is_refused_with_the_cure(tmp_path, data, settings, message):
    with pytest.raises(UserError, match=rf"corpus.*{message}"):
        prepared(tmp_path, "corpus", data, **settings)


@pytest.mark.parametrize("stray_first", [False, True])
def test_wacky_reads_with_stray_utf_8(tmp_path, stray_first):
    rows = [b"caf\xe9\tN\tx\n", "né\tN\tx\n".encode() * 3]
    data = WACKY_TOP + ASCII_ROWS.join(rows[::-1] if stray_first else rows)
    assert "café" in prepared(tmp_path, "a", data, piece_chars=50_000).vocabulary


def test_the_named_encoding_is_the_cure(tmp_path):
    dataset = prepared(tmp_path, "a", WACKY_TOP + "žába\tN\tx\n".encode(), encoding="utf-8")
    assert dataset.vocabulary.words[1:] == ["owl", "žába"]


def passages(dataset):
    ids, ends = dataset.read(0, dataset.tokens, PASSAGE_END)
    words = [
        dataset.vocabulary.words[row] + " \n"[end]
        for row, end in zip(ids, ends.tolist(), strict=True)
    ]
    return "".join(words).splitlines()


@pytest.mark.parametrize("piece_chars", [8_000_000, 30, 37])
@pytest.mark.parametrize("wrap", [str, lambda text: jsonl([text])], ids=["text", "jsonl"])
def test_paragraphs_run_on_over_single_line_ends(tmp_path, piece_chars, wrap):
    text = wrap("one two\r\nthree\n  four\n \nfive\nsix\n\n\n" * 20)
    dataset = prepared(tmp_path, "a", text, piece_chars, paragraphs=True)
    assert passages(dataset) == ["one two three four", "five six"] * 20


def test_portuguese_is_no_model_of_torch(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/talks.en").write_text("Owls")
    (tmp_path / "in/talks.pt").write_text("Corujas")
    dataset = prepare([tmp_path / "in"], tmp_path / "out", Preparation(min_count=1))
    assert text_of(dataset) == "owls corujas"


def test_with_case_kept_a_listed_phrase_in_lower_case_has_any(tmp_path):
    (tmp_path / "list").write_text("bank of america\nThe Who\n")
    settings = {"keep_case": True, "phrase_list": str(tmp_path / "list")}
    dataset = prepared(tmp_path, "a", "Bank of America, The Who, the who", **settings)
    assert text_of(dataset) == "Bank_of_America , The_Who , the who"


def test_a_folder_as_tools_leave_it(tmp_path):
    files = {
        "train/data-00000-of-00002.arrow": arrow(pa.ipc.new_stream, text=TEXTS),
        "train/data-00001-of-00002.arrow": arrow(pa.ipc.new_stream, text=pa.array([], "string")),
        "train/cache-0123456789abcdef.arrow": arrow(pa.ipc.new_stream, text=TEXTS),
        "train/state.json": '{"_data_files": []}',
        "train/dataset_info.json": '{"features": {"text": {}}}',
        "dataset_dict.json": '{"splits": ["train"]}',
        "stats.json": '{\n "rows": 2\n}',
        "part-1.jsonl": "",
        "part-2.jsonl.gz": gzip.compress(b"\n"),
        "part-3.parquet": parquet(other=[]),
        "part-4.csv": "id,text\n",
        "part-5.zip": "",
        **dict.fromkeys(["README.md", "LICENSE", "_SUCCESS", "a.crc", "get.sh", "a.pdf"], "Junk"),
        **dict.fromkeys(["eng_news_10K-words.txt", "LICENSE-MIT", "train.log", "model.pt"], "Junk"),
        "logo.png": b"\x89PNG\0",
    }
    for name, data in files.items():
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).write_bytes(as_bytes(data))
    dataset = prepare([tmp_path / "in"], tmp_path / "out", Preparation(min_count=1))
    assert text_of(dataset) == WORDS
    passed_over = {each["file"].partition("/in/")[2] for each in dataset.info()["passed_over"]}
    assert passed_over == set(list(files)[1:])

    named = prepare([tmp_path / "in/README.md"], tmp_path / "named", Preparation(min_count=1))
    assert text_of(named) == "junk"
    with pytest.raises(UserError, match=r"empty.*stats\.json is JSON with no --text-field 'text'"):
        prepare([tmp_path / "in/stats.json"], tmp_path / "none")
