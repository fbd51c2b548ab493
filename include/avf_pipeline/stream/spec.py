"""All that a stream needs to know. As a JSON file in the store it is the spec of the EMR job."""

import os
import re
from typing import Self

from pydantic import BaseModel, ConfigDict, model_validator

from avf import storage
from avf.errors import SettingError
from avf_pipeline.settings.read import ReadSettings

KAFKA = re.compile(r"kafka://(?P<servers>[^/]+)/(?P<topic>[\w.-]+)")
SPLITTING_OPTIONS = {"minpartitions", "maxrecordsperpartition"}


class StreamSpec(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    source: str
    """A folder, S3 prefix or glob; or kafka://SERVERS/TOPIC."""
    out: str
    checkpoint: str
    model: str | None = None
    """A saved model. Without one, the latest that `dataset` has published in `store`."""
    store: str = ""
    dataset: str = ""
    read: ReadSettings = ReadSettings()
    sensitive: tuple[str, ...] = ()
    lower: float | None = None
    upper: float | None = None
    settle: float = 0.5
    """A local file is read once it has not changed for so many seconds."""
    once: bool = False
    kafka_options: dict[str, str] = {}

    @property
    def kafka(self) -> dict[str, str] | None:
        """The connector's options, where the source is a topic."""
        if not (match := KAFKA.fullmatch(self.source)):
            return None
        place = {"kafka.bootstrap.servers": match["servers"], "subscribe": match["topic"]}
        return self.kafka_options | place

    @property
    def folder(self) -> str:
        """The source; of a glob, the folder above its first wildcard."""
        if os.path.exists(self.source):
            return self.source
        return re.split(r"[*?[]", storage.join(self.source, ""))[0].rpartition("/")[0]

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        if self.source.startswith("kafka:") and not self.kafka:
            raise SettingError(f"{storage.shown(self.source)}: write kafka://HOST:PORT/TOPIC")
        if self.kafka_options and not self.kafka:
            raise SettingError("--kafka-option needs a kafka:// source")
        for name in self.kafka_options:
            if name.lower() in SPLITTING_OPTIONS:
                raise SettingError(
                    f"--kafka-option {name} would let a repeated batch be cut differently, "
                    "and its rows be written twice"
                )
        for uri in (self.source, self.out, self.checkpoint):
            if storage.is_http(uri):
                raise SettingError(f"{storage.shown(uri)}: a stream needs a folder or s3://")
        for flag, uri in (("--out", self.out), ("--checkpoint", self.checkpoint)):
            if storage.join(uri, "").startswith(storage.join(self.folder, "")):
                raise SettingError(f"{flag} is inside {self.folder}, which the stream reads")
        return self
