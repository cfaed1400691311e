"""Behavior that all training methods share, tested through the public functions."""

import random
from collections import Counter
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from lexadapt import LexadaptError, Lexicon, expand, explain, g2p, learn, learn_g2p, load_model
from lexadapt.converters.store import save_model
from lexadapt.converters.training import ConverterTrainingOptions, train_converter
from lexadapt.metrics.accuracy import get_best_pronunciations, score_lexicon
from lexadapt.variants.expansion import expand_lexicon
from lexadapt.variants.options import PruningOptions
from tests.support.dialects import apply_dialect_rules, generate_words, make_dialect_pair, parse_lexicon, to_prob_table
from tests.support.dicts import read_tree

METHODS = ["neural", "tbl", "tree"]
SOURCE, TARGET = make_dialect_pair(450, 300)
TEST_WORDS = [word for word in SOURCE if word not in TARGET]


@cache
def train_cached_model(method, input):
    return learn(SOURCE, TARGET, method=method, input=input).converter


@pytest.mark.parametrize("input", ["gp2p", "p2p", "g2p"])
@pytest.mark.parametrize("method", METHODS)
def test_model_learns_known_changes_and_round_trips_through_disk(tmp_path, method, input):
    result = expand(SOURCE.select_words(TEST_WORDS), model=train_cached_model(method, input)).lexicon
    assert sum(result[word][0].phones == apply_dialect_rules(word) for word in TEST_WORDS) >= 0.93 * len(TEST_WORDS)
    assert all(sum(variant.prob for variant in variants) == pytest.approx(1) for variants in result.values())
    save_model(train_cached_model(method, input), tmp_path)
    assert to_prob_table(expand(SOURCE.select_words(TEST_WORDS), model=tmp_path).lexicon) == to_prob_table(result)


@pytest.mark.parametrize("method", METHODS)
def test_explain_probabilities_match_expand(method):
    lexicon = parse_lexicon("tatar t a t a r; tatar t a t e r; pin p i n")
    expanded = expand(lexicon, model=train_cached_model(method, "gp2p")).lexicon["tatar"]
    ((_, variants),) = explain("tatar", lexicon, model=train_cached_model(method, "gp2p"))
    assert {v.phones: v.prob for v in variants} == pytest.approx({v.phones: v.prob for v in expanded}, abs=1e-4)
    assert {variant.derivations[0].base for variant in variants[:2]} == {variant.phones for variant in lexicon["tatar"]}


@pytest.mark.parametrize("input", ["gp2p", "g2p"])
def test_conversion_preserves_silence_variants(input):
    lexicon, model = parse_lexicon("!SIL SIL; bar SIL; bar b a r"), train_cached_model("tbl", input)
    expected = {"!SIL": {"SIL": 1}, "bar": {"SIL": 0.5, "b a": 0.5}}
    assert to_prob_table(expand(lexicon, model=model, max_variants=1).lexicon) == expected
    explained = explain(list(lexicon), lexicon, model=model, max_variants=1)
    assert {word: {" ".join(v.phones): v.prob for v in variants} for word, variants in explained} == expected


@pytest.mark.parametrize("method", METHODS)
def test_g2p_predicts_or_reports_every_word(write, tmp_path, method):
    words = write("words.txt", "Pané\r\n\r\npa-ne\t12\nr 3\n日本\nPané\n")
    result = g2p(train_cached_model(method, "g2p"), words, tmp_path / "out.tsv")
    assert result.lexicon["Pané"][0].phones == result.lexicon["pa-ne"][0].phones == tuple("pane")
    assert result.lexicon["r"][0].phones
    assert "é as e" in result.notes[0]
    assert (tmp_path / "out.tsv.failures.tsv").read_text() == "日本\tno training word has the character 日, 本\n"
    assert list(g2p(train_cached_model(method, "g2p"), ["pa", "<unk>", "pa\u093f", "pa+"]).lexicon) == ["pa"]
    with pytest.raises(LexadaptError, match="not spellings"):
        g2p(train_cached_model(method, "gp2p"), words)


