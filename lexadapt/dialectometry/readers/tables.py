"""Atlas tables: wide, with one row per site as in Gabmap, or long, with one row per response."""

import re
from dataclasses import replace
from itertools import combinations

from lexadapt.base.errors import LexadaptError, format_count, format_list, format_location
from lexadapt.base.spreadsheets import Spreadsheet
from lexadapt.base.tables import FORMULA_ERRORS, make_formula_error, normalize_column_name
from lexadapt.dialectometry.atlas import AtlasBuilder
from lexadapt.dialectometry.options import AtlasReadOptions
from lexadapt.dialectometry.readers.columns import find_role_column, is_role_alias
from lexadapt.dialectometry.readers.sites import MISSING_VALUES, SiteMetadata

_ROLES = ("site", "word", "form")
_RESPONSE_SEPARATOR = re.compile(r"[/,;\n]| ~ ")
_NUMBER_PATTERN = re.compile(r"[-+]?\d[\d.,]*")
# The other aliases of a site, such as `village`, can also be words of an atlas.
_UNAMBIGUOUS_SITE_ALIASES = ("site", "site_name", "doculect", "locality")
_COLUMNS_HINT = "Pass `site_column`, `word_column` and `form_column`"


def has_long_header(table: Spreadsheet) -> bool:
    return all(find_role_column(table, role) is not None for role in _ROLES)


def read_responses(
    table: Spreadsheet, options: AtlasReadOptions, notes: list[str]
) -> tuple[AtlasBuilder, SiteMetadata]:
    """Read `table` in `options.layout`, or in the layout that its header indicates. Warnings go to `notes`."""
    builder, metadata, layout, warnings = AtlasBuilder(table.path), SiteMetadata(), options.layout, list[str]()
    requested = {"site": options.site_column, "word": options.word_column, "form": options.form_column}
    for line, cells in table.commented_rows:
        if line < table.header_line and is_role_alias("site", cells[0].lstrip("# ")):
            raise LexadaptError("the header starts with #, which makes it a comment", "Remove the #.", table.path, line)
    if names := [cells[0] for _, cells in table.commented_rows]:
        count = format_count(len(names), "row")
        warnings.append(f"skipped {count} as comments: {format_list(names)}; quote a name that starts with #")
    if layout == "long" or (not layout and (has_long_header(table) or any(requested.values()))):
        _read_long_table(table, requested, builder, metadata, warnings)
    elif not layout and _has_crossed_columns(table):
        message = f"the table with the header {format_list(table.header, 8)} appears to have one row per response"
        raise LexadaptError(message, f"{_COLUMNS_HINT}, or set `layout` to wide.", table.path, table.header_line)
    else:
        is_transposed = layout == "transposed" or (not layout and is_role_alias("word", table.header[0]))
        table = table if is_transposed else _move_site_column_first(table, options.site_column, warnings)
        _read_wide_table(table, is_transposed, builder, metadata, warnings)
    if 2 * sum(bool(_NUMBER_PATTERN.fullmatch("".join(form))) for _, form in builder.form_ids) > len(builder.form_ids):
        raise LexadaptError("the cells contain numbers", "Provide transcriptions.", table.path, table.rows[0][0])
    notes += [format_location(warning, table.path) for warning in warnings]
    return builder, metadata


def _move_site_column_first(table: Spreadsheet, requested: str | None, warnings: list[str]) -> Spreadsheet:
    """Reorder a wide table. ID and grouping columns that precede the site column are not words, and are dropped."""
    site = find_role_column(table, "site", requested) if requested else _detect_site_column(table)
    if not site:
        return table
    dropped = [
        column
        for column in range(site)
        if _is_id_column(table, column) or not (requested or is_role_alias("region", table.header[column]))
    ]
    names = format_list(table.header[column] or f"column {column + 1}" for column in dropped)
    warnings.append(f"using {table.header[site]} as the site column" + (f", and ignoring {names}" if dropped else ""))
    order = [site, *(column for column in range(len(table.header)) if column not in (site, *dropped))]
    rows = [(line, [cells[column] for column in order]) for line, cells in table.rows]
    return replace(table, header=[table.header[column] for column in order], rows=rows)


def _detect_site_column(table: Spreadsheet) -> int:
    """Return 0, unless only ID and grouping columns precede a column that is named with an alias of a site."""
    for column, name in enumerate(table.header):
        is_group = is_role_alias("region", name) or len(set(table.get_column(column))) < len(table.rows)
        if normalize_column_name(name) in _UNAMBIGUOUS_SITE_ALIASES or (is_role_alias("site", name) and not is_group):
            return column
        if not is_group and not _is_id_column(table, column):
            break
    first = table.header[0]
    other = next((name for name in table.header[1:] if normalize_column_name(name) in _UNAMBIGUOUS_SITE_ALIASES), None)
    if first and other and not is_role_alias("site", first):
        message = f"either {first!r} or {other!r} could be the site column"
        raise LexadaptError(message, "Pass `site_column`, and set `layout` to wide.", table.path, table.header_line)
    return 0


