from tests.operations.conftest import stock

__all__ = ["stock"]
