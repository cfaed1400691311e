"""Default values that several jobs share."""

from typing import Final

METHOD: Final = "neural"
FAST_METHOD: Final = "tree"
TOP = 50
SEED = 0
FOLDS = 5
CONVERTER_INPUT: Final = "gp2p"
THRESHOLD = 2.0
MAX_VARIANTS = 3
ADAPT_MIN_PROB = 0.05
SIL_PROB = 0.5
SPEECH_MAX_VARIANTS = 8
CACHE_DIRECTORY = ".lexadapt-cache"
LM_ORDER = 3
BEAM = 12.0
MAX_ACTIVE = 1000