def _is_id_column(table: Spreadsheet, column: int) -> bool:
    name = normalize_column_name(table.header[column])
    return name in ("id", "code") or all(map(str.isdecimal, table.get_column(column)))


def _add_cell(builder: AtlasBuilder, site: str, word: str, cell: str) -> None:
    if cell in FORMULA_ERRORS:
        raise make_formula_error(f"the response of {site!r} for {word!r}", cell, builder.path)
    for response in [""] if cell in MISSING_VALUES else _RESPONSE_SEPARATOR.split(cell):
        # An empty response still registers the site and the word.
        builder.add(site, word, () if response.strip() in MISSING_VALUES else tuple(response.split()))


def _read_long_table(
    table: Spreadsheet,
    requested: dict[str, str | None],
    builder: AtlasBuilder,
    metadata: SiteMetadata,
    warnings: list[str],
) -> None:
    columns = {role: i for role in _ROLES if (i := find_role_column(table, role, requested[role])) is not None}
    if len(set(columns.values())) < len(_ROLES):
        missing = " and ".join(role for role in _ROLES if role not in columns) or "separate site, word and form"
        message = f"the header {format_list(table.header, 8)} has no {missing} column"
        raise LexadaptError(message, f"{_COLUMNS_HINT}.", table.path, table.header_line)
    site, word, form = columns.values()
    if any(not requested[role] and table.header[column] != role for role, column in columns.items()):
        warnings.append("using " + ", ".join(f"{table.header[index]} as the {role}" for role, index in columns.items()))
    for line, cells in table.rows:
        if cells[site] and cells[word]:
            _add_cell(builder, cells[site], cells[word], cells[form])
        elif cells[form] not in MISSING_VALUES:
            message = f"the response {cells[form]!r} has no {'word' if cells[site] else 'site'}"
            raise LexadaptError(message, "Fill in this column on every row.", table.path, line)
    metadata.add_columns(table, table.get_column(site))
    # Near duplicates can be typos or distinct words, such as German `Weg` and `weg`.
    if duplicates := _find_near_duplicates(table.get_column(site)) + _find_near_duplicates(table.get_column(word)):
        warnings.append(f"names that differ only in case or a final period stay distinct: {format_list(duplicates)}")


def _find_near_duplicates(names: list[str]) -> list[str]:
    spellings: dict[str, list[str]] = {}
    for name in dict.fromkeys(names):
        spellings.setdefault(name.casefold().rstrip("."), []).append(name)
    return [" / ".join(group) for group in spellings.values() if len(group) > 1]


def _read_wide_table(
    table: Spreadsheet, is_transposed: bool, builder: AtlasBuilder, metadata: SiteMetadata, warnings: list[str]
) -> None:
    first_lines: dict[str, int] = {}
    for line, (name, *cells) in table.rows:
        if not name:
            raise LexadaptError("the row has no name", "Put its name in the first column.", table.path, line)
        if any(cells) and first_lines.setdefault(name, line) != line:
            hint = f"Merge the rows, with ' / ' between responses. {_COLUMNS_HINT} if each row is one response."
            raise LexadaptError(f"{name!r} already has a row on line {first_lines[name]}", hint, table.path, line)
    metadata_columns = set() if is_transposed else metadata.add_columns(table, table.get_column(0))
    if remark_column := find_role_column(table, "remark"):
        metadata_columns.add(remark_column)
    if names := [table.header[column] for column in sorted(metadata_columns)]:
        warnings.append(f"reading the columns {format_list(names)} as metadata, not as responses")
    for column, title in enumerate(table.header):
        if column == 0 or column in metadata_columns or (not any(cells := table.get_column(column)) and not title):
            continue
        if not title or title in table.header[1:column]:
            message = f"two columns are named {title!r}" if title else f"column {column + 1} has no name"
            raise LexadaptError(message, "Give each column a unique name.", table.path, table.header_line)
        for name, cell in zip(table.get_column(0), cells, strict=True):
            _add_cell(builder, *((title, name) if is_transposed else (name, title)), cell)


def _has_crossed_columns(table: Spreadsheet) -> bool:
    """Test whether two columns enumerate nearly all pairs of their values, as sites and words do in a long table."""
    if len(table.header) > 20 or len(table.rows) < 20:
        return False
    for first, second in combinations(map(table.get_column, range(len(table.header))), 2):
        sizes, pair_count = (len(set(first)), len(set(second))), len(set(zip(first, second, strict=True)))
        if min(sizes) > 1 and 4 * pair_count > 3 * len(first) and sizes[0] * sizes[1] < 1.5 * pair_count:
            return True
    return False
