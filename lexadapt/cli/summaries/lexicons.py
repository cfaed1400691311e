"""Summaries of the commands that inspect, convert and compile lexicons."""

from argparse import Namespace
from collections.abc import Iterator, Mapping
from pathlib import Path

from lexadapt.base.errors import format_count
from lexadapt.cli.summaries.summary import Summary, format_table
lazy from lexadapt.adaptation.difference import DiffResult
lazy from lexadapt.jobs.prepare_regions import PrepareRegionsResult
lazy from lexadapt.jobs.update_lang import UpdateLangResult
lazy from lexadapt.lang.diagnostics import CheckResult
lazy from lexadapt.lang.lang import PrepareLangResult


def summarize_convert(notes: list[str], arguments: Namespace) -> Summary:
    return Summary({"out": arguments.out, "notes": notes}, [], notes)


def summarize_check(result: CheckResult, arguments: Namespace) -> Summary:
    title = f"{arguments.lexicon}: {result.kind}, {format_count(len(result.problems), 'problem')}"
    rows = [(name.replace("_", " "), f"{count:,}") for name, count in result.counts.items()]
    return Summary(result, format_table(rows, "<>", title), result.notes, result.problems)


def summarize_diff(result: DiffResult, arguments: Namespace) -> Summary:
    overlap, shared_count = result.overlap, result.overlap.words.total
    proportions = {"words": overlap.words}
    proportions |= {"phones" if name == "all" else name: value for name, value in overlap.phones.items()}
    sizes = {"first_words": result.first_words, "second_words": result.second_words, "shared_words": shared_count}
    names = arguments.first, arguments.second, "shared"
    lines = format_table([(name, f"{size:,}") for name, size in zip(names, sizes.values(), strict=True)], "<>", "Words")
    rows = [(name, f"{value.matches:,}", f"{value.total:,}", value) for name, value in proportions.items()]
    lines += format_table([("", "same", "of", ""), *rows], "<>>>", "\nOverlap")
    confusions = [("first", "second", "count", "of the phone", "examples")]
    for row in overlap.confusions[: arguments.top]:
        replacement, examples = " ".join(row.replacement) or "∅", ", ".join(row.examples)
        confusions.append((row.phone, replacement, f"{row.frequency:,}", f"{row.fraction_of_phone:.1%}", examples))
    if confusions[1:]:
        lines += format_table(confusions, "<<>><", "\nConfusions")
    return Summary({**sizes, "overlap": proportions, "confusions": overlap.confusions}, lines, result.notes)


def summarize_prepare_lang(result: PrepareLangResult, arguments: Namespace) -> Summary:
    data = {"out": result.directory, "words": result.word_count, "pronunciations": result.pronunciation_count}
    line = _describe_lang(result.directory, result.word_count, result.pronunciation_count)
    return Summary(data, [line], result.notes)


def summarize_update_lang(result: UpdateLangResult, arguments: Namespace) -> Summary:
    added_count = result.added_pronunciation_count
    change = f"{format_count(abs(added_count), 'pronunciation')} {'fewer' if added_count < 0 else 'more'}"
    line = f"Wrote {arguments.out}: {format_count(len(result.new_words), 'new word')}, and {change}."
    data = {"out": arguments.out, "new_words": result.new_words, "added_pronunciations": added_count}
    return Summary(data | {"rebuild_steps": result.rebuild_steps}, [line, *result.rebuild_steps], result.notes)


def summarize_prepare_regions(result: PrepareRegionsResult, arguments: Namespace) -> Summary:
    sizes = {
        name: {"words": len(lexicon), "pronunciations": len(lexicon.list_pronunciations())}
        for name, lexicon in result.lexicons.items()
    }
    lines = [_describe_lang(arguments.out / name, *size.values()) for name, size in sizes.items()]
    data = {"out": arguments.out, "regions": sizes, "compatible_lang_dirs": result.compatible_lang_dirs}
    return Summary(data, [*lines, *format_compatibility(result.compatible_lang_dirs)], result.notes)


def _describe_lang(directory: Path, word_count: int, pronunciation_count: int) -> str:
    pronunciations = format_count(pronunciation_count, "pronunciation")
    return f"Wrote {directory}: {pronunciations} of {format_count(word_count, 'word')}."


def format_compatibility(compatible_lang_dirs: Mapping[str, Path | None]) -> Iterator[str]:
    """State which trained model, if any, each lang directory can be used with."""
    for name, model in compatible_lang_dirs.items():
        if model:
            yield f"{name} has the IDs of {model}. Rebuild the decoding graph from it."
    if names := [name for name, model in compatible_lang_dirs.items() if not model]:
        yield f"Use {' and '.join(names)} only to train a new model. For a trained model, pass --like LANG."


summarize_convert_rules = summarize_convert
summarize_prepare_k2 = summarize_prepare_lang
