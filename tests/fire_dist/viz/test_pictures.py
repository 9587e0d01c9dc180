from itertools import combinations

import pytest

from fire_dist import UserError
from fire_dist.viz import plot
from tests.helpers import MATHEMATICS, random_model


@pytest.mark.parametrize(
    ("name", "magic"), [("a.png", b"\x89PNG"), ("a.SVG", b"<?xml"), ("a.pdf", b"%PDF")]
)
def test_sums_of_any_words_are_drawn(hostile, tmp_path, name, magic):
    drawing = plot.figure(hostile, hostile[MATHEMATICS] + hostile["river"])
    plot.save(drawing, tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(magic)
    assert [axes.get_title() for axes in drawing.axes[:3]] == [
        MATHEMATICS,
        "river",
        f"{MATHEMATICS} + river",
    ]


def test_letters_that_the_font_lacks_are_one_warning(tmp_path, caplog):
    plot.save(plot.figure(random_model(["पानी", "नदी", "झील"]), "पानी"), tmp_path / "a.png")
    assert ["the font lacks" in message for message in caplog.messages] == [True]


def test_labels_do_not_overlap(model):
    drawing = plot.figure(model, "bank")
    plot.pixels(drawing)
    boxes = [text.get_window_extent() for text in drawing.axes[0].texts]
    assert len(boxes) >= 15
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


def test_what_cannot_be_drawn_is_refused(model, tmp_path):
    with pytest.raises(UserError, match="D = 2"):
        plot.figure(random_model(["a", "b"], dim=3), "a")
    with pytest.raises(UserError, match=r"\.png"):
        plot.save(plot.figure(model, "bank"), tmp_path / "a.jpg")
    assert plot.file_name("../../etc/x+y") == "etc_x+y.png"
    assert (
        len({plot.file_name(query) for query in ("a - b", "a b", "a + b", "पानी", "पान", "पेन")})
        == 6
    )


def test_tensorboard_s_picture_can_be_read_on_a_card(model, monkeypatch):
    """A card is about 300 pixels wide."""
    monkeypatch.setattr("fire_dist.viz.plot.pixels", lambda drawing: drawing)
    drawing = plot.picture(model, "bank")
    pixels_a_point = 300 / drawing.get_figwidth() / 72
    assert min(text.get_size() for text in drawing.axes[0].texts) * pixels_a_point >= 12
