"""The trigger forms."""

import pytest

pytestmark = pytest.mark.airflow


@pytest.mark.parametrize("typed", ["02/30/2013", "2013-02-30", "2013-2-8"])
def test_an_impossible_date_is_refused_by_the_form(typed):
    from airflow.sdk.exceptions import ParamValidationError

    from avf_pipeline.airflow.forms import days_form

    for field in days_form().values():
        assert "format" not in field.schema  # The browser's date field would send nothing.
        assert (field.resolve(None), field.resolve("2013-02-08")) == (None, "2013-02-08")
        with pytest.raises(ParamValidationError, match=f"'{typed}' is not a 'date'"):
            field.resolve(typed)


def test_spaces_and_empty_lines_in_the_form_are_ignored(tmp_path):
    from avf_pipeline.airflow.forms import AnyFile

    clean = {"source": "a.csv", "id": ["a", "b c"], "label": "y"}
    typed = {"source": "a.csv ", "id": ["a ", "", " b c", ""], "label": " y", "ignore": [" "]}
    form = AnyFile(tmp_path)
    assert form.filled_in(typed) == form.filled_in(clean)
