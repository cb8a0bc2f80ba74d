"""LangGraph's long-term memory in a whilom store. It needs `pip install "whilom[langgraph]"`."""

import importlib.util

if importlib.util.find_spec("langgraph") is None:
    raise ModuleNotFoundError('whilom.langgraph needs LangGraph: pip install "whilom[langgraph]"', name="langgraph")

from ._store import WhilomStore

__all__ = ["WhilomStore"]
