"""The job and its libraries, packed for a cluster that has only Spark and Python."""

from dataclasses import dataclass

from avf import storage

UNPACKED_AS = "environment"
BUNDLED_PYTHON = f"./{UNPACKED_AS}/bin/python"


@dataclass(frozen=True)
class Bundle:
    """A folder with the archive and, beside it, the scripts that spark-submit is given."""

    uri: str

    @property
    def archive(self) -> str:
        return storage.join(self.uri, "environment.tar.gz")

    def script(self, name: str) -> str:
        return storage.join(self.uri, name)
