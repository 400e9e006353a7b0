"""Shows that a change leaves behaviour as it was: run this on the builds before and after it, and diff the outputs.

It trains every family by every method on small made-up files, and gives the models to every command. Each line is a job
and a hash of what it wrote: its file and its standard output, or for "notes" and "refused" its standard error.
Compare builds on one machine, since the last bits of a number can depend on the processor.
"""

import argparse
import hashlib
import math
import random
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

# A model's name, and the arguments that train it. The first is its file of rows.
MODELS = {
    # Every method on an RBM.
    "rbm-cd": "bits.csv --experts bernoulli:6 --epochs 40 --method cd",
    "rbm-pcd": "bits.csv --experts bernoulli:6 --epochs 60 --method pcd --rate 0.05",
    "rbm-pt": "bits.csv --experts bernoulli:6 --epochs 100 --method pt --chains 30 --rate 0.05",
    "rbm-ptt": "bits.csv --experts bernoulli:6 --epochs 600 --method ptt --rate 0.2",
    "rbm-unbiased": "bits.csv --experts bernoulli:4 --epochs 30 --method unbiased-cd",
    "rbm-exact": "bits.csv --experts bernoulli:4 --epochs 40 --method exact",
    "rbm-boost": "bits.csv --experts bernoulli:2 --method boost --chains 300 --batch 100",
    # Samplers, optimizers, penalties and precision.
    "rbm-metropolis": "bits.csv --experts bernoulli:4 --epochs 15 --sampler metropolis",
    "rbm-agreement": "few.csv --experts bernoulli:1 --epochs 10 --sampler agreement --chains 20",
    "rbm-sgd": "bits.csv --experts bernoulli:6 --epochs 30 --optimizer sgd --schedule constant --no-centering",
    "rbm-momentum": "bits.csv --experts bernoulli:6 --epochs 30 --optimizer momentum --schedule cosine --steps 1..4",
    "rbm-penalties": "bits.csv --experts bernoulli:6 --epochs 60 --l1 0.01 --l2 0.01 --rate 0.05",
    "rbm-sparsity": "bits.csv --experts bernoulli:6 --epochs 40 --sparsity 0.05",
    "rbm-valid": "bits.csv --experts bernoulli:6 --epochs 30 --batch 32 --chains 50 --seed 7 --valid test-bits.csv",
    "wide": "wide.csv --experts bernoulli:40 --epochs 40 --rate 0.02",
    "wide-cd": "wide.csv --experts bernoulli:40 --epochs 20 --method cd --steps 3",
    "wide-f32": "wide.csv --experts bernoulli:40 --epochs 40 --rate 0.02 --precision f32",
    "wide-pt": "wide.csv --experts bernoulli:40 --epochs 15 --method pt --chains 30",
    "wide-ptt": "wide.csv --experts bernoulli:40 --epochs 400 --method ptt --rate 0.05",
    # Kinds of column and of cell.
    "holes": "holes-bits.csv --experts bernoulli:5 --epochs 30",
    "holes-cd": "holes-bits.csv --experts bernoulli:5 --epochs 30 --method cd",
    "holes-exact": "holes-bits.csv --experts bernoulli:3 --epochs 20 --method exact",
    "holes-wide": "holes-wide.csv --experts bernoulli:40 --epochs 10",
    "holes-mixed": "holes-mixed.csv --experts bernoulli:3 --epochs 20 --columns cones=count --method pcd",
    "holes-em": "holes-mixed.csv --experts mixture:1x3 --epochs 15 --columns cones=count",
    "holes-gaussian": "holes-reals.csv --experts gaussian:1",
    "holes-student-t": "holes-reals.csv --experts student-t:4 --epochs 15",
    "grey-soft": "grey.csv --experts bernoulli:5 --epochs 30 --binarize soft",
    "grey-sample": "grey.csv --experts bernoulli:5 --epochs 30 --binarize sample --grey-range 0..255",
    "grey-threshold": "grey.csv --experts drelu:2 --epochs 20 --binarize threshold",
    "sparse": "bits.libsvm --experts bernoulli:5 --epochs 20",
    "counts": "counts.csv --experts bernoulli:4 --epochs 20",
    "mixed": "mixed.csv --experts bernoulli:4 --epochs 40 --columns cones=count --weights weight",
    "mixed-pcd": "mixed.csv --experts bernoulli:4 --epochs 30 --columns cones=count --weights weight --method pcd",
    "mixed-pt": "mixed.csv --experts bernoulli:3 --epochs 15 --drop weight --method pt --chains 20",
    "mixed-ptt": "mixed.csv --experts bernoulli:3 --epochs 200 --drop weight --method ptt --rate 0.2",
    "mixed-hmc": "mixed.csv --experts bernoulli:3 --epochs 15 --drop weight --method cd --sampler hmc",
    "alignment": "family.fasta --experts bernoulli:8 --epochs 40 --reweight 0.8",
    "alignment-drelu": "family.fasta --experts drelu:3 --epochs 30 --reweight 0.8 --sparsity 0.1",
    "alignment-hmm": "family.fasta --experts hmm:2x2 --experts bernoulli:2 --epochs 15",
    "alignment-boost": "family.fasta --experts hmm:1x3 --method boost --chains 200 --valid family.fasta --batch 50",
    "dependent": "dependent.csv --experts student-t:3 --epochs 30",
    "remove-mean": "reals.csv --experts gaussian:1 --remove-mean",
    "returns": "prices.csv --experts xca:1 --returns percent-log",
    # Classes.
    "classes": "mixed.csv --experts bernoulli:3 --epochs 30 --label tree --drop weight",
    "classes-bits": "bits.csv --experts bernoulli:4 --epochs 30 --labels labels.csv",
    "classes-gaussian": "reals.csv --experts gaussian:1 --epochs 20 --labels labels.csv",
    "classes-text": "words.lines --experts hmm:2x2 --epochs 8 --labels labels.csv",
    # The other families.
    "drelu": "bits.csv --experts drelu:3 --epochs 40 --rate 0.05",
    "drelu-pt": "bits.csv --experts drelu:2 --epochs 15 --method pt --chains 20",
    "drelu-exact": "few.csv --experts drelu:2 --epochs 20 --method exact",
    "drelu-boost": "few.csv --experts drelu:1 --method boost --chains 100 --batch 50",
    "mixture-em": "mixed.csv --experts mixture:1x3 --epochs 20 --columns cones=count --weights weight",
    "mixture-pcd": "bits.csv --experts mixture:2x3 --epochs 30 --l2 0.01",
    "mixture-exact": "mixed.csv --experts mixture:2x2 --epochs 20 --drop weight --method exact",
    "mixture-boost": "bits.csv --experts mixture:2x2 --method boost --chains 200 --batch 50 --valid test-bits.csv",
    "gaussian": "reals.csv --experts gaussian:1",
    "gaussian-cd": "reals.csv --experts gaussian:1 --epochs 10 --method cd --sampler gibbs",
    "xca": "reals.csv --experts xca:2",
    "xca-pcd": "reals.csv --experts xca:2 --epochs 10 --method pcd",
    "logistic": "reals.csv --experts logistic:4 --epochs 50",
    "logistic-over": "reals.csv --experts logistic:6 --epochs 15 --method cd",
    "student-t": "reals.csv --experts student-t:2 --epochs 50",
    "student-t-over": "reals.csv --experts student-t:7 --epochs 20",
    "student-t-gibbs": "reals.csv --experts student-t:6 --epochs 10 --sampler gibbs",
    "student-t-pt": "reals.csv --experts student-t:5 --epochs 5 --method pt --chains 20",
    "unigauss": "reals.csv --experts unigauss:3 --epochs 30",
    "unigauss-cd": "reals.csv --experts unigauss:4 --epochs 20 --method cd",
    "unigauss-metropolis": "reals.csv --experts unigauss:2 --epochs 10 --method pcd --sampler metropolis",
    # Products of families.
    "product-bits": "bits.csv --experts bernoulli:3 --experts drelu:1 --experts mixture:1x2 --epochs 20",
    "product-mixed": "mixed.csv --experts student-t:2 --experts bernoulli:2 --epochs 15 --drop weight --method pcd",
    "product-box": "reals.csv --experts unigauss:2 --experts drelu:1 --epochs 10 --method pcd",
    "product-plane": "plane.csv --experts logistic:3 --experts mixture:1x2 --epochs 3 --method exact",
    # Lines of text.
    "text-cd": "words.lines --experts hmm:3x2 --epochs 15",
    "text-pcd": "words.lines --experts hmm:2x3 --epochs 10 --method pcd --chains 40",
    "text-pt": "words.lines --experts hmm:2x2 --epochs 8 --method pt --chains 20",
    "text-exact": "words.lines --experts hmm:2x2 --epochs 15 --method exact",
    "text-em": "words.lines --experts hmm:1x4 --epochs 15",
    "text-many": "words.lines --experts hmm:7x3 --epochs 5",
    "text-hidden": "holes-words.lines --experts hmm:2x2 --epochs 10 --missing ?",
    "text-hidden-pcd": "holes-words.lines --experts hmm:2x2 --epochs 5 --missing ? --method pcd",
    "text-hidden-em": "holes-words.lines --experts hmm:1x3 --epochs 10 --missing ?",
    "text-positions": "words.lines --experts bernoulli:5 --epochs 20",
    # Open settings.
    "search": "bits.csv --effort quick",
    "search-nothing": "few.csv --effort quick",
    "search-valid": "bits.csv --effort quick --valid test-bits.csv",
    "search-mixed": "holes-mixed.csv --effort quick --columns cones=count --weights weight --experts mixture:1x2",
    "search-reals": "reals.csv --effort quick",
    "defaults-text": "words.lines --effort quick --experts hmm:2x2",
    "defaults-classes": "bits.csv --effort quick --labels labels.csv",
    "too-few-to-search": "tiny.csv",
}
RESUMED = ("rbm-pcd", "rbm-pt", "rbm-ptt", "rbm-boost", "wide", "classes", "student-t-over", "text-pcd", "search")

