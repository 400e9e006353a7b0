"""The library's messages name options as Python's arguments."""

import inspect
import logging
import re

import contradiv
import numpy as np
import pandas as pd
import pytest
from contradiv import ProductClassifier, ProductOfExperts, _native


def raises(message):
    return pytest.raises(ValueError, match=re.escape(message))


def test_every_option_that_the_library_can_mention_is_an_argument():
    functions = [contradiv.read, contradiv.write, contradiv.split]
    for estimator in [ProductOfExperts, ProductClassifier]:
        methods = inspect.getmembers(estimator, inspect.isfunction)
        functions += [estimator, *(method for name, method in methods if not name.startswith("_"))]
    arguments = {name for function in functions for name in inspect.signature(function).parameters}
    assert {"method", "random_state", "n_jobs", "log_z"} <= set(_native.mentioned_arguments()) <= arguments


def test_a_users_text_is_never_taken_for_an_option(bits, tmp_path):
    path = tmp_path / "a --seed 1.csv"
    path.write_text("")
    with raises("a --seed 1.csv: "):
        contradiv.read(path)
    with raises("""`drop`: no column is 'it's --method pcd';"""):
        ProductOfExperts(drop="it's --method pcd").fit(bits)


def test_a_cure_can_be_pasted_into_a_call():
    frame = pd.DataFrame({"it's --rate": ["1.5", "2.5", "3.5"] * 20 + ["many"]})
    with raises(r"use columns={'it\'s --rate': 'categorical'}"):
        ProductOfExperts(epochs=1).fit(frame)


def test_values_are_spelled_as_python_takes_them(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text("a,1,2\n" + "0,1,0\n1,0,1\n" * 5)
    with raises("header=True or header=False"):
        contradiv.read(path)
    path.write_text("a,b,a\n" + "0,1,0\n1,0,1\n" * 5)
    with raises("column 3 repeats the name 'a'; rename it, or use drop=2"):
        ProductOfExperts(epochs=1).fit(path)
    with raises("give image_shape=(HEIGHT, WIDTH)"):
        contradiv.write(tmp_path / "rows.png", np.zeros((2, 3)))


def test_a_checkpoints_options_are_shown_as_arguments(bits, tmp_path):
    options = {"epochs": 5, "checkpoint": tmp_path / "checkpoint", "binarize": "sample", "grey_range": (0, 1)}
    ProductOfExperts("bernoulli:2", time_limit=0, random_state=1, **options).fit(bits)
    saved = "(binarize='sample' grey_range=(0, 1) experts='bernoulli:2' method="
    with raises(f"`random_state` differs from the checkpoint's run {saved}"):
        ProductOfExperts("bernoulli:2", resume=True, random_state=2, **options).fit(bits)


def test_notes_and_findings_name_arguments(bits, caplog):
    with caplog.at_level(logging.INFO, "contradiv"):
        model = ProductOfExperts("bernoulli:2", epochs=0, binarize="threshold", random_state=0).fit(bits)
    assert "made binary by binarize='threshold'" in caplog.text
    assert "options: --binarize threshold --experts bernoulli:2" in caplog.text
    report = model.report(bits)
    assert report.findings[0].endswith("leave out `epochs` and `rate`.")
    assert report.to_dict()["findings"][0]["message"].endswith("leave out --epochs and --rate.")
