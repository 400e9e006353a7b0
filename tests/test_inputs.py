"""Rows in every kind of container, in and out."""

import tracemalloc

import contradiv
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from contradiv import ProductClassifier, ProductOfExperts


def fitted(X, sample_weight=None, **options):
    return ProductOfExperts(**{"experts": "bernoulli:6", "epochs": 100, "random_state": 0, **options}).fit(
        X, sample_weight=sample_weight
    )


def same(first, second):
    return all(np.array_equal(values, second.arrays()[name]) for name, values in first.arrays().items())


def in_polars(frame):
    kinds = pl.Enum(list(frame.kind.cat.categories))
    columns = {
        name: frame[name].astype(object).where(frame[name].notna(), None).tolist()
        for name in frame.drop(columns="grade")
    }
    return pl.DataFrame(columns, schema_overrides={"kind": kinds, "height": pl.Float32, "site": pl.Categorical})


def test_every_container_of_the_same_numbers_gives_the_same_model(bits, tmp_path):
    np.save(tmp_path / "bits.npy", bits)
    containers = [
        bits.astype(kind) for kind in ["bool", "int8", "int64", "uint64", "float16", "float32", ">f8", "object"]
    ]
    containers += [
        np.asfortranarray(bits),
        bits.repeat(2, axis=1)[:, ::2],
        bits.tolist(),
        pd.DataFrame(bits),
        pl.DataFrame(bits),
    ]
    containers += [scipy.sparse.csr_array(bits), scipy.sparse.coo_matrix(bits), scipy.sparse.lil_array(bits)]
    containers += [tmp_path / "bits.npy", contradiv.read(tmp_path / "bits.npy")]
    expected = fitted(bits, epochs=2)
    for X in containers:
        assert same(fitted(X, epochs=2), expected), type(X)
        assert np.array_equal(expected.score_samples(X), expected.score_samples(bits))


@pytest.mark.parametrize("dtype", [bool, np.float32, np.int64])
def test_python_makes_no_copy_of_an_array(dtype):
    X = (np.random.default_rng(0).random((40_000, 100)) < 0.5).astype(dtype)[::2]
    fitted(X[:10], epochs=1)
    tracemalloc.start()
    fitted(X, epochs=1)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < X.nbytes / 4


def test_a_huge_sparse_matrix_stays_sparse():
    X = scipy.sparse.random_array((100_000, 50_000), density=2e-5, rng=0, data_sampler=lambda size: np.ones(size))
    assert fitted(X, experts="bernoulli:2", epochs=0).n_features_in_ == 50_000


def test_a_frame_keeps_its_names_categories_and_types(trees):
    model = fitted(trees)
    columns = {column["name"]: column for column in model.describe()["columns"]}
    assert columns["kind"]["levels"] == ["oak", "elm", "ash", "yew"]
    assert [columns[name]["kind"] for name in ["grade", "height", "old"]] == ["categorical", "real", "binary"]
    assert list(model.feature_names_in_) == list(trees)
    assert np.array_equal(model.score_samples(trees[list(trees)[::-1]]), model.score_samples(trees))
    assert model.sample(50).dtypes.to_dict() == trees.dtypes.to_dict()
    polars = in_polars(trees)
    assert fitted(polars).sample(50).schema == polars.schema


def test_imputing_changes_only_the_missing_cells(trees):
    gappy = trees.copy()
    for row, name in enumerate(["kind", "site", "grade", "rings", "height"]):
        gappy.loc[gappy.index[row], name] = None
    filled = fitted(trees, experts="mixture:1x6", epochs=30).impute(gappy)
    assert abs(filled.height.iloc[4] - trees.height.iloc[4]) < 4
    filled.loc[filled.index[4], "height"] = trees.height.iloc[4]
    pd.testing.assert_frame_equal(filled, trees)
    assert gappy.isna().sum().sum() == 5
    filled = fitted(in_polars(trees), experts="mixture:1x6", epochs=30).impute(in_polars(gappy))
    assert filled.drop("height").equals(in_polars(trees).drop("height")) and filled.schema == in_polars(trees).schema


def test_given_columns_steer_the_samples(trees):
    drawn = fitted(trees, experts="mixture:1x6", epochs=30).sample_given(pd.DataFrame({"site": ["hill", "plain"]}), 20)
    assert drawn.groupby("site").height.median().round(-1).to_dict() == {"hill": 0, "plain": 20}


def test_nested_lists_and_masks_have_text_and_gaps(bits):
    rows = [["oak", 1.5], ["elm", None], ["oak", 2.5], [None, 0.1], ["elm", 0.7]] * 4
    assert [column["kind"] for column in fitted(rows, epochs=1).describe()["columns"]] == ["categorical", "real"]
    model, masked = fitted(bits), np.ma.masked_array(bits, np.eye(400, 12))
    assert np.array_equal(model.score_samples(masked), model.score_samples(np.where(np.eye(400, 12), np.nan, bits)))


def test_strings_are_text_or_an_alignment():
    text = fitted(["abcabc", "bcabcab", "cab"] * 30, experts="hmm:1x3", epochs=60)
    assert text.impute(["ab?abc"]) == ["abcabc"]
    assert {len(line) for line in text.sample(30)} == {3, 6, 7}
    family = fitted(["MKV-L", "MRI-F", "AKVWL"] * 30, reweight=0.8, epochs=300)
    assert family.impute(["MRX-F"]) == ["MRI-F"]
    assert family.couplings(["MKV-L", "MRI-F"]).dtype.names == ("first", "second", "coupling", "contact_score")
    with pytest.raises(ValueError, match="sequence 1 is ''"):
        text.score(["abc", ""])


