"""The automatic and the landmark solver against the exact one, where they are weakest."""

import numpy as np
from scipy.io import loadmat
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import normalize, scale
from speed import spectra
from tasks import data_folder

from skxfer import MKJDAClassifier, stack_domains

PUBLISHED = {"estimator": KNeighborsClassifier(1), "target_prior": "source"}
JDA = PUBLISHED | {"kernel": "linear", "n_components": 100, "regularization": 1, "balance": 0.5}


def images() -> tuple:
    source, target = (
        loadmat(data_folder() / "jda" / f"{name}_SURF_L10.mat") for name in ("Caltech10", "amazon")
    )
    X_s, X_t = (scale(normalize(side["fts"].astype(float), "l1")) for side in (source, target))
    return *stack_domains(X_s, source["labels"].ravel(), X_t), target["labels"].ravel()


def main() -> None:
    real, surf = spectra(2000), images()
    X, y, truth = real
    flat = X + 3 * np.random.default_rng(0).normal(size=X.shape), y, truth
    cases = {
        "spectra": (real, {}),
        "  float32": ((X.astype(np.float32), y, truth), {}),
        "  λ = 1e-8": (real, {"regularization": 1e-8}),
        "  bandwidth 0.03": (real, {"bandwidth": 0.03}),
        "  bandwidth 100": (real, {"bandwidth": 100}),
        "  buried in noise": (flat, {}),
        "  published iteration": (real, PUBLISHED),
        "images, default": (surf, {}),
        "images, JDA": (surf, JDA),
    }
    solvers = ("exact", "auto", "nystroem")
    print(f"{'accuracy, %':24}", *(f"{solver:>9}" for solver in solvers))
    for name, ((X, y, truth), settings) in cases.items():
        models = (MKJDAClassifier(solver=solver, **settings).fit(X, y) for solver in solvers)
        print(f"{name:24}", *(f"{100 * model.score(X[y < 0], truth):9.2f}" for model in models))


if __name__ == "__main__":
    main()
