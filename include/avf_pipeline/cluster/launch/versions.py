"""Whether the installed Spark is whole."""

from importlib.metadata import version

from avf.errors import SettingError


def require_matching_client() -> None:
    """pyspark-client, which Airflow's Spark provider needs, installs over pyspark's files."""
    if (client := version("pyspark-client")) != (full := version("pyspark")):
        raise SettingError(
            f"pyspark {full} and pyspark-client {client} share their files, and do not work "
            f"together; pip install pyspark=={client}"
        )
