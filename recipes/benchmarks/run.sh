#!/usr/bin/env bash
# Speed benchmarks against other tools. Use an otherwise idle machine.
# Stage 2 needs KALDI_ROOT, ICEFALL_ROOT, K2_PYTHON (an interpreter that can run icefall) and Kaldi's programs on PATH.
# Stage 3 needs PHONETISAURUS, the executable of PyPI's phonetisaurus package.
# Stage 5 times whichever of these tools are available.
set -euo pipefail

corpus_dir=  # Existing data, in place of the download; see ../README.md.
. "$(dirname "$0")/../common.sh"
download_datasets lexicons/{cmudict,britfone,iceprondict,ipa-dict} speech/an4
lexicons=$(find_data lexicons)
require_data "$lexicons/cmudict/cmudict.dict"

if begin_stage 1 "time transformation-based learning at scale, and against NLTK"; then
  python -m local.benchmark_tbl "$lexicons/cmudict/cmudict.dict" exp/tbl
fi

if begin_stage 2 "time lang directories against Kaldi and icefall"; then
  python -m local.benchmark_lang "$lexicons/cmudict/cmudict.dict" exp/lang
fi

if begin_stage 3 "time converters against Phonetisaurus"; then
  python -m local.benchmark_converters "$lexicons/cmudict/cmudict.dict" "$lexicons/britfone/britfone.main.3.0.1.csv" \
    exp/converters
fi

if begin_stage 4 "time the neural converter on the 200,000 words of stage 1"; then
  command time -f '%e s, %M KB' lexadapt learn exp/tbl/source.tsv exp/tbl/target.tsv exp/tbl/neural
fi

if begin_stage 5 "time every command and its function"; then
  python -m local.benchmark_all --data "$lexicons/.." --output-directory exp/all
fi

if begin_stage 6 "measure memory on ten copies of the corpus"; then
  python -m local.benchmark_all --data "$lexicons/.." --output-directory exp/all --growth
fi
