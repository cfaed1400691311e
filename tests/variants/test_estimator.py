import numpy as np
import pytest

import lexadapt
from lexadapt import LexadaptError, Lexicon
from lexadapt.variants.backoff import BackoffEstimator, SmoothingParameters
from lexadapt.variants.counts import CountAccumulator
from lexadapt.variants.expansion import expand_lexicon
from lexadapt.variants.options import PruningOptions


def build_counts(rows):
    accumulator = CountAccumulator()
    for region, speaker, text in rows:
        tokens = [(word, tuple(phones)) for word, _, phones in (item.partition("/") for item in text.split())]
        accumulator.add_utterance(region, speaker, tokens, [0.0] * (len(tokens) + 1))
    return accumulator.to_counts()


def get_probs(lexicon, word):
    return {"".join(variant.phones): variant.prob for variant in lexicon[word]}


def test_backoff_matches_manual_calculation():
    lexicon = Lexicon.from_phones([("a", "p"), ("b", "pp")])
    rules = lexadapt.expand(lexicon, rules=lexadapt.parse_rules("p -> r 50% / # _")).lexicon
    counts = build_counts([("north", "s", "a/q a/q a/p"), ("south", "t", "a/p")])
    estimator = BackoffEstimator(
        counts,
        lexicon,
        rules,
        SmoothingParameters(regional_concentration=1, pooled_concentration=4, canonical_weight=0.2, unseen_mass=0),
    )
    pooled = {("p",): (2 + 4 * 0.6) / 8, ("q",): 2 / 8, ("r",): 4 * 0.4 / 8}
    assert estimator.compute_pooled_probs("a") == pytest.approx(pooled)
    assert estimator.compute_regional_probs("a", "North")["q",] == pytest.approx((2 + 2 / 8) / 4)
    assert estimator.compute_regional_probs("a", "west") == estimator.compute_pooled_probs("a")
    assert get_probs(estimator.build_lexicon(PruningOptions(), "north"), "b") == pytest.approx({"pp": 0.6, "rp": 0.4})


@pytest.mark.parametrize("concentration", [1, 16])
def test_fit_recovers_regional_concentration(concentration):
    rng, rows = np.random.default_rng(0), []
    for region in range(30):
        variant_probs = rng.dirichlet(np.full(3, concentration / 3), 40)
        for speaker in range(4):
            tokens = [
                f"w{word}/{rng.choice(list('pqr'), p=variant_probs[word])}" for word in rng.integers(40, size=100)
            ]
            rows.append((str(region), f"{region}-{speaker}", " ".join(tokens)))
    lexicon = Lexicon.from_phones((f"w{word}", "p") for word in range(40))
    smoothing = BackoffEstimator(build_counts(rows), lexicon, lexicon).smoothing
    assert 0.6 < smoothing.regional_concentration / concentration < 1.7


def test_pooled_probs_follow_counts_when_regions_differ():
    lexicon = Lexicon.from_phones([("a", "p"), ("b", "p"), ("c", "p")])
    counts = build_counts([("north", "s", "a/q b/r c/q")] * 30 + [("south", "t", "a/q b/p c/q")] * 30)
    assert BackoffEstimator(counts, lexicon, lexicon).compute_pooled_probs("a")["q",] > 0.7


def test_all_regions_output_matches_single_region_output(write, tmp_path):
    lexicon = write("lexicon.txt", "A p\nB p q\nC q\n")
    counts = build_counts([("north", "s", "a/q a/q b/pq"), ("../x", "t", "a/p b/p c/q z/p")])
    result = lexadapt.expand(lexicon, tmp_path / "out", counts=counts, all_regions=True)
    assert any("skipped 1 word" in note for note in result.notes)
    directories = sorted(path.parent for path in tmp_path.rglob("lexiconp.txt"))
    assert [directory.relative_to(tmp_path).parts[0] for directory in directories] == ["out"] * 3
    for region, directory in zip((None, "../x", "NORTH"), directories, strict=True):
        lexadapt.expand(lexicon, tmp_path / "single", counts=counts, region=region, to_format="kaldip")
        assert (directory / "lexiconp.txt").read_text() == (tmp_path / "single").read_text()
    with pytest.raises(LexadaptError, match=r"Choose from \.\./x, north"):
        lexadapt.expand(lexicon, counts=counts, region="west")
    with pytest.raises(LexadaptError, match="no silence statistics"):
        lexadapt.expand(lexicon, counts=counts, silence=True)
    with pytest.raises(LexadaptError, match="phones that the lexicon lacks: P"):
        lexadapt.expand(lexicon, counts=build_counts([("", "", "a/P")]))


@pytest.fixture
def pron_counts_directory(write):
    """Ten utterances "a b", counted as steps/get_prons.sh counts them."""
    write("prons/sil_counts_nowb.txt", "0 0 6 4 <s>\n2 8 0 0 </s>\n5 3 1 7 a p\n1 1 0 2 a q\n1 9 2 8 b p q\n")
    write(
        "prons/pron_bigram_counts_nowb.txt", "8\t<s>\ta p\n2\t<s>\ta q\n8\ta p\tb p q\n2\ta q\tb p q\n10\tb p q\t</s>\n"
    )
    return write("prons/pron_counts_nowb.txt", "10 b p q\n9 <eps> SIL\n8 a p\n2 a q\n").parent