@pytest.mark.parametrize("method", METHODS)
def test_training_succeeds_on_single_word(method):
    model = learn_g2p(parse_lexicon("да d a"), method=method).converter
    assert g2p(model, ["да"]).lexicon["да"][0].phones == ("d", "a")


@pytest.mark.parametrize("method", ["neural", "tree"])
def test_variant_probabilities_match_known_rate(method):
    rng, words = random.Random(2), generate_words(1500)
    source = Lexicon.from_phones((word, word) for word in words)
    target = Lexicon.from_phones((w, w[:-1] + "ŋ" if w[-1] == "n" and rng.random() < 0.75 else w) for w in words)
    hypotheses = expand(
        source.select_words(words[1000:]),
        model=learn(source, target.select_words(words[:1000]), method=method).converter,
    ).lexicon
    velar_probs = [
        sum(v.prob for v in variants if v.phones[-1] == "ŋ") for word, variants in hypotheses.items() if word[-1] == "n"
    ]
    assert np.mean(velar_probs) == pytest.approx(0.75, abs=0.12)
    assert score_lexicon(hypotheses, target.select_words(hypotheses)).calibration_error < 0.1


def test_network_models_dependencies_between_labels():
    """In each target variant, either every t becomes d or none does."""
    words = [f"t{word}t" for word in generate_words(350) if "t" not in word]
    source = Lexicon.from_phones((word, word) for word in words)
    target = Lexicon.from_phones((word, word.replace("t", phone)) for word in words[10:] for phone in "td")
    network = replace(learn(source, target).converter, rule_weight=0)
    probs = Counter()
    for _, variant in expand(source.select_words(words[:10]), model=network).lexicon.iter_entries():
        probs[variant.phones[0] + variant.phones[-1]] += variant.prob
    assert min(probs["tt"], probs["dd"]) > 2 * (probs["td"] + probs["dt"])


def test_network_trains_on_target_only_words(default_networks):
    """The change of k to x before u occurs only in words that are not in the source."""
    words = generate_words(700)
    target_only = [word for word in words[40:] if "ku" in word]
    source = Lexicon.from_phones((word, word) for word in [*(w for w in words[:250] if "ku" not in w), "takuna"])
    target = Lexicon.from_phones((w, w.replace("ku", "xu")) for w in [*list(source)[:-1], *target_only])
    converted = expand(source.select_words(["takuna"]), model=learn(source, target).converter).lexicon
    assert converted["takuna"][0].phones == tuple("taxuna")


def test_seed_determines_model_and_truncated_arrays_are_rejected(tmp_path):
    source, target = make_dialect_pair(30, 30)
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        learn(source, target, tmp_path / name, seed=seed)
    assert read_tree(tmp_path / "a") == read_tree(tmp_path / "b") != read_tree(tmp_path / "c")
    path = tmp_path / "a/arrays.safetensors"
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(LexadaptError, match=r"arrays\.safetensors: .*truncated"):
        load_model(tmp_path / "a")


def test_fine_tuning_reuses_weights_and_adds_new_labels():
    rng = random.Random(0)
    words = sorted({"".join(rng.choices("abcdeg", k=5)) for _ in range(80)})
    source = Lexicon.from_phones((word, list(word)) for word in words)
    target = Lexicon.from_phones((word, list(word.replace("a", "A").replace("ce", "Ce"))) for word in words)
    initial = train_converter(
        source, target.select_words(w for w in words if "a" not in w and "ce" not in w), ConverterTrainingOptions()
    )
    fine_tuned = train_converter(source, target, ConverterTrainingOptions(initial_model=initial))
    converted = expand_lexicon(source, [replace(fine_tuned, rule_weight=0)], PruningOptions()).lexicon
    assert get_best_pronunciations(converted) == get_best_pronunciations(target)
    assert len(fine_tuned.chunks) > len(initial.chunks)
    initial_weights, tuned_weights = (
        model.labeler.network.bridge.weight.detach().flatten() for model in (initial, fine_tuned)
    )
    assert np.corrcoef(initial_weights, tuned_weights)[0, 1] > 0.7
