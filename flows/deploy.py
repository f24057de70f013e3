"""Run this project's schedules on your own Prefect work pool, in place of `youden serve`.

    export PREFECT_API_URL=https://prefect.example.com/api
    prefect work-pool create evals --type process
    python flows/deploy.py evals
    prefect worker start --pool evals

Run it again after changing a schedule, or adding an evaluation or a judge.
"""

import argparse
from pathlib import Path

from youden.errors import YoudenError
from youden.flows import deploy

PROJECT = Path(__file__).resolve().parents[1]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Deploy this project's flows to a work pool.")
    parser.add_argument("pool", help="the work pool's name")
    parser.add_argument("--name", default=PROJECT.name, help="tells this project from the server's others")
    arguments = parser.parse_args()

    # For a process pool whose worker sees this folder. A Docker or Kubernetes pool takes an `image` that has
    # Youden, and a volume for the project: its cache and its labels must outlive each run.
    job_variables = {"working_dir": str(PROJECT)}

    try:
        print("\n".join(deploy(arguments.pool, arguments.name, PROJECT, job_variables)))
    except YoudenError as error:
        parser.exit(error.exit_code, f"{error}\n")
