import lexadapt
from lexadapt.base.progress import ignore_progress
from lexadapt.decoding import tuning
from lexadapt.decoding.context import DecodingContext
from lexadapt.emissions.job_context import JobContext
from lexadapt.emissions.providers import TDNN_WEIGHTS, TdnnEmissionProvider
from lexadapt.graph.language_model import read_language_model
from lexadapt.learning.validation import evaluate_variants
from lexadapt.pronunciation.lexicon_set import LexiconSet
from lexadapt.search.beam_search import BeamOptions
from lexadapt.search.decoding_graph import DecodingWeights
from lexadapt.variants.options import PruningOptions
from tests.support.speech import WORDS, write_corpus


def evaluate_extra_variants(toy, tmp_path, extra_variants, words=WORDS):
    """Evaluate the toy lexicon plus `extra_variants` on new speech that is synthesized from `words`."""
    write_corpus(tmp_path / "corpus", 24, seed=4, words=words)
    corpus, lm = lexadapt.read_corpus(tmp_path / "corpus"), read_language_model(toy / "lm.arpa")
    job = JobContext(cache_path=tmp_path)
    provider = TdnnEmissionProvider(lexadapt.load_acoustic_model(toy / "exp/am"), job)
    context = DecodingContext(corpus, provider, lm, BeamOptions(12, 1000), job)
    canonical = lexadapt.read_lexicon(toy / "american.dict")
    entries = [(word, variant.phones) for word, variant in canonical.iter_entries()]

    def build_lexicons(pruning):
        added = [(word, form.split()) for word, form in extra_variants[: pruning.max_variants]]
        return LexiconSet(lexadapt.Lexicon.from_phones(entries + added))

    prunings = [PruningOptions(1), PruningOptions(9)]
    return evaluate_variants(context, context.loaders, canonical, build_lexicons, prunings, ignore_progress)


def test_wider_pruning_is_selected_if_it_corrects_more_errors(toy, tmp_path):
    words = WORDS | {"learn": ["B IY1 L ER1"], "bell": ["D UW1 L"]}
    result = evaluate_extra_variants(toy, tmp_path, [("learn", "B IY1 L ER1"), ("bell", "D UW1 L")], words)
    assert (result.pruning.max_variants, result.harmful_variants, result.is_improvement) == (9, set(), True)
    assert result.after.errors < result.before.errors


def test_harmful_variant_is_removed_and_no_improvement_is_reported(toy, tmp_path):
    counts = lexadapt.read_counts(toy / "exp/first/counts.tsv").compute_word_totals()
    common, rare = max(counts, key=counts.get), min(counts, key=counts.get)
    result = evaluate_extra_variants(toy, tmp_path, [(common, WORDS[rare][0])])
    assert result.harmful_variants == {(common, tuple(WORDS[rare][0].split()))}
    assert (result.after, result.is_improvement) == (result.before, False)


def test_baseline_uses_better_weights_tuned_for_learned_lexicon(toy, tmp_path, monkeypatch):
    local_optimum = DecodingWeights(TDNN_WEIGHTS.acoustic_scale / 1000, TDNN_WEIGHTS.word_penalty)
    tuned_weights = iter([local_optimum, TDNN_WEIGHTS])
    monkeypatch.setattr(tuning, "tune_weights", lambda *_: next(tuned_weights))
    result = evaluate_extra_variants(toy, tmp_path, [])
    assert result.after == result.before
    assert result.before.rate < 0.3
