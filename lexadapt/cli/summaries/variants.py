"""Summaries of the commands that generate, count and prune variants."""

from argparse import Namespace
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from lexadapt.base.errors import format_count
from lexadapt.cli.summaries.summary import Summary, format_table
lazy from lexadapt.learning.pipeline import LearnPronsResult
lazy from lexadapt.lexicon.io import LEXICON_FORMATS, resolve_output_format
lazy from lexadapt.lexicon.lexicon import Lexicon, Phones
lazy from lexadapt.rules.beam import Derivation
lazy from lexadapt.variants.counts import CountResult
lazy from lexadapt.variants.expansion import ExpandResult
lazy from lexadapt.variants.explanation import ExplainedVariant, Explanation
lazy from lexadapt.variants.pruning import PruneResult

_SCALE_DESCRIPTIONS = {"sum": "A word's probabilities sum to 1.", "peak": "A word's highest probability is 1."}


def _describe_lexicon(lexicon: Lexicon, path: Path, to_format: str | None) -> tuple[dict[str, object], str]:
    """Return the JSON fields and the line of text for a lexicon that was written to `path`."""
    scale = "none" if lexicon.scale == "none" else LEXICON_FORMATS[resolve_output_format(path, to_format)].scale
    variant_count = sum(map(len, lexicon.variants.values()))
    line = f"Wrote {format_count(variant_count, 'variant')} of {format_count(len(lexicon), 'word')} to {path}."
    data = {"out": path, "words": len(lexicon), "variants": variant_count}
    return data, f"{line} {_SCALE_DESCRIPTIONS.get(scale, '')}".rstrip()


def summarize_g2p(result: ExpandResult, arguments: Namespace) -> Summary:
    data, line = _describe_lexicon(result.lexicon, arguments.out, arguments.to_format)
    return Summary(data | {"failures": len(result.failures)}, [line], result.notes)


def summarize_expand(result: ExpandResult, arguments: Namespace) -> Summary:
    if not arguments.all_regions:
        return summarize_g2p(result, arguments)
    name = "lexiconp_silprob.txt" if arguments.silence or arguments.to_format == "kaldi-silprob" else "lexiconp.txt"
    data, line = _describe_lexicon(result.lexicon, arguments.out / name, arguments.to_format)
    lines = [line, f"Each region's lexicon is in a subdirectory of {arguments.out}."]
    return Summary(data | {"failures": len(result.failures)}, lines, result.notes)


def summarize_count(result: CountResult, arguments: Namespace) -> Summary:
    counts, words = result.counts, result.counts.group_by_word()
    sizes = {
        "token": round(counts.token_count),
        "variant": sum(map(len, words.values())),
        "word": len(words),
        "speaker": len(counts.speakers),
        "region": len(counts.regions),
    }
    template = "Counted {token}: {variant} of {word}, from {speaker}" + " in {region}" * bool(counts.regions)
    line = template.format(**{noun: format_count(size, noun) for noun, size in sizes.items()})
    data = {"out": arguments.counts, **{f"{noun}s": size for noun, size in sizes.items()}}
    return Summary(data | {"failures": len(result.failures)}, [f"{line}. Wrote {arguments.counts}."], result.notes)


def summarize_prune(result: PruneResult, arguments: Namespace) -> Summary:
    data, line = _describe_lexicon(result.lexicon, arguments.out, arguments.to_format)
    lines = [f"Removed {format_count(len(result.removed), 'variant')}.", line]
    return Summary(data | {"removed": len(result.removed)}, lines, result.notes)


def summarize_learn_prons(result: LearnPronsResult, arguments: Namespace) -> Summary:
    data, line = _describe_lexicon(result.pooled, arguments.out / "lexiconp.txt", None)
    data |= {"rounds": result.iterations, "regions": list(result.regional), "failures": len(result.failures)}
    rows = [("round", "held-out gain", "variants per word", "")]
    for number, stats in enumerate(result.iterations, 1):
        status = "accepted" if stats.is_accepted else "rejected"
        rows.append((str(number), f"{stats.gain:+.3f}", f"{stats.variants_per_word:.2f}", status))
    lines = format_table(rows, ">>><")
    if evaluation := result.dev_evaluation:
        before, after, harmful_count = evaluation.before.rate, evaluation.after.rate, len(evaluation.harmful_variants)
        data["dev"] = {"rate_before": before, "rate_after": after, "harmful_variants": harmful_count}
        harmful = format_count(harmful_count, "harmful variant")
        lines.append(f"Development WER: {100 * before:.2f} before, {100 * after:.2f} after, without {harmful}.")
    lines.append(line)
    if result.regional:
        lines.append(f"Each of {format_count(len(result.regional), 'region')} has a lexicon in its subdirectory.")
    return Summary(data, [*lines, f"Open {arguments.out / 'report.html'} to see what changed."], result.notes)


def summarize_explain(explanations: list[Explanation], arguments: Namespace) -> Summary:
    data, lines = {}, []
    for word, variants in explanations:
        data[word] = [_serialize_variant(variant) for variant in variants]
        lines.append(word)
        for variant in variants:
            lines.append(f"  {variant.prob:6.1%}  {_format_phones(variant.phones)}")
            lines += [f"          {line}" for item in variant.derivations for line in _format_derivation(item)]
            if (remainder := variant.raw_prob - sum(item.prob for item in variant.derivations)) > 1e-6:
                lines.append(f"          {remainder:.3g} from other derivations")
    return Summary(data, lines)


def _format_phones(phones: Phones) -> str:
    return " ".join(phone or "#" for phone in phones)


def _format_derivation(derivation: Derivation) -> Iterator[str]:
    yield f"{derivation.prob:.3g} from the base form {_format_phones(derivation.base)} ({derivation.base_prob:.3g})"
    for _, group in groupby(derivation.steps, key=lambda step: step.rule_pass):
        steps = list(group)
        # A learned phone map has a step for every phone, so its steps with probability 1 are omitted.
        is_phone_map = len({step.rule.line for step in steps if step.rule.statistics}) > 1
        for step in reversed(steps):
            if step.prob < 1 or (step.changed and not is_phone_map):
                counts = ""
                if stats := step.rule.statistics:
                    counts = f"; {stats.correct_count:,.0f} correct, {stats.incorrect_count:,.0f} incorrect"
                location = f"  (line {step.rule.line}{counts})" if step.rule.line else ""
                yield f"  {step.prob:4.0%}  {'' if step.changed else 'not '}{step.rule.text}{location}"
        if any(step.changed for step in steps):
            yield f"        {'after the phone map' if is_phone_map else 'gives'}: {_format_phones(steps[-1].phones)}"


def _serialize_variant(variant: ExplainedVariant) -> dict[str, object]:
    derivations = []
    for derivation in variant.derivations:
        steps = [step._asdict() | {"rule": step.rule.text, "line": step.rule.line} for step in derivation.steps]
        derivations.append(derivation._asdict() | {"steps": steps})
    return variant._asdict() | {"derivations": derivations}
