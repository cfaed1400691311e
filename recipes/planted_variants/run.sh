#!/usr/bin/env bash
# Test that learn-prons recovers known variants from synthetic speech, and adds none to canonical speech.
# Needs espeak-ng.
set -euo pipefail

corpus_dir=  # Existing data, in place of the download; see ../README.md.
seed=1       # Selects the vocabulary and the speech that learn-prons receives.
nj=2
. "$(dirname "$0")/../common.sh"
download_datasets lexicons/cmudict
cmudict=$(find_data lexicons)/cmudict/cmudict.dict
require_data "$cmudict"
synthesize_corpus() { python -m local.planted_speech synthesize "$@"; }
dir=exp/$seed

if begin_stage 1 "train on canonical speech"; then
  lexadapt convert "$cmudict" exp/cmudict.tsv
  awk -F '\t' '$1 ~ /^[a-z]+$/ && length($1) <= 7 && !seen[$1]++' exp/cmudict.tsv >exp/short.tsv
  awk 'NR % 20 == 0' exp/short.tsv >exp/train.tsv
  synthesize_corpus exp/train.tsv exp/train 600 0
  run_queued "$train_cmd" train lexadapt train exp/train exp/train.tsv exp/am --config "$root/conf/train.synthetic.toml" --nj "$nj"
fi

if begin_stage 2 "synthesize 200 other words with and without the planted variants"; then
  mkdir -p "$dir"
  awk -v seed="$seed" 'NR % 300 == seed && n++ < 200' exp/short.tsv >"$dir/plain.tsv"
  lexadapt expand "$dir/plain.tsv" "$dir/planted.tsv" --rules "$root/recipes/planted_variants/planted.rules" --max-variants 8
  for kind in plain planted; do synthesize_corpus "$dir/$kind.tsv" "$dir/$kind" 600 "$seed"; done
fi

if begin_stage 3 "learn variants, and compare them with the true lexicon"; then
  for kind in plain planted; do
    lexadapt learn-prons "$dir/$kind" "$dir/plain.tsv" exp/am "$dir/$kind-learned" || allow_partial_failure
    python -m local.planted_speech compare "$dir/plain.tsv" "$dir/$kind.tsv" "$dir/$kind-learned/lexiconp.txt"
  done
fi

if begin_stage 4 "synthesize 300 short words for three regions, and compare lexicons by WER"; then
  dir=$dir/regions && mkdir -p "$dir"/{train,test}
  awk -F '\t' -v seed="$seed" 'split($2, phones, " ") == 3 && !seen[$2]++ && ++all % 8 == seed && n++ < 300' exp/short.tsv >"$dir/plain.tsv"
  cut -f 1 "$dir/plain.tsv" | paste -s -d ' ' >"$dir/words.txt"
  lexadapt learn-lm "$dir/words.txt" "$dir/flat.arpa" --order 1
  speech_seed=$((10 * seed))
  for region in north south west; do
    lexadapt expand "$dir/plain.tsv" "$dir/$region.tsv" --rules "$root/recipes/planted_variants/regions.rules" --region $region
    synthesize_corpus "$dir/$region.tsv" "$dir/train/$region" 300 $((++speech_seed))
    synthesize_corpus "$dir/$region.tsv" "$dir/test/$region" 96 $((++speech_seed))
  done
  printf '%s %s\n' north{,} south{,} west{,} | tee "$dir/train/spk2region" >"$dir/test/spk2region"
  lexadapt learn-prons "$dir/train" "$dir/plain.tsv" exp/am "$dir/own-region" --lm "$dir/flat.arpa" || allow_partial_failure
  write_control_lexicons "$dir"
  lexadapt compare "$dir/test" "$dir/flat.arpa" exp/am "$dir"/{pooled.txt,plain.tsv,own-region,wrong-region} "$dir/compared" --choose-regions
fi
