"""Prints `_options.py`, given the schema of whilom-protocol. `.ci/generate` runs this."""

import json
import sys
from typing import Any

from datamodel_code_generator import DataModelType, InputFileType, PythonVersion, generate
from datamodel_code_generator.format import Formatter

HEADER = '''"""The keyword arguments of the verbs. One that is `None` keeps its default.

`.ci/generate` makes this from the options in whilom-protocol.
"""'''

# The values for which Python has more types than JSON.
OWN_TYPES = {"Instant": "When", "Timestamp": "When", "AsOf": "AsOf", "Duration": "Seconds"}
BASE = "CallOptions"

schema = json.load(sys.stdin)


def own(path: str) -> dict[str, str]:
    return {"type": "object", "customTypePath": path}


def keyword(option: dict[str, Any]) -> dict[str, Any]:
    word = option.get("$ref", "").rpartition("/")[2]
    if word in OWN_TYPES:
        option = own(f"whilom._values.{OWN_TYPES[word]}")
    elif option.get("type") == "object":
        option = own("whilom._values.Meta")
    elif word:
        option = schema["$defs"][word]
    return {"anyOf": [{key: value for key, value in option.items() if key != "description"}, {"type": "null"}]}


def group(name: str, options: dict[str, Any]) -> dict[str, Any]:
    keywords = {"from_" if key == "from" else key: keyword(option) for key, option in options["properties"].items()}
    if name == BASE:
        keywords["cancel"] = {"anyOf": [own("threading.Event"), {"type": "null"}]}
    base = {} if name == BASE else {"allOf": [{"$ref": f"#/$defs/{BASE}"}]}
    return {"type": "object", "description": options["description"], "properties": keywords, **base}


print(
    generate(
        json.dumps({"$defs": {name: group(name, options) for name, options in schema["options"].items()}}),
        input_file_type=InputFileType.JsonSchema,
        output_model_type=DataModelType.TypingTypedDict,
        target_python_version=PythonVersion.PY_311,
        custom_file_header=HEADER,
        formatters=[Formatter.RUFF_CHECK, Formatter.RUFF_FORMAT],
        disable_future_imports=True,
        skip_root_model=True,
        use_schema_description=True,
    )
)
