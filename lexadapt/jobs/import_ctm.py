from dataclasses import dataclass

from lexadapt.base.errors import StrPath
from lexadapt.base.options import InputOptions, flatten_options
from lexadapt.corpus.alignment import UtteranceAlignment
from lexadapt.corpus.inputs import CorpusOptions
lazy from lexadapt.alignment.writers import ALIGNMENT_KIND, AlignmentWriter, format_batch
lazy from lexadapt.base.failures import write_utterance_failures
lazy from lexadapt.base.output import StagedDirectory
lazy from lexadapt.corpus.formats.ctm import read_ctm_alignments
lazy from lexadapt.corpus.inputs import CorpusInput, resolve_corpus
lazy from lexadapt.lexicon.inputs import collect_input_paths


@dataclass(frozen=True)
class ImportCtmResult:
    """The result of `import_ctm`.

    Attributes:
        timelines: The alignment of each utterance.
        failures: The error message of each utterance that has none.
        notes: Warnings.
    """

    timelines: dict[str, UtteranceAlignment]
    failures: dict[str, str]
    notes: list[str]


@flatten_options(exclude={"allow_pipes", "from_format"})
def import_ctm(
    corpus: CorpusInput,
    words: StrPath,
    phones: StrPath,
    out: StrPath | None = None,
    *,
    corpus_options: CorpusOptions = CorpusOptions(),
    inputs: InputOptions = InputOptions(),
) -> ImportCtmResult:
    """Convert another aligner's CTM files to TextGrids and pronunciation counts.

    Args:
        corpus: A Kaldi data directory, a directory of audio with transcripts, one audio file, or lhotse manifests.
        words: The word CTM. Its IDs are the corpus's utterance IDs or recording IDs.
        phones: The phone CTM.
        out: The output directory.

    Returns:
        The alignments and the failures.

    Raises:
        LexadaptError: If the corpus or a CTM is invalid.
    """
    paths = collect_input_paths(corpus, words, phones, corpus_options.regions)
    output = None if out is None else StagedDirectory(out, ALIGNMENT_KIND, paths)
    # Pipes are accepted because no audio is read, so no command runs.
    corpus = resolve_corpus(corpus, corpus_options.regions, True, inputs.encoding)
    alignments, notes = read_ctm_alignments(corpus.utterances, words, phones, inputs.encoding)
    missing = {u.id: "the CTMs have no words for this ID" for u in corpus.utterances if u.id not in alignments}
    failures = corpus.failures | missing
    notes += corpus.notes
    if output:
        with output.stage() as directory:
            writer = AlignmentWriter(directory)
            writer.write_batch(format_batch(list(alignments.values())))
            writer.write_counts()
            notes += write_utterance_failures(failures, directory, output.path)
        notes += output.notes
    return ImportCtmResult(alignments, failures, notes)
