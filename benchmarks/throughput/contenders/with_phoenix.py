"""arize-phoenix-evals, with its rate limiter opened up."""

import asyncio
import json
from pathlib import Path

import pandas as pd
from phoenix.evals import LLM, async_evaluate_dataframe, create_classifier

job = json.loads(Path("job.json").read_text())
llm = LLM(
    provider="openai",
    model=job["model"],
    base_url=job["url"],
    api_key="none",
    initial_per_second_request_rate=10_000,
)
template = job["question"] + "\n\nInput: {input}\n\nReference: {reference}\n\nAnswer: {output}"
classifier = create_classifier(
    name="correct", prompt_template=template, llm=llm, choices={"pass": 1, "fail": 0}
)
rows = pd.read_json("data/outputs.jsonl", lines=True)
scored = asyncio.run(
    async_evaluate_dataframe(rows, [classifier], concurrency=job["in_flight"], hide_tqdm_bar=True)
)
print(scored["correct_score"].notna().sum())
