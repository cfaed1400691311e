"""Summaries of the commands that train acoustic models, align, decode and score."""

from argparse import Namespace
from collections.abc import Iterator, Sequence

from lexadapt.base.errors import format_count
from lexadapt.cli.summaries.summary import Summary, format_table
lazy from lexadapt.alignment.pipeline import AlignResult
lazy from lexadapt.alignment.training import TrainResult
lazy from lexadapt.decoding.comparison import CompareResult, SystemResult
lazy from lexadapt.decoding.context import DecodeResult
lazy from lexadapt.decoding.region_id import RegionClassification
lazy from lexadapt.jobs.import_ctm import ImportCtmResult
lazy from lexadapt.jobs.learn_lm import LearnLmResult
lazy from lexadapt.metrics.error_rate import ScoreResult

_MAX_REGION_COLUMNS = 4


def summarize_train(result: TrainResult, arguments: Namespace) -> Summary:
    directory, phone_count = vars(arguments).get("out", arguments.am), len(result.model.phones.phones) - 1
    speech = f"{result.duration / 60:,.1f} minutes in {format_count(result.utterance_count, 'utterance')}"
    lines = [f"Wrote a model of {format_count(phone_count, 'phone')} to {directory}, from {speech}."]
    if result.gain:
        lines.append(f"Held-out cross-entropy: {result.gain.before:.3f} before, {result.gain.after:.3f} after.")
    data = {"out": directory, "phones": phone_count, "utterances": result.utterance_count, "seconds": result.duration}
    return Summary(data | {"cross_entropy": result.gain, "failures": len(result.failures)}, lines, result.notes)


def summarize_align(result: AlignResult, arguments: Namespace) -> Summary:
    word_count = sum(item.word_count for item in result.diagnostics)
    low_confidence_count = sum(item.low_confidence_count for item in result.diagnostics)
    aligned = f"{format_count(word_count, 'word')} in {format_count(len(result.diagnostics), 'utterance')}"
    lines = [
        f"Aligned {aligned}; {low_confidence_count:,} with low confidence.",
        f"Wrote TextGrids, CTMs and counts to {arguments.out}. Open {arguments.out / 'report.html'} to review them.",
    ]
    data = {"out": arguments.out, "utterances": len(result.diagnostics), "words": word_count}
    data |= {"low_confidence_words": low_confidence_count, "failures": len(result.failures)}
    return Summary(data, lines, result.notes)


def summarize_import_ctm(result: ImportCtmResult, arguments: Namespace) -> Summary:
    data = {"out": arguments.out, "utterances": len(result.timelines), "failures": len(result.failures)}
    line = f"Wrote {format_count(len(result.timelines), 'utterance')} to {arguments.out}."
    return Summary(data, [line], result.notes)


def summarize_learn_lm(result: LearnLmResult, arguments: Namespace) -> Summary:
    sizes = ", ".join(f"{count:,} {order}-grams" for order, count in enumerate(result.ngram_counts, 1))
    text = f"{format_count(result.token_count, 'word')} in {format_count(result.sentence_count, 'sentence')}"
    data = {"out": arguments.arpa, "ngrams": result.ngram_counts}
    data |= {"tokens": result.token_count, "sentences": result.sentence_count}
    return Summary(data, [f"Wrote {sizes} to {arguments.arpa}, from {text}."], result.notes)


def summarize_decode(result: DecodeResult, arguments: Namespace) -> Summary:
    words = format_count(sum(map(len, result.words.values())), "word")
    lines = [f"Wrote {words} in {format_count(len(result.words), 'utterance')} to {arguments.out / 'hyp.txt'}."]
    data: dict[str, object] = {"seconds": result.search_seconds, "failures": len(result.failures)}
    data |= _serialize_classification(result.region_classification)
    if result.region_classification:
        lines.append(_format_classification(result.region_classification))
    if result.scored:
        lines.append(_format_wer(result.scored))
    return Summary((_serialize_score(result.scored, 10) if result.scored else {}) | data, lines, result.notes)


def summarize_compare(result: CompareResult, arguments: Namespace) -> Summary:
    regions = list(result.systems[0].scored.regions)
    regions = regions if 1 < len(regions) <= _MAX_REGION_COLUMNS else []
    header = ("lexicon", "%WER", "change", "relative", "95% interval", "p", *regions, "variants/word", "search")
    rows = [_format_system(system, regions) for system in result.systems]
    data, lines = [], format_table([header, *rows], "<" + ">" * (len(header) - 1))
    for system in result.systems:
        fields = {"lexicon": system.name, "variants_per_word": system.variants_per_word}
        fields |= {"seconds": system.search_seconds, **system.weights._asdict()}
        fields |= _serialize_score(system.scored, 0)
        data.append(fields | _serialize_classification(system.region_classification))
        if system.region_classification:
            lines.append(f"{system.name}: {_format_classification(system.region_classification)}")
    report = arguments.out / "report.html"
    lines.append(f"{result.tuning} Open {report} to see which variants corrected or introduced errors.")
    return Summary(data, lines, result.notes)


