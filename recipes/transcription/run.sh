#!/usr/bin/env bash
# Binnenpoorte et al.'s comparison of canonical forms, rules and counted variants, and their combination.
# Each speaker of the TIMIT sample is transcribed with lexicons estimated from the other seven speakers' labels.
set -euo pipefail

corpus_dir=  # Existing data, in place of the download; see ../README.md.
am=../align_english/exp/am  # Trained on audio and words alone, by recipes/align_english.
regions="1-4 5-8 1-8"
exp=exp
out=                        # The output directory of stages 4 and 5. By default $exp.
encoder=facebook/wav2vec2-base-960h  # For stage 6, which runs only with --stop-stage 6.
stop_stage=5
. "$(dirname "$0")/../common.sh"
download_datasets lexicons/cmudict speech/timit-sample
timit=$(find_data speech)/timit-sample
lexicon=$(find_data lexicons)/cmudict/cmudict.dict
require_data "$timit" "$lexicon"
require_path "$am/model.json" "Run recipes/align_english, or pass --am."
cross_word_rules=$root/recipes/transcription/read-american.rules
out=${out:-$exp}
speakers=$(cd "$timit" && echo dr*)

if begin_stage 1 "prepare the corpus, and keep the lexicon's entries for its words"; then
  python -m local.timit_sample corpus "$timit" "$exp/data"
  cat "$exp"/data/*/*.lab | tr ' ' '\n' | sort -u >"$exp/words.txt"
  lexadapt convert "$lexicon" "$exp/cmudict.tsv"
  awk -F '\t' 'NR == FNR { corpus_words[$1]; next } $1 in corpus_words' "$exp/words.txt" "$exp/cmudict.tsv" >"$exp/lexicon.tsv"
  awk -F '\t' '!seen[$1]++' "$exp/lexicon.tsv" >"$exp/first.tsv"
fi

if begin_stage 2 "count each speaker's labels"; then
  for speaker in $speakers; do lexadapt count "$timit/$speaker" "$exp/counts/$speaker" --lexicon "$exp/lexicon.tsv"; done
fi

if begin_stage 3 "leave one speaker out, and estimate three lexicons from the others"; then
  for speaker in $speakers; do
    dir=$exp/without/$speaker
    lexadapt count $(ls "$exp"/counts/* | grep -v "$speaker") "$dir/counts"
    lexadapt learn "$exp/lexicon.tsv" "$dir/counts" "$dir/model" --method rates >/dev/null
    lexadapt expand "$exp/lexicon.tsv" "$dir/rules.tsv" --model "$dir/model" --max-variants 30
    lexadapt expand "$exp/lexicon.tsv" "$dir/variants.tsv" --counts "$dir/counts" --max-variants 30
    lexadapt expand "$exp/lexicon.tsv" "$dir/combined.tsv" --model "$dir/model" --counts "$dir/counts" --max-variants 30
  done
fi

if begin_stage 4 "transcribe by forced alignment"; then
  align_corpus() { lexadapt align --config "$root/conf/align.transcription.toml" --cache "$exp/cache" "$@" >/dev/null; }
  align_corpus "$exp/data" "$exp/first.tsv" "$am" "$out/canonical"
  for speaker in $speakers; do
    data=$exp/data/${speaker/-/} dir=$exp/without/$speaker
    align_corpus "$data" "$dir/rules.tsv" "$am" "$out/rules/$speaker" --rules "$cross_word_rules"
    align_corpus "$data" "$dir/variants.tsv" "$am" "$out/variants/$speaker"
    align_corpus "$data" "$dir/combined.tsv" "$am" "$out/combined/$speaker" --rules "$cross_word_rules"
  done
fi

if begin_stage 5 "score the transcriptions"; then
  for system in canonical rules variants combined; do
    for part in $regions; do echo "$system $part $(python -m local.timit_sample score "$timit" "$out/$system" "$part")"; done
  done
fi

if begin_stage 6 "compare filterbank and encoder models on a sixth of the training speech"; then
  mkdir -p "$exp/subset"
  cp -r "$exp"/data/* "$exp/subset"
  (cd "$root/recipes/align_english/exp/data/train" && find . -name '*.wav' -not -path './dr*' | sort | awk 'NR % 6 == 0' |
    sed 'p; s/wav$/lab/' | tar c -T -) | tar x -C "$exp/subset"
  for kind in plain encoder; do
    time lexadapt train "$exp/subset" "$lexicon" "$exp/$kind/am" --config "$root/conf/train.small-corpus.toml" \
      $([ $kind = plain ] || echo --encoder "$encoder")
    time "$0" --corpus-dir "$corpus_dir" --download-dir "$download_dir" \
      --am "$exp/$kind/am" --regions "$regions" --exp "$exp" --out "$exp/$kind" --stage 4
  done
fi
