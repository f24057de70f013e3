"""Coverage of the whole labelling loop: Youden's own draw, store, weights and analysis, on simulated outputs.

python -m benchmarks.label_loop [--studies 1000] [--only NAME]
"""

import argparse
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from random import Random
from statistics import fmean

from msgspec.structs import replace

from youden.labels.book import LabelBook
from youden.labels.drawing import Drawing
from youden.labels.draws import Draw, Source
from youden.labels.log import Row
from youden.labels.queue import Queue
from youden.labels.store import Store
from youden.labels.strata import marks_of
from youden.project.project import Project
from youden.records.estimates import Estimate
from youden.records.items import Output
from youden.records.report import SystemSummary
from youden.records.verdicts import Grade
from youden.rubrics.rubric import Rubric
from youden.settings.project import ProjectSettings
from youden.settings.rubric import RubricSettings
from youden.stats.analysis.analyse import analyse
from youden.stats.analysis.study import Criterion, Study

CASES = 600
TARGET = 0.94
RATES = {"old": 0.80, "new": 0.86}
# Sensitivity and specificity. The judge is stricter on one system, so that its raw difference misleads.
ERRORS = {"old": (0.94, 0.60), "new": (0.90, 0.78)}
RUBRIC = Rubric("good", RubricSettings(question="Is it good?"))
SETTINGS = ProjectSettings.model_validate(
    {
        "systems": {name: {"outputs": "unused.jsonl"} for name in RATES},
        "evaluations": {
            "e": {"judge": "j", "rubrics": ["good"], "systems": list(RATES), "slices": ["topic"]}
        },
    }
)


class World:
    """Two systems' outputs with their true labels, a judge, and a project's label store."""

    def __init__(self, folder: Path, rng: Random) -> None:
        self.store = Store(Project(folder, SETTINGS))
        self.rng = rng
        self.hardness = [rng.random() for _ in range(CASES)]
        self.outputs: dict[str, dict[tuple[str, str], Output]] = {}
        self.good: dict[str, bool] = {}  # by the output's text
        self.grades: dict[str, Grade] = {}
        self.versions = dict.fromkeys(RATES, 0)
        self.members = 1

    def release(self, *systems: str, runs: int = 1) -> None:
        """New outputs, judged. Half of an output's luck is its case's, so systems and runs fail together."""
        for system in systems:
            self.versions[system] += 1
            self.outputs[system] = {}
            for case, hardness in enumerate(self.hardness):
                for run in [str(number) for number in range(runs)] if runs > 1 else [""]:
                    output = Output(
                        case_id=str(case),
                        system=system,
                        run=run,
                        input=str(case),
                        output=f"{system} {self.versions[system]} {case} {run}",
                        columns={"topic": "hard" if hardness > 0.8 else "usual"},
                    )
                    self.outputs[system][output.case_id, run] = output
                    luck = hardness if self.rng.random() < 0.5 else self.rng.random()
                    self.good[output.output] = luck < RATES[system]
            self.judge(system)

    def judge(self, *systems: str) -> None:
        """Fresh verdicts, as from a new judge with the same error rates."""
        for system in systems:
            sensitivity, specificity = ERRORS[system]
            for output in self.outputs[system].values():
                chance = sensitivity if self.good[output.output] else 1 - specificity
                votes = tuple("pass" if self.rng.random() < chance else "fail" for _ in range(self.members))
                self.grades[output.output] = Grade(
                    criterion=RUBRIC.name,
                    case_id=output.case_id,
                    system=system,
                    run=output.run,
                    verdict="pass" if 2 * votes.count("pass") > len(votes) else "fail",
                    votes=votes if len(votes) > 1 else (),
                )

    def sample(self, cases: int = CASES) -> list[Output]:
        return [o for own in self.outputs.values() for o in own.values() if int(o.case_id) < cases]

    def draw(self, count: int, share: float = 1.0, *, cases: int = CASES, calibration: bool = False) -> None:
        """Draw from the first `cases`, and label `share` of the draw in the order that it is served."""
        book = LabelBook(self.store)
        sources = {name: Source(population=f"{name} {version}") for name, version in self.versions.items()}
        drawing = Drawing(book, sources, self.rng.getrandbits(64))
        outputs = self.sample(cases)
        marks = marks_of(self.grades[output.output] for output in outputs)
        drawing.from_run(RUBRIC, outputs, marks, count, slices=["topic"], with_dev=calibration)
        name = str(len(book.draws))
        dev = drawing.dev_split() if calibration else []
        self.store.add_draw(
            Draw(id=name, at=name, purpose="draw", systems=sources, samples=drawing.samples, dev=dev)
        )
        due = [task for task in Queue(LabelBook(self.store), [RUBRIC]).due("rater") if task.draw.id == name]
        self.store.add_rows(
            [
                Row(
                    format=1,
                    at=name,
                    task=task.id,
                    rater="rater",
                    label="pass" if self.good[task.outputs[0]] else "fail",
                )
                for task in due[: round(share * len(due))]
            ]
        )

    def report(self) -> list[Estimate | None]:
        """The two corrected rates, and their difference."""
        systems = [SystemSummary(name=n, population=f"{n} {version}") for n, version in self.versions.items()]
        references = [
            replace(reference, grades=(self.grades[item.a.output],))
            for item, reference in LabelBook(self.store).references(RUBRIC, systems).entries
        ]
        grades = [self.grades[output.output] for output in self.sample()]
        criterion = Criterion(
            name=RUBRIC.name,
            kind="pointwise",
            classes=RUBRIC.classes,
            grades=grades,
            references=references,
            members=tuple(map(str, range(self.members))) if self.members > 1 else (),
        )
        figures = analyse(Study(systems=tuple(RATES), criteria=(criterion,)))
        return [row.corrected for row in (*figures.rates, *figures.differences) if row.slice is None]


