"""What a notification says, and its form for each channel."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

from avf.results import Alarm
from avf.table.values import counted
from avf_pipeline.outcome import Outcome
from avf_pipeline.report import wording
from avf_pipeline.report.wording import plain

MAX_DAYS = 8
BACKFILL_NOTE = "From a backfill: its other days of this kind are not announced. See the calendar."


@dataclass(frozen=True)
class News:
    """A day to announce."""

    outcome: Outcome
    alarms: list[Alarm]
    """Those not announced before, most severe first."""
    still_open: int = 0
    """How many of its alarms were."""

    @property
    def headline(self) -> str:
        return self.alarms[0].text if self.alarms else self.outcome.headline


@dataclass(frozen=True)
class Message:
    subject: str
    lines: list[str]
    link: str

    def text(self) -> str:
        return "\n".join([self.subject, "", *self.lines, "", self.link])

    def html(self) -> str:
        paragraphs = "".join(f"<p>{escape(line)}</p>" for line in self.lines)
        link = f'<a href="{escape(self.link)}">Open the report</a>'
        return f"<h2>{escape(self.subject)}</h2>{paragraphs}<p>{link}</p>"

    def slack_blocks(self) -> list[dict[str, Any]]:
        """Slack finds no markup or mention in `plain_text`. It takes 3,000 characters a block."""
        body = escape("\n".join(self.lines), quote=False)[:3000]
        link = f"<{escape(self.link, quote=False)}|Open the report>"
        return [
            {"type": "header", "text": _slack_plain(self.subject)},
            {"type": "section", "text": _slack_plain(body)},
            {"type": "section", "text": {"type": "mrkdwn", "text": link}},
        ]


def compose(days: Sequence[News], link: str, backfill: bool) -> Message:
    """One message for one day or for many."""
    outcome = days[0].outcome
    if len(days) == 1:
        subject, lines = wording.title(outcome), _one_day(days[0])
    else:
        subject = f"{plain(outcome.dataset, 60)}: {len(days):,} days need attention"
        lines = _many_days(days)
    return Message(subject, [*lines, BACKFILL_NOTE] if backfill else lines, link)


def _one_day(news: News) -> list[str]:
    outcome = news.outcome
    reasons = [alarm.text for alarm in news.alarms[1:]]
    points = [
        *(reasons if news.alarms else wording.review_reasons(outcome))[:3],
        *wording.warnings(outcome)[:3],
        *map(wording.pattern_line, wording.live_patterns(outcome)[:3]),
    ]
    lines = [plain(news.headline, 500), *(f"• {plain(point, 200)}" for point in points)]
    if news.still_open:
        lines.append(f"Still open: {counted(news.still_open, 'alarm')} announced before.")
    return [*lines, wording.row_counts(outcome)] if outcome.rows.received else lines


def _many_days(days: Sequence[News]) -> list[str]:
    faults_then_latest = sorted(
        days, key=lambda day: (day.outcome.status != "review", day.outcome.date), reverse=True
    )
    lines = []
    for day in faults_then_latest[:MAX_DAYS]:
        status = wording.STATUS_LABELS[day.outcome.status].lower()
        lines.append(f"• {day.outcome.date}, {status}: {plain(day.headline, 200)}")
    rest = len(days) - MAX_DAYS
    return [*lines, f"And {counted(rest, 'more day')}."] if rest > 0 else lines


def _slack_plain(text: str) -> dict[str, Any]:
    return {"type": "plain_text", "text": text, "emoji": False}
