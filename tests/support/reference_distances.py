"""Reference implementations of dialect distance, by enumeration and linear programming, and a synthetic atlas."""

import random

import numpy as np
from scipy.optimize import linprog

from lexadapt.dialectometry.atlas import AtlasBuilder


def enumerate_alignments(first, second):
    if not first and not second:
        yield []
    for a, b in ((1, 1), (1, 0), (0, 1)):
        if len(first) >= a and len(second) >= b:
            for rest in enumerate_alignments(first[a:], second[b:]):
                yield [("".join(first[:a]), "".join(second[:b])), *rest]


def compute_alignment_cost(columns, metric):
    total = sum(metric.costs[metric.segments.index(a), metric.segments.index(b)] for a, b in columns)
    for row in zip(*columns, strict=True):
        for index, segment in enumerate(row):
            if not segment and (index == 0 or row[index - 1]) and any(row[index:]):
                total += metric.gap_open_cost * (1 if any(row[:index]) else 0.9)
    return total


def compute_form_distance(first, second, metric):
    min_cost = min(compute_alignment_cost(columns, metric) for columns in enumerate_alignments(first, second))
    return min_cost if metric.name == "plain" else min_cost / max(len(first), len(second))


def compute_cell_distance(first, second, method, form_distance):
    """`first` and `second` are lists of (form, weight)."""
    p, q = (np.array([weight for _, weight in cell]) / sum(weight for _, weight in cell) for cell in (first, second))
    costs = np.array([[form_distance(a, b) for b, _ in second] for a, _ in first])
    if method == "matched":
        marginals = np.vstack([np.kron(np.eye(len(p)), np.ones(len(q))), np.kron(np.ones(len(p)), np.eye(len(q)))])
        return linprog(costs.ravel(), A_eq=marginals, b_eq=[*p, *q]).fun
    if method == "net":
        within = [compute_cell_distance(cell, cell, "mean", form_distance) for cell in (first, second)]
        return max(0, p @ costs @ q - sum(within) / 2)
    return {"mean": p @ costs @ q, "nearest": costs.min(), "first": costs[p.argmax(), q.argmax()]}[method]


def build_atlas(cells, first_only=False):
    builder = AtlasBuilder()
    for (site, word), cell in cells.items():
        for form, weight in cell:
            builder.add(site, word, tuple(form), weight)
    return builder.build(first_only=first_only)


def generate_two_dialect_table(site_count=5, word_count=40):
    """Generate a Gabmap table. The south has s for t and deletes final n; each site adds random vowel noise."""
    rng = random.Random(0)
    forms = ["".join(map(rng.choice, ["ptk", "aiu", "tml", "eo", "nr"])) for _ in range(word_count)]
    lines = ["\t" + "\t".join(f"word{index}" for index in range(word_count))]
    for region in ("north", "south"):
        regional_forms = forms if region == "north" else [form.replace("t", "s").removesuffix("n") for form in forms]
        for site in range(site_count):
            responses = [form.replace("e", "ɛ") if rng.random() < 0.3 else form for form in regional_forms]
            lines.append("\t".join([f"{region}{site}", *responses]))
    return "\n".join(lines) + "\n"