# In these, ROWS stands for test rows like the model's, and HOLES for some of them with missing cells.
ANNEALING = "--log-z ais --temperatures 30 --chains 24"
USES = {
    "info": "info MODEL --json",
    "info-text": "info MODEL",
    "eval": "eval MODEL ROWS --json",
    "eval-text": "eval MODEL ROWS",
    "eval-holes": "eval MODEL HOLES --json",
    "ais": f"eval MODEL ROWS --json {ANNEALING}",
    "ais-f32": f"eval MODEL ROWS --json {ANNEALING} --precision f32",
    "score": "score MODEL ROWS -o out.csv",
    "unnormalized": "score MODEL ROWS -o out.csv --unnormalized",
    "sample": "sample MODEL -n 20 -o out.csv",
    "steps": "sample MODEL -n 20 --steps 12 -o out.csv",
    "metropolis": "sample MODEL -n 10 --steps 6 --sampler metropolis -o out.csv",
    "agreement": "sample MODEL -n 10 --sampler agreement -o out.csv",
    "given": "sample MODEL -n 2 --given HOLES -o out.csv",
    "from": "sample MODEL --from ROWS --steps 2 -o out.csv",
    "fill": "fill MODEL HOLES -o out.csv",
    "features": "features MODEL ROWS -o out.csv",
    "predict": "predict MODEL ROWS -o out.csv",
    "couplings": "couplings MODEL ROWS -o out.csv",
    "export": "export MODEL -o out.npz",
    "picture": "export MODEL -o out.png --image-shape 2x2",
    "report": "report MODEL ROWS -o out.html --json --samples 100 --steps 12",
    "report-ais": f"report MODEL ROWS -o out.html --json --samples 100 --steps 12 {ANNEALING} --train TRAIN",
}
CHAINED = "info ais unnormalized steps from features"
SUMMED = f"{CHAINED} eval eval-holes score sample given fill"
USED = {
    "rbm-pcd": f"{SUMMED} info-text eval-text metropolis couplings export report",
    "rbm-ptt": "info ais steps report-ais",
    "rbm-agreement": "agreement",
    "rbm-boost": "info eval",
    "wide": f"{CHAINED} ais-f32 sample given fill couplings report-ais",
    "wide-ptt": "ais steps",
    "grey-soft": "eval score sample features",
    "counts": "eval sample fill",
    "mixed": f"{SUMMED} info-text export report",
    "alignment": f"{SUMMED} couplings report",
    "alignment-drelu": f"{CHAINED} couplings",
    "alignment-hmm": f"{CHAINED} fill couplings",
    "dependent": f"{SUMMED} export",
    "returns": "info eval sample features",
    "classes": "info info-text eval eval-holes ais score sample steps from given fill features predict export report",
    "classes-bits": "predict eval",
    "classes-text": "predict eval sample",
    "drelu": f"{SUMMED} couplings export",
    "mixture-em": f"{SUMMED} export report",
    "mixture-pcd": f"{CHAINED} eval sample fill couplings",
    "gaussian": f"{SUMMED} export",
    "xca": f"{SUMMED} export",
    "logistic": f"{SUMMED} export",
    "student-t": f"{SUMMED} export picture report",
    "student-t-over": CHAINED,
    "unigauss": f"{SUMMED} export report",
    "product-bits": f"{SUMMED} metropolis",
    "product-mixed": CHAINED,
    "product-plane": "eval sample",
    "text-cd": f"{SUMMED} info-text eval-text export report",
    "text-em": "eval sample fill",
    "text-exact": "eval score sample features",
    "text-many": CHAINED,
    "text-positions": "eval score sample features",
    "search": "info",
}

