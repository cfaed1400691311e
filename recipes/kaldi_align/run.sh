#!/usr/bin/env bash
# Align with a trained Kaldi model, GMM or nnet3, and a lexicon of weighted variants, and import the result.
# Needs KALDI_ROOT for the scripts, and Kaldi's programs on PATH. The defaults are the outputs of recipes/kaldi_an4.
set -euo pipefail

data=../kaldi_an4/exp/data/test  # With the features that the model was trained on.
lang=../kaldi_an4/exp/data/lang  # The model's lang directory.
model=../kaldi_an4/exp/tri
lexicon=../kaldi_an4/exp/new-words.txt  # Words and variants to add.
out=exp
align_opts=                      # Such as "--online-ivector-dir DIR" for nnet3.
nj=2
cmd=  # By default $train_cmd from ./cmd.sh, or else run.pl.
. "$(dirname "$0")/../common.sh"
cmd=${cmd:-${train_cmd:-run.pl}}
require_path "${KALDI_ROOT:-KALDI_ROOT}/egs/wsj/s5/steps" "Set KALDI_ROOT."
require_path "$model/final.mdl" "Pass --model."
for name in data lang model lexicon; do printf -v "$name" %s "$(realpath "${!name}")"; done

mkdir -p "$out" && cd "$out"
ln -sfn "$KALDI_ROOT/egs/wsj/s5/steps" "$KALDI_ROOT/egs/wsj/s5/utils" .
echo 'export LC_ALL=C PATH=$PWD/utils:$PATH' >path.sh
. ./path.sh

if begin_stage 0 "compile the lexicon with the model's IDs"; then
  lexadapt update-lang "$lang" "$lexicon" lang
fi

if begin_stage 1 "align with Kaldi"; then
  if nnet3-am-info "$model/final.mdl" &>/dev/null; then
    script="steps/nnet3/align.sh --use-gpu false"
    # Chain models need different scales.
    [ -f "$model/frame_subsampling_factor" ] && scale="--transition-scale=1.0 --acoustic-scale=1.0 --self-loop-scale=1.0"
  elif [ -f "$model/final.alimdl" ]; then
    script=steps/align_fmllr.sh
  else
    script=steps/align_si.sh
  fi
  $script --nj "$nj" --cmd "$cmd" ${scale:+--scale-opts "$scale"} $align_opts "$data" lang "$model" ali
fi

if begin_stage 2 "write CTMs, and import them"; then
  frame_shift=$(awk '{ print 0.01 * $1 }' "$model/frame_subsampling_factor" 2>/dev/null || echo 0.01)
  gunzip -c ali/ali.*.gz >ali/all.ali
  ali-to-phones --ctm-output --frame-shift="$frame_shift" "$model/final.mdl" ark:ali/all.ali - |
    utils/int2sym.pl -f 5 lang/phones.txt >phones.ctm
  utils/sym2int.pl --map-oov "$(cat lang/oov.int)" -f 2- lang/words.txt "$data/text" >ali/text.int
  linear-to-nbest ark:ali/all.ali ark:ali/text.int '' '' ark:- |
    lattice-align-words-lexicon lang/phones/align_lexicon.int "$model/final.mdl" ark:- ark:- |
    lattice-1best ark:- ark:- | nbest-to-ctm --frame-shift="$frame_shift" --precision=3 ark:- - |
    utils/int2sym.pl -f 5 lang/words.txt >words.ctm
  lexadapt import-ctm "$data" words.ctm phones.ctm aligned
fi
