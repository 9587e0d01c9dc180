import pytest

from fire_dist import UserError
from fire_dist.config.recipes import with_recipe
from fire_dist.config.settings import Execution
from fire_dist.families.settings import Settings, Shape
from jobs.request import RECIPE_KEYS, Request


@pytest.mark.parametrize(
    "typed", ["410M", "410m", "4.1e8", "410_000_000", " 410000000 ", 4.1e8, "0.41B"]
)
def test_counts_are_read_as_people_type_them(typed):
    assert Settings(triples=typed).triples == 410_000_000


@pytest.mark.parametrize(
    "wrong",
    [
        {"layers": 0},
        {"layers": 2.5},
        {"layers": True},
        {"batch": "many"},
        {"learning_rate": "nan"},
        {"start": "x"},
        {"triples": "1e999999"},
        {"triples": 1, "epochs": 1},
        {"locations": 10**9},
        {"learning_rate": "0,01"},
    ],
)
def test_a_wrong_value_is_refused_by_name(wrong):
    with pytest.raises(UserError, match=next(iter(wrong))):
        Settings(**wrong)


@pytest.mark.parametrize("workers", ["0", "3:2", "a", "1:2:3", "-1", ""])
def test_wrong_workers_are_refused(workers):
    with pytest.raises(UserError, match="workers"):
        Execution(workers=workers)


def test_the_paper_s_sizes():
    shapes = [Shape(), Shape(layers=8, locations=20), Shape(locations=1), Shape(fixed_mass=True)]
    assert [shape.width for shape in shapes] == [50, 100, 23, 40]
    with pytest.raises(UserError, match="limit"):
        Shape(dim=4000)


def test_the_paper_s_recipes():
    wacky, text8 = (with_recipe(name, {}, RECIPE_KEYS) for name in ("WaCky", "text8"))
    keys = "min_count", "subsample", "batch", "triples"
    assert [wacky[key] for key in keys] == [100, 1e-5, 163_840, 9_830_400_000]
    assert [text8[key] for key in keys] == [5, 1e-4, 40_960, 409_600_000]
    for recipe in map(Settings.pick, (wacky, text8)):
        assert (recipe.learning_rate, recipe.final_divisor, recipe.weight_decay, recipe.beta2) == (
            0.005,
            20,
            1e-6,
            0.999,
        )
        assert (recipe.window, recipe.window_kind, recipe.negatives, recipe.noise_power) == (
            10,
            "fixed",
            1,
            0.75,
        )
        assert (recipe.start, recipe.shape) == ("paper", Shape(layers=4, locations=10))


def test_a_flag_overrides_the_recipe_and_epochs_replace_its_length():
    settings = Settings.pick(
        with_recipe("text8", {"epochs": "2", "batch": None, "seed": "7"}, RECIPE_KEYS)
    )
    assert (settings.triples, settings.epochs, settings.batch, settings.seed) == (
        None,
        2,
        40_960,
        7,
    )


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("r.toml", '\ufeff# mine\r\nLearning-Rate = 1e-3\r\n\r\nstart = "Paper"\r\n'),
        ("r.YAML", "learning_rate: 1e-3\nstart: paper\n"),
        ("r.json", '{"learning_rate": 0.001, "start": "paper"}'),
    ],
)
def test_recipe_files(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    assert Settings.pick(with_recipe(str(tmp_path / name), {}, RECIPE_KEYS)) == Settings(
        learning_rate=1e-3, start="paper"
    )


def test_yaml_s_numbers_mean_what_flags_do(tmp_path):
    (tmp_path / "r.yml").write_text("workers: 1:4\nseed: 010\ntriples: 1_000\nepochs:\n")
    values = with_recipe(str(tmp_path / "r.yml"), {}, RECIPE_KEYS)
    assert (Execution.pick(values).workers, Settings.pick(values)) == (
        "1:4",
        Settings(seed=10, triples=1000),
    )


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("r.toml", "lyers = 3", "did you mean 'layers'"),
        ("r.toml", "layers: 3", "cannot be parsed"),
        ("r.yaml", "layers: !!python/object/apply:os.getpid []", "cannot be parsed"),
        ("r.yaml", "seed: &a [1, 2]\nlayers: [*a, *a]", "single value"),
        ("r.json", "[1]", "must map"),
    ],
)
def test_faulty_recipe_files(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(UserError, match=message):
        with_recipe(str(tmp_path / name), {}, RECIPE_KEYS)


def test_another_optimizer_sets_aside_a_recipe_s_rate():
    def rate(**given):
        return Settings.pick(with_recipe("text8", given, RECIPE_KEYS)).learning_rate

    assert (rate(), rate(optimizer="AdamW"), rate(optimizer="adagrad")) == (0.005, 0.005, 0.15)
    assert rate(optimizer="adagrad", learning_rate=0.3) == 0.3


def test_parameters_replace_a_recipe_s_sizes():
    settings = Request.pick(with_recipe("senses", {"parameters": 100}, RECIPE_KEYS)).settings
    assert (settings.layers, settings.locations) == (8, 20)
