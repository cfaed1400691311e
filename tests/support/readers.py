"""A small valid sample file for each text reader. Each reader returns a value that supports equality."""

from collections.abc import Callable
from typing import NamedTuple

import lexadapt
from lexadapt.corpus.formats import timit
from lexadapt.corpus.formats.ctm import read_ctm
from lexadapt.corpus.formats.textgrid import read_tiers
from lexadapt.corpus.tables import read_keyed_table, read_labels
from lexadapt.emissions.factory import read_topology
from lexadapt.graph.openfst import format_text_fst, read_text_fst
from lexadapt.graph.symbols import read_symbols
from lexadapt.lang.kaldi.dict_reader import read_entries, read_silprob
from lexadapt.lang.kaldi.options import read_kaldi_config
from lexadapt.lexicon.multiwords import read_multiwords
from lexadapt.lexicon.phones.maps import read_phone_map
from lexadapt.lexicon.word_lists import read_frequencies, read_word_list
from lexadapt.variants.counts_file import format_counts
from tests.support.dialects import to_prob_table


class Sample(NamedTuple):
    read: Callable
    text: str


def read_lexicon_table(path):
    return to_prob_table(lexadapt.read_lexicon(path))


def read_rule_blocks(path):
    rule_set = lexadapt.read_rules(path, ["a", "é", "k"])
    return [(block.regions, [rule[:2] for rule in block.rules]) for block in rule_set.blocks], rule_set.classes


def count_file(path, **options):
    return list(format_counts(lexadapt.count(path, **options).counts))


def read_label_values(path):
    return {key: row.value for key, row in read_labels(path).items()}


def read_data_dir(path):
    for name, text in {"text": "zoë café\n", "wav.scp": "r /a.wav\n"}.items():
        path.with_name(name).write_bytes(text.encode())
    return lexadapt.read_corpus(path.parent).utterances


def read_transcript_words(path):
    path.with_suffix(".wav").touch()
    return [utterance.text.split() for utterance in lexadapt.read_corpus(path.parent).utterances]


