"""The set-up of runbench's fms plugin. Runs in the root of an fms-acceleration checkout.

preload MODEL...        check that each model's configuration can be fetched
prepare REQUESTS DIR    write the training data that DIR lacks
reuse REQUESTS DIR      take it from an earlier result directory instead

REQUESTS is a JSON file that maps each data file's name to a model and a recipe.
"""

from __future__ import annotations

import json
import shutil
import sys
from importlib import import_module
from pathlib import Path
from typing import Any


def preload(models: list[str]) -> None:
    transformers = import_module("transformers")
    for model in models:
        print(f"checking the model {model}")
        transformers.AutoConfig.from_pretrained(model)


def recipe_file(data: Path) -> Path:
    """Written after the data, so it also shows that the data is whole."""
    return data.with_suffix(".recipe")


def prepare(requests: dict[str, Any], directory: Path) -> None:
    dataset = None
    for name, request in requests.items():
        data, recipe = directory / name, request["recipe"]
        stamp = recipe_file(data)
        if data.exists() and stamp.exists() and json.loads(stamp.read_text()) == recipe:
            print(f"{data} is up to date")
            continue
        stamp.unlink(missing_ok=True)
        if dataset is None:
            benchmark = import_module("scripts.benchmarks.benchmark")
            dataset = benchmark.BenchmarkDataset(str(directory), **recipe["data_processing"])
        written = Path(dataset.prepare_dataset(request["model"], recipe["response_template"]))
        if written != data:
            shutil.copyfile(written, data)
        stamp.write_text(json.dumps(recipe))


def earlier_directories(directory: Path) -> list[Path]:
    """The data directories of the results that runbench moved aside, newest first."""
    results = directory.parent
    numbered = {
        int(sibling.suffix[1:]): sibling / directory.name
        for sibling in results.parent.iterdir()
        if sibling.stem == results.name and sibling.suffix[1:].isdigit()
    }
    return [numbered[number] for number in sorted(numbered, reverse=True)]


def reuse(requests: dict[str, Any], directory: Path) -> None:
    places = [directory, *earlier_directories(directory)]
    for name in requests:
        found = next((place / name for place in places if (place / name).exists()), None)
        if found is None:
            sys.exit(f"there is no {directory / name} to reuse; run without NO_DATA_PROCESSING")
        print(f"reusing {found}")
        if found.parent != directory:
            shutil.copyfile(found, directory / name)


def main(action: str, *arguments: str) -> None:
    if action == "preload":
        preload(list(arguments))
        return
    requests, directory = map(Path, arguments)
    directory.mkdir(exist_ok=True)
    {"prepare": prepare, "reuse": reuse}[action](json.loads(requests.read_bytes()), directory)


if __name__ == "__main__":
    main(*sys.argv[1:])