TRAIN = "train -o out.safetensors"
REFUSED = {
    "no-file": f"{TRAIN} absent.csv",
    "ragged": f"{TRAIN} ragged.csv",
    "family": f"{TRAIN} bits.csv --experts nonesuch:3",
    "column": f"{TRAIN} bits.csv --drop nonesuch",
    "rate": f"{TRAIN} bits.csv --epochs 5 --rate -1",
    "batch": f"{TRAIN} bits.csv --epochs 5 --batch 0",
    "em": f"{TRAIN} bits.csv --experts bernoulli:3 --method em",
    "exact": f"{TRAIN} wide.csv --experts bernoulli:40 --method exact",
    "unbiased": f"{TRAIN} bits.csv --experts drelu:2 --method unbiased-cd",
    "boost": f"{TRAIN} reals.csv --experts student-t:2 --method boost",
    "boost-text": f"{TRAIN} words.lines --experts hmm:2x2 --method boost",
    "ptt-text": f"{TRAIN} words.lines --experts hmm:2x2 --method ptt",
    "ptt-whitened": f"{TRAIN} reals.csv --experts student-t:2 --method ptt",
    "hmc": f"{TRAIN} bits.csv --experts bernoulli:3 --sampler hmc",
    "gibbs": f"{TRAIN} reals.csv --experts logistic:6 --method cd --sampler gibbs",
    "metropolis-text": f"{TRAIN} words.lines --experts hmm:2x2 --sampler metropolis",
    "drelu-reals": f"{TRAIN} reals.csv --experts drelu:2",
    "student-t-bits": f"{TRAIN} bits.csv --experts student-t:2",
    "hmm-reals": f"{TRAIN} reals.csv --experts hmm:2x2",
    "gpu": f"{TRAIN} bits.csv --experts drelu:2 --epochs 5 --device gpu",
    "diverged": f"{TRAIN} reals.csv --experts bernoulli:3 --method cd --epochs 30 --optimizer sgd --rate 1e6",
    "overwrite": "train bits.csv -o bits.csv",
    "not-a-model": "info bits.csv",
    "other-columns": "eval rbm-pcd.model reals.csv",
    "no-classes": "predict rbm-pcd.model bits.csv -o out.csv",
    "unnormalized": "score classes.model mixed.csv -o out.csv --unnormalized",
    "category": "fill text-positions.model holes-words.lines -o out.csv",
    "quadrature": "eval rbm-pcd.model bits.csv --log-z quadrature",
    "log-z": "eval wide.model wide.csv --log-z exact",
    "couplings": "couplings gaussian.model reals.csv -o out.csv",
    "agreement": "sample gaussian.model -n 5 --sampler agreement -o out.csv",
}

