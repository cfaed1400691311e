#!/usr/bin/env bash
# Word error rate of a converter on five pairs of lexicons, with the splits of local/lexicon_pairs.py.
set -euo pipefail

corpus_dir=  # Existing data, in place of the download; see ../README.md.
method=neural
pairs="nl-af cmu-britfone pt-br mfa-us-uk is-northeast"
nl_af_folds="0 1 2 3 4 5 6 7 8 9"
part=test                   # Or dev, for error analysis.
words=                      # `all` adds the words that only the target has; a number samples that many evenly.
. "$(dirname "$0")/../common.sh"
lexicon_paths=$(python -m local.lexicon_pairs paths $pairs)
download_datasets $lexicon_paths
lexicons=$(find_data lexicons)
name=$method-$part${words:+-$words}
list_folds() { [ "$1" = nl-af ] && echo "$nl_af_folds" || echo 0; }
list_fold_directories() { for fold in $(list_folds "$1"); do echo "exp/$1/$fold"; done; }
fold_directories=$(for pair in $pairs; do list_fold_directories "$pair"; done)

if begin_stage 1 "split the pairs"; then
  for path in $lexicon_paths; do require_data "$lexicons/${path#lexicons/}"; done
  for pair in $pairs; do
    python -m local.lexicon_pairs split "$pair" "$lexicons" "exp/$pair" $(list_folds "$pair")
  done
fi

if begin_stage 2 "train the converters"; then
  for dir in $fold_directories; do
    source=$dir/source.tsv
    train=$dir/$([ "$part" = dev ] && echo dev-train || echo train).tsv
    if [ "$words" = all ]; then
      source=$dir/source-all.tsv
      awk -F '\t' 'NR == FNR { test_words[$1]; next } !($1 in test_words)' "$dir/$part.tsv" "$dir/train-all.tsv" >"$dir/$name.train"
      train=$dir/$name.train
    elif [ -n "$words" ]; then
      awk -F '\t' -v sample_size="$words" -v total="$(cut -f 1 "$train" | uniq | wc -l)" \
        '$1 != last { last = $1; keep = (seen++ * sample_size) % total < sample_size } keep' "$train" >"$dir/$name.train"
      train=$dir/$name.train
    fi
    lexadapt learn "$source" "$train" "$dir/$name" --method "$method" >"$dir/$name.log" 2>&1
  done
fi

if begin_stage 3 "convert the test words"; then
  for dir in $fold_directories; do
    awk -F '\t' 'NR == FNR { test_words[$1]; next } $1 in test_words' "$dir/$part.tsv" "$dir/source.tsv" >"$dir/$name.input"
    lexadapt expand "$dir/$name.input" "$dir/$name.tsv" --model "$dir/$name" >>"$dir/$name.log" 2>&1
  done
fi

if begin_stage 4 "score the predictions"; then
  concatenate_folds() { for dir in $(list_fold_directories "$1"); do cat "$dir/$2"; done; }
  for pair in $pairs; do
    echo "$pair $(python -m local.lexicon_pairs score <(concatenate_folds "$pair" "$part.tsv") <(concatenate_folds "$pair" "$name.tsv"))"
  done
  python -m local.pooled_score "$part.tsv" "$name.tsv" $fold_directories
fi
