"""Counting of transcription tables, CTMs, TextGrids, TIMIT labels and existing counts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice, pairwise
from pathlib import Path

from lexadapt.base.errors import LexadaptError, StrPath, format_count, format_list, format_location
from lexadapt.base.progress import ProgressCallback
from lexadapt.base.text import escape_whitespace, normalize_nfc, stream_lines, strip_compression_suffix
from lexadapt.corpus.alignment import Span, WordAlignment, assign_phones_to_words
from lexadapt.corpus.formats.ctm import read_ctm, read_ctm_alignments
from lexadapt.corpus.formats.directory import iterate_visible_files
from lexadapt.corpus.formats.textgrid import find_alignment_tiers, read_tiers
from lexadapt.corpus.formats.timit import FINE_LABELS, convert_timit_labels, read_timit_labels
from lexadapt.corpus.reader import look_up_regions
from lexadapt.corpus.records import Corpus, Utterance
from lexadapt.corpus.tables import read_keyed_table, read_labels
from lexadapt.corpus.transcription_tables import TranscriptionRecord, read_transcription_table
from lexadapt.lexicon.lexicon import MAX_PHONES_PER_WORD
from lexadapt.variants.counts import CountAccumulator, Counts
from lexadapt.variants.counts_file import find_counts_file, find_pron_counts_file, read_counts, read_kaldi_counts
from lexadapt.variants.transcription_parser import TranscriptionParser

_LABEL_SUFFIXES = (".textgrid", ".phn")


@dataclass
class InputCounter:
    """Counts inputs of any supported format. `corpus` supplies the words, speakers and regions that an input lacks."""

    parser: TranscriptionParser
    corpus: Corpus | None
    columns: str | None
    encoding: str
    progress: ProgressCallback
    failures: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def count_inputs(self, paths: Sequence[Path]) -> Counts:
        accumulator = CountAccumulator()
        for path in paths:
            counts = self._count_input(path)
            if not self.parser.as_letters and _is_unsegmented(counts):
                message = "the transcriptions have no spaces between their phones"
                raise LexadaptError(message, "Insert spaces, or pass `letters` to read each letter as a phone.", path)
            counts = self.parser.normalizer.normalize_counts(counts) if self.parser.normalizer else counts
            if len(paths) > 1:
                accumulator.add_counts(counts)
        counts = counts if len(paths) == 1 else accumulator.to_counts()
        if not counts.token_count:
            cause = next((f"; for {name}, {reason.rstrip('.')}" for name, reason in self.failures.items()), "")
            raise LexadaptError(f"there is no word to count{cause}", "Check the input.", paths[0] if paths else None)
        word, phones = max(counts.variants, key=lambda variant: len(variant[1]))
        if len(phones) > MAX_PHONES_PER_WORD:
            message = f"{word[:40]!r} is transcribed with {len(phones):,} phones; the limit is {MAX_PHONES_PER_WORD:,}"
            raise LexadaptError(message, "Write one word per row.", paths[0] if len(paths) == 1 else None)
        if uncounted := self.parser.uncounted:
            words = format_list(word or "(no word)" for word, _ in uncounted.most_common())
            tokens = format_count(uncounted.total(), "token")
            self.notes.append(f"skipped {tokens} whose phones are missing or ambiguous: {words}")
        return counts

    def assign_regions(self, counts: Counts, path: StrPath) -> Counts:
        labels = {name: row.value for name, row in read_labels(path, self.encoding).items()}
        regions = look_up_regions([speaker for _, speaker in counts.speakers], labels, path)
        speakers = [(regions.get(speaker, region), speaker) for region, speaker in counts.speakers]
        if unlabeled := [speaker for region, speaker in speakers if not region]:
            message = f"no region for {format_count(len(unlabeled), 'speaker')}: {format_list(unlabeled, 3)}"
            self.notes.append(format_location(message, path))
        return counts.relabel_speakers(speakers)

    @cached_property
    def _utterances(self) -> dict[str, Utterance]:
        utterances = self.corpus.utterances if self.corpus else ()
        return {key: utterance for utterance in utterances for key in (utterance.id, escape_whitespace(utterance.id))}

    def _count_input(self, path: Path) -> Counts:
        if not path.exists():
            raise LexadaptError("there is no such file or directory", "Check the path.", path)
        if file := find_counts_file(path):
            return read_counts(file)
        if file := find_pron_counts_file(path):
            return read_kaldi_counts(file, self.encoding)
        accumulator = CountAccumulator()
        if strip_compression_suffix(path).suffix.lower() == ".ctm" or (path / "phones.ctm").is_file():
            self._add_ctms(accumulator, path / "phones.ctm" if path.is_dir() else path)
        elif path.is_dir() or path.suffix.lower() in _LABEL_SUFFIXES:
            self._add_label_files(accumulator, path)
        else:
            try:
                self._add_transcriptions(accumulator, path)
            except LexadaptError as error:
                raise error.with_location(path) from None
        return accumulator.to_counts()

    def _add_transcriptions(self, accumulator: CountAccumulator, path: Path) -> None:
        keys = (text.split()[0] for text in islice(stream_lines(path, self.encoding), 20) if text.strip())
        if self.corpus and not self.columns and normalize_nfc(next(keys, "")) in self._utterances:
            records = self._read_phone_strings(path)
        else:
            records = read_transcription_table(path, self.columns, self.encoding, self.notes)
        for index, (region, speaker, rows, utterance_id, weight) in enumerate(records):
            if utterance_id and (utterance := self._utterances.get(normalize_nfc(utterance_id))):
                region, speaker = region or utterance.region, speaker or utterance.speaker
            variants, pauses = self.parser.parse_rows(rows)
            if variants:
                is_utterance = bool(utterance_id) or len(variants) > 1
                accumulator.add_utterance(region, speaker, variants, pauses, has_boundaries=is_utterance, weight=weight)
            if index % 1000 == 0:
                self.progress("Counting utterances", index, 0)

    def _read_phone_strings(self, path: Path) -> Iterator[TranscriptionRecord]:
        for key, row in read_keyed_table(path, self.encoding).items():
            if key in self._utterances:
                yield TranscriptionRecord("", "", [(" ".join(self._utterances[key].text.split()), row.value)], key)
            else:
                self.failures[key] = "the corpus has no such utterance"

    def _add_ctms(self, accumulator: CountAccumulator, path: Path) -> None:
        phones, words = (path.with_name(path.name.replace(*pair)) for pair in (("word", "phone"), ("phone", "word")))
        if phones == words or not (phones.is_file() and words.is_file()):
            raise LexadaptError("counting needs two sibling CTM files", "Name them words.ctm and phones.ctm.", path)
        if self.corpus:
            utterances = self.corpus.utterances
        else:
            keys = read_ctm(words, self.encoding)
            utterances = [Utterance(" ".join(key), key[0], key[0], "", None, ctm_key=key) for key in keys]
        alignments, notes = read_ctm_alignments(utterances, words, phones, self.encoding)
        self.notes += notes
        for alignment in alignments.values():
            self._add_words(accumulator, alignment.utterance.region, alignment.utterance.speaker, alignment.words)

    def _add_label_files(self, accumulator: CountAccumulator, path: Path) -> None:
        """Count TextGrids and TIMIT labels. As in a corpus directory, each subdirectory is a speaker."""
        root, candidates = (path, iterate_visible_files(path)) if path.is_dir() else (path.parent, [path])
        if not (files := [file for file in candidates if file.suffix.lower() in _LABEL_SUFFIXES]):
            raise LexadaptError("the directory has no counts, CTMs, TextGrids or .phn files", "Name a file.", path)
        recordings = {utterance.recording: utterance for utterance in self.corpus.utterances} if self.corpus else {}
        regions = {utterance.speaker: utterance.region for utterance in self._utterances.values()}
        for index, file in enumerate(files):
            self.progress("Counting files", index, len(files))
            name = normalize_nfc(file.relative_to(root).with_suffix("").as_posix())
            parts = normalize_nfc(file.absolute().with_suffix("").as_posix()).split("/")
            utterance = next(filter(None, (recordings.get("/".join(parts[k:])) for k in range(len(parts)))), None)
            try:
                if self.corpus and not utterance:
                    raise LexadaptError("the corpus has no such recording")
                for tier_speaker, (word_spans, phone_spans) in self._read_spans(file).items():
                    speaker = tier_speaker or (utterance.speaker if utterance else name.rpartition("/")[0] or parts[-2])
                    end = max((span.end for span in phone_spans), default=0.0)
                    words = assign_phones_to_words(word_spans, phone_spans, 0, end)
                    self._add_words(accumulator, regions.get(speaker, ""), speaker, words)
            except LexadaptError as error:
                self.failures[name] = str(error)

    def _read_spans(self, file: Path) -> dict[str, tuple[list[Span], list[Span]]]:
        """Return the word spans and the phone spans of each speaker in `file`."""
        if file.suffix.lower() == ".textgrid":
            if not (tiers := find_alignment_tiers(read_tiers(file, self.encoding))):
                raise LexadaptError("a word tier or a phone tier is missing", "Name them 'words' and 'phones'.", file)
            return tiers
        normalizer, unmapped = self.parser.normalizer, (p for p in FINE_LABELS if self.parser.map_phones([p]) == (p,))
        folded = frozenset(label for label in unmapped if normalizer and not normalizer.has_phones([label]))
        words = read_timit_labels(file.with_suffix(".WRD" if file.suffix.isupper() else ".wrd"), self.encoding)
        return {"": (words, convert_timit_labels(read_timit_labels(file, self.encoding), folded))}

    def _add_words(self, accumulator: CountAccumulator, region: str, speaker: str, words: list[WordAlignment]) -> None:
        parser = self.parser
        if words := [word for word in words if word.label not in parser.pauses]:
            variants = [parser.make_variant(w.entry, parser.map_phones([p.label for p in w.phones])) for w in words]
            pauses = [words[0].pause_before, *(max(a.pause_after, b.pause_before) for a, b in pairwise(words))]
            accumulator.add_utterance(region, speaker, variants, [*pauses, words[-1].pause_after])


def _is_unsegmented(counts: Counts) -> bool:
    forms = [phones for word, phones in counts.variants if len(word) > 3]
    return 2 * sum(len(phones) == 1 and len(phones[0]) > 3 for phones in forms) > len(forms)