# A slow run logs these.
PROGRESS = re.compile(rb"^.*: \d+%\n", re.MULTILINE)
Rows = list[list[object]]


def make_files(folder: Path) -> None:
    """For each kind of data: training rows, test rows, and both again with missing cells."""
    source = random.Random(0)
    draw = source.random  # The one method whose numbers every Python promises to keep.

    def normal() -> float:
        return math.sqrt(-2 * math.log(1 - draw())) * math.cos(2 * math.pi * draw())

    def pick(symbols: str) -> str:
        return symbols[int(draw() * len(symbols))]

    def bits(group: int, width: int) -> list[object]:
        return [int((column % 3 == group) != (draw() < 0.1)) for column in range(width)]

    def reals(group: int) -> list[float]:
        a, b, c, d = (normal() * math.exp(normal() / 2) for _ in range(4))
        return [round(value, 3) for value in (a + group, a + b, b - c / 2, 3 * d + c + 10)]

    def dependent(group: int) -> list[object]:
        a, b, c, _ = reals(group)
        return [a, b, round(a - 2 * b + 1, 3), c]

    def mixed(group: int) -> list[object]:
        tree = ("oak", "ash", "elm")[group]
        cones = int(-(1 + 2 * group) * math.log(1 - draw()))
        soil = ("clay", "sand", "loam")[group if draw() < 0.7 else int(3 * draw())]
        return [tree, soil, int(draw() < 0.2 + 0.3 * group), cones, *reals(group)[:2], round(0.5 + draw(), 2)]

    def word(group: int) -> str:
        return "".join(pick(("bd", "dk", "kb")[group]) + pick("aao") for _ in range(1 + int(4 * draw())))

    def sequence(group: int) -> str:
        return "".join(base if draw() < 0.8 else pick("ACGT-") for base in ("ACGTACGT", "AGGTTCGA", "CCGAACTT")[group])

    def write(name: str, lines: Iterable[str]) -> None:
        (folder / name).write_text("".join(f"{line}\n" for line in lines))

    def hide(cells: Iterable[object], mark: str) -> list[str]:
        return [mark if draw() < 0.2 else str(cell) for cell in cells]

    for prefix, count, with_holes in (("", 180, 180), ("test-", 30, 6)):
        groups = [row % 3 for row in range(count)]
        tables: dict[str, Rows] = {
            "bits": [bits(group, 12) for group in groups],
            "few": [bits(group, 5) for group in groups[:48]],
            "tiny": [bits(group, 4) for group in groups[:9]],
            "wide": [bits(group, 70) for group in groups],
            "grey": [[int(150 * (column % 3 == group) + 105 * draw()) for column in range(9)] for group in groups],
            "counts": [
                [int(draw() ** 4 * (2 + 4 * (column % 3 == group))) for column in range(33)] for group in groups
            ],
            "reals": [[*reals(group)] for group in groups],
            "plane": [[*reals(group)[:2]] for group in groups],
            "dependent": [dependent(group) for group in groups],
            "prices": [[round(100 + row / 9 + value, 3) for value in reals(0)] for row in range(count)],
            "mixed": [mixed(group) for group in groups],
        }
        for name, rows in tables.items():
            header = ",".join(f"c{column}" for column in range(len(rows[0])))
            kept = len(rows[0])
            if name == "mixed":
                header, kept = "tree,soil,tall,cones,height,girth,weight", kept - 1
            holes = [[*hide(row[:kept], "NA"), *row[kept:]] for row in rows[:with_holes]]
            write(f"{prefix}{name}.csv", [header, *(",".join(map(str, row)) for row in rows)])
            write(f"{prefix}holes-{name}.csv", [header, *(",".join(map(str, row)) for row in holes)])
        words, family = [word(group) for group in groups], [sequence(group) for group in groups]
        write(f"{prefix}words.lines", words)
        write(f"{prefix}holes-words.lines", ("".join(hide(line, "?")) for line in words[:with_holes]))
        write(f"{prefix}family.fasta", (f">s{row}\n{line}" for row, line in enumerate(family)))
        damaged = ("".join(hide(line, "N")) for line in family[:with_holes])
        write(f"{prefix}holes-family.fasta", (f">s{row}\n{line}" for row, line in enumerate(damaged)))
        ones = (" ".join(f"{column + 1}:1" for column, bit in enumerate(row) if bit) for row in tables["bits"])
        write(f"{prefix}bits.libsvm", (f"0 {row}" for row in ones))
        write(f"{prefix}labels.csv", (("oak", "ash", "elm")[group] for group in groups))
    write("ragged.csv", ["a,b,c", "0,1,0", "1,0,1,1,0", "0,0,1"])


