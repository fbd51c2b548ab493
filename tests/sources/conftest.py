from tests.pipeline.conftest import anywhere, project

__all__ = ["anywhere", "project"]
