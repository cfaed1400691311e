"""The `adapt` job."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from lexadapt.adaptation.options import ConverterLearningOptions, LexiconPairOptions
from lexadapt.base import defaults
from lexadapt.base.errors import StrPath
from lexadapt.base.options import RuntimeOptions, flatten_options
from lexadapt.base.process import pause_gc
from lexadapt.base.progress import ProgressCallback, ignore_progress
from lexadapt.variants.options import PruningOptions
lazy from lexadapt.adaptation.difference import measure_lexicon_overlap
lazy from lexadapt.adaptation.pipeline import AdaptResult, WordPartition, adapt_lexicon, partition_words
lazy from lexadapt.base.checkpoints import get_checkpoint_directory, remove_checkpoint_directory
lazy from lexadapt.base.failures import FAILURES_NAME, format_failure_notes, write_failures_file
lazy from lexadapt.base.output import StagedDirectory, write_lines, write_text
lazy from lexadapt.converters.store import save_model
lazy from lexadapt.lang.writer import LangWriter, list_derived_files
lazy from lexadapt.lexicon.inputs import LexiconInput, apply_phone_options, collect_input_paths
lazy from lexadapt.lexicon.io import format_lexicon
lazy from lexadapt.lexicon.phones.maps import unify_alphabets
lazy from lexadapt.lexicon.word_lists import WordsInput, resolve_words
lazy from lexadapt.report.adaptation import AdaptationReport, render_adaptation_report


@pause_gc()
@flatten_options(exclude={"beam", "nj", "scheduler"})
def adapt(
    source: LexiconInput,
    target: LexiconInput,
    out: StrPath,
    *,
    like: StrPath | Sequence[StrPath] | None = None,
    words: WordsInput | None = None,
    learning: ConverterLearningOptions = ConverterLearningOptions(),
    pruning: PruningOptions = PruningOptions(min_prob=defaults.ADAPT_MIN_PROB),
    phone_map: StrPath | None = None,
    drop_stress: bool = False,
    input_options: LexiconPairOptions = LexiconPairOptions(),
    runtime: RuntimeOptions = RuntimeOptions(),
    progress: ProgressCallback = ignore_progress,
) -> AdaptResult:
    """Convert a lexicon to another variety, and compile it for Kaldi and k2.

    A converter is trained on the words that both lexicons have, and applied to the other words of `source`.
    The entries of `target` are kept.

    Args:
        source: The large lexicon to convert.
        target: A lexicon of the target variety, which shares words with `source`.
        out: The output directory, for the lexicon, the converter, the lang directories and a report.
        like: A trained model's lang directory, whose phone and word IDs are kept. At most one per toolkit.
        words: A list of additional words. Those in neither lexicon are predicted from their spelling.
        phone_map: A file of `old new` lines that replace phones in `target`, and therefore in all output.
        drop_stress: Remove stress marks from `target`, and therefore from all output.

    Returns:
        The adapted lexicon, the converter and its held-out accuracy.

    Raises:
        LexadaptError: An input or an option is invalid, the lexicons share no word, or `like` lacks a phone.
    """
    training = learning.to_training_options(runtime.device, get_checkpoint_directory(out))
    inputs = collect_input_paths(source, target, like, phone_map, words)
    output = StagedDirectory(out, "the output of adapt", inputs, list_derived_files([""]))
    progress("Reading", 0, 0)
    lang_writer, encoding = LangWriter(like), input_options.encoding
    source, target = input_options.resolve_lexicons(source, target)
    partition = partition_words(source, apply_phone_options(target, phone_map, drop_stress, encoding))
    lang_writer.validate_phones(partition.kept)
    result = adapt_lexicon(partition, resolve_words(words or (), encoding), training, pruning, progress)

    progress("Writing", 0, 0)
    with output.stage() as directory:
        write_lines(directory / "lexiconp.txt", format_lexicon(result.lexicon, "kaldip"))
        write_lines(directory / "rules.txt", [result.converter.rules.text])
        save_model(result.converter, directory / "model")
        lang_writer.write({directory: result.lexicon})
        write_text(directory / "report.html", _render_report(partition, result))
        write_failures_file(result.failures, directory)
    remove_checkpoint_directory(training.checkpoint_directory)
    notes = [*format_failure_notes(result.failures, Path(out) / FAILURES_NAME), *lang_writer.notes, *output.notes]
    return replace(result, notes=[*result.notes, *notes], compatible_lang_dirs=lang_writer.compatible_lang_dirs)


def _render_report(partition: WordPartition, result: AdaptResult) -> str:
    source, target, shared, converter = partition.source, partition.target, partition.shared, result.converter
    source_name = Path(source.path).name if source.path else "the source"
    target_name = Path(target.path).name if target.path else "the target"
    differences = measure_lexicon_overlap(*unify_alphabets(source.select_words(shared), shared)[:2])
    report = AdaptationReport(source_name, target_name, result.counts, converter.method, converter.rules, differences)
    if result.held_out:
        before, after, curve, remaining = result.held_out
        report = report._replace(before=before, after=after, curve=curve, remaining_errors=remaining)
    return render_adaptation_report(report)
