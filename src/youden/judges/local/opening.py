"""From a judge's file to the local judge that it describes."""

from youden.cache.store import VerdictCache
from youden.judges.asks import Answerer
from youden.judges.local.checks import Check
from youden.judges.local.python import PythonJudge
from youden.judges.local.recorded import Recorded
from youden.judges.local.simulated import Simulated
from youden.project.project import Judge, Project
from youden.settings.judge import CheckSettings, PythonSettings, RecordedSettings, SimulatedSettings


def open_local(project: Project, judge: Judge, cache: VerdictCache) -> Answerer:
    match judge.settings:
        case RecordedSettings() as settings:
            return Recorded(project, judge, settings, cache)
        case SimulatedSettings() as settings:
            return Simulated(project, judge, settings, cache)
        case PythonSettings() as settings:
            return PythonJudge(project, judge, settings, cache)
        case CheckSettings() as settings:
            return Check(project, judge, settings)
    raise TypeError(f"{judge.settings.provider} is not a local provider")
