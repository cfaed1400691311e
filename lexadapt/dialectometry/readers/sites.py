"""Site metadata: coordinates, regions, and the distances from the center that `distance` writes."""

import math
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

from lexadapt.base.errors import LexadaptError, StrPath, format_list
from lexadapt.base.spreadsheets import Spreadsheet, read_spreadsheet, unescape_formula
from lexadapt.base.tables import find_header
from lexadapt.base.text import normalize_nfc, read_lines, read_text, strip_compression_suffix
from lexadapt.corpus.tables import read_labels
from lexadapt.dialectometry.readers.columns import ROLE_ALIASES, find_role_column
from lexadapt.text.words import match_words

MISSING_VALUES = frozenset({"", "-", "--", "–", "—", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "NULL"})
_DUPLICATE_HINT = "Remove one, or give the two sites different names."
_SPELLING_HINT = "Spell the site names as in the atlas."
CENTER_FILENAME = "centre.csv"


@dataclass
class SiteMetadata:
    """The region and the (latitude, longitude) of each site. Either mapping may omit sites."""

    regions: dict[str, str] = field(default_factory=dict)
    coordinates: dict[str, tuple[float, float]] = field(default_factory=dict)
    _spellings: dict[str, str] = field(default_factory=dict, repr=False, compare=False)

    def add_region(self, site: str, region: str, path: StrPath | None, line: int = 0) -> None:
        # Region names are case-insensitive, as in a corpus.
        region = self._spellings.setdefault(region.casefold(), region)
        if region and self.regions.setdefault(site, region) != region:
            message = f"{site!r} is in two regions, {self.regions[site]!r} and {region!r}"
            raise LexadaptError(message, _DUPLICATE_HINT, path, line)

    def add_coordinates(self, site: str, latitude: str, longitude: str, path: StrPath, line: int = 0) -> None:
        if latitude in MISSING_VALUES or longitude in MISSING_VALUES:
            return
        point = _parse_degrees(latitude, "latitude", path, line), _parse_degrees(longitude, "longitude", path, line)
        if self.coordinates.setdefault(site, point) != point:
            message = f"{site!r} has two locations, {self.coordinates[site]} and {point}"
            raise LexadaptError(message, _DUPLICATE_HINT, path, line)

    def add_columns(self, table: Spreadsheet, row_sites: list[str]) -> set[int]:
        """Read the metadata columns of `table` and return their indices. Rows whose site is "" are skipped."""
        region, latitude, longitude = (find_role_column(table, role) for role in ("region", "latitude", "longitude"))
        if region is not None and table.get_column(region) == row_sites:
            region = None
        for site, (line, cells) in zip(row_sites, table.rows, strict=True):
            if site and region is not None:
                self.add_region(site, cells[region], table.path, line)
            if site and latitude is not None and longitude is not None:
                self.add_coordinates(site, cells[latitude], cells[longitude], table.path, line)
        columns = [region] if None in (latitude, longitude) else [region, latitude, longitude]
        return {column for column in columns if column is not None}


def has_coordinates(table: Spreadsheet) -> bool:
    return find_role_column(table, "latitude") is not None and find_role_column(table, "longitude") is not None


def read_site_coordinates(path: StrPath, sites: Collection[str], encoding: str = "utf-8") -> SiteMetadata:
    """Read KML placemarks, or a table with latitude, longitude and a column of site names."""
    metadata = SiteMetadata()
    if strip_compression_suffix(path).suffix.lower() == ".kml":
        placemarks = _read_placemarks(path, encoding)
        matches = match_words(dict(placemarks), sites)
        for name, point in placemarks:
            if name in matches:
                longitude, latitude, *_ = [*point.split(","), ""]
                metadata.add_coordinates(matches[name], latitude.strip(), longitude.strip(), path)
    else:
        table = read_spreadsheet(path, encoding)
        if not has_coordinates(table):
            message = f"the columns {format_list(table.header, 8)} do not include latitude and longitude"
            raise LexadaptError(message, "Use these names in the header.", path, table.header_line)
        metadata.add_columns(table, _match_row_sites(table, sites))
    if not metadata.coordinates:
        raise LexadaptError(f"no coordinates for any of the sites {format_list(sites, 3)}", _SPELLING_HINT, path)
    return metadata