def finished(world: World) -> None:
    world.release(*RATES)
    world.draw(200)


def half_finished(world: World) -> None:
    world.release(*RATES)
    world.draw(200, 0.45)


def repeated(world: World) -> None:
    """The judge changes between two draws, so their strata differ. The first is left unfinished."""
    world.release(*RATES)
    world.draw(200, 0.5)
    world.judge(*RATES)
    world.draw(100)


def calibrated(world: World) -> None:
    world.release(*RATES)
    world.draw(200, calibration=True)
    world.draw(120)


def sample_grown(world: World) -> None:
    world.release(*RATES)
    world.draw(100, cases=CASES // 4)
    world.draw(100)


def one_system_changed(world: World) -> None:
    world.release(*RATES)
    world.draw(100)
    world.release("new")
    world.draw(200, 0.7)


def three_runs(world: World) -> None:
    world.release(*RATES, runs=3)
    world.draw(200)


def panel(world: World) -> None:
    world.members = 3
    finished(world)


DESIGNS = {
    design.__name__.replace("_", "-"): design
    for design in (
        finished,
        half_finished,
        repeated,
        calibrated,
        sample_grown,
        one_system_changed,
        three_runs,
        panel,
    )
}


@dataclass(frozen=True)
class Score:
    coverage: float  # a missing figure counts as a miss
    width: float
    bias: float


def measure(design: Callable[[World], None], studies: int, seed: int = 0) -> tuple[Score, Score]:
    """For the rates, and for the difference."""
    truths = [*RATES.values(), RATES["new"] - RATES["old"]]
    results = []
    for study in range(studies):
        with tempfile.TemporaryDirectory() as folder:
            world = World(Path(folder), Random(f"{seed} {design.__name__} {study}"))
            design(world)
            results.append(list(zip(world.report(), truths, strict=True)))
    return _score([pair for r in results for pair in r[:2]]), _score([r[2] for r in results])


def _score(pairs: list[tuple[Estimate | None, float]]) -> Score:
    given = [(estimate, truth) for estimate, truth in pairs if estimate is not None]
    return Score(
        coverage=sum(estimate.low <= truth <= estimate.high for estimate, truth in given) / len(pairs),
        width=fmean(estimate.high - estimate.low for estimate, _ in given),
        bias=fmean(estimate.value - truth for estimate, truth in given),
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=DESIGNS, action="append")
    arguments = parser.parse_args()
    print("| Design | Rates: coverage | width | bias | Difference: coverage | width | bias |")
    print("|---|---|---|---|---|---|---|")
    worst = 1.0
    for name in arguments.only or DESIGNS:
        scores = measure(DESIGNS[name], arguments.studies, arguments.seed)
        cells = (f"{s.coverage:.1%} | {100 * s.width:.1f} | {100 * s.bias:+.1f}" for s in scores)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
        worst = min(worst, *(score.coverage for score in scores))
    return int(worst < TARGET)


if __name__ == "__main__":
    raise SystemExit(main())
