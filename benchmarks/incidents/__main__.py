"""`python -m benchmarks.incidents [FEED...]`"""

import argparse
from collections import Counter
from pathlib import Path

from benchmarks.incidents.faults import faults_of
from benchmarks.incidents.feeds import FEEDS, Feed
from benchmarks.incidents.monitors import WINDOW, Product, ThreeSigma
from benchmarks.tables import SHARED_DATA

JUDGED_DAYS = 120
LEAST_HISTORY = 14


def trial(feed: Feed, tries: int, sensitivity: str = "normal", show=lambda line: None) -> Counter:
    """Each incident is planted alone, on `tries` days where the product was otherwise quiet."""
    days = feed.days(JUDGED_DAYS + WINDOW)
    dates = list(days)
    judged = dates[max(LEAST_HISTORY, len(dates) - JUDGED_DAYS) :]
    product, plain = Product(days, sensitivity), ThreeSigma(days)
    counts, quiet, plain_untouched = Counter(days=len(judged)), [], {}
    for date in judged:
        alarms = product.alarms(date, days[date], untouched=True)
        plain_untouched[date] = plain.alarms(date, days[date])
        counts.update(alarming=bool(alarms), plain_alarming=bool(plain_untouched[date]))
        if alarms:
            show(f"untouched {date}: {alarms[0].text}")
        else:
            quiet.append(date)
    for number, fault in enumerate(faults_of(feed)):
        for attempt in range(tries):
            date = quiet[(number * 5 + attempt * 37) % len(quiet)]
            broken = fault.edit(days[dates[dates.index(date) - fault.of_the_day_before]])
            alarms = product.alarms(date, broken)
            named = any(map(fault.is_named_by, alarms[:3]))
            noticed = plain.alarms(date, broken) - plain_untouched[date]
            counts.update(planted=1, caught=bool(alarms), named=named, single=len(alarms) == 1)
            counts.update(plain_caught=bool(noticed))
            if not named or len(alarms) > 1:
                said = " | ".join(alarm.text for alarm in alarms) or "nothing"
                show(f"{'named' if named else 'NOT NAMED'}, {fault.name}, {date}: {said}")
    return counts


def line(name: str, counts: Counter) -> str:
    days, planted = counts["days"], counts["planted"]
    cells = [name, days, *(f"{counts[key] / days:.1%}" for key in ("alarming", "plain_alarming"))]
    shares = (counts[key] / planted for key in ("caught", "plain_caught", "named", "single"))
    return "| " + " | ".join(map(str, [*cells, planted, *map("{:.0%}".format, shares)])) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=SHARED_DATA)
    parser.add_argument("feeds", nargs="*")
    parser.add_argument("--tries", type=int, default=3)
    parser.add_argument("--sensitivity", default="normal")
    parser.add_argument("--verbose", action="store_true", help="print every alarm that is amiss")
    given = parser.parse_args()
    print("| Feed | Days | Alarm | Plain | Incidents | Caught | Plain | Named | One alarm |")
    total = Counter()
    for load in FEEDS:
        if load.__name__ in given.feeds or not given.feeds:
            show = print if given.verbose else lambda line: None
            counts = trial(load(given.data), given.tries, given.sensitivity, show)
            print(line(load.__name__, counts), flush=True)
            total += counts
    print(line("All", total))


if __name__ == "__main__":
    main()
