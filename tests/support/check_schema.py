"""Checks the YAML or JSON document on standard input against the schema named as the argument."""

import json
import sys
from pathlib import Path

import jsonschema
import yaml

path = Path(sys.argv[1])
schema = json.loads(path.read_text())
text = sys.stdin.read()
document = json.loads(text) if text.startswith("{") else yaml.safe_load(text)

jsonschema.Draft7Validator.check_schema(schema)
resolver = jsonschema.RefResolver(path.as_uri(), schema)
errors = list(jsonschema.Draft7Validator(schema, resolver=resolver).iter_errors(document))
for error in errors:
    print(f"{list(error.absolute_path)}: {error.message[:300]}", file=sys.stderr)
sys.exit(1 if errors else 0)
