from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from lexadapt.base.defaults import LM_ORDER
from lexadapt.base.errors import LexadaptError, StrPath, format_count, format_list
from lexadapt.base.options import InputOptions, flatten_options
from lexadapt.base.output import replace_file
from lexadapt.base.progress import ProgressCallback, ignore_progress
from lexadapt.base.text import stream_lines
from lexadapt.corpus.formats.directory import AUDIO_SUFFIXES
from lexadapt.corpus.formats.lhotse import find_manifest
from lexadapt.corpus.reader import read_corpus
from lexadapt.corpus.records import Corpus
from lexadapt.graph.language_model import estimate_arpa
from lexadapt.graph.symbols import RESERVED_WORDS
from lexadapt.lexicon.inputs import LexiconInput, collect_input_paths, remove_spaced_words, resolve_lexicon
from lexadapt.text.tokenizer import TranscriptTokenizer
from lexadapt.text.words import is_special_token

_MAX_ORDER = 6


@dataclass(frozen=True)
class LearnLmResult:
    """The result of `learn_lm`.

    Attributes:
        sentence_count: The number of training sentences.
        token_count: The number of training tokens.
        ngram_counts: The number of n-grams of each order, starting with unigrams.
        notes: Warnings.
    """

    sentence_count: int
    token_count: int
    ngram_counts: list[int]
    notes: list[str]


@flatten_options()
def learn_lm(
    text: Corpus | StrPath,
    arpa: StrPath,
    *,
    lexicon: LexiconInput | None = None,
    order: int = LM_ORDER,
    options: InputOptions = InputOptions(),
    progress: ProgressCallback = ignore_progress,
) -> LearnLmResult:
    """Estimate a Kneser-Ney n-gram language model.

    Args:
        text: A file with one sentence per line, or a corpus whose transcripts are used.
        arpa: The ARPA file to write.
        lexicon: A lexicon whose spellings are used, and whose words are added if the text lacks them.
        order: The maximum n-gram order, from 1 to 6.

    Returns:
        The sizes of the text and of the model.

    Raises:
        LexadaptError: If `order` is out of range, an input is invalid, or the text has no words.
    """
    if not 1 <= order <= _MAX_ORDER:
        raise LexadaptError(f"`order` is {order}", f"Pass 1 to {_MAX_ORDER}.")
    source = resolve_lexicon(lexicon, options.from_format, options.encoding) if lexicon else None
    lexicon_words = remove_spaced_words(source)[0].variants if source else {}
    tokenizer, lengths, text_words = TranscriptTokenizer(lexicon_words), list[int](), set[str]()

    def tokenize_sentences() -> Iterator[list[str]]:
        for line in _read_sentences(text, options.encoding):
            if words := [token.entry for token in tokenizer.tokenize(line) if token.entry not in RESERVED_WORDS]:
                lengths.append(len(words))
                text_words.update(words)
                progress("Counting n-grams", len(lengths), 0)
                yield words
        if not lengths:
            path = text.path if isinstance(text, Corpus) else text
            raise LexadaptError("the text has no words", "Write one sentence per line.", path)

    vocabulary = (word for word in lexicon_words if word not in RESERVED_WORDS and not is_special_token(word))
    lines = estimate_arpa(tokenize_sentences(), vocabulary, order)
    replace_file(arpa, lines, collect_input_paths(text, lexicon))
    oovs = sorted(text_words.difference(lexicon_words)) if lexicon_words else []
    notes = [f"the lexicon lacks {format_count(len(oovs), 'word')}: {format_list(oovs, 3)}"] if oovs else []
    return LearnLmResult(len(lengths), sum(lengths), [int(line.split("=")[1]) for line in lines[1 : 1 + order]], notes)


def _read_sentences(text: Corpus | StrPath, encoding: str) -> Iterable[str]:
    if not isinstance(text, Corpus):
        path = Path(text)
        if path.name == "text" and any(path.with_name(name).is_file() for name in ("utt2spk", "wav.scp")):
            path = path.parent  # Each line of a Kaldi `text` file starts with an utterance ID.
        if not path.is_dir() and not find_manifest(path) and path.suffix.lower() not in (".textgrid", *AUDIO_SUFFIXES):
            return stream_lines(path, encoding)
        text = read_corpus(path, allow_pipes=True, encoding=encoding)  # No audio is read, so no pipe runs.
    return (utterance.text for utterance in text.utterances)
