import csv
import subprocess
from pathlib import Path

import pytest

import holdfast
from holdfast import Constraint

ROOT = Path(__file__).parents[2]
BRAKING, SHAPES = ROOT / "examples/braking.onnx", ROOT / "examples/shapes.onnx"
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("program")
    subprocess.run(["go", "build", "-o", f"{folder}/", "./cmd/holdfast"], cwd=ROOT, check=True)
    return str(next(folder.iterdir()))


@pytest.fixture(autouse=True)
def on_path(program, monkeypatch):
    monkeypatch.setenv("HOLDFAST", program)


@pytest.fixture
def shapes():
    with open(ROOT / "examples/shapes.csv") as file:
        rows = [[int(cell) for cell in row] for row in csv.reader(file)]
    return [row[1:] for row in rows], [row[0] for row in rows]


def test_files():
    assert holdfast.verify(BRAKING, ROOT / "examples/brakes_when_close.vnnlib", attack=False).verdict == "unsat"
    with pytest.raises(holdfast.HoldfastError, match="-absent.onnx"):
        holdfast.verify("-absent.onnx", ROOT / "examples/brakes_when_close.vnnlib")


def test_bounds_and_constraints():
    cruises = Constraint([1, -1], ">=")
    assert holdfast.verify(BRAKING, lower=[0, 15], upper=[20, 30], violation=[cruises]).verdict == "unsat"
    found = holdfast.verify(BRAKING, lower=[0, 0], upper=[100, 30], violation=[cruises])
    assert found.verdict == "sat" and found.output[0] >= found.output[1]
    near = Constraint(inputs=[1, -1])
    assert holdfast.verify(BRAKING, lower=[0, 0], upper=[100, 30], violation=[[cruises, near]]).verdict == "unsat"


def test_lists_and_arrays_agree(shapes, tmp_path, program):
    numpy = pytest.importorskip("numpy")
    run = holdfast.robust(SHAPES, *shapes, eps="8/255")
    assert (run.clean_accuracy, run.attacked_accuracy, run.certified_accuracy) == (1, 0.95, 0.95)
    data, labels = numpy.array(shapes[0], dtype=numpy.uint8), numpy.array(shapes[1])
    for _ in range(2):  # the second resumes
        same = holdfast.robust(SHAPES, data, labels, eps=numpy.full(144, 8 / 255), out=tmp_path / "run", proofs=True)
        assert [a.verdict for a in same] == [a.verdict for a in run]
    subprocess.run([program, "check", tmp_path / "run"], check=True)
    for a, b in zip(holdfast.radius(SHAPES, data, labels, count=6), run, strict=False):
        assert a.upper - a.lower <= 0.001 and (a.upper > 8 / 255 or b.verdict == "sat")


def test_module():
    torch = pytest.importorskip("torch")
    torch.manual_seed(1)
    nn = torch.nn
    layers = nn.Conv2d(1, 2, 3), nn.BatchNorm2d(2), nn.ReLU(), nn.Dropout(), nn.Flatten(), nn.Linear(32, 3)
    model = nn.Sequential(*layers)
    x = torch.rand(4, 1, 6, 6)
    run = holdfast.radius(model, x, precision=0.01)
    assert model.training
    for a in run:
        scores = model.eval()(torch.tensor(a.input).reshape(1, 1, 6, 6))[0]
        assert scores[a.adversarial] >= scores[a.label] - 1e-6
    lead = [float(i == run[0].adversarial) - float(i == run[0].label) for i in range(3)]
    near = holdfast.verify(model, lower=x[0] - 1e-4, upper=x[0] + 1e-4, violation=[Constraint(lead, ">=")])
    assert near.verdict == "unsat"
