"""What `monai.bundle run` leaves unchecked: where the bundle is, misspelt overrides, and values that arrive mangled.

MONAI gives a config no handle on the workflow that reads it, so this module finds it on the call stack.
"""

import ast
import inspect
import re
import sys
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from types import TracebackType
from typing import Any

from monai.bundle import ConfigParser, ConfigWorkflow

from custom_nets.errors import InputError, users_mistake

CONFIGS = {"training": "train.yaml", "evaluation": "evaluate.yaml", "inference": "inference.json"}
MONAI_KEYS = {"_meta_", "imports", "finalize", "tracking_uri", "experiment_name", "run_name", "save_execute_config"}
_LITERALS = {"true": True, "false": False, "null": None}


def current_workflow() -> ConfigWorkflow:
    frame = inspect.currentframe()
    while frame:
        if frame.f_code.co_varnames[:1] == ("self",) and isinstance(
            found := frame.f_locals.get("self"), ConfigWorkflow
        ):
            return found
        frame = frame.f_back
    raise InputError("Set `bundle_root`: it has a default only under `monai.bundle run` or a ConfigWorkflow.")


def bundle_root() -> str:
    """The bundle that holds the config file."""
    return str(current_workflow().config_root_path.resolve().parent)


def check_settings() -> None:
    """Runs first in every config."""
    if Path(sys.argv[0]).parts[-2:] == ("bundle", "__main__.py"):
        sys.excepthook = _print_mistake
    workflow = current_workflow()
    config = workflow.parser.get()
    _reject_unknown(config, workflow.config_root_path)
    for key, value in config.items():
        if key.endswith(("_dir", "_root", "_file")):
            config[key] = _as_typed(value)
        elif key != "_meta_":
            config[key] = _typed(value)
    workflow.parser.parse(reset=True)


def resolved(section: str) -> dict[str, Any]:
    """A component's `_target_` and arguments as plain data, with references and expressions worked out."""
    parser = current_workflow().parser
    return {
        key: value if key == "_target_" else parser.get_parsed_content(f"{section}::{key}")
        for key, value in parser.get()[section].items()
    }


def _reject_unknown(config: dict[str, Any], folder: Path) -> None:
    """A setting must be referred to, or be in the bundle's config that this run is of."""
    files = [folder / name for run_id, name in CONFIGS.items() if run_id in config and (folder / name).is_file()]
    if not files:
        return
    declared = _setting_names(ConfigParser.load_config_file(files[0]))
    referenced = set(re.findall(r"[@%](\w+(?:::\w+)?)", repr({k: v for k, v in config.items() if k != "_meta_"})))
    for name in sorted(_setting_names(config) - declared - referenced - MONAI_KEYS):
        close = get_close_matches(name.rpartition("::")[2], declared, 1)
        raise InputError(f"This config has no setting `{name}`." + (f" Did you mean `{close[0]}`?" if close else ""))


def _setting_names(config: dict[str, Any]) -> set[str]:
    """A component's own arguments are left to its constructor."""
    return {*config, *(f"{section}::{key}" for section in ("train", "validate") for key in config.get(section, ()))}


def _typed(value: Any) -> Any:
    """`--flag false` arrives as a string, and so does YAML's `1e-4`."""
    if isinstance(value, dict):
        return {key: _typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_typed(item) for item in value]
    if isinstance(value, str) and re.fullmatch(r"-?\d+(\.\d*)?e[-+]?\d+", value):
        return float(value)
    return _LITERALS.get(value.lower(), value) if isinstance(value, str) else value


def _as_typed(value: Any) -> Any:
    """A folder named `2024_01` arrives as the number 202401. The command line still has what was typed.

    A folder whose name starts like a reference or an expression is still a folder.
    """
    if value is None or isinstance(value, str):
        return f"./{value}" if value and value[0] in "@$" and Path(value).exists() else value
    for argument in sys.argv[1:]:
        text = argument.partition("=")[2] if argument.startswith("--") else argument
        with suppress(ValueError, SyntaxError):
            if repr(ast.literal_eval(text)) == repr(value):
                return text
    return str(value)


def _print_mistake(kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
    if message := users_mistake(error):
        print(f"Error: {message}", file=sys.stderr)
    else:
        sys.__excepthook__(kind, error, traceback)
