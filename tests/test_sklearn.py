"""The estimators as scikit-learn sees them."""

import numpy as np
import pytest
from contradiv import BernoulliRBM, ContradivWarning, ProductClassifier, ProductOfExperts
from sklearn import neural_network
from sklearn.datasets import load_digits, load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

AS_SKLEARNS_RBM = "score_samples flips a bit chosen by the row's place, as in scikit-learn's own RBM"
NOT_REPEATED = "a weight equals repetition only on average, since batches, chains and starts are drawn by row"


def exemptions(estimator):
    if isinstance(estimator, BernoulliRBM):
        return dict.fromkeys(
            ["check_methods_subset_invariance", "check_methods_sample_order_invariance"], AS_SKLEARNS_RBM
        )
    return {f"check_sample_weight_equivalence_on_{kind}_data": NOT_REPEATED for kind in ["dense", "sparse"]}


@pytest.mark.filterwarnings("ignore::contradiv.ContradivWarning")
@parametrize_with_checks(
    [ProductOfExperts("bernoulli:3", epochs=5), ProductClassifier("bernoulli:2", epochs=5), BernoulliRBM(4, n_iter=3)],
    expected_failed_checks=exemptions,
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_a_grid_search_in_other_processes_prefers_the_model_with_enough_experts(bits):
    search = GridSearchCV(
        ProductOfExperts(epochs=100, random_state=0), {"experts": ["bernoulli:1", "bernoulli:8"]}, n_jobs=2, cv=2
    )
    assert search.fit(bits).best_params_ == {"experts": "bernoulli:8"}


def test_each_estimator_works_in_a_searched_pipeline(bits):
    for features, grid in [
        (ProductOfExperts("bernoulli:6", epochs=100, random_state=0), {"productofexperts__rate": [0.01, 0.03]}),
        (BernoulliRBM(6, random_state=0), {"bernoullirbm__n_iter": [10, 20]}),
    ]:
        search = GridSearchCV(make_pipeline(features, LogisticRegression()), grid, cv=2, error_score="raise")
        assert search.fit(bits, np.arange(400) % 4).best_score_ > 0.9
    pipeline = make_pipeline(StandardScaler(), ProductClassifier(random_state=0))
    search = GridSearchCV(pipeline, {"productclassifier__experts": ["gaussian:1", "xca:2"]}, cv=2, error_score="raise")
    assert search.fit(*load_iris(return_X_y=True)).best_score_ > 0.9


def test_features_come_as_a_named_frame_on_request(trees):
    features = ProductOfExperts("bernoulli:2", epochs=1).set_output(transform="pandas").fit_transform(trees)
    assert (list(features), list(features.index)) == (["bernoulli_1", "bernoulli_2"], list(trees.index))


def test_the_rbm_gives_features_as_good_as_scikit_learns():
    X, y = load_digits(return_X_y=True)

    def accuracy(rbm):
        features = rbm(n_components=50, learning_rate=0.06, random_state=0).fit_transform(X / 16)
        return cross_val_score(LogisticRegression(C=100, solver="newton-cg"), features, y, cv=3).mean()

    assert accuracy(BernoulliRBM) >= accuracy(neural_network.BernoulliRBM)


def test_the_rbm_has_scikit_learns_arguments_and_attributes(bits, capsys):
    ours, theirs = (rbm(5, n_iter=2, verbose=1).fit(bits) for rbm in [BernoulliRBM, neural_network.BernoulliRBM])
    assert ours.get_params() == theirs.get_params()
    assert {name: np.shape(value) for name, value in vars(ours).items()} == {
        name: np.shape(value) for name, value in vars(theirs).items()
    }
    assert capsys.readouterr().out.count("[BernoulliRBM] Iteration 2, pseudo-likelihood = -") == 2
    with pytest.warns(ContradivWarning, match="from 0 to 255"):
        assert np.allclose(
            BernoulliRBM(5, random_state=0).fit(255 * bits).components_,
            BernoulliRBM(5, random_state=0).fit(bits).components_,
        )


def test_an_rbm_goes_to_and_from_scikit_learn(bits, tmp_path):
    theirs = neural_network.BernoulliRBM(5, random_state=0).fit(bits)
    ours = ProductOfExperts.from_sklearn(theirs, bits)
    assert np.allclose(ours.score_samples(bits, unnormalized=True), -theirs._free_energy(bits), atol=1e-4)
    assert np.allclose(ours.to_sklearn().transform(bits), theirs.transform(bits), atol=1e-5)
    ours.export(tmp_path / "arrays.npz")
    assert ProductOfExperts.from_sklearn(tmp_path / "arrays.npz", bits).score(bits) == ours.score(bits)
    with pytest.raises(ValueError, match="only one bank of bernoulli"):
        ProductOfExperts("mixture:1x2", epochs=1).fit(bits).to_sklearn()
