"""A reference reader and back-off scorer for ARPA language models."""


def read_arpa_table(path):
    """Map each n-gram to its log10 probability and back-off weight."""
    rows = [line.split("\t") for line in path.read_text().splitlines() if "\t" in line]
    return {tuple(row[1].split()): (float(row[0]), float(row[2]) if row[2:] else 0.0) for row in rows}


def compute_log10_prob(table, history, word):
    if (*history, word) in table:
        return table[(*history, word)][0]
    return table.get(history, (0, 0))[1] + compute_log10_prob(table, history[1:], word)
