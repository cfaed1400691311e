#!/usr/bin/env bash
# Train on one Flemish speaker with a Netherlands lexicon and the Flemish rules, and count the aligned variants.
set -euo pipefail

corpus_dir=  # Existing data, in place of the download; see ../README.md.
nj=2
. "$(dirname "$0")/../common.sh"
download_datasets lexicons/ipa-dict speech/flemishguy
lexicon=$(find_data lexicons)/ipa-dict/nl.txt
corpus=$(find_data speech)/flemishguy
require_data "$lexicon" "$corpus"

if begin_stage 1 "prepare the corpus"; then
  python -m local.prepare_speech flemishguy "$corpus" exp/data
fi

if begin_stage 2 "train an acoustic model"; then
  run_queued "$train_cmd" train lexadapt train exp/data "$lexicon" exp/am --rules "$root/conf/flemish.rules" --align-only --nj "$nj"
fi

if begin_stage 3 "align with and without the rules"; then
  lexadapt align exp/data "$lexicon" exp/am exp/flemish --rules "$root/conf/flemish.rules" || allow_partial_failure
  lexadapt align exp/data "$lexicon" exp/am exp/canonical || allow_partial_failure
fi

if begin_stage 4 "list the most frequent phone changes"; then
  lexadapt score exp/canonical/phones.txt exp/flemish/phones.txt --phones --mode present
fi
