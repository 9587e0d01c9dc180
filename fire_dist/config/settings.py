"""The groups of settings that know no family. A recipe changes their defaults."""

from dataclasses import dataclass

from fire_dist.config.declaration import Declared, setting
from fire_dist.errors import UserError

MAX_PARAMETERS = 4096
SIZED_BY_PARAMETERS = ("dim", "layers", "locations")
BIAS_HELP = "Vectors have a bias, which only training uses."
ENGINES = ("auto", "ray", "local")
OPTIMIZER_DEFAULTS = {
    "adamw": {"learning_rate": 0.01, "weight_decay": 1e-6},
    "adagrad": {"learning_rate": 0.15, "weight_decay": 0.02},
}
# A teacher has more dimensions to fill, and to keep from overfitting.
DEFAULTS_WITH_A_TEACHER = OPTIMIZER_DEFAULTS | {
    "adagrad": {"learning_rate": 0.3, "weight_decay": 0.06}
}


@dataclass(frozen=True)
class Sizes(Declared):
    """The sizes of a row. Each family reads those that it has."""

    dim: int = setting(
        0, "D, the dimension of the space. 0: the model's usual (2 for FIRE).", high=MAX_PARAMETERS
    )
    layers: int = setting(4, "L, the layers of a field.", low=1, high=32)
    locations: int = setting(
        0, "K, the points of a word. 0: the model's usual (10 planar, 16 potential).", high=128
    )
    fixed_mass: bool = setting(False, "FIRE/m: every mass is 1.")
    negate: bool = setting(
        True, "The field is minus the trace. The authors' text8 script leaves the minus out."
    )
    bias: bool = setting(False, BIAS_HELP)


@dataclass(frozen=True)
class Hyperparameters(Declared):
    """How triples are drawn, and how the rows learn from them."""

    triples: int | None = setting(
        None, "Length of the run, such as 410M. Default: from the corpus.", low=1
    )
    epochs: float | None = setting(
        None, "Length of the run in passes over the corpus.", low=1e-6, high=1e6
    )
    batch: int | None = setting(
        None, "Triples a step, over all workers. Default: from the length.", low=1, high=2**24
    )
    subsample: float | None = setting(
        None,
        "Threshold t for frequent words; 1 keeps all. Default: from the corpus.",
        low=1e-9,
        high=1,
    )
    window: int = setting(5, "Context words on each side.", low=1, high=100)
    window_kind: str = setting(
        "shrunk",
        "fixed: measured before subsampling (the paper). "
        "shrunk: after it, and shortened at random (word2vec).",
        choices=("fixed", "shrunk"),
    )
    negatives: int = setting(1, "Negative words for each positive pair.", low=1, high=64)
    noise_power: float = setting(0.6, "Negatives are drawn by count to this power.", high=1)
    holdout: float = setting(
        0.005, "Share of the text kept from training, for the held-out loss.", high=0.5
    )
    optimizer: str | None = setting(
        None,
        "adamw moves all rows at each step, adagrad only those that it touched. "
        "Default: adagrad for vectors and potential fields, else adamw.",
        choices=list(OPTIMIZER_DEFAULTS),
    )
    learning_rate: float | None = setting(
        None,
        "The highest rate. Default: 0.01 for adamw; 0.15 for adagrad, or 0.3 in potential fields.",
        low=1e-12,
        high=1e6,
    )
    final_divisor: float = setting(20.0, "The rate ends at learning_rate over this.", low=1)
    beta2: float = setting(0.999, "Decay of AdamW's second moment.", high=0.999999)
    weight_decay: float | None = setting(
        None,
        "Default: 1e-6 for adamw (decoupled); 0.02 for adagrad, or 0.06 in potential fields.",
        high=1,
    )
    start: str = setting(
        "shared",
        "The initialisation. paper: every word starts at random. "
        "shared: all start from the same points and layers.",
        choices=("paper", "shared"),
    )
    margin: float = setting(1.0, "Margin of the loss of Word2Gauss, Word2GM and Word2Cloud.")
    seed: int = setting(0, "Seed of the initialisation and of the triples.")
    teacher_share: float = setting(
        0.95, "Potential fields: the teacher's share of the triples. 0: start at random.", high=0.99
    )
    tuning_factor: float = setting(
        0.1, "Potential fields: after a teacher, the learning rate is multiplied by this.", high=100
    )
    teacher_dim: int | None = setting(
        None,
        "Potential fields: the teacher's dimension. Default: from the corpus.",
        low=2,
        high=1024,
    )
    subwords: bool = setting(
        True, "Potential fields: fit n-grams, which improve rare words and guess unknown ones."
    )
    atoms: int | None = setting(
        None, "Potential fields: places on the map. Default: from the corpus.", low=1, high=512
    )
    examples: bool = setting(
        True, "Potential fields: choose a few of the corpus's sentences as each sense's examples."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.triples and self.epochs:
            raise UserError("give the length as triples or as epochs, not both")


@dataclass(frozen=True)
class Execution(Declared):
    """How a run is carried out. These may change when it resumes."""

    workers: str = setting(
        "1", "Training workers: N, or MIN:MAX to grow and shrink with the cluster."
    )
    device: str = setting(
        "auto", "auto: cuda if the cluster has or can get a GPU.", choices=("auto", "cpu", "cuda")
    )
    threads: int | None = setting(
        None, "CPU cores for each worker. Default: a share of a node's, up to 16.", low=1
    )
    sync_every: int | None = setting(
        None,
        "Steps between merges of the workers' copies; 1 is exact. "
        "Default: 1 for one node's CPUs, else from 64 up, until the steps hide the exchange.",
        low=1,
    )
    checkpoint_seconds: float = setting(30.0, "Time between checkpoints.")
    checkpoint_steps: int | None = setting(
        None, "Steps between checkpoints, in place of the time.", low=1
    )
    keep_checkpoints: int = setting(3, "Checkpoints that are kept.", low=2)
    max_failures: int = setting(
        10, "Restarts in a row with no progress between them. A lost worker or node causes one."
    )
    reference: bool = setting(False, "Train on the torch reference, not on the fused kernels.")
    engine: str = setting(
        "auto",
        "local: this process and a process pool. ray: a Ray cluster. "
        "auto: ray with RAY_ADDRESS, in a Ray job or for several training workers, else local.",
        choices=ENGINES,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        bounds = self.workers.split(":")
        are_numbers = len(bounds) <= 2 and all(map(str.isdecimal, bounds))
        if not are_numbers or not 1 <= self.fewest_workers <= self.most_workers:
            raise UserError(
                f"workers must be a number such as 4 or a range such as 2:8, not {self.workers!r}"
            )

    @property
    def fewest_workers(self) -> int:
        return int(self.workers.split(":")[0])

    @property
    def most_workers(self) -> int:
        return int(self.workers.split(":")[-1])
