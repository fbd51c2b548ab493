"""What a notification says, and its form for each channel."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

from avf.table.values import counted
from avf_pipeline.outcome import Outcome
from avf_pipeline.report import wording
from avf_pipeline.report.wording import plain

MAX_DAYS = 8
BACKFILL_NOTE = "From a backfill: its other days of this kind are not announced. See the calendar."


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


def compose(outcomes: Sequence[Outcome], link: str, backfill: bool) -> Message:
    """One message for one day or for many."""
    if len(outcomes) == 1:
        subject, lines = wording.title(outcomes[0]), _one_day(outcomes[0])
    else:
        subject = f"{plain(outcomes[0].dataset, 60)}: {len(outcomes):,} days need attention"
        lines = _many_days(outcomes)
    return Message(subject, [*lines, BACKFILL_NOTE] if backfill else lines, link)


def _one_day(outcome: Outcome) -> list[str]:
    points = [
        *wording.review_reasons(outcome)[:3],
        *wording.warnings(outcome)[:3],
        *map(wording.pattern_line, wording.live_patterns(outcome)[:3]),
    ]
    lines = [plain(outcome.headline, 500), *(f"• {plain(point, 200)}" for point in points)]
    return [*lines, wording.row_counts(outcome)] if outcome.rows.received else lines


def _many_days(outcomes: Sequence[Outcome]) -> list[str]:
    faults_then_latest = sorted(
        outcomes, key=lambda day: (day.status != "review", day.date), reverse=True
    )
    lines = [
        f"• {day.date}, {wording.STATUS_LABELS[day.status].lower()}: {plain(day.headline, 200)}"
        for day in faults_then_latest[:MAX_DAYS]
    ]
    rest = len(outcomes) - MAX_DAYS
    return [*lines, f"And {counted(rest, 'more day')}."] if rest > 0 else lines


def _slack_plain(text: str) -> dict[str, Any]:
    return {"type": "plain_text", "text": text, "emoji": False}
