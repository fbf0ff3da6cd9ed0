"""Checks the YAML or JSON document on standard input against the schema named as the argument.

The schemas allow further keys, which later releases may add. This release must name all of its own.
"""

import json
import sys
from pathlib import Path

import jsonschema
import yaml

# For each map that the schema describes key by key: the keys that no part of it has named yet.
unnamed = {}


def note_properties(validator, properties, instance, schema):
    if isinstance(instance, dict) and "additionalProperties" not in schema:
        unnamed.setdefault(id(instance), set(instance)).difference_update(properties)
    check = jsonschema.Draft7Validator.VALIDATORS["properties"]
    yield from check(validator, properties, instance, schema)


path = Path(sys.argv[1])
schema = json.loads(path.read_text())
text = sys.stdin.read()
document = json.loads(text) if text.startswith("{") else yaml.safe_load(text)

jsonschema.Draft7Validator.check_schema(schema)
Validator = jsonschema.validators.extend(
    jsonschema.Draft7Validator, {"properties": note_properties}
)
resolver = jsonschema.RefResolver(path.as_uri(), schema)
problems = [
    f"{list(error.absolute_path)}: {error.message[:300]}"
    for error in Validator(schema, resolver=resolver).iter_errors(document)
]
problems += [f"the schema does not name '{key}'" for key in sorted(set().union(*unnamed.values()))]
sys.exit("\n".join(problems) or None)
