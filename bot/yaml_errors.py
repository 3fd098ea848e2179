"""A YAML parser's complaint as one line that quotes nothing from the file."""

import yaml


def describe(error: Exception) -> str:
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        opened = error.context_mark and error.context_mark.line != error.problem_mark.line
        context = f" ({error.context} from line {error.context_mark.line + 1})" if opened and error.context_mark else ""
        return f"line {error.problem_mark.line + 1}: {error.problem}{context}"
    return "nested too deeply" if isinstance(error, RecursionError) else "not readable as YAML or JSON"