@dataclass
class Result:
    """What a command did."""

    status: int
    output: bytes
    notes: bytes


class Runner:
    """Runs the command in a folder. A model is trained when a job first needs it."""

    def __init__(self, binary: Path, folder: Path) -> None:
        self.binary, self.folder = binary, folder
        self.trained: dict[str, Result] = {}

    def train(self, model: str) -> Result:
        if model not in self.trained:
            self.trained[model] = self.call(f"train {MODELS[model]} --json -o {model}.model".split())
        return self.trained[model]

    def run(self, command: str) -> Result:
        for model in re.findall(r"(\S+)\.model", command):
            self.train(model)
        for earlier in self.folder.glob("out.*"):
            earlier.unlink()
        return self.call(command.split())

    def resume(self, model: str) -> Result:
        """Goes on from the checkpoint of a run that stopped at once."""
        arguments = f"train {MODELS[model]} --json -o {model}.resumed".split()
        stopped = self.call([*arguments, "--time-limit", "0s"])
        checkpoint = self.folder / f"{model}.resumed.checkpoint"
        saved = checkpoint.read_bytes() if checkpoint.exists() else b""
        resumed = self.call([*arguments, "--resume"])
        return Result(stopped.status or resumed.status, saved + resumed.output, stopped.notes + resumed.notes)

    def call(self, arguments: list[str]) -> Result:
        done = subprocess.run([self.binary, *arguments, "--threads", "1"], cwd=self.folder, capture_output=True)
        output = done.stdout
        if done.returncode == 0 and "-o" in arguments:
            output += (self.folder / arguments[arguments.index("-o") + 1]).read_bytes()
        return Result(done.returncode, output, PROGRESS.sub(b"", done.stderr))


