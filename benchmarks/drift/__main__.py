"""False alarms in quiet years, and how often a 20-point loss of specificity is found in its month.

python -m benchmarks.drift [--years 200]
"""

import argparse
from collections import Counter

from benchmarks.drift.years import TEMPERS, Setting, Year

QUIET = [Setting("steady"), Setting("noisy"), Setting("random"), Setting("noisy", by_verdict=True)]
SIZES = {
    "2 systems, 3 criteria, 180 failures": {},
    "1 system, 1 criterion, 60 failures": {"systems": 1, "criteria": 1, "labels": 400},
    "1 system, 1 criterion, 30 failures": {"systems": 1, "criteria": 1},
}


def quiet(years):
    print("| Judge | First labels | False-alarm years | Nightly | Monthly | Fresh labels | Calls a year |")
    print("|---|---|---|---|---|---|---|")
    for setting in QUIET:
        lives = [Year(setting, seed) for seed in range(years)]
        alarms = [year.first_alarm() for year in lives]
        causes = Counter(alarm[1] for alarm in alarms if alarm)
        calls = [year.calls for year, alarm in zip(lives, alarms, strict=True) if not alarm]
        shares = [causes.total(), *(causes[cause] for cause in ("nightly", "monthly", "labels"))]
        cells = [setting.temper, "by verdict" if setting.by_verdict else "random"]
        cells += [*(f"{count / years:.1%}" for count in shares), f"{sum(calls) / len(calls):,.0f}"]
        print(f"| {' | '.join(cells)} |", flush=True)


def loss(years):
    print("\n| Labels | Judge | Found in month 7 | Found in month 1 |\n|---|---|---|---|")
    for name, size in SIZES.items():
        for temper in TEMPERS:
            setting = Setting(temper, monthly=0, **size)
            found = [
                sum(
                    Year(setting, seed).first_alarm(0.20, month, False) == (month, "monthly")
                    for seed in range(years)
                )
                for month in (7, 1)
            ]
            print(f"| {name} | {temper} | {found[0] / years:.0%} | {found[1] / years:.0%} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--years", type=int, default=200)
    count = parser.parse_args().years
    quiet(count)
    loss(count)
