import pytest

from eval.graded_change import read_scores
from fire_dist.errors import UserError
from fire_dist.storage.location import Location


def read(tmp_path, text):
    (tmp_path / "graded").write_text(text)
    return read_scores(Location(tmp_path / "graded"))


@pytest.mark.parametrize(
    "text",
    [
        "plane\t0.5\nbag\t0.25\n",
        "plane 0.5\n\nbag 0.25\nball\n",
        "Ratings 2024\n\nWord;Score\nplane;0,5\n;\nbag;0,25\n",
        "Ratings 2024\nplane,0.5\nbag,0.25\nball,NA\n",
        "item,judgement\nplane,0.5\nbag,0.25\n",
        "lemma\tgrouping\tchange_binary\tchange_graded\nplane\t1_2\t1\t0.5\nbag\t1_2\t0\t0.25\n",
        ",word,score\n0,plane,0.5\n1,bag,0.25\n",
    ],
)
def test_a_file_as_people_save_it_reads_as_a_clean_one(tmp_path, text):
    assert read(tmp_path, text) == {"plane": 0.5, "bag": 0.25}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("plane,1,0.5\nbag,0,0.25\n", "the header word,score"),
        ("plane,0.5\nbag,high\n", "line 2 is not a word with a score"),
        ("plane,0.5\nplane,0.7\n", "a second score"),
        ("", "a word and a score"),
    ],
)
def test_a_doubt_is_named(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, text)


def test_a_hashtag_and_a_guarded_word_are_words(tmp_path):
    assert read(tmp_path, "# 2024\nword,score\n#tag,1\n'@name,2\n") == {"#tag": 1, "@name": 2}
