from tests.service.console.conftest import admin

__all__ = ["admin"]
