"""Great Expectations suites, run exactly over a partition that need not fit in memory."""

import logging
import os

os.environ["GX_ANALYTICS_ENABLED"] = "false"
# Under Airflow, importing it would log a hundred lines about its own documentation.
logging.getLogger("great_expectations").setLevel(logging.ERROR)
logging.getLogger("great_expectations._docs_decorators").setLevel(logging.ERROR)
