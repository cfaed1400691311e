#!/usr/bin/env bash
# Train on 2.7 hours of English, and score the boundaries of the TIMIT sample. Its labels are used only for scoring.
# Stage 5 needs MFA, the path of the Montreal Forced Aligner's executable. Stage 6 needs TORCHAUDIO_PYTHON.
set -euo pipefail

corpus_dir=  # Existing data, in place of the download; see ../README.md.
regions="1-4 5-8 1-8"
nj=2
. "$(dirname "$0")/../common.sh"
download_datasets lexicons/cmudict speech/{arctic,timit-sample,accent-archive}
speech=$(find_data speech)
lexicon=$(find_data lexicons)/cmudict/cmudict.dict
require_data "$lexicon" "$speech"/{arctic,timit-sample,accent-archive}

if begin_stage 1 "prepare the corpora"; then
  python -m local.prepare_speech arctic "$speech/arctic" exp/data/train
  python -m local.prepare_speech native_accents "$speech/accent-archive" exp/data/train
  for subset in train timit; do python -m local.timit_sample corpus "$speech/timit-sample" "exp/data/$subset"; done
fi

if begin_stage 2 "train an acoustic model"; then
  run_queued "$train_cmd" train lexadapt train exp/data/train "$lexicon" exp/am --nj "$nj"
fi

if begin_stage 3 "align and score the TIMIT sample"; then
  lexadapt align exp/data/timit "$lexicon" exp/am exp/timit
  for subset in $regions; do echo "$subset $(python -m local.timit_sample score "$speech/timit-sample" exp/timit "$subset")"; done
fi

if begin_stage 4 "align one hour of unsegmented audio"; then
  python -m local.long_audio exp/data/train "$lexicon" exp/am exp/long
fi

if [ -n "${MFA:-}" ] && begin_stage 5 "benchmark against MFA"; then
  python -m local.benchmark_align exp/data/train exp/data/train/slt "$lexicon" exp/benchmark
fi

if [ -n "${TORCHAUDIO_PYTHON:-}" ] && begin_stage 6 "benchmark against torchaudio"; then
  python -m local.benchmark_ctc
fi
