"""The corpus argument of a job, which is a path or a `Corpus`, and its options."""

from dataclasses import dataclass

from lexadapt.base.errors import StrPath
from lexadapt.base.options import Options
from lexadapt.corpus.records import Corpus
lazy from lexadapt.corpus.reader import read_corpus

type CorpusInput = Corpus | StrPath


@dataclass(frozen=True, kw_only=True)
class CorpusOptions(Options):
    """How a corpus is read.

    Attributes:
        regions: A table of speakers and their regions. By default the corpus's utt2region or spk2region is used.
        allow_pipes: Run the shell commands that wav.scp or a lhotse manifest lists as audio sources.
    """

    regions: StrPath | None = None
    allow_pipes: bool = False


def resolve_corpus(
    corpus: CorpusInput, regions: StrPath | None, allow_pipes: bool, encoding: str, *, transcribed: bool = True
) -> Corpus:
    if isinstance(corpus, Corpus):
        return corpus
    return read_corpus(corpus, regions=regions, allow_pipes=allow_pipes, encoding=encoding, transcribed=transcribed)
