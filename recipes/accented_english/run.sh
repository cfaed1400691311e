#!/usr/bin/env bash
# WER with adapted lexicons: Beringer et al.'s comparison on speechocean762 and the Speech Accent Archive.
# Lexicons are learned on `fit`, weights are tuned on `dev`, and `test` is only scored.
# Stage 7 needs pocketsphinx from PyPI. Stages 8 to 10 need KALDI_ROOT for the scripts, and Kaldi's programs on PATH.
# Only stages 11 and 12 read the Speech Accent Archive, which must be downloaded manually.
set -euo pipefail

corpus_dir=  # Existing data, in place of the download; see ../README.md.
native=../align_english/exp/am  # A model of native speech, which that recipe trains.
models="native corpus"
nj=2
. "$(dirname "$0")/../common.sh"
. "$root/recipes/accented_english/kaldi.sh"
download_datasets lexicons/cmudict speech/{speechocean762,an4,arctic/cmuarctic.data,accent-archive}
speech=$(find_data speech)
require_data "$speech/speechocean762"
# A bigram model of all of `train`. Stage 1 estimates one unless the corpus directory has it.
lm=$speech/speechocean762/lm.arpa
[ -f "$lm" ] || lm=$PWD/exp/train.arpa
canonical=exp/data/lexicon.txt

# run_lexadapt NAME COMMAND ARGUMENT...
run_lexadapt() { run_queued "$train_cmd" "$1" lexadapt "${@:2}" --nj "$nj"; }
# The model for learning and tuning is not trained on `dev`.
get_dev_model() { [ "$1" = native ] && echo "$native" || echo exp/am_fit; }
get_test_model() { [ "$1" = native ] && echo "$native" || echo exp/am_train; }

# score_by_age HYP BASELINE
score_by_age() { lexadapt score exp/data/test/text "$1" --against "$2" --regions exp/data/ages --top 0; }

if begin_stage 1 "prepare speechocean762"; then
  python -m local.prepare_speechocean "$speech/speechocean762" exp/data
  lexadapt learn-lm exp/data/fit.txt exp/fit.arpa --lexicon "$canonical" --order 2
  [ -f "$speech/speechocean762/lm.arpa" ] || lexadapt learn-lm exp/data/train.txt "$lm" --lexicon "$canonical" --order 2
fi

if begin_stage 2 "train acoustic models on speechocean762"; then
  for part in fit train; do run_lexadapt "train_$part" train "exp/data/$part" "$canonical" "exp/am_$part"; done
fi

if begin_stage 3 "learn the default lexicon"; then
  for model in $models; do
    run_lexadapt "learn_$model" learn-prons exp/data/fit "$canonical" "$(get_dev_model "$model")" "exp/$model/default"
  done
fi

if begin_stage 4 "select variants as in the paper"; then
  for model in $models; do
    dir=exp/$model am=$(get_dev_model "$model")
    run_lexadapt "all_$model" learn-prons exp/data/fit "$canonical" "$am" "$dir/all" \
      --config "$root/conf/learn-prons.unpruned.toml"
    mkdir -p "$dir/weighted" "$dir/plain"
    cp "$dir/all/lexiconp.txt" "$dir/weighted/all.txt"
    run_lexadapt "align_$model" align exp/data/fit "$dir/weighted/all.txt" "$am" "$dir/aligned"
    select_variants() { lexadapt prune "$dir/weighted/all.txt" "$dir/weighted/$1.txt" --to kaldip --canonical "$canonical" "${@:2}"; }
    # The paper's count of 50 was for twenty times as much speech.
    select_variants count --counts "$dir/all" --min-count 5
    select_variants posterior --min-prob 0.15
    select_variants function --function-words "$root/recipes/accented_english/function-words.txt"
    select_variants forced --confirmed "$dir/aligned"
    select_variants forced-count --confirmed "$dir/aligned" --min-count 5
    for name in all count posterior function forced forced-count; do
      lexadapt convert "$dir/weighted/$name.txt" "$dir/plain/$name.txt" --to kaldi
    done
  done
fi

# compare_lexicons MODEL NAME LEXICON...
compare_lexicons() {
  run_lexadapt "$2_$1" compare exp/data/test "$lm" "$(get_test_model "$1")" "$canonical" "${@:3}" "exp/$1/$2" --regions exp/data/ages \
    --dev exp/data/dev --dev-lm exp/fit.arpa --dev-am "$(get_dev_model "$1")"
}

if begin_stage 5 "score the default lexicon"; then
  for model in $models; do compare_lexicons "$model" headline "exp/$model/default/lexiconp.txt"; done
