"""The model that a stream judges by, replaced between batches when a newer one appears."""

import hashlib
import logging
from collections.abc import Collection
from dataclasses import dataclass, replace

import pyarrow.compute as pc

from avf import storage
from avf.counting.features import Feature
from avf.counting.roles import check_names, user_columns
from avf.errors import AvfError, DataError, SettingError
from avf.library import find_model
from avf.model.detector import Detector, Model, segment_name
from avf.model.thresholds import with_thresholds
from avf.options import Options
from avf.table.chunks import Chunk
from avf_pipeline.settings.read import ColumnType
from avf_pipeline.sources.files.sensitive import holding_fields, named_columns
from avf_pipeline.store import Store, read_committed
from avf_pipeline.stream.spec import StreamSpec

log = logging.getLogger(__name__)

# How `as_text` spells a number or a date that was read as one.
TYPED_VALUE = r"^(-?(0|[1-9]\d*)(\.\d*[1-9])?(e[+-]?\d+)?|\d{4}-\d\d-\d\d.*)$"


@dataclass(frozen=True)
class ActiveModel:
    name: str
    """Its file, and a digest of the content, since a saved model may be overwritten."""
    model: Model
    sensitive: tuple[str, ...]
    types: dict[str, ColumnType]
    """A few rows are too little to tell a column's type, so it is read as the model knows it."""

    def hidden_in(self, chunk: Chunk) -> set[str]:
        """The columns to mask. One that the model does not know may be a renamed sensitive one."""
        if not self.sensitive:
            return set()
        names = user_columns(chunk.schema)
        named = {name for secret in self.sensitive for name in named_columns(names, secret)}
        new = set(names) - {*self.model.columns, *self.model.skipped}
        return named | new | holding_fields(chunk, self.sensitive)


class ModelWatcher:
    def __init__(self, spec: StreamSpec) -> None:
        self.spec = spec
        self._version = self._look()
        self._current = self._load()
        model = self._current.model
        if spec.model:
            known = [*model.columns, *model.skipped]
            unknown = tuple(name for name in spec.sensitive if not named_columns(known, name))
            check_names(known, Options(sensitive=unknown))
        log.info("Scoring against %s", self._current.name)

    def latest(self) -> ActiveModel:
        """A new model that cannot be used leaves the last one in force, until it can."""
        try:
            if (version := self._look()) != self._version:
                loaded, self._version = self._load(), version
                if loaded.name != self._current.name:
                    self._current = loaded
                    log.info("Scoring against %s", loaded.name)
        except AvfError as error:
            log.warning("Still scoring against %s: %s", self._current.name, error)
        return self._current

    def _look(self) -> list[storage.FileInfo]:
        """One cheap request, whose answer changes whenever there may be a new model."""
        if self.spec.model:
            return [find_model(self.spec.model)]
        return storage.list_files(Store(self.spec.store).at("manifests", self.spec.dataset))

    def _load(self) -> ActiveModel:
        spec = self.spec
        uri = find_model(spec.model).uri if spec.model else self._published()
        content = read_committed(uri)
        try:
            model = with_thresholds(Model.from_bytes(content), spec.lower, spec.upper)
        except DataError as error:
            raise DataError(f"{storage.shown(uri)}: {error}") from error
        if model.lower is None and model.upper is None:
            raise SettingError(f"{storage.shown(uri)} has no threshold; give --lower or --upper")
        sensitive = tuple({*spec.sensitive, *model.sensitive})
        if scored := [name for name in sensitive if named_columns(model.columns, name)]:
            log.warning(
                "The model scores %s, so a flag may hint at its value. Fit it again as sensitive.",
                ", ".join(scored),
            )
        types = {f.name: kind for f in model.whole.features if (kind := _type_of(f))}
        name = f"{storage.shown(uri)}#{hashlib.sha256(content).hexdigest()[:12]}"
        return ActiveModel(name, model, sensitive, types | spec.read.types)

    def _published(self) -> str:
        if uri := Store(self.spec.store).latest_model(self.spec.dataset):
            return uri
        raise SettingError(
            f"{self.spec.dataset} has no published day in {self.spec.store}; `avf run` makes one"
        )


def _type_of(feature: Feature) -> ColumnType | None:
    if feature.kind == "number":
        return "number"
    if feature.kind == "time":
        return "date"
    if (
        not feature.values
        or pc.any(pc.match_substring_regex(feature.values, "^(true|false)$")).as_py()
    ):
        return None
    return None if pc.all(pc.match_substring_regex(feature.values, TYPED_VALUE)).as_py() else "text"


def with_masks(model: Model, names: Collection[str]) -> Model:
    """A model whose reasons quote no value of those columns, although it scores them."""

    if not {*model.columns, model.segment_by}.intersection(names):
        return model

    def masked(detector: Detector) -> Detector:
        features = [replace(f, sensitive=f.sensitive or f.name in names) for f in detector.features]
        if detector.among and model.segment_by in names:
            detector = replace(detector, among=segment_name(str(model.segment_by), "", True))
        return replace(detector, features=features)

    segments = {value: masked(detector) for value, detector in model.segments.items()}
    return replace(model, whole=masked(model.whole), segments=segments)
