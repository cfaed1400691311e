"""One-to-many sequence alignment, trained by EM.

Each source symbol emits a chunk of zero, one or several target symbols. The chunks are induced from the data, and
the two alphabets may be disjoint, so one model aligns phones to phones, phones to letters and letters to phones.

The kernels use a lattice, whose cell (i, j) aligns i source symbols with j target symbols.
`chunk_index[position, length]` is a chunk's column in `probs` and `scores`. Each kernel handles the pairs `start:stop`.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from lexadapt.base.arrays import Array, Ragged, assign_ids, encode_sequences
from lexadapt.base.jit import compile_kernel, map_index_ranges
from lexadapt.lexicon.lexicon import Phones
from lexadapt.lexicon.phones.alphabets import ALPHABETS, STRESS_MARKS, decompose_ipa, detect_alphabet

# The log probability of each unexplained symbol in a chunk that is not in the table.
_UNSEEN_SCORE = -9.0
# EM prunes a cell whose forward probability is below this fraction of the maximum in its row.
_BEAM_RATIO = 1e-7
type Chunk = tuple[str, ...]
type Sequences = Sequence[Sequence[str]]

MAX_CHUNK = 4
_SAMPLE_SIZE = 10_000
_WARMUP_ITERATIONS, _FULL_ITERATIONS = 7, 4
_MAX_TABLE_CELLS = 4_000_000
_MIN_PROB = 0.001
# The prior weight of a chunk, indexed by its length. It favors one-to-one alignments.
_LENGTH_PRIOR = np.array([0.1, 1.0, 0.03, 0.001, 0.00003])
# The Latin letter that each IPA letter derives from, or is most often spelled with.
_TO_LATIN = str.maketrans("ɑɐæɒɔɛəɚɜɝɪɨʊʉʌʏøœɡɣɹɾʁʀɫʎŋɲʃʒθðʋɦ", "aaaooeeeeeiiuuuuooggrrrrllnnszttwh", STRESS_MARKS)


@compile_kernel
def compute_expected_counts(
    sources: Ragged, target_starts: Array, chunk_index: Array, probs: Array, start: int, stop: int
) -> Array:
    """Return the expected number of times that each symbol emits each chunk, by the forward-backward algorithm."""
    counts = np.zeros(probs.shape)
    max_length = chunk_index.shape[1] - 1
    for pair in range(start, stop):
        source_start, n = sources.starts[pair], sources.starts[pair + 1] - sources.starts[pair]
        target_start, m = target_starts[pair], target_starts[pair + 1] - target_starts[pair]
        if m > n * max_length:
            continue
        forward, backward = np.zeros((n + 1, m + 1)), np.zeros((n + 1, m + 1))
        forward[0, 0] = 1.0
        for i in range(n):
            symbol, min_j, row_max = sources.values[source_start + i], max(0, m - (n - i) * max_length), 0.0
            for j in range(min_j, m + 1):
                row_max = max(row_max, forward[i, j])
            for j in range(min_j, m + 1):
                if forward[i, j] <= row_max * _BEAM_RATIO:
                    forward[i, j] = 0.0
                    continue
                for length in range(min(max_length, m - j) + 1):
                    forward[i + 1, j + length] += forward[i, j] * probs[symbol, chunk_index[target_start + j, length]]
        if forward[n, m] < 1e-290:
            continue
        backward[n, m] = 1.0 / forward[n, m]
        for i in range(n - 1, -1, -1):
            symbol = sources.values[source_start + i]
            for j in range(m + 1):
                for length in range(min(max_length, m - j) + 1 if forward[i, j] else 0):
                    if backward[i + 1, j + length]:
                        chunk = chunk_index[target_start + j, length]
                        suffix_prob = probs[symbol, chunk] * backward[i + 1, j + length]
                        backward[i, j] += suffix_prob
                        counts[symbol, chunk] += forward[i, j] * suffix_prob
    return counts


@compile_kernel
def run_viterbi(
    sources: Ragged,
    target_starts: Array,
    chunk_index: Array,
    scores: Array,
    lengths: Array,
    log_probs: Array,
    start: int,
    stop: int,
) -> None:
    """Write the chunk lengths of each pair's best alignment to `lengths`, and its score to `log_probs`."""
    max_table_length = chunk_index.shape[1] - 1
    for pair in range(start, stop):
        source_start, n = sources.starts[pair], sources.starts[pair + 1] - sources.starts[pair]
        target_start, m = target_starts[pair], target_starts[pair + 1] - target_starts[pair]
        max_length = max(max_table_length, (m + n - 1) // max(n, 1))
        best, backpointers = np.full((n + 1, m + 1), -np.inf), np.zeros((n + 1, m + 1), np.int32)
        best[0, 0] = 0.0
        for i in range(n):
            symbol = sources.values[source_start + i]
            for j in range(max(0, m - (n - i) * max_length), min(m, i * max_length) + 1):
                best_single = _UNSEEN_SCORE
                for length in range(min(max_length, m - j) + 1):
                    score = _UNSEEN_SCORE
                    if length > 0:
                        best_single = max(best_single, scores[symbol, chunk_index[target_start + j + length - 1, 1]])
                        score = best_single + _UNSEEN_SCORE * (length - 1)
                    if length <= max_table_length:
                        score = max(score, scores[symbol, chunk_index[target_start + j, length]])
                    # The tolerance makes ties independent of rounding: of two identical phones, the first is deleted.
                    if best[i, j] + score > best[i + 1, j + length] + 1e-9:
                        best[i + 1, j + length] = best[i, j] + score
                        backpointers[i + 1, j + length] = length
        log_probs[pair] = best[n, m]
        for i in range(n, 0, -1):
            lengths[source_start + i - 1] = backpointers[i, m]
            m -= backpointers[i, m]


@dataclass(frozen=True)
class ChunkAligner:
    """`table[symbol][chunk]` is an emission probability. A chunk that is not listed is allowed, with a penalty."""

    table: Mapping[str, Mapping[Chunk, float]]

    def compute_chunk_lengths(self, sources: Sequences, targets: Sequences) -> tuple[Ragged, Array]:
        """Return the length of each source symbol's chunk in the best alignment, and each pair's log probability.

        Every pair has an alignment, regardless of its length ratio.
        """
        chunk_ids = assign_ids([(), *(chunk for row in self.table.values() for chunk in row)])
        pairs = _EncodedPairs(sources, targets, [symbol for chunk in chunk_ids for symbol in chunk])
        probs = np.zeros((len(pairs.source_ids), len(chunk_ids) + 1))
        for symbol, row in pairs.source_ids.items():
            for chunk, prob in self.table.get(symbol, {}).items():
                probs[row, chunk_ids[chunk]] = prob
        scores = np.log(probs, out=np.full(probs.shape, -np.inf), where=probs > 0)
        chunk_index = pairs.index_chunks(np.array([pairs.encode_chunk(chunk) for chunk in chunk_ids], np.int64))
        lengths, log_probs = np.zeros(len(pairs.sources.values), np.int32), np.zeros(len(sources))
        align_range = partial(run_viterbi, pairs.sources, pairs.target_starts, chunk_index, scores, lengths, log_probs)
        list(map_index_ranges(align_range, len(sources), 5000))
        return Ragged(lengths, pairs.sources.starts), log_probs

    def align_chunks(self, sources: Sequences, targets: Sequences) -> list[list[Chunk]]:
        """Return, for each pair, the target chunk that each source symbol emits."""
        lengths = iter(self.compute_chunk_lengths(sources, targets)[0].values.tolist())
        alignments = []
        for source, target in zip(sources, targets, strict=True):
            end = 0
            alignments.append([tuple(target[end : (end := end + next(lengths))]) for _ in source])
        return alignments


def train_chunk_aligner(
    sources: Sequences, targets: Sequences, get_hints: Callable[[str], Iterable[str]]
) -> ChunkAligner:
    """Train an aligner on pairs of sequences.

    Args:
        get_hints: Returns the target symbols that a source symbol probably emits. This prior determines the
            alignment of a few words, and is negligible for thousands.
    """
    sample = _sample_pairs(sources)
    pairs = _EncodedPairs([sources[i] for i in sample], [targets[i] for i in sample])
    keys, frequencies = np.unique(pairs.keys, return_counts=True)
    is_candidate = (keys >= 0) & ((frequencies > 1) | (keys < pairs.radix) | (len(sample) < 200))
    order = np.lexsort((-frequencies[is_candidate], keys[is_candidate] >= pairs.radix))
    keys = keys[is_candidate][order][: max(_MAX_TABLE_CELLS // len(pairs.source_ids), pairs.radix)]
    chunk_index = pairs.index_chunks(keys)
    chunks = [pairs.decode_chunk(key) for key in keys.tolist()]

    prior = np.zeros((len(pairs.source_ids), len(chunks) + 1))
    prior[:, :-1] = _LENGTH_PRIOR[[len(chunk) for chunk in chunks]] / pairs.radix
    columns = assign_ids(chunks)
    for symbol, row in pairs.source_ids.items():
        prior[row, [columns[(hint,)] for hint in get_hints(symbol) if (hint,) in columns]] = 0.5
    probs = prior
    # The warm-up iterations only find the most frequent chunks, for which a quarter of the sample is sufficient.
    for pair_count in [min(len(sample), _SAMPLE_SIZE // 4)] * _WARMUP_ITERATIONS + [len(sample)] * _FULL_ITERATIONS:
        count_range = partial(compute_expected_counts, pairs.sources, pairs.target_starts, chunk_index, probs)
        counts = reduce(np.add, map_index_ranges(count_range, pair_count, (pair_count + 1) // 2))
        probs = counts + prior
        probs /= probs.sum(1, keepdims=True)

    table = {}
    is_retained = (probs >= _MIN_PROB) & (counts > 0.3)
    for symbol, row in sorted(pairs.source_ids.items()):
        ranked_columns = sorted(np.flatnonzero(is_retained[row]), key=lambda column: -probs[row, column])
        # Round to the precision of a rule file, so that a saved aligner gives identical alignments.
        table[symbol] = {chunks[column]: float(f"{probs[row, column]:.2g}") for column in ranked_columns}
    return ChunkAligner(table)


def _sample_pairs(sources: Sequences) -> list[int]:
    """Return evenly spaced indices, plus more for rare symbols. Each quarter of the result is evenly spaced too."""
    is_sampled = np.zeros(len(sources), bool)
    is_sampled[np.linspace(0, len(sources) - 1, min(len(sources), _SAMPLE_SIZE)).astype(int)] = True
    if not is_sampled.all():
        encoded = encode_sequences(sources, assign_ids(symbol for source in sources for symbol in source))
        rows = encoded.row_indices
        symbol_counts = np.bincount(encoded.values[is_sampled[rows]], minlength=encoded.values.max() + 1)
        for symbol in np.flatnonzero(symbol_counts < 30):
            is_sampled[rows[encoded.values == symbol][:30]] = True
    indices = np.flatnonzero(is_sampled).tolist()
    return [index for quarter in range(4) for index in indices[quarter::4]]


class _EncodedPairs:
    """Sequence pairs as arrays. A chunk's key has the IDs of its symbols as digits in base `radix`."""

    def __init__(self, sources: Sequences, targets: Sequences, extra_target_symbols: Iterable[str] = ()) -> None:
        self.source_ids = assign_ids(sorted(set().union(*sources)))
        self._target_symbols = sorted(set(extra_target_symbols).union(*targets))
        self._target_ids = assign_ids(self._target_symbols, start=1)
        self.radix = len(self._target_ids) + 1
        self.sources = encode_sequences(sources, self.source_ids)
        encoded = encode_sequences(targets, self._target_ids)
        self.target_starts = encoded.starts
        # keys[i, n] is the key of the n symbols from position i, or -1 if fewer than n remain in the sequence.
        remaining = encoded.starts[1:][encoded.row_indices] - np.arange(len(encoded.values))
        self.keys = np.zeros((len(encoded.values) + 1, MAX_CHUNK + 1), np.int64)
        key = np.zeros(len(encoded.values), np.int64)
        for length in range(1, MAX_CHUNK + 1):
            key = key * self.radix + np.roll(encoded.values, 1 - length)
            self.keys[:-1, length] = np.where(remaining >= length, key, -1)

    def encode_chunk(self, chunk: Chunk) -> int:
        return self.encode_chunk(chunk[:-1]) * self.radix + self._target_ids[chunk[-1]] if chunk else 0

    def decode_chunk(self, key: int) -> Chunk:
        return (*self.decode_chunk(key // self.radix), self._target_symbols[key % self.radix - 1]) if key else ()

    def index_chunks(self, keys: Array) -> Array:
        """Return, for each position and length, the chunk's index in `keys`, or `len(keys)` if it is absent."""
        order = np.argsort(keys).astype(np.int32)
        indices = order[np.searchsorted(keys[order], self.keys).clip(max=len(keys) - 1)]
        return np.where(keys[indices] == self.keys, indices, np.int32(len(keys)))


def train_phone_aligner(sources: Sequence[Phones], targets: Sequence[Phones]) -> ChunkAligner:
    """Train an aligner from source phones to target phones."""
    source_ipa, target_ipa = _map_to_ipa(sources), _map_to_ipa(targets)

    def get_hints(phone: str) -> list[str]:
        equivalents = [target_phone for target_phone, ipa in target_ipa.items() if ipa and ipa == source_ipa[phone]]
        return [phone] if phone in target_ipa else equivalents

    return train_chunk_aligner(sources, targets, get_hints)


def train_spelling_aligner(pronunciations: Sequence[Phones], spellings: Sequence[str]) -> ChunkAligner:
    """Train an aligner from phones to letters. A silent letter joins the chunk of an adjacent phone."""
    ipa = _map_to_ipa(pronunciations)
    return train_chunk_aligner(pronunciations, spellings, lambda phone: ipa[phone].translate(_TO_LATIN)[:1] or phone)


def _map_to_ipa(pronunciations: Sequence[Phones]) -> dict[str, str]:
    inventory = sorted(set().union(*pronunciations))
    to_ipa = ALPHABETS[detect_alphabet(inventory)].to_ipa
    return {phone: decompose_ipa(to_ipa(phone) or "").lstrip(STRESS_MARKS) for phone in inventory}
