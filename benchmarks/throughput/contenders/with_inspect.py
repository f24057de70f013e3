"""Inspect AI, scoring stored outputs with `model_graded_qa`."""

import json
from pathlib import Path

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.model import GenerateConfig, ModelOutput, get_model
from inspect_ai.scorer import model_graded_qa
from inspect_ai.solver import solver


@solver
def stored():
    async def solve(state, generate):
        state.output = ModelOutput.from_content("stored", state.metadata["stored"])
        return state

    return solve


job = json.loads(Path("job.json").read_text())
rows = map(json.loads, Path("data/outputs.jsonl").read_text().splitlines())
samples = [
    Sample(input=row["input"], target=row["reference"], metadata={"stored": row["output"]}) for row in rows
]
grader = get_model(
    f"openai-api/loopback/{job['model']}",
    base_url=job["url"],
    api_key="none",
    config=GenerateConfig(max_connections=job["in_flight"]),
)
template = (
    job["question"] + "\n\nInput: {question}\n\nReference: {criterion}\n\nAnswer: {answer}\n\n{instructions}"
)
task = inspect_ai.Task(
    dataset=samples, solver=stored(), scorer=model_graded_qa(template=template, model=grader)
)
[log] = inspect_ai.eval(
    task, model="none", display="none", log_dir="inspect-logs", max_samples=job["in_flight"], ctl_server=False
)
print(log.results.scores[0].scored_samples)
