"""Training from Python: against the command, in pieces, and among threads, signals and processes."""

import html
import multiprocessing
import pickle
import signal
import threading

import numpy as np
import pytest
from contradiv import ContradivWarning, ProductClassifier, ProductOfExperts, load
from sklearn.base import clone

ENDLESS = 10**9


def bytes_of(model, folder):
    model.save(folder / "saved")
    return (folder / "saved").read_bytes()


def rbm(**options):
    return ProductOfExperts(**{"experts": "bernoulli:6", "epochs": 100, "random_state": 3, **options})


@pytest.mark.parametrize(
    ("options", "arguments"),
    [
        (
            "--experts bernoulli:3 --experts mixture:1x2 --epochs 5 --steps 1..3 --no-centering "
            "--drop site --columns rings=count",
            {
                "experts": ["bernoulli:3", "mixture:1x2"],
                "epochs": 5,
                "steps": "1..3",
                "no_centering": True,
                "drop": "site",
                "columns": {"rings": "count"},
            },
        ),
        ("--experts mixture:1x3 --effort quick", {"experts": "mixture:1x3", "effort": "quick"}),
    ],
)
def test_one_seed_gives_the_commands_file_and_results(options, arguments, trees, command, tmp_path):
    frame = trees[["site", "rings"]].assign(height=trees.height.astype(float))
    frame.to_csv(tmp_path / "trees.csv", index=False)
    command.json(f"train trees.csv -o model --seed 5 {options}")
    model = ProductOfExperts(**arguments, random_state=5).fit(frame)
    assert bytes_of(model, tmp_path) == (tmp_path / "model").read_bytes()
    assert model.evaluate(frame) == command.json("eval model trees.csv")
    assert model.describe() == command.json("info model")
    for again in [ProductOfExperts(**model.options_), clone(load(tmp_path / "model"))]:
        assert bytes_of(again.fit(frame), tmp_path) == (tmp_path / "model").read_bytes()


def test_a_row_scores_the_same_alone_in_a_batch_and_reloaded(bits, tmp_path):
    model = rbm(experts="bernoulli:40").fit(bits)
    scores = model.score_samples(bits)
    model.save(tmp_path / "model")
    for other in [model, load(tmp_path / "model"), pickle.loads(pickle.dumps(model))]:
        assert other.score_samples(bits[7:8]) == scores[7]
    assert model.score(bits) == pytest.approx(scores.mean())
    model.arrays()["components_"][:] = 0
    assert np.array_equal(model.score_samples(bits), scores)


def test_a_doubtful_log_z_warns_at_the_callers_line(bits):
    with pytest.warns(ContradivWarning, match="not reliable.*temperatures=10") as caught:
        assert not rbm().fit(bits).evaluate(bits, log_z="ais", temperatures=1).reliable
    assert caught[0].filename == __file__


@pytest.mark.parametrize("options", [{}, {"method": "pt"}, {"experts": ["bernoulli:2", "mixture:1x2"]}])
def test_two_pieces_equal_one_pass_even_across_a_pickle(options, bits):
    start = rbm(batch=20, **options).partial_fit(bits[200:])
    whole, pieces = (pickle.loads(pickle.dumps(start)) for _ in range(2))
    whole.partial_fit(bits[:200])
    pieces = pickle.loads(pickle.dumps(pieces.partial_fit(bits[:100]))).partial_fit(bits[100:200])
    start.partial_fit(bits[:200])
    for name, values in whole.arrays().items():
        assert np.array_equal(values, pieces.arrays()[name]) and np.array_equal(values, start.arrays()[name])


def test_pieces_learn_and_go_on_from_a_saved_model(bits, tmp_path):
    rbm(epochs=1).fit(bits).save(tmp_path / "model")
    model, classifier, labels = (
        load(tmp_path / "model"),
        ProductClassifier("bernoulli:2", random_state=0),
        np.arange(40) % 4,
    )
    before = model.score(bits)
    for piece in np.split(bits, 10) * 20:
        model.partial_fit(piece)
    for piece in np.split(bits, 10):
        classifier.partial_fit(piece, labels, classes=range(4))
    assert model.score(bits) > before + 0.5 and classifier.score(bits, np.arange(400) % 4) > 0.9
    with pytest.raises(ValueError, match="'9' is none of the model's classes"):
        classifier.partial_fit(bits[:2], [0, 9])


def test_callbacks_see_each_epoch_and_can_stop_the_run(bits):
    scores = []
    model = rbm().fit(
        bits, callbacks=[lambda epoch: scores.append(epoch.model.score(bits)), lambda epoch: epoch.done == 60]
    )
    assert (len(scores), model.stop_, model.score(bits)) == (60, "interrupted", scores[-1])
    assert scores[-1] > scores[0] + 0.5
    with pytest.raises(ZeroDivisionError):
        rbm(epochs=ENDLESS).fit(bits, callbacks=lambda epoch: 1 / 0)


def test_ctrl_c_from_another_thread_leaves_a_model_that_resumes(bits, tmp_path):
    checkpoint = tmp_path / "checkpoint"

    # This thread can see the checkpoint only if training has let go of the GIL.
    def interrupt():
        while not checkpoint.exists():
            threading.Event().wait(0.01)
        signal.raise_signal(signal.SIGINT)

    # A job that a shell has put in the background starts with Ctrl-C ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt, daemon=True).start()
    model = rbm(epochs=ENDLESS, schedule="constant", checkpoint=checkpoint, checkpoint_every="200ms", time_limit=60)
    with pytest.warns(ContradivWarning, match="interrupted"):
        model.fit(bits)
    assert model.stop_ == "interrupted" and model.transform(bits).shape == (400, 6)
    epochs = model.describe()["history"][0]["updates"] // 4 + 5
    resumed = model.set_params(epochs=epochs, resume=True).fit(bits)
    assert np.array_equal(resumed.transform(bits), rbm(epochs=epochs, schedule="constant").fit(bits).transform(bits))


def test_progress_and_notes_are_shown_on_request(bits, capsys):
    assert rbm(epochs=ENDLESS, time_limit=0.3, verbose=True, valid=bits).fit(bits).valid_.rows == 400
    shown = capsys.readouterr().err
    assert "400 rows; columns: 12 binary" in shown and "training   0%" in shown
    assert rbm(epochs=ENDLESS, time_limit=0.1).fit(bits).stop_ == "time-limit"
    assert capsys.readouterr().err == ""


def score_of_a_new_model(bits):
    return rbm(n_jobs=2).fit(bits).score(bits)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_training_works_after_a_fork(bits):
    expected = score_of_a_new_model(bits)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(score_of_a_new_model, [bits]).get(timeout=120) == expected


def test_a_notebook_gets_the_whole_report_in_a_frame(bits):
    report = rbm(epochs=0).fit(bits).report(bits, train=bits[:100])
    assert report.verdict == "bad" and report.findings[0] in repr(report)
    assert html.unescape(report._repr_html_().split('srcdoc="')[1].split('"')[0]) == report.to_html()