def test_weights_of_zero_are_absent_rows(bits):
    assert same(fitted(bits, np.arange(400) >= 200, epochs=2), fitted(bits[200:], epochs=2))
    heavy = fitted(bits, 1 + 20 * (np.arange(400) % 4 == 0))
    assert heavy.score(bits[::4]) > fitted(bits).score(bits[::4]) + 0.5
    assert heavy.score(bits, sample_weight=np.arange(400) % 4 == 0) == pytest.approx(heavy.score(bits[::4]))
    for weights, message in [
        (np.zeros(400), "every weight is zero"),
        (-np.ones(400), "row 1 has the weight -1"),
        ([1], "1 weight"),
    ]:
        with pytest.raises(ValueError, match=message):
            fitted(bits, weights)


def test_prices_give_returns_and_are_split_by_time():
    days = pd.date_range("2020-01-01", periods=200)
    prices = pd.DataFrame(np.exp(np.random.default_rng(0).normal(0, 0.01, (200, 2)).cumsum(axis=0)), days, ["a", "b"])
    train, test = contradiv.split(prices.reset_index())
    assert (train["index"].max(), test["index"].min()) == (days[159], days[160])
    model = fitted(prices, experts="gaussian:1", epochs=None, returns="log")
    assert np.allclose(model.impute(prices), np.log(prices).diff()[1:]) and model.impute(prices).index[0] == days[1]
    assert model.sample(500).std().between(0.008, 0.012).all()


def test_pictures_are_cut_into_patches_and_drawn(tmp_path):
    pictures = np.random.default_rng(0).integers(256, size=(20, 8, 8), dtype=np.uint8)
    model = fitted(pictures, patches=4, epochs=1)
    assert model.transform(pictures).shape == (80, 6)
    contradiv.write(tmp_path / "filters.png", model.filters())
    assert (tmp_path / "filters.png").read_bytes().startswith(b"\x89PNG")


def test_files_are_written_and_read(trees, tmp_path):
    contradiv.write(tmp_path / "trees.parquet", trees)
    table = contradiv.read(tmp_path / "trees.parquet")
    assert (table.shape, table.names) == (trees.shape, list(trees))
    assert (
        table.to_pandas().site.tolist()
        == table.to_polars()["site"].to_list()
        == list(table.to_numpy()[:, 1])
        == trees.site.tolist()
    )


def test_labels_come_back_as_they_were_given(trees, tmp_path):
    X = trees[["height", "old"]]
    for y in [trees.site, trees.grade.astype(int) - 100, trees.rings.astype(float)]:
        model = ProductClassifier("bernoulli:2", epochs=20, random_state=0).fit(X, y)
        assert model.score(X, y) > 0.95 and model.predict(X).dtype == np.unique(y).dtype
        model.save(tmp_path / "model")
        assert np.array_equal(contradiv.load(tmp_path / "model").predict(X), model.predict(X))
    by_column = ProductClassifier("bernoulli:2", epochs=20, label="site").fit(trees[["height", "site"]])
    rows, labels = by_column.sample(60)
    assert rows.height.groupby(labels).median().round(-1).to_dict() == {"hill": 0, "bog": 10, "plain": 20}


def test_errors_are_ordinary_and_name_arguments(bits, tmp_path):
    for options, kind, message in [
        ({"method": "best"}, ValueError, "method: 'best' is not one of cd, pcd"),
        ({"epochs": -1}, ValueError, "epochs cannot be -1"),
        ({"rate": "fast"}, TypeError, "rate cannot be 'fast'"),
        ({"method": "em"}, ValueError, "method='em' is for one mixture.*use method='pcd'"),
        ({"experts": "gaussian:1"}, ValueError, "columns={'NAME': 'real'}"),
        ({"optimizer": "sgd", "rate": 1e9}, RuntimeError, "diverged.*`rate`"),
    ]:
        with pytest.raises(kind, match=message):
            fitted(bits, **options)
    with pytest.raises(FileNotFoundError):
        contradiv.load(tmp_path / "none")
    with pytest.raises(OSError, match="cannot write"):
        fitted(bits, epochs=1).save(tmp_path / "none" / "model")
    with pytest.raises(ValueError, match="row 1, column 1: '7' is neither 0 nor 1"):
        fitted(bits, epochs=1).score(np.full((1, 12), 7))


def test_columns_of_objects_come_back_as_what_they_hold(trees):
    loose = trees.astype({"old": object, "height": object})
    loose.loc[loose.index[::7], ["old", "height"]] = None
    model = fitted(loose)
    filled, samples = model.impute(loose), model.sample(5)
    assert filled["old"].dtype == bool and filled["height"].dtype == float and not filled.isna().any(axis=None)
    assert (samples["old"].dtype.kind, samples["height"].dtype.kind) == ("b", "f")
    assert model.impute(loose.iloc[:1])["height"].dtype == float


def test_a_position_is_never_taken_for_a_name_that_is_a_number(bits):
    frame = pd.DataFrame(bits[:, :3]).assign(last=bits[:, 3])
    names = [column["name"] for column in fitted(frame, drop=[0, -1]).describe()["columns"]]
    assert names == ["1", "2"]
    with pytest.raises(ValueError, match="no column 4"):
        fitted(frame, drop=4)


def test_a_gap_in_the_first_of_some_nested_lists_is_no_category():
    model = fitted([[np.nan, 0], *[["oak", 0], ["elm", 1], ["ash", 1]] * 20])
    assert model.describe()["columns"][0]["levels"] == ["ash", "elm", "oak"]


def test_labels_that_become_one_class_are_named(bits):
    with pytest.warns(contradiv.ContradivWarning, match="Apple.* never be predicted"):
        ProductClassifier("bernoulli:2", epochs=1).fit(bits, ["apple", "apple", "Apple", "pear"] * 100)
