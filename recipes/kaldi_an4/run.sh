#!/usr/bin/env bash
# Train and decode AN4 with Kaldi, using lexadapt's lang directory, an updated one, and that of prepare_lang.sh.
# Needs KALDI_ROOT for the scripts, and Kaldi's programs on PATH.
set -euo pipefail

corpus_dir=  # Existing data, in place of the download; see ../README.md.
nj=2
cmd=  # By default $train_cmd from ./cmd.sh, or else run.pl.
. "$(dirname "$0")/../common.sh"
cmd=${cmd:-${train_cmd:-run.pl}}
download_datasets speech/an4
an4=$(find_data speech/an4)
require_data "$an4/etc/an4.dic"
require_path "${KALDI_ROOT:-KALDI_ROOT}/egs/wsj/s5/steps" "Set KALDI_ROOT."

mkdir -p exp/conf && cd exp
ln -sfn "$KALDI_ROOT/egs/wsj/s5/steps" "$KALDI_ROOT/egs/wsj/s5/utils" .
echo 'export LC_ALL=C PATH=$PWD/utils:$PATH' >path.sh
echo '--use-energy=false' >conf/mfcc.conf
. ./path.sh

# decode_test_set LANG NAME
decode_test_set() {
  [ -f "$1/G.fst" ] || arpa2fst --disambig-symbol='#0' --read-symbol-table="$1/words.txt" "$an4/etc/an4.lm" "$1/G.fst"
  utils/mkgraph.sh "$1" tri "tri/graph_$2"
  steps/decode.sh --nj "$nj" --cmd "$cmd" --skip-scoring true "tri/graph_$2" data/test "tri/decode_$2"
  lattice-best-path --acoustic-scale=0.0667 "ark:gunzip -c tri/decode_$2/lat.*.gz |" ark,t:- |
    utils/int2sym.pl -f 2- "$1/words.txt" | compute-wer --text ark:data/test/text ark:- | grep WER >"wer_$2"
}

if begin_stage 1 "prepare the data"; then
  python -m local.prepare_an4 "$an4" data
  for part in train test; do
    utils/utt2spk_to_spk2utt.pl "data/$part/utt2spk" >"data/$part/spk2utt"
    steps/make_mfcc.sh --nj "$nj" --cmd "$cmd" "data/$part"
    steps/compute_cmvn_stats.sh "data/$part"
  done
fi

if begin_stage 2 "compile the lexicon"; then
  lexadapt prepare-lang data/local/dict "<unk>" data/local/lang data/lang
  utils/validate_lang.pl data/lang
fi

if begin_stage 3 "train monophones and triphones"; then
  steps/train_mono.sh --nj "$nj" --cmd "$cmd" data/train data/lang mono
  steps/align_si.sh --nj "$nj" --cmd "$cmd" data/train data/lang mono mono_ali
  steps/train_deltas.sh --cmd "$cmd" 400 3000 data/train data/lang mono_ali tri
fi

if begin_stage 4 "decode the test set"; then
  decode_test_set data/lang lexadapt
fi

if begin_stage 5 "add a word and a variant, and decode with the same model and G"; then
  printf 'ZORVEX Z AO R V EH K S\nEIGHTY EY D IY\n' >new-words.txt
  lexadapt update-lang data/lang new-words.txt data/lang_updated
  utils/validate_lang.pl data/lang_updated
  decode_test_set data/lang_updated updated
fi

if begin_stage 6 "decode with the lang directory of prepare_lang.sh"; then
  utils/prepare_lang.sh data/local/dict "<unk>" data/local/lang data/lang_kaldi
  decode_test_set data/lang_kaldi kaldi
fi

if begin_stage 7 "estimate pronunciation and silence probabilities, with Kaldi's script and with --estimator kaldi"; then
  steps/get_prons.sh --cmd "$cmd" data/train data/lang tri
  utils/dict_dir_add_pronprobs.sh data/local/dict tri/{pron_counts,sil_counts,pron_bigram_counts}_nowb.txt data/local/dict_kaldi
  lexadapt count tri tri/lexadapt.counts
  lexadapt expand data/local/dict/lexicon.txt data/local/dict_lexadapt/lexiconp_silprob.txt --counts tri/lexadapt.counts --estimator kaldi
  normalize_numbers() { awk '{ for (i = 2; i <= NF; i++) if ($i ~ /^[0-9]/) $i = sprintf("%.6g", $i); $1 = $1; print }' "$@"; }
  diff <(normalize_numbers data/local/dict_kaldi/{lexiconp_,}silprob.txt) <(normalize_numbers data/local/dict_lexadapt/{lexiconp_,}silprob.txt)
  echo "Kaldi and lexadapt estimate the same probabilities."
fi

if begin_stage 8 "add multiword variants, and decode with the same model and G"; then
  mkdir -p data/multiwords
  printf 'TWENTY 1 T W EH N T IY\n' >data/multiwords/lexiconp.txt
  printf 'SIX SEVEN\t0.5\tS IH K\tS EH V AH N\nONE NINE NINE\t0.5\tW AH\tN AY\tN AY N\n' >data/multiwords/multiwords.tsv
  lexadapt update-lang data/lang data/multiwords/lexiconp.txt data/lang_multiwords
  utils/validate_lang.pl data/lang_multiwords
  decode_test_set data/lang_multiwords multiwords
fi

if begin_stage 9 "print the results"; then
  grep WER wer_*
fi