def _format_system(system: SystemResult, regions: Sequence[str]) -> list[str]:
    rate, changes = system.scored.total.rate, [""] * 4
    if system.scored.comparison:
        baseline, (low, high), p = system.scored.comparison
        absolute = f"{100 * (rate - baseline.rate):+.2f}"
        relative = f"{rate / baseline.rate - 1:+.1%}" if baseline.rate else ""
        changes = [absolute, relative, f"{100 * low:+.2f} to {100 * high:+.2f}", f"{p:.2g}"]
    regional_rates = [f"{100 * system.scored.regions[region].rate:.2f}" for region in regions]
    costs = f"{system.variants_per_word:.2f}", f"{system.search_seconds:.1f} s"
    return [system.name, f"{100 * rate:.2f}", *changes, *regional_rates, *costs]


def _serialize_classification(classification: RegionClassification | None) -> dict[str, object]:
    if not classification:
        return {}
    counts = {"labeled_speakers": len(classification.labels), "correct_speakers": classification.correct_count}
    return {"predicted_regions": classification.predictions, **counts}


def _format_classification(classification: RegionClassification) -> str:
    line = f"Classified the regions of {format_count(len(classification.predictions), 'speaker')} from their audio"
    if classification.labels:
        line += f"; {classification.correct_count:,} of {len(classification.labels):,} agree with the labels"
    return f"{line}."


def summarize_score(result: ScoreResult, arguments: Namespace) -> Summary:
    return Summary(_serialize_score(result, arguments.top), _format_score(result, arguments.top), result.notes)


def _format_wer(result: ScoreResult) -> str:
    """Use the format of Kaldi's compute-wer."""
    total, suffix = result.total, " [PARTIAL]" * bool(result.missing_count)
    edits = f"{total.insertions} ins, {total.deletions} del, {total.substitutions} sub"
    return f"%WER {100 * total.rate:.2f} [ {total.errors} / {total.length}, {edits} ]{suffix}"


def _format_score(result: ScoreResult, top: int) -> Iterator[str]:
    utterance_count = len(result.utterances)
    incorrect_count = sum(bool(edits.errors) for edits in result.utterances.values())
    yield _format_wer(result)
    yield f"%SER {100 * incorrect_count / utterance_count:.2f} [ {incorrect_count} / {utterance_count} ]"
    yield f"Scored {utterance_count} sentences, {result.missing_count} not present in hyp."
    yield f"95% interval, over {result.unit}: {100 * result.interval[0]:.2f} to {100 * result.interval[1]:.2f}"
    if result.comparison:
        other, (low, high), p = result.comparison
        change = f"{100 * (result.total.rate - other.rate):+.2f} ({100 * low:+.2f} to {100 * high:+.2f})"
        yield f"Against the other system's {100 * other.rate:.2f}: {change}, p = {p:.2g}"
    speakers = sorted(result.speakers.items(), key=lambda item: -item[1].rate)[:top]
    regions = list(result.regions.items())
    for title, groups in (("Regions", regions), ("Speakers with the highest error rate", speakers)):
        if len(groups) > 1:
            rows = [(name, f"{100 * edits.rate:.2f}", f"{edits.errors} / {edits.length}") for name, edits in groups]
            yield from format_table(rows, "<>>", f"\n{title}")
    if confusions := [(count, f"{ref or '∅'} -> {hyp or '∅'}") for ref, hyp, count in result.confusions[:top]]:
        yield from format_table(confusions, "><", "\nMost frequent errors")


def _serialize_score(result: ScoreResult, top: int) -> dict[str, object]:
    data: dict[str, object] = {"rate": result.total.rate, **vars(result.total), "interval": result.interval}
    for key, groups in (("speakers", result.speakers), ("regions", result.regions)):
        data[key] = {name: {"rate": edits.rate, **vars(edits)} for name, edits in groups.items()}
    if comparison := result.comparison:
        data["against"] = {"rate": comparison.other.rate, "interval": comparison.interval, "p": comparison.p}
    return data | {"missing": result.missing_count, "confusions": list(map(list, result.confusions[:top]))}


summarize_adapt_model = summarize_train
