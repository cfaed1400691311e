#!/usr/bin/env bash
# ASR dialect distance, of the Speech Accent Archive's 11 groups or of any Kaldi data directory with spk2region:
#   ./run.sh --data DIR --lexicon FILE [--lm ARPA]
set -euo pipefail

corpus_dir=  # Existing data, in place of the download; see ../README.md.
data=
lexicon=
lm=
epochs=25
nj=2
. "$(dirname "$0")/../common.sh"

if [ -z "$data" ]; then
  download_datasets lexicons/cmudict speech/{arctic/cmuarctic.data,accent-archive}
  speech=$(find_data speech)
  data=exp/data/all lexicon=exp/data/lexicon.txt lm=exp/data/flat.arpa
  if begin_stage 1 "prepare the Speech Accent Archive"; then
    require_data "$speech/accent-archive"
    python -m local.prepare_accents "$speech"/{accent-archive,arctic} "$(find_data lexicons)/cmudict/cmudict.dict" exp/data
  fi
fi
require_path "$data/spk2region" "Pass --data, a Kaldi data directory with a region for each speaker."
require_path "$lexicon" "Pass --lexicon."

# run_holdout NAME OPTION...
run_holdout() {
  run_queued "$train_cmd" "$1" lexadapt regions "$data" "$lexicon" "exp/$1" ${lm:+--lm "$lm"} --epochs "$epochs" --nj "$nj" "${@:2}"
}

if begin_stage 2 "train the models, and decode without adaptation"; then
  run_holdout unadapted --no-adaptation
fi

if begin_stage 3 "adapt to dialects and speakers, and learn regional lexicons"; then
  run_holdout all
fi

if begin_stage 4 "repeat stage 2 with shuffled region labels"; then
  paste -d ' ' <(awk '{ print $1 }' "$data/spk2region") \
    <(awk '{ print NR * 7919 % 10007, $2 }' "$data/spk2region" | sort -n | awk '{ print $2 }') >exp/shuffled.spk2region
  run_holdout shuffled --no-adaptation --regions exp/shuffled.spk2region
fi