fi

if begin_stage 6 "score the paper's lexicons"; then
  for model in $models; do
    compare_lexicons "$model" table "exp/$model"/{plain,weighted}/{all,count,posterior,function,forced,forced-count}.txt
  done
fi

if begin_stage 7 "decode with pocketsphinx"; then
  mkdir -p exp/sphinx
  # pocketsphinx treats all variants as equally probable, so keep only the frequent ones.
  lexadapt prune exp/native/default/lexiconp.txt exp/sphinx/common.tsv --canonical "$canonical" --min-prob 0.15
  lexadapt convert "$canonical" exp/sphinx/canonical.dict --to sphinx
  lexadapt convert exp/sphinx/common.tsv exp/sphinx/adapted.dict --to sphinx
  for name in canonical adapted; do
    run_queued "$decode_cmd" "sphinx_$name" python -m local.decode_sphinx exp/data/test "exp/sphinx/$name.dict" "$lm" "exp/sphinx/$name.txt" --nj "$nj"
  done
  score_by_age exp/sphinx/canonical.txt exp/sphinx/adapted.txt
  score_by_age exp/sphinx/adapted.txt exp/sphinx/canonical.txt
fi

if begin_stage 8 "train Kaldi's GMM, and compile its lexicon and the adapted one"; then
  [ -f exp/kaldi/sat/final.mdl ] || run_in_kaldi train_kaldi
  run_in_kaldi estimate_kaldi_probabilities
  run_in_kaldi prepare_adapted_lang ../corpus/default/lexiconp.txt
fi

if begin_stage 9 "decode with Kaldi"; then
  for lang in canonical probabilities adapted; do run_in_kaldi build_kaldi_graph "$lang" "$lm"; done
  run_in_kaldi estimate_fmllr test
  for lang in canonical probabilities adapted; do
    run_in_kaldi decode_with_kaldi "$lang" test
    score_by_age "exp/kaldi/$lang.test.txt" exp/kaldi/canonical.test.txt
  done
fi

if begin_stage 10 "time both recognizers, from audio to words on one core"; then
  run_in_kaldi time_kaldi_decoding
  rm -rf exp/timed
  time OMP_NUM_THREADS=1 lexadapt decode exp/kaldi/data/timed "$canonical" "$lm" exp/am_train exp/timed/out --nj 1
fi

if begin_stage 11 "learn regional lexicons on the Speech Accent Archive"; then
  require_data "$speech/accent-archive"
  dir=exp/accents
  python -m local.prepare_accents "$speech"/{accent-archive,arctic} "$(find_data lexicons)/cmudict/cmudict.dict" $dir
  run_lexadapt train_accents train $dir/train $dir/lexicon.txt $dir/am --config "$root/conf/train.accent-archive.toml"
  run_lexadapt learn_accents learn-prons $dir/train $dir/lexicon.txt $dir/am $dir/own-region --lm $dir/flat.arpa \
    --config "$root/conf/learn-prons.accent-archive.toml"
  for region in $(cut -d ' ' -f 2 $dir/train/spk2region | sort -u); do
    run_lexadapt "adapt_$region" adapt-model $dir/train $dir/lexicon.txt $dir/am "$dir/models/$region" --region "$region"
  done
  write_control_lexicons $dir
fi

if begin_stage 12 "score the regional lexicons on held-out speakers"; then
  dir=exp/accents
  for kind in shared adapted; do
    run_lexadapt "accents_$kind" compare $dir/test $dir/flat.arpa $dir/am $dir/{lexicon.txt,pooled.txt,own-region,wrong-region} "$dir/$kind" \
      --choose-regions $([ $kind = shared ] || echo --region-models $dir/models)
  done
fi

if begin_stage 13 "learn and score a lexicon on native speech (AN4), without the fallback"; then
  dir=exp/an4 arpa=$speech/an4/etc/an4.lm
  python -m local.prepare_an4 "$speech/an4" $dir
  [ -d $dir/am ] || run_lexadapt train_an4 train $dir/train "$speech/an4/etc/an4.dic" $dir/am --epochs 15
  for am in "$native" $dir/am; do
    run_lexadapt learn_an4 learn-prons $dir/train "$speech/an4/etc/an4.dic" "$am" $dir/learned --lm "$arpa" --no-fallback
    run_lexadapt compare_an4 compare $dir/test "$arpa" "$am" "$speech/an4/etc/an4.dic" $dir/learned/lexiconp.txt $dir/compared \
      --config "$root/conf/compare.an4.toml"
  done
fi