def results(runner: Runner, only: str) -> Iterator[tuple[str, Result]]:
    for model, arguments in MODELS.items():
        if only in f"{model}/train":
            yield f"{model}/train", runner.train(model)
        if model in RESUMED and only in f"{model}/resume":
            yield f"{model}/resume", runner.resume(model)
        rows = arguments.split()[0]
        names = {"MODEL": f"{model}.model", "TRAIN": rows, "ROWS": f"test-{rows}", "HOLES": f"test-holes-{rows}"}
        for use in USED.get(model, "").split():
            if only in f"{model}/{use}":
                yield f"{model}/{use}", runner.run(" ".join(names.get(word, word) for word in USES[use].split()))
    for name, command in REFUSED.items():
        if only in f"refused/{name}":
            yield f"refused/{name}", runner.run(command)


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:12]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="the contradiv command")
    parser.add_argument("--only", default="", metavar="SUBSTRING", help="run only the jobs with this in their names")
    parser.add_argument("--notes", action="store_true", help="print each job's standard error too, to see what changed")
    options = parser.parse_args()
    binary = shutil.which(options.binary) or parser.error(f"cannot run {options.binary}")
    ran, wrong = 0, []
    with tempfile.TemporaryDirectory() as folder:
        make_files(Path(folder))
        for name, result in results(Runner(Path(binary).absolute(), Path(folder)), options.only):
            ran += 1
            if name.startswith("refused/") != (result.status != 0):
                wrong.append(f"{name} ended with status {result.status}: {result.notes.decode().strip()}")
            if result.status:
                print(name, digest(result.notes), f"status {result.status}", flush=True)
            else:
                print(name, digest(result.output), flush=True)
                if result.notes:
                    print(f"{name}/notes", digest(result.notes), flush=True)
            if options.notes:
                print(*(f"    {line}\n" for line in result.notes.decode().splitlines()), sep="", end="")
    if wrong or not ran:
        sys.exit("\n".join(wrong) or f"no job has {options.only} in its name")


if __name__ == "__main__":
    main()
