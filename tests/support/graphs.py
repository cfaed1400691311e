"""FSTs as Python objects, read with OpenFst's own code, and brute-force comparisons of them."""

import math
from collections import Counter, defaultdict
from typing import NamedTuple

import kaldifst
lazy import torch


class Graph(NamedTuple):
    start: int
    arcs: dict  # state -> [(target, ilabel, olabel, cost)]
    finals: dict


def read_symbol_table(path):
    return {name: int(symbol_id) for name, symbol_id in map(str.split, path.read_text().splitlines())}


def from_openfst(fst):
    arcs = {
        state: [(arc.nextstate, arc.ilabel, arc.olabel, arc.weight.value) for arc in kaldifst.ArcIterator(fst, state)]
        for state in range(fst.num_states)
    }
    return Graph(fst.start, arcs, {s: fst.final(s).value for s in arcs if fst.final(s).value < math.inf})


def read_graph(path):
    if path.suffix != ".pt":
        return from_openfst(kaldifst.StdVectorFst.read(str(path)))
    tensors = torch.load(path, weights_only=True)
    scores = tensors["arcs"][:, 3].contiguous().view(torch.float32).tolist()
    arcs, finals = defaultdict(list), {}
    rows = zip(tensors["arcs"].tolist(), tensors["aux_labels"].tolist(), scores, strict=True)
    for (source, target, label, _), word_id, score in rows:
        if label == -1:
            finals[source] = -score
        else:
            arcs[source].append((target, label, word_id, -score))
    return Graph(0, arcs, finals)


def read_printed_fst(path, phones, words):
    """Read `fstprint` output whose labels are IDs or symbols."""
    rows = [line.split() for line in path.read_text().splitlines()]
    arcs, finals = defaultdict(list), {}
    for row in rows:
        cost = float(row.pop()) if len(row) in (2, 5) else 0.0
        if len(row) == 1:
            finals[int(row[0])] = cost
        else:
            columns = (row[2], phones), (row[3], words)
            labels = [int(label) if label.isdigit() else table[label] for label, table in columns]
            arcs[int(row[0])].append((int(row[1]), *labels, cost))
    return Graph(int(rows[0][0]), arcs, finals)


def is_isomorphic(first, second, delta=1e-5):
    """Search by backtracking for a bijection of states that preserves every arc."""

    def match_arcs(mapping, pending):
        if not pending:
            return True
        (first_arcs, second_arcs), *rest = pending
        if not first_arcs:
            return not second_arcs and match_arcs(mapping, rest)
        target, *labels, cost = first_arcs[0]
        for index, (other_target, *other_labels, other_cost) in enumerate(second_arcs):
            if labels != other_labels or abs(cost - other_cost) > delta:
                continue
            remaining = [(first_arcs[1:], second_arcs[:index] + second_arcs[index + 1 :]), *rest]
            if target in mapping:
                if mapping[target] == other_target and match_arcs(mapping, remaining):
                    return True
            elif other_target not in mapping.values() and match_states(mapping, target, other_target, remaining):
                return True
        return False

    def match_states(mapping, first_state, second_state, pending):
        final_costs = first.finals.get(first_state, math.inf), second.finals.get(second_state, math.inf)
        arcs = first.arcs.get(first_state, []), second.arcs.get(second_state, [])
        mapping = {**mapping, first_state: second_state}
        return math.isclose(*final_costs, abs_tol=delta) and match_arcs(mapping, [arcs, *pending])

    first_count, second_count = (sum(map(len, graph.arcs.values())) for graph in (first, second))
    return first_count == second_count and match_states({}, first.start, second.start, [])


def enumerate_paths(graph, max_words):
    """Sum the probabilities of all paths with at most `max_words` output labels, by input and output sequence."""
    probs = Counter()
    stack = [(graph.start, (), (), 0.0)]
    while stack:
        state, inputs, outputs, cost = stack.pop()
        if state in graph.finals:
            probs[inputs, outputs] += math.exp(-cost - graph.finals[state])
        for target, ilabel, olabel, arc_cost in graph.arcs.get(state, []):
            if len(outputs) + bool(olabel) <= max_words and len(inputs) < 12 * max_words:
                labels = inputs + (ilabel,) * bool(ilabel), outputs + (olabel,) * bool(olabel)
                stack.append((target, *labels, cost + arc_cost))
    return dict(probs)


def enumerate_named_paths(lang_dir, name, max_words):
    """Like `enumerate_paths`, keyed by strings of phones and of words."""
    table_names = "tokens.txt" if name.endswith(".pt") else "phones.txt", "words.txt"
    phones, words = ({i: symbol for symbol, i in read_symbol_table(lang_dir / table).items()} for table in table_names)
    return {
        (" ".join(phones[i] for i in inputs), " ".join(words[i] for i in outputs)): prob
        for (inputs, outputs), prob in enumerate_paths(read_graph(lang_dir / name), max_words).items()
    }


def format_loop_grammar(word_ids, costs=None):
    """Format a text G that accepts any word sequence and backs off on #0 before each word."""
    words = [word for word in word_ids if word not in ("<eps>", "<s>", "</s>") and not word.startswith("#")]
    arcs = [f"1 0 {word_ids[word]} {word_ids[word]} {(costs or {}).get(word, 1)}" for word in words]
    return "\n".join([f"0 1 {word_ids['#0']} 0 0.5", *arcs, "0 0\n"])
