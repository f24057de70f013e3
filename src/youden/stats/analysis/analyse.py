"""From a study to its figures: each criterion's, then those across criteria, then the gate."""

from functools import cache

from msgspec import structs

from youden.records.figures import Figures
from youden.stats.analysis.gate.decision import decide
from youden.stats.analysis.joint import joint_rates
from youden.stats.analysis.pointwise import pointwise_figures
from youden.stats.analysis.study import Criterion, Study


def analyse(study: Study) -> Figures:
    @cache
    def figures_at(confidence: float) -> Figures:
        options = study.options.model_copy(update={"confidence": confidence})
        figures = Figures()
        for criterion in study.criteria:
            figures.extend(criterion_figures(structs.replace(study, options=options), criterion))
        return figures

    figures = Figures(joint_rates=joint_rates(study))
    figures.extend(figures_at(study.options.confidence))
    if study.gate is not None:
        figures.gate, findings = decide(study, figures_at)
        figures.findings += findings
    return figures


def criterion_figures(study: Study, criterion: Criterion) -> Figures:
    # Pairs and levels need fitting and resampling code that a binary study should not wait to import.
    if criterion.kind == "pairwise":
        from youden.stats.analysis.graded.pairwise import pairwise_figures

        return pairwise_figures(study, criterion)
    if criterion.kind == "ordinal":
        from youden.stats.analysis.graded.ordinal import ordinal_figures

        return ordinal_figures(study, criterion)
    return pointwise_figures(study, criterion)
