"""Finding the columns of an atlas table by their role."""

from lexadapt.base.errors import LexadaptError, format_list
from lexadapt.base.spreadsheets import Spreadsheet
from lexadapt.base.tables import normalize_column_name

# The column names of each role, in order of priority.
ROLE_ALIASES = {
    "site": "site doculect location locality place village town variety language_id language lect taxon taxa dialect "
    "site_id site_name location_id speaker informant region",
    "word": "concept parameter_id item gloss meaning concept_id word lemma",
    "form": "tokens segments ipa transcription phones pronunciation phonetic form answer response counterpart value",
    "region": "region province dialect_region dialect_area dialect_group",
    "remark": "remarks remark notes comments comment",
    "latitude": "latitude lat",
    "longitude": "longitude lon long lng",
}


def find_role_column(table: Spreadsheet, role: str, requested: str | None = None) -> int | None:
    """Return the index of the column with the `requested` name or 1-based number, or else with an alias of `role`."""
    names = list(map(normalize_column_name, table.header))
    if requested is None:
        if role in ("latitude", "longitude"):  # These names often have a unit suffix.
            names = [role if name.startswith(f"{role}_") and role not in names else name for name in names]
        return next((names.index(name) for name in ROLE_ALIASES[role].split() if name in names), None)
    if requested in table.header:
        return table.header.index(requested)
    if (name := normalize_column_name(requested)) and name in names:
        return names.index(name)
    if requested.isdecimal() and 1 <= int(requested) <= len(names):
        return int(requested) - 1
    hint = f"Choose one of {format_list(table.header, 12)}, or pass a column number."
    raise LexadaptError(f"there is no column {requested!r} for the {role}", hint, table.path, table.header_line)


def is_role_alias(role: str, name: str) -> bool:
    return normalize_column_name(name).removesuffix("s") in ROLE_ALIASES[role].split()
