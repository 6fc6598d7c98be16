"""Messages that were written for a program, as a person at a form should read them.

A message names options as the API does. Here each becomes the label of its field, if the form has
one, and otherwise plain words. What a message quotes is a user's text, and is left alone.
"""

import re
from collections.abc import Mapping

from ogive.service.console import job_fields, words
from ogive.service.console.fields import Field

_IN_WORDS = {
    "answer_keys": "keys",
    "credit_items": "the credited items",
    "exclude_items": "the excluded items",
    "form_id": "the form",
    "hold_reason": "reason",
    "max_exposure": "the highest exposure",
    "max_items": "the most items",
    "max_score": "the top score",
    "min_items": "the fewest items",
    "option_ids": "options",
    "promote_items": "the promoted items",
    "raw_score": "raw score",
    "restore_items": "the restored items",
    "scale_score": "scale score",
    "scheduled_options": "key position",
    "taken_at": "date",
}
# A calibration's warnings name these, and are read on pages that have no form.
_OF_WARNINGS = {each.name: each for each in (job_fields.ZEROS, job_fields.ONE_POPULATION)}
_MODELS = {name: label for name, label in words.MODELS.items() if name != "graded"}  # a word too

_QUOTED = r"""(?<!\w)(?:'[^']*'|"[^"]*")(?!\w)"""
_LIST = r"\b[a-z_]+(?:, [a-z_]+)* (?P<joiner>and|or) [a-z_]+\b"
_SETTING = r"(?P<to>(?: set)? to )(?P<on>true|false)"
_NAME = rf"(?<![\w.-])(?P<name>`\w+`|[a-z0-9_]+)(?![\w-])(?:{_SETTING})?"


def plain(message: str, fields: Mapping[str, Field] | None = None) -> str:
    """Put the options and the models that a message names into the words of a form."""
    own = (fields or {}).items()
    known = _OF_WARNINGS | {name.rpartition(".")[2]: field for name, field in own}

    def as_list(found: re.Match[str]) -> str:
        """Even a name that is an ordinary word is an option's, if it is listed with others."""
        names = re.split(", | and | or ", found[0])
        if not (found["joiner"] and all(name in known or "_" in name for name in names)):
            return found[0]
        labels = [f"“{known[name].label}”" for name in names if name in known]
        if len(labels) < 2:
            return found[0]
        return f"{', '.join(labels[:-1])} {found['joiner']} {labels[-1]}"

    def as_name(found: re.Match[str]) -> str:
        if not (written := found["name"]):
            return found[0]
        name = written.strip("`")
        if name in known and (name != written or "_" in name):
            value = found["on"] and f"{found['to']}“{known[name].described(found['on'] == 'true')}”"
            return f"“{known[name].label}”{value or ''}"
        worded = (_IN_WORDS | _MODELS).get(name, name)
        if name in _IN_WORDS and found.start() == 0:
            worded = worded.capitalize()
        return worded + found[0].removeprefix(written)

    for pattern, replace in ((_LIST, as_list), (_NAME, as_name)):
        message = re.sub(f"{_QUOTED}|“[^”]*”|{pattern}", replace, message)
    return re.sub("^Send only", "Fill in only", message)
