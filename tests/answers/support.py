from tests.pipeline.support import avf, payments


def ok(*arguments):
    result = avf(*arguments)
    assert result.exit_code == 0, result.output or result.exception
    return result.output


def row_with(outcome, id):
    return next(row for row in outcome.analysis.ranked if row.cells[0] == id)


def without_channel(seed, **last_row):
    return payments(seed, **last_row).replace(",web,", ",,").replace(",shop,", ",,")
