"""The spec of a linear model, from the arguments that scikit-learn's `SGDRegressor` and `SGDClassifier` take."""

from typing import Any

import numpy as np

from lyapsym.arrays import as_setting
from lyapsym.language.errors import suggestion
from lyapsym.language.problem import SpecError
from lyapsym.spec import Spec

_LOSSES = {
    "squared_error": "(u - y)^2/2",
    "huber": "if(abs(u - y) <= {epsilon}, (u - y)^2/2, {epsilon}*(abs(u - y) - {epsilon}/2))",
    "poisson": "exp(u) - y*u",
    "log_loss": "log(1 + exp(-y*u))",
    "squared_hinge": "max(0, 1 - y*u)^2",
    "modified_huber": "if(y*u >= -1, max(0, 1 - y*u)^2, -4*y*u)",
    "hinge": "max(0, 1 - y*u)",
}
"""The formula of each loss, in the prediction u and the label y."""
_CLASSIFYING = ("log_loss", "squared_hinge", "modified_huber", "hinge")
_PENALTIES = {
    None: "",
    "l2": " + {alpha}*{squares}/2",
    "l1": " + {alpha}*{sizes}",
    "elasticnet": " + {alpha}*{l1_ratio}*{sizes} + {alpha}*(1 - {l1_ratio})*{squares}/2",
}


def linear_model(
    X: Any,
    y: Any,
    loss: str = "squared_error",
    penalty: str | None = "l2",
    *,
    alpha: float = 1e-4,
    l1_ratio: float = 0.15,
    epsilon: float = 0.1,
    fit_intercept: bool = True,
    batch_size: int | None = None,
    step: Any = None,
    method: str | None = None,
) -> Spec:
    """The mean loss of `u = dot(x, w) + b` over the rows, plus the penalty on w, from w = 0 and b = 0.

    Of two classes, the later in sorted order is +1. More classes take `log_loss`, which is then the softmax loss.
    With a `method`, b is the last entry of w.
    """
    for kind, name, known in (("loss", loss, _LOSSES), ("penalty", penalty, _PENALTIES)):
        if name not in known:
            hint = suggestion(str(name), map(str, known)) or f"take one of {', '.join(map(str, known))}"
            raise SpecError(f"there is no {kind} {name!r}", hint=hint)
    if not (alpha >= 0 and 0 <= l1_ratio <= 1 and epsilon > 0):
        raise SpecError("it takes `alpha >= 0`, `0 <= l1_ratio <= 1` and `epsilon > 0`")
    features, targets = np.asarray(X.toarray() if hasattr(X, "toarray") else X), np.asarray(y)
    if features.ndim != 2 or targets.shape != features.shape[:1]:
        raise SpecError(
            f"X must be n by d and y of length n, but their shapes are {features.shape} and {targets.shape}"
        )
    targets = _labels(targets, loss) if loss in _CLASSIFYING else targets
    size, count = features.shape[1], targets.shape[1] if targets.ndim == 2 else 0
    penalty = penalty if alpha else None
    if penalty in ("l1", "elasticnet") or loss == "hinge":  # Plain GD needs a gradient.
        method = method or ("subgradient" if loss == "hinge" else "proximal_gradient")
    parts = {"alpha": alpha, "l1_ratio": l1_ratio, "epsilon": epsilon, "squares": "norm(w)^2", "sizes": "norm1(w)"}
    if method and fit_intercept and not count:  # The library's methods take one var.
        parts |= {"squares": f"sum(i = 1..{size}, w[i]^2)", "sizes": f"sum(i = 1..{size}, abs(w[i]))"}
        features, size, fit_intercept = np.c_[features, np.ones(len(features), features.dtype)], size + 1, False
    fit = "logsumexp(u) - dot(y, u)" if count else _LOSSES[loss]
    formula = (fit + _PENALTIES[penalty]).format_map({name: as_setting(value) for name, value in parts.items()})
    each = f" : vector({count})" * bool(count)
    start = {"w": np.zeros((count, size) if count else size, int), "b": np.zeros(count or (), int)}
    return Spec(
        title=f"Linear model with {loss}",
        variables=[f"w : matrix({count}, {size})" if count else f"w : vector({size})", *[f"b{each}"] * fit_intercept],
        random={(f"x : vector({size})", f"y{each}"): 'rows("train")'},
        data={"train": {"x": features, "y": targets}},
        lets={"u": ("w*x" if count else "dot(x, w)") + " + b" * fit_intercept},
        f=formula,
        start=start if fit_intercept else {"w": start["w"]},
        batch=batch_size,
        step=step,
        method=method,
    )


def _labels(targets: Any, loss: str) -> Any:
    """Encodes class labels: as -1 and 1 for two classes, and else as one indicator column for each."""
    classes, indices = np.unique(targets, return_inverse=True)
    if targets.dtype.kind == "f" and not np.isfinite(classes).all():
        raise SpecError("y has a missing or infinite label")
    if len(classes) == 2:
        return 2 * indices - 1
    if len(classes) < 2 or loss != "log_loss" or 2 * len(classes) > len(targets):
        raise SpecError(f"`{loss}` cannot classify {len(classes)} distinct values of y in {len(targets)} rows")
    return np.eye(len(classes), dtype=int)[indices]
