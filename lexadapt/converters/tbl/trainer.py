"""The greedy loop: select the highest-scoring rule, apply it, and update the affected scores."""

import heapq
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lexadapt.base.arrays import Array, Ragged, compute_dense_ids, compute_offsets, sort_unique
from lexadapt.converters.tbl import scores as score_kernels
from lexadapt.converters.tbl import tokens as token_kernels
from lexadapt.converters.tbl.contexts import MAX_OFFSET, PHONE_MASK, PHONE_SHIFT, TEMPLATE_SHIFT, FeatureTables
from lexadapt.converters.tbl.scores import CHUNK, CONTEXT_COUNT, CUTOFF, KEY, PENDING_COUNT, RULE_COUNT, SCORE
from lexadapt.converters.tbl.tokens import MAX_OUTPUT_LENGTH, WORD, TokenList
from lexadapt.rules.forms import PackedSequences


class RuleApplication(NamedTuple):
    """A rule, and the tokens that it matched, with their words, their target chunks and their result tokens."""

    key: int
    chunk: int
    tokens: Array
    words: Array
    targets: Array
    result_tokens: Array


class TransformationTrainer:
    """Learns rules from words whose source phones are aligned to chunks of the target."""

    def __init__(
        self,
        source: PackedSequences,
        target: Ragged,
        chunk_lengths: Array,
        tables: FeatureTables,
        word_weights: Array,
        template_weights: Array,
    ) -> None:
        """`chunk_lengths` has one entry per source phone. All weights are integers, `template_weights` in tenths."""
        self._source, self._tables = source, tables
        self._weights, self._template_weights = word_weights, template_weights
        size = len(source.ids)
        positions, lengths = np.arange(size), np.zeros(size, np.int64)
        lengths[source.ids > 0] = chunk_lengths
        words, starts = np.cumsum(source.ids == 0) - 1, compute_offsets(lengths)[:-1]
        links = np.stack([positions - 1, positions + 1, positions, words, starts, lengths], 1, dtype=np.int32)
        self._tokens = TokenList((source.ids > 0).astype(np.int16), links, np.array([size]), target.values)
        self._result_tokens = np.zeros(size, np.int32)
        self._scores = score_kernels.ScoreTables(
            contexts=np.zeros((1 << 18, 2), np.int64),
            rules=np.zeros((1 << 18, 4), np.int64),
            pending=np.zeros(1 << 18, np.int32),
            is_pending=np.zeros(1 << 18, np.bool_),
            scalars=np.array([0, 1, 0, 1 << 62]),
            is_counted=np.zeros(PHONE_MASK + 1, np.bool_),
            upper_bounds=np.zeros(PHONE_MASK + 1, np.int64),
        )
        self._buffers = self._allocate_buffers(3 * int(np.diff(source.boundaries).max()))
        self._tokens_by_phone: dict[int, Array] = {}  # Includes tokens that have since been rewritten.
        self._heap: list[tuple[int, int, int, int]] = []

    def get_target_chunks(self, tokens: Array) -> Array:
        chunks = np.empty(len(tokens), np.int64)
        token_kernels.fill_target_chunks(self._tokens, tokens, chunks)
        return chunks

    def apply_initial_state(self, chunk_by_phone: Array) -> RuleApplication:
        """Rewrite every source phone as its entry in `chunk_by_phone`."""
        tokens = np.flatnonzero(self._source.ids)
        targets, result_tokens = self.get_target_chunks(tokens), np.empty_like(tokens)
        chunks = chunk_by_phone[self._source.ids[tokens]]
        self._reserve_tokens(int((chunks > PHONE_MASK).sum()))
        token_kernels.rewrite_tokens(self._tokens, tokens, chunks, result_tokens)

        phones = self._tokens.phones[: self._tokens.size[0]]
        order = np.argsort(phones, kind="stable")
        order = order[phones[order] > 0]
        for group in np.split(order, np.flatnonzero(np.diff(phones[order])) + 1):
            self._tokens_by_phone[int(phones[group[0]]) if len(group) else 0] = group
        self._scores.upper_bounds[list(self._tokens_by_phone)] = self._scores.scalars[CUTOFF]
        return RuleApplication(0, 0, tokens, self._tokens.links[tokens, WORD], targets, result_tokens)

    def apply_best_rules(self, threshold: int) -> Iterator[RuleApplication]:
        """Repeatedly apply the best rule, while its score is at least `threshold`."""
        applied: set[int] = set()
        while rule := self._pop_best_rule(threshold):
            # Deletions and insertions can undo each other, so each rule is applied at most once.
            if rule not in applied:
                applied.add(rule)
                yield self._apply_rule(*self._scores.rules[rule, [KEY, CHUNK]].tolist())

    @property
    def _state(self) -> score_kernels.LearnerState:
        return self._tokens, self._tables, self._scores, self._buffers

    def _pop_best_rule(self, threshold: int) -> int:
        """Return 0 if no rule is left. Each rule that reaches the cutoff is in the heap, with at least its score."""
        scalars, upper_bounds = self._scores.scalars, self._scores.upper_bounds
        while True:
            for phone in np.flatnonzero(upper_bounds >= scalars[CUTOFF]).tolist():
                self._count_phone(phone)
            pending = self._scores.pending[: scalars[PENDING_COUNT]]
            self._scores.is_pending[pending], scalars[PENDING_COUNT] = False, 0
            for entry in self._build_heap_entries(pending):
                heapq.heappush(self._heap, entry)
            while self._heap:
                priority, key, chunk, rule = heapq.heappop(self._heap)
                score = int(self._scores.rules[rule, SCORE] * self._template_weights[key >> TEMPLATE_SHIFT]) // 10
                if score == -priority:
                    return rule
                if -priority > score >= scalars[CUTOFF]:
                    heapq.heappush(self._heap, (-score, key, chunk, rule))
            if scalars[CUTOFF] <= threshold:
                return 0
            scores = self._scores.rules[: scalars[RULE_COUNT], SCORE]
            scalars[CUTOFF] = max(threshold, min(max(scores.max(), upper_bounds.max()), scalars[CUTOFF]) * 2 // 3)
            self._heap = sorted(self._build_heap_entries(np.flatnonzero(scores >= scalars[CUTOFF])))

    def _count_phone(self, phone: int) -> None:
        """Tighten the upper bound of `phone`. If it still reaches the cutoff, add the phone's tokens to the tables."""
        tokens = self._tokens_by_phone[phone]
        tokens = tokens[self._tokens.phones[tokens] == phone]
        tokens = sort_unique(tokens[self._weights[self._tokens.links[tokens, WORD]] > 0])
        targets, weights = self.get_target_chunks(tokens), self._weights[self._tokens.links[tokens, WORD]]
        is_error, upper_bounds = targets != phone, self._scores.upper_bounds
        upper_bounds[phone] = np.bincount(compute_dense_ids(targets[is_error]), weights[is_error]).max(initial=0)
        if upper_bounds[phone] < self._scores.scalars[CUTOFF]:
            return
        self._scores.is_counted[phone], upper_bounds[phone] = True, 0
        # Correct tokens are counted first, while their contexts have no rules to update.
        order = np.argsort(is_error, kind="stable")
        tokens, weights = tokens[order], weights[order]
        while (count := score_kernels.count_tokens(self._state, tokens, weights)) < len(tokens):
            tokens, weights = tokens[count:], weights[count:]
            self._grow_tables()

    def _build_heap_entries(self, rules: Array) -> Iterator[tuple[int, int, int, int]]:
        rows = self._scores.rules[rules]
        scores = rows[:, SCORE] * self._template_weights[rows[:, KEY] >> TEMPLATE_SHIFT] // 10
        entries = np.stack([-scores, rows[:, KEY], rows[:, CHUNK], rules], 1)
        return map(tuple, entries[scores >= self._scores.scalars[CUTOFF]].tolist())

    def _apply_rule(self, key: int, chunk: int) -> RuleApplication:
        slots = self._tables.slots[self._tables.slots[:, 0] == key >> TEMPLATE_SHIFT]
        tokens = self._tokens_by_phone[key >> PHONE_SHIFT & PHONE_MASK].copy()
        tokens = sort_unique(tokens[: token_kernels.filter_matches(self._tokens, self._tables, slots, key, tokens)])
        targets, words = self.get_target_chunks(tokens), self._tokens.links[tokens, WORD]
        self._reserve_tokens(len(tokens))
        first_new_token, results, unique_words = self._tokens.size[0], self._result_tokens, sort_unique(words)
        results[tokens] = -1
        starts, weights = self._source.boundaries[unique_words], self._weights[unique_words]
        while (count := score_kernels.rewrite_words(self._state, starts, weights, results, chunk)) < len(starts):
            starts, weights = starts[count:], weights[count:]
            self._grow_tables()
        changed = np.concatenate([tokens, np.arange(first_new_token, self._tokens.size[0])])
        phones, index = self._tokens.phones[changed], self._tokens_by_phone
        for phone in set(phones.tolist()):
            index[phone] = np.append(index.get(phone, tokens[:0]), changed[phones == phone])
        return RuleApplication(key, chunk, tokens, words, targets, results[tokens])

    def _allocate_buffers(self, max_word_length: int) -> score_kernels.WordBuffers:
        values = np.zeros(self._tables.static.shape[1] + len(self._tables.dynamic) + 2 * MAX_OFFSET + 1, np.int64)
        keys = np.zeros((max_word_length + 1, len(self._tables.slots)), np.int64)
        return score_kernels.WordBuffers(values, keys[0], np.zeros((max_word_length, 3), np.int64), keys[1:])

    def _reserve_tokens(self, rewrite_count: int) -> None:
        phones, links, size, target = self._tokens
        if (required := int(size[0]) + (MAX_OUTPUT_LENGTH - 1) * rewrite_count) > len(phones):
            phones, links, self._result_tokens = _grow_arrays(required * 9 // 8, phones, links, self._result_tokens)
            self._tokens = TokenList(phones, links, size, target)

    def _grow_tables(self) -> None:
        """Double the table with the higher load and enlarge the buffers, after a word did not fit."""
        contexts, rules, pending, is_pending, scalars, *_ = self._scores
        if 3 * scalars[CONTEXT_COUNT] * len(rules) > 2 * len(contexts) * scalars[RULE_COUNT]:
            contexts = np.zeros((2 * len(contexts), 2), np.int64)
            score_kernels.rehash_contexts(self._scores.contexts, contexts)
        else:
            rules, pending, is_pending = _grow_arrays(2 * len(rules), rules, pending, is_pending)
        self._scores = self._scores._replace(contexts=contexts, rules=rules, pending=pending, is_pending=is_pending)
        self._buffers = self._allocate_buffers(len(self._buffers.old_tokens) * 5 // 4 + 1)


def _grow_arrays(row_count: int, *arrays: Array) -> Iterator[Array]:
    for array in arrays:
        padded = np.zeros((row_count, *array.shape[1:]), array.dtype)
        padded[: len(array)] = array
        yield padded