def read_site_regions(path: StrPath, sites: Collection[str], encoding: str = "utf-8") -> dict[str, str]:
    """Read lines of a site and its region, or a table with a region column and a column of site names."""
    metadata, lines = SiteMetadata(), read_lines(path, encoding)
    starts_with_site = match_words([re.split("[\t;,]", text)[0].strip('" ') for _, text in lines[:1]], sites)
    header = None if starts_with_site else find_header(lines, {"region": ROLE_ALIASES["region"]}, ["region"], path)
    if header and header.delimiter != " ":
        table = read_spreadsheet(path, encoding)
        for site, (line, cells) in zip(_match_row_sites(table, sites), table.rows, strict=True):
            metadata.add_region(site, cells[find_role_column(table, "region") or 0] if site else "", path, line)
    else:
        labels = read_labels(path, encoding)
        for site, name in match_words(sites, labels).items():
            metadata.add_region(site, labels[name].value, path)
    if not metadata.regions:
        raise LexadaptError(f"no region for any of the sites {format_list(sites, 3)}", _SPELLING_HINT, path)
    return metadata.regions


def _match_row_sites(table: Spreadsheet, sites: Collection[str]) -> list[str]:
    """Return each row's site, or "" if it is not in `sites`, using the column that matches the most sites."""
    matches = [match_words(dict.fromkeys(table.get_column(column)), sites) for column in range(len(table.header))]
    site_column = max(range(len(matches)), key=lambda column: len(matches[column]))
    return [matches[site_column].get(name, "") for name in table.get_column(site_column)]


def _read_placemarks(path: StrPath, encoding: str) -> list[tuple[str, str]]:
    try:
        root = ElementTree.fromstring(read_text(path, encoding))
    except ElementTree.ParseError as error:
        raise LexadaptError(f"invalid KML ({error})", "Export the file again.", path, error.position[0]) from None
    return [
        (normalize_nfc(placemark.findtext("{*}name", "").strip()), point)
        for placemark in root.iterfind(".//{*}Placemark")
        if (point := placemark.findtext(".//{*}Point/{*}coordinates"))
    ]


def _parse_degrees(text: str, axis: str, path: StrPath, line: int) -> float:
    degrees = _parse_decimal(text.replace("−", "-").removesuffix("°"))
    if not abs(degrees) <= (90 if axis == "latitude" else 360):
        raise LexadaptError(f"{text!r} is not a {axis}", "Use decimal degrees, such as 52.37.", path, line)
    return degrees


def read_centre_distances(path: StrPath, encoding: str = "utf-8") -> dict[str, float]:
    """Read each region's distance from the center of all regions.

    Args:
        path: The output directory of `distance`, or a table with a header and the two columns region and distance.
        encoding: The encoding of the table, if it has no byte-order mark.

    Returns:
        The distance of each region, like `DistanceResult.to_centre`.

    Raises:
        LexadaptError: If the table is malformed, or has a negative distance or two distances for one region.
    """
    table = read_spreadsheet(Path(path, CENTER_FILENAME) if Path(path).is_dir() else path, encoding)
    if len(table.header) != 2 or _is_distance(table.header[1]):
        hint = f"Pass the {CENTER_FILENAME} of `lexadapt distance`, or two columns with the header region,distance."
        raise LexadaptError("this is not a table of distances from the center", hint, table.path, table.header_line)
    distances: dict[str, float] = {}
    hash_rows = [(line, cells) for line, cells in table.commented_rows if _is_distance(cells[1])]
    for line, (name, text) in table.rows + hash_rows:
        if not _is_distance(text):
            raise LexadaptError(f"{text!r} is not a distance", "Use a non-negative number.", table.path, line)
        if distances.setdefault(unescape_formula(name), value := _parse_decimal(text)) != value:
            raise LexadaptError(f"{name!r} has two distances", "Remove one of the rows.", table.path, line)
    return distances


def _is_distance(text: str) -> bool:
    return 0 <= _parse_decimal(text) < math.inf


def _parse_decimal(text: str) -> float:
    """Accept a decimal point or a decimal comma. Return NaN if `text` is not a number."""
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return math.nan