_TEXTGRID_HEADER = 'File type = "ooTextFile"\nObject class = "TextGrid"\n\n'
SAMPLES = {
    "a.tsv": Sample(read_lexicon_table, "café\t1\tk a f e\nroute\t0.75\tɹ u t\nroute\t0.25\tɹ aʊ t\n"),
    "a.csv": Sample(read_lexicon_table, 'word,weight,phones,note\ncafé,1,k a f e,"a, b"\nroute(1),0.5,ɹ u t,\n'),
    "a.dict": Sample(read_lexicon_table, "café\t1\t0.2\t1.1\t0.9\tk a f e\nroute ɹ u t\n"),
    "a.dic": Sample(read_lexicon_table, ";;; notes\ncafé k a f e # French\nroute ɹ u t\nroute(2) ɹ aʊ t\n"),
    "a.htk": Sample(read_lexicon_table, "caf\\303\\251 [café] 0.5 k a f e\n\\'em [] ə m\n"),
    "ipa.txt": Sample(read_lexicon_table, "café\t/ka.ˈfe/\nroute\t/ɹu(t)/, /ɹa͡ʊt/\n"),
    "lexiconp_silprob.txt": Sample(read_lexicon_table, "café 1 0.2 1.1 0.9 k a f e\n"),
    "lexiconp.txt": Sample(lambda path: read_entries(path, 1, {"a": 0, "e": 1}).to_text(1), "é 1 e\na 0.25 a e\n"),
    "silprob.txt": Sample(lambda path: read_silprob(path, "SIL"), "<s> 0.5\n</s>_s 1.1\n</s>_n 0.9\noverall 0.3\n"),
    "multiwords.tsv": Sample(lambda path: read_multiwords(path.parent, ["é", "a"]), "é a\t0.6\tk a\tt\n"),
    "words": Sample(read_word_list, "café\nnull\nnew york\n"),
    "frequencies": Sample(read_frequencies, "word,count\ncafé,1200\nnull,2.5\n"),
    "map": Sample(read_phone_map, "é\te\naʊ\ta u\nʔ\t∅\n"),
    "spk2region": Sample(read_label_values, "zoë,York\nbob,Île de France\n"),
    "text": Sample(
        lambda path: [(key, row.value) for key, row in read_keyed_table(path).items()], "zoë the café\nb a\n"
    ),
    "segments": Sample(read_data_dir, "zoë r 0.5 1.25 0\n"),
    "a.lab": Sample(read_transcript_words, "The café,\nl'été\n"),
    "a.ctm": Sample(read_ctm, ";; notes\nzoë 1 0.25 0.5 café 0.9\nzoë 1 0.75 0.5 a\n"),
    "a.phn": Sample(
        lambda path: timit.convert_timit_labels(timit.read_timit_labels(path, "utf-8"), frozenset()),
        "0 9 kcl\n9 30 k\n",
    ),
    "short.TextGrid": Sample(
        read_tiers,
        _TEXTGRID_HEADER + '0\n2\n<exists>\n1\n"IntervalTier"\n"zoë"\n0\n2\n2\n0\n1.5\n"café"\n1.5\n2\n"a"\n',
    ),
    "long.TextGrid": Sample(
        read_tiers,
        _TEXTGRID_HEADER
        + 'xmin = 0\nxmax = 2\ntiers? <exists>\nsize = 1\nitem []:\nitem [1]:\nclass = "IntervalTier"\n'
        'name = "zoë"\nxmin = 0\nxmax = 2\nintervals: size = 2\nintervals [1]:\nxmin = 0\nxmax = 1.5\ntext = "café"\n'
        'intervals [2]:\nxmin = 1.5\nxmax = 2\ntext = "a"\n',
    ),
    "cuts.jsonl": Sample(
        lambda path: lexadapt.read_corpus(path).utterances,
        '{"id": "c", "start": 0, "supervisions": [{"id": "zoë", "start": 0, "duration": 1.5, "text": "café"}], '
        '"recording": {"id": "r", "sources": [{"type": "file", "channels": [0], "source": "/a.wav"}]}}\n',
    ),
    "heard.csv": Sample(count_file, 'speaker,region,word,phones,count\nzoë,Île,café,"k a f e",2.5\nb,York,a,a,3\n'),
    "vertical": Sample(lambda path: count_file(path, columns="word,phones"), '<u who="zoë">\ncafé\tk a\na\ta\n</u>\n'),
    "counts.tsv": Sample(
        lambda path: list(format_counts(lexadapt.read_counts(path))),
        "lexadapt counts 1\nword\t2.5\t1\t0\tÎle\tzoë\tcafé\tk a\nrun\t1\t1\tcafé\tk a\ta\ta\nend\n",
    ),
    "pron_counts.txt": Sample(count_file, "12 café k_B a_E\n3 <eps> SIL\n"),
    "a.rules": Sample(
        read_rule_blocks,
        "lexadapt rules 1\nclass V = a é\n{b d} -> {p t} 80% | ∅ 0.1 / [V] _ (k) # spelled <é> ; why\n"
        "region île:\nk -> x\nspellings:\nf = f 80% | ph 20%\n",
    ),
    "a.yaml": Sample(
        read_rule_blocks,
        "dialects:\n  île:\n  - segment: (?:é|k)\n    replacement: t\n    preceding_context: ^[^k].*\n"
        "    following_context: $\n    probability: 0.25\n",
    ),
    "tokens.txt": Sample(lambda path: repr(read_topology(path, "ctc", None, "utf-8")), "<blk> 0\na 1\né 2\n#0 3\n"),
    "words.txt": Sample(read_symbols, "<eps> 0\ncafé 1\n#0 2\n"),
    "G.fst.txt": Sample(lambda path: list(format_text_fst(read_text_fst(path))), "0 1 1 1 0.5\n1 0 2 0\n1 0.25\n"),
    "lang.conf": Sample(read_kaldi_config, 'sil_prob="0.25"\n--num-sil-states=3 # é\n'),
}
