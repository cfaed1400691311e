"""Adapt pronunciation lexicons to dialects, and compile them for Kaldi and k2.

Each command has a function here with the same name and defaults. Exports are lazy, so a command imports only the
libraries that it uses.
"""

lazy from lexadapt.acoustic.model import load_acoustic_model as load_acoustic_model
lazy from lexadapt.alignment.aligner import Aligner as Aligner
lazy from lexadapt.alignment.cuts import align_cuts as align_cuts
lazy from lexadapt.base.errors import LexadaptError as LexadaptError
lazy from lexadapt.converters.store import load_model as load_model
lazy from lexadapt.corpus.reader import read_corpus as read_corpus
lazy from lexadapt.decoding.decoder import Decoder as Decoder
lazy from lexadapt.dialectometry.readers.center_distances import read_centre_distances as read_centre_distances
lazy from lexadapt.emissions.source import EmissionSource as EmissionSource
lazy from lexadapt.jobs.adapt import adapt as adapt
lazy from lexadapt.jobs.adapt_model import adapt_model as adapt_model
lazy from lexadapt.jobs.align import align as align
lazy from lexadapt.jobs.check import check as check
lazy from lexadapt.jobs.compare import compare as compare
lazy from lexadapt.jobs.convert import convert as convert
lazy from lexadapt.jobs.convert_rules import convert_rules as convert_rules
lazy from lexadapt.jobs.count import count as count
lazy from lexadapt.jobs.decode import decode as decode
lazy from lexadapt.jobs.diff import diff as diff
lazy from lexadapt.jobs.distance import distance as distance
lazy from lexadapt.jobs.evaluate import evaluate as evaluate
lazy from lexadapt.jobs.expand import expand as expand
lazy from lexadapt.jobs.explain import explain as explain
lazy from lexadapt.jobs.g2p import g2p as g2p
lazy from lexadapt.jobs.import_ctm import import_ctm as import_ctm
lazy from lexadapt.jobs.learn import learn as learn
lazy from lexadapt.jobs.learn_g2p import learn_g2p as learn_g2p
lazy from lexadapt.jobs.learn_lm import learn_lm as learn_lm
lazy from lexadapt.jobs.learn_prons import learn_prons as learn_prons
lazy from lexadapt.jobs.prepare_k2 import prepare_k2 as prepare_k2
lazy from lexadapt.jobs.prepare_lang import prepare_lang as prepare_lang
lazy from lexadapt.jobs.prepare_regions import prepare_regions as prepare_regions
lazy from lexadapt.jobs.prune import prune as prune
lazy from lexadapt.jobs.regions import regions as regions
lazy from lexadapt.jobs.score import score as score
lazy from lexadapt.jobs.suggest import suggest as suggest
lazy from lexadapt.jobs.suspects import suspects as suspects
lazy from lexadapt.jobs.train import train as train
lazy from lexadapt.jobs.update_lang import update_lang as update_lang
lazy from lexadapt.lang.icefall.k2_graphs import CtcTrainingGraphCompiler as CtcTrainingGraphCompiler
lazy from lexadapt.lang.icefall.k2_graphs import lexicon_fsa as lexicon_fsa
lazy from lexadapt.lexicon.io import read_lexicon as read_lexicon
lazy from lexadapt.lexicon.io import write_lexicon as write_lexicon
lazy from lexadapt.lexicon.lexicon import Lexicon as Lexicon
lazy from lexadapt.rules.io import read_rules as read_rules
lazy from lexadapt.rules.parse import parse_rules as parse_rules
lazy from lexadapt.variants.counts_file import read_counts as read_counts
