#!/usr/bin/env bash
# G2P on three languages of SIGMORPHON 2021's task 1, each trained only on its own training file.
set -euo pipefail

corpus_dir=  # Existing data, in place of the download; see ../README.md.
method=neural
languages="eng_us dut ice"
part=test                   # Or dev, for error analysis.
. "$(dirname "$0")/../common.sh"
download_datasets lexicons/sigmorphon2021
data=$(find_data lexicons)/sigmorphon2021
require_data "$data"

if begin_stage 1 "train the G2P models"; then
  for language in $languages; do
    lexadapt learn-g2p "$data/${language}_train.tsv" "exp/$language/$method" --method "$method"
  done
fi

if begin_stage 2 "predict and score"; then
  for language in $languages; do
    cut -f 1 "$data/${language}_$part.tsv" >"exp/$language/words.txt"
    lexadapt g2p "exp/$language/$method" "exp/$language/words.txt" "exp/$language/$method-$part.tsv" >&2
    echo "$language $(python -m local.lexicon_pairs score "$data/${language}_$part.tsv" "exp/$language/$method-$part.tsv")"
  done
fi

if [ -n "${PHONETISAURUS:-}" ] && begin_stage 3 "train and score PyPI's phonetisaurus"; then
  for language in $languages; do
    "$PHONETISAURUS" train --model "exp/$language/peer.fst" "$data/${language}_train.tsv" >"exp/$language/peer.log" 2>&1
    "$PHONETISAURUS" predict --model "exp/$language/peer.fst" <"exp/$language/words.txt" 2>>"exp/$language/peer.log" |
      sed 's/ /\t/' >"exp/$language/peer.tsv"
    echo "$language $(python -m local.lexicon_pairs score "$data/${language}_$part.tsv" "exp/$language/peer.tsv")"
  done
fi
