"""Per-word pronunciation lookup, with and without a corpus."""

from pathlib import Path

import pytest

import lexadapt
from lexadapt import LexadaptError, Lexicon
from lexadapt.corpus.records import Corpus, Utterance
from lexadapt.emissions.job_context import JobContext
from lexadapt.pronunciation.lexicon_set import read_lexicon_set
from lexadapt.pronunciation.lookup import CorpusLookup, PronunciationLookup
from lexadapt.pronunciation.options import RuleLookupOptions

LEXICON = Lexicon.from_dict({"water": "W AO1 T ER0", "tot": "T AA1 T", "ban": "B AE1 N"})
RULES = "T -> D 50% / _ # B\nregion south:\nT -> D 50% / [vowel] _ [vowel]\n"


def create_lexicon_set(lexicon=LEXICON, **options):
    return read_lexicon_set(lexicon, RuleLookupOptions(**options), JobContext())


def create_utterance(text, region=""):
    return Utterance(text, "r", "s", text, None, region=region)


def test_incremental_lookup_equals_corpus_lookup():
    lexicons = create_lexicon_set(rules=lexadapt.parse_rules(RULES), drop_stress=True)
    texts = "tot", "water tot", "tot ban xyz water", "ban tot ban"
    utterances = [create_utterance(text, region) for text in texts for region in ("", "south")]
    lookups = PronunciationLookup(lexicons), CorpusLookup(Corpus(Path(), utterances), lexicons)
    incremental, prefetched = (list(map(lookup.build_transcript, utterances)) for lookup in lookups)
    assert incremental == prefetched
    assert [len(item.transcript.words[0]) for item in incremental[2:4]] == [1, 2]
    assert list(incremental[-1].transcript.cross_word_variants) == [2]


def test_rules_run_once_per_word(monkeypatch):
    lexicons, batches = create_lexicon_set(rules=lexadapt.parse_rules(RULES)), []
    monkeypatch.setattr(lexicons.rules, "expand_words", lambda lexicon, _: batches.append(list(lexicon)) or lexicon)
    lookup = PronunciationLookup(lexicons)
    for text in ("tot ban tot", "ban water", "water tot"):
        lookup.build_transcript(create_utterance(text))
    assert batches == [["tot", "ban"], ["water"]]


def test_lookup_of_known_words_does_not_iterate_lexicon():
    class NonIterableDict(dict):
        __iter__ = items = keys = values = None

    lookup = PronunciationLookup(create_lexicon_set(Lexicon(NonIterableDict(LEXICON.variants)), drop_stress=True))
    assert lookup.build_transcript(create_utterance("ban tot")).transcript.words[0][0].phones == ("B", "AE", "N")


def test_fail_policy_raises_on_every_call_and_keeps_lookup_usable():
    lookup = PronunciationLookup(create_lexicon_set(unknown="fail"))
    for _ in range(2):
        with pytest.raises(LexadaptError, match=r"missing 1 word: xyz \(1\)"):
            lookup.build_transcript(create_utterance("ban xyz"))
    assert len(lookup.build_transcript(create_utterance("ban")).tokens) == 1
