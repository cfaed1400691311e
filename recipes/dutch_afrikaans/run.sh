#!/usr/bin/env bash
# Table I of Loots, de Wet and Niesler: Afrikaans pronunciations from Dutch ones, by ten-fold cross-validation.
set -euo pipefail

corpus_dir=  # Existing data, in place of the download; see ../README.md.
method=tree
folds=10
. "$(dirname "$0")/../common.sh"
download_datasets lexicons/{ipa-dict,rcrl}
dutch=$(find_data lexicons)/ipa-dict/nl.txt
afrikaans=$(find_data lexicons)/rcrl/rcrl_apd.1.4.1.txt
require_data "$dutch" "$afrikaans"

if begin_stage 1 "write the Dutch lexicon in the Dutch and the Afrikaans phone sets"; then
  lexadapt convert "$dutch" exp/dutch.tsv --drop-stress
  lexadapt expand exp/dutch.tsv exp/dutch-mapped.tsv --rules "$(dirname "$0")/dutch-to-afrikaans.rules"
fi

if begin_stage 2 "evaluate G2P, P2P and GP2P with unmapped phones"; then
  lexadapt evaluate exp/dutch.tsv "$afrikaans" --method "$method" --folds "$folds" \
    --config "$root/conf/evaluate.unmapped.toml" | tee "exp/unmapped-$method.txt"
fi

if begin_stage 3 "evaluate direct mapping, P2P and GP2P with mapped phones"; then
  lexadapt evaluate exp/dutch-mapped.tsv "$afrikaans" --method "$method" --folds "$folds" \
    --config "$root/conf/evaluate.mapped.toml" | tee "exp/mapped-$method.txt"
fi
