"""Computations with real k2, run by k2_client.py. This file must be valid Python 3.10."""

import json
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import k2
import k2_graphs
import torch


def load_fsa(lang_dir, name):
    return k2.Fsa.from_dict(torch.load(Path(lang_dir, name)))


def load_table(lang_dir, name):
    return k2.SymbolTable.from_file(Path(lang_dir, name))


def build_one_hot_emissions(lang_dir, utterances):
    """Build emissions in which each frame has all of its probability on one token."""
    tokens, frame_count = load_table(lang_dir, "tokens.txt"), len(utterances[0].split())
    scores = torch.full((len(utterances), frame_count, tokens["#0"]), -50.0)
    for row, utterance in enumerate(utterances):
        scores[row, range(frame_count), [tokens[token] for token in utterance.split()]] = 0
    segments = [[row, 0, frame_count] for row in range(len(utterances))]
    return k2.DenseFsaVec(scores, torch.tensor(segments, dtype=torch.int32))


def inspect_graphs(lang_dir):
    graphs = {name: load_fsa(lang_dir, f"{name}.pt") for name in ("L", "L_disambig", "Linv")}
    inverse = k2.arc_sort(graphs["L"].invert())
    return {
        "is_sorted": all(graph.properties & k2.fsa_properties.ARC_SORTED for graph in graphs.values()),
        "word_count": len(set(graphs["L"].aux_labels.tolist()) - {0, -1}),
        "is_inverse_equal": torch.equal(inverse.arcs.values(), graphs["Linv"].arcs.values()),
    }


def decode_word_ids(lang_dir, grammar, utterance):
    """Build HLG as icefall does, and return the word IDs of the best path."""
    first_disambig = load_table(lang_dir, "tokens.txt")["#0"]
    grammar_fsa = k2.arc_sort(k2.Fsa.from_openfst(grammar, acceptor=False))
    graph = k2.connect(k2.determinize(k2.connect(k2.compose(load_fsa(lang_dir, "L_disambig.pt"), grammar_fsa))))
    graph.labels = torch.where(graph.labels >= first_disambig, 0, graph.labels).int()
    graph = k2.arc_sort(k2.connect(k2.remove_epsilon(graph)))
    graph = k2.arc_sort(k2.connect(k2.compose(k2.ctc_topo(first_disambig - 1), graph)))
    lattice = k2.intersect_dense(k2.create_fsa_vec([graph]), build_one_hot_emissions(lang_dir, [utterance]), 20)
    return [label for label in k2.shortest_path(lattice, True).aux_labels.values.tolist() if label > 0]


def compute_ctc_losses(lang_dir, texts, utterances, from_icefall_lexicon=False, **options):
    lexicon = SimpleNamespace(
        token_table=load_table(lang_dir, "tokens.txt"),
        word_table=load_table(lang_dir, "words.txt"),
        L_inv=load_fsa(lang_dir, "Linv.pt"),
    )
    source = lexicon if from_icefall_lexicon else lang_dir
    graphs = k2_graphs.CtcTrainingGraphCompiler(source, torch.device("cpu"), **options).compile(texts)
    assert torch.equal(lexicon.L_inv.scores, load_fsa(lang_dir, "Linv.pt").scores), "the input was modified"
    assert hasattr(graphs, "_is_repeat_token_") == options.get("need_repeat_flag", False)
    return k2.ctc_loss(graphs, build_one_hot_emissions(lang_dir, utterances), reduction="none").tolist()


def collect_compiler_errors(cases):
    messages = []
    for lang_dir, oov, text in cases:
        try:
            k2_graphs.CtcTrainingGraphCompiler(lang_dir, oov=oov).compile([text])
            messages.append("")
        except ValueError as error:
            messages.append(str(error))
    return messages


def save_lexicon_fsas(lang_dir, output_dir):
    torch.save(k2_graphs.lexicon_fsa(lang_dir).as_dict(), Path(output_dir, "L.pt"))
    torch.save(k2_graphs.lexicon_fsa(lang_dir, disambiguate=True).as_dict(), Path(output_dir, "L_disambig.pt"))
    torch.save(k2_graphs.lexicon_fsa(lang_dir, sum_to_one=True).as_dict(), Path(output_dir, "L_normalized.pt"))


def run_example(code, directory, utterance):
    """Run a documentation example. The copied module provides both of the names that `lexadapt` exports for k2."""
    os.chdir(directory)
    sys.modules["lexadapt"] = k2_graphs
    names = {"device": torch.device("cpu"), "dense_fsa_vec": build_one_hot_emissions("data/lang_phone", [utterance])}
    exec(code, names)
    return {"loss": names["loss"].item(), "is_fsa": isinstance(names["L"], k2.Fsa)}


def score_transcript(lang_dir, word_ids, log_probs, token_id):
    """Intersect emissions with CTC, L and a transcript. Return the path scores and the posterior of one token."""
    scores = torch.tensor([log_probs])
    inverse = k2.create_fsa_vec([k2.arc_sort(load_fsa(lang_dir, "L.pt").invert())])
    sentence = k2.add_epsilon_self_loops(k2.linear_fsa([word_ids]))
    phones = k2.connect(k2.intersect(inverse, sentence, treat_epsilons_specially=False)).invert()
    phones.is_token = (phones.labels == token_id).float()
    phones = k2.arc_sort(k2.remove_epsilon_and_add_self_loops(phones))
    graph = k2.compose(k2.arc_sort(k2.ctc_topo(scores.shape[2] - 1)), phones, treat_epsilons_specially=False)
    emissions = k2.DenseFsaVec(scores, torch.tensor([[0, 0, len(log_probs)]], dtype=torch.int32))
    lattice = k2.intersect_dense(k2.connect(graph), emissions, output_beam=1000)
    return {
        "best_score": lattice.get_tot_scores(True, False).item(),
        "total_score": lattice.get_tot_scores(True, True).item(),
        "posterior": (lattice.get_arc_post(True, True).exp() * lattice.is_token).sum().item(),
    }


if __name__ == "__main__":
    function_name, request_path, response_path = sys.argv[1:]
    result = globals()[function_name](**json.loads(Path(request_path).read_text()))
    Path(response_path).write_text(json.dumps(result))
