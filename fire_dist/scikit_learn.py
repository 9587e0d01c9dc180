"""Texts as features for scikit-learn."""

from collections.abc import Iterable, Mapping
from copy import copy
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from fire_dist.entry_points import train
from fire_dist.errors import UserError
from fire_dist.loading import load_table_model
from fire_dist.query.encoding import SPELLING_DIMENSIONS
from fire_dist.query.model import Model
from fire_dist.query.vectors import batches, listed_texts
from fire_dist.storage.location import PathLike


class TextEncoder(TransformerMixin, BaseEstimator):
    """A transformer that gives each text its row of `Model.encode`.

    Args:
        model: A model or its path, which `fit` only opens. Without one, `fit` trains one on its
            texts.
        settings: For that training, as for `fire_dist.train`.

    Attributes:
        model_: The model in use, after `fit`.

    Example:
        >>> make_pipeline(TextEncoder("runs/mine"), LogisticRegression()).fit(texts, labels)
    """

    def __init__(
        self, model: Model | PathLike | None = None, settings: Mapping[str, Any] | None = None
    ) -> None:
        self.model, self.settings = model, settings

    def __sklearn_clone__(self) -> Self:
        """Share the model, which nothing here changes, and which may be gigabytes."""
        clone = copy(self)
        clone.__dict__.pop("model_", None)
        return clone

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags

    def fit(self, X: Iterable[str], y: object = None) -> Self:
        """Open the model, or train one on the texts `X`."""
        if self.model is None:
            texts = ({"text": text} for batch in batches(X) for text in batch)  # and never paths
            self.model_ = train(texts, **self.settings or {})
        elif self.settings:
            raise UserError("settings are for training: give either them or a model")
        else:
            model = self.model
            self.model_ = model if isinstance(model, Model) else load_table_model(model)
        return self

    def fit_transform(self, X: Iterable[str], y: object = None) -> np.ndarray:
        texts = listed_texts(X)  # which may be read only once
        return self.fit(texts).model_.encode(texts)  # a bare array, which gets the index of X

    def transform(self, X: Iterable[str]) -> np.ndarray:
        """Return the texts' rows: [texts, D + 416] float32"""
        check_is_fitted(self)
        return self.model_.encode(X)

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        check_is_fitted(self)
        sizes = {"vector": self.model_.vectors.shape[1], "spelling": SPELLING_DIMENSIONS}
        return np.array([f"{part}{i}" for part, size in sizes.items() for i in range(size)], object)
