"""Airflow on this machine, for `avf run` and `avf up`. It runs in processes of its own."""

import os
import sys
from pathlib import Path

from avf_pipeline.settings.project import default_store, shipped_files

DAG_FILE = Path("dags", "avf_dags.py")


def dag_file(project: Path) -> Path:
    """The project's own, which its owners may have changed, or else the one that is shipped."""
    return (project if (project / DAG_FILE).is_file() else shipped_files()) / DAG_FILE


def environment(project: Path, home: Path) -> dict[str, str]:
    """Keeps this Airflow apart from any other that the user has, and on loopback."""
    own = {
        "AIRFLOW_HOME": str(home),
        "AIRFLOW_CONFIG": str(home / "airflow.cfg"),
        "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{home}/airflow.db".replace("%", "%%"),
        "AIRFLOW__CORE__EXECUTOR": "LocalExecutor",
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "AIRFLOW__CORE__DAGS_FOLDER": str(dag_file(project).parent).replace("%", "%%"),
        "AIRFLOW__API__HOST": "127.0.0.1",
        "AVF_PROJECT": str(project),
        "GX_ANALYTICS_ENABLED": "false",
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.getenv("PATH", "")]),
    }
    if os.getenv("AVF_STORE"):
        own["AVF_STORE"] = default_store()
    return {"AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT": "120", **os.environ, **own}