def test_kaldi_estimator_matches_kaldi_output(pron_counts_directory, write, tmp_path):
    lexicon, out = write("lexicon.txt", "b p q\na p\na q\nc q\n"), tmp_path / "dict/lexiconp_silprob.txt"
    lexadapt.expand(lexicon, out, counts=lexadapt.count(pron_counts_directory).counts, estimator="kaldi")
    assert [" ".join(line.split()) for line in out.read_text().splitlines()] == [
        "a 0.333333 0.15 1.5 0.75 q",
        "a 1 0.16 3.5 0.5 p",
        "b 1 0.22 0.84 1.06 p q",
        "c 1 0.3 1 1 q",
    ]
    boundary_values = [float(line.split()[1]) for line in out.with_name("silprob.txt").read_text().splitlines()]
    assert boundary_values == pytest.approx([0.55, 0.95238, 1.02041, 0.3], abs=1e-5)
    with pytest.raises(LexadaptError, match="counted variant 'a q'"):
        lexadapt.expand(
            write("few.txt", "a p\nb p q\nc q\n"),
            counts=lexadapt.count(pron_counts_directory).counts,
            estimator="kaldi",
        )


def test_counts_preserve_input_silence_probs(write):
    lexicon = write("mfa.dict", "a\t1.0\t0.3\t1.2\t0.8\tp\na\t0.5\t0.6\t0.9\t1.1\tq\n")
    result = lexadapt.expand(lexicon, counts=build_counts([("", "s", "a/q a/q a/r")])).lexicon
    best, other = (0.3, 1.2, 0.8), (0.6, 0.9, 1.1)
    assert {"".join(v.phones): v.silence for v in result["a"]} == {"p": best, "q": other, "r": best}


def test_silence_model_pools_variants_and_includes_initial_silence(pron_counts_directory, write):
    lexicon = lexadapt.expand(
        write("lexicon.txt", "a p\nb p q\n"), counts=lexadapt.count(pron_counts_directory).counts, silence=True
    ).lexicon
    for variant in lexicon["a"]:
        assert variant.silence == pytest.approx(((1 + 0.6) / 12, (6 + 2) / (5.5 + 2), (4 + 2) / (4.5 + 2)), abs=1e-3)


@pytest.mark.parametrize(
    ("method", "tolerance"), [("rates", 0.03), ("tree", 0.06), pytest.param("neural", 0.12, marks=pytest.mark.slow)]
)
def test_converters_learn_synthetic_rates_from_counts(tmp_path, method, tolerance):
    rng = np.random.default_rng(0)
    spellings = {
        "".join(rng.choice(list("ptkns" if k % 2 else "aiu")) for k in range(1, 6))
        for _ in range(900 if method == "rates" else 250)
    }
    lexicon = Lexicon.from_phones((word, word) for word in [*sorted(spellings), "sizan"])
    rules = lexadapt.parse_rules("t -> d 30% / [vowel] _ [vowel]\nn -> ∅ 60% / _ #\n∅ -> ə 20% / k _ #")
    reference = lexadapt.expand(lexicon, rules=rules, max_variants=8).lexicon
    unseen = ["patan", "sutik", "tinas", "sizan"]
    rows = [
        ("", "", f"{word}/{rng.choice(list(probs), p=list(probs.values()))}")
        for word in sorted(spellings - set(unseen))
        for probs in [get_probs(reference, word)] * (6 if method == "rates" else 20)
    ]
    lexadapt.learn(lexicon, build_counts(rows), tmp_path / "model", method=method)
    test_lexicon = Lexicon.from_phones((word, word) for word in unseen)
    predicted = expand_lexicon(
        test_lexicon, [lexadapt.load_model(tmp_path / "model")], PruningOptions(max_variants=8)
    ).lexicon
    expected = lexadapt.expand(test_lexicon, rules=rules, max_variants=8).lexicon
    errors = [abs(get_probs(predicted, word).get("".join(v.phones), 0) - v.prob) for word, v in expected.iter_entries()]
    assert np.mean(errors) < tolerance


def test_multiwords_are_detected_from_counts(write, tmp_path):
    lexicon = write("lexicon.txt", "going g o i N\nto t u\nhome h o m\ni a\ndont d o n t\nknow n o\n")
    texts = {"going/gVn to/V": 12, "going/goiN to/tu": 8, "going/goiN home/hom": 30, "home/hom to/tu": 30}
    texts |= {"i/a dont/V know/no": 9, "i/a dont/dont home/hom": 40, "home/hom dont/dont know/no": 40}
    counts = build_counts(
        [("", "", text) for text, count in texts.items() for _ in range(count)] + [("", "", "i/a")] * 200
    )
    lexadapt.expand(lexicon, tmp_path / "lexiconp.txt", counts=counts, multiwords=True)
    rows = [line.split("\t") for line in (tmp_path / "multiwords.tsv").read_text().splitlines()]
    assert [(row[0], *row[2:]) for row in rows] == [("going to", "g V n", "V"), ("i dont know", "a", "V", "n o")]
