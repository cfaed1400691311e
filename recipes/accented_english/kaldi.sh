# Sourced by run.sh: a speaker-adapted Kaldi GMM system, trained on `fit`, in exp/kaldi.

# run_in_kaldi COMMAND...
run_in_kaldi() (
  mkdir -p exp/kaldi/conf && cd exp/kaldi
  ln -sfn "$KALDI_ROOT/egs/wsj/s5/steps" "$KALDI_ROOT/egs/wsj/s5/utils" .
  echo 'export LC_ALL=C PATH=$PWD/utils:$PATH' >path.sh
  echo '--use-energy=false' >conf/mfcc.conf
  . ./path.sh
  "$@"
)

train_kaldi() {
  local job_options=(--nj "$nj" --cmd "${train_cmd:-run.pl}") short_training_options=(--cmd "${train_cmd:-run.pl}" --num-iters 20 --max-iter-inc 15 --realign-iters "6 13")
  for part in fit dev test; do
    mkdir -p "data/$part" && cp "../data/$part"/{wav.scp,text,utt2spk} "data/$part"
    utils/fix_data_dir.sh "data/$part"
    steps/make_mfcc.sh "${job_options[@]}" "data/$part"
    steps/compute_cmvn_stats.sh "data/$part"
  done
  lexadapt prepare-lang ../data/dict "<unk>" data/local data/canonical
  utils/subset_data_dir.sh --shortest data/fit 600 data/short
  steps/train_mono.sh "${job_options[@]}" --boost-silence 1.25 data/short data/canonical mono
  steps/align_si.sh "${job_options[@]}" --boost-silence 1.25 data/fit data/canonical mono mono_ali
  steps/train_deltas.sh "${short_training_options[@]}" 800 5000 data/fit data/canonical mono_ali deltas
  steps/train_lda_mllt.sh "${short_training_options[@]}" --mllt-iters "2 4 8" 1200 8000 data/fit data/canonical deltas lda
  steps/train_sat.sh "${short_training_options[@]}" --fmllr-iters "2 4 8" 1500 12000 data/fit data/canonical lda sat
}

# build_kaldi_graph LANG ARPA
build_kaldi_graph() {
  arpa2fst --disambig-symbol='#0' --read-symbol-table="data/$1/words.txt" "$2" "data/$1/G.fst"
  rm -rf "sat/graph_$1" "data/$1/tmp" && utils/mkgraph.sh "data/$1" sat "sat/graph_$1"
}

# format_feature_pipeline PART
format_feature_pipeline() {
  echo "ark,s,cs:apply-cmvn --utt2spk=ark:data/$1/utt2spk scp:data/$1/cmvn.scp scp:data/$1/feats.scp ark:- |" \
    "splice-feats ark:- ark:- | transform-feats sat/final.mat ark:- ark:- |"
}

# Lattices would take several times as long, and only the best path is needed.
decoder_command=(gmm-decode-faster --acoustic-scale=0.055 --max-active=2000 --allow-partial=true)

# estimate_fmllr PART: a first pass with the canonical lexicon gives the fMLLR transforms that all lexicons share.
estimate_fmllr() {
  local features=$(format_feature_pipeline "$1")
  "${decoder_command[@]}" --beam=9 sat/final.alimdl sat/graph_canonical/HCLG.fst "$features" ark:/dev/null ark:- |
    ali-to-post ark:- ark:- | weight-silence-post 0.01 "$(cat data/canonical/phones/silence.csl)" sat/final.alimdl ark:- ark:- |
    gmm-post-to-gpost sat/final.alimdl "$features" ark:- ark:- |
    gmm-est-fmllr-gpost --spk2utt="ark:data/$1/spk2utt" sat/final.mdl "$features" ark,s,cs:- "ark:$1.fmllr"
} 2>"$1.fmllr.log"

# decode_with_kaldi LANG PART: writes exp/kaldi/LANG.PART.txt.
decode_with_kaldi() {
  "${decoder_command[@]}" --beam=11 sat/final.mdl "sat/graph_$1/HCLG.fst" \
    "$(format_feature_pipeline "$2") transform-feats --utt2spk=ark:data/$2/utt2spk ark:$2.fmllr ark:- ark:- |" ark,t:- |
    utils/int2sym.pl -f 2- "data/$1/words.txt" >"$1.$2.txt"
} 2>"$1.$2.log"

# Estimate pronunciation and silence probabilities with Kaldi's scripts.
estimate_kaldi_probabilities() {
  steps/get_prons.sh --cmd "${train_cmd:-run.pl}" data/fit data/canonical sat
  utils/dict_dir_add_pronprobs.sh ../data/dict sat/{pron_counts,sil_counts,pron_bigram_counts}_nowb.txt data/dict_probabilities
  lexadapt prepare-lang data/dict_probabilities "<unk>" data/local data/probabilities
}

# prepare_adapted_lang LEXICON: compile LEXICON with pronunciation and silence probabilities from Kaldi's alignment.
prepare_adapted_lang() {
  lexadapt update-lang data/canonical "$1" data/exported --replace
  steps/align_fmllr.sh --nj "$nj" --cmd "${train_cmd:-run.pl}" data/fit data/exported sat sat_ali
  steps/get_prons.sh --cmd "${train_cmd:-run.pl}" data/fit data/exported sat_ali
  lexadapt count sat_ali adapted.counts
  rm -rf data/dict_adapted && mkdir data/dict_adapted && cp ../data/dict/*_*.txt data/dict_adapted
  cat <(grep -E ' (SIL|SPN)$' ../data/dict/lexiconp.txt) "$1" >exported.txt
  lexadapt expand exported.txt data/dict_adapted/lexiconp_silprob.txt --counts adapted.counts \
    --config "$root/conf/expand.kaldi-export.toml"
  lexadapt prepare-lang data/dict_adapted "<unk>" data/local data/adapted
}

# Time feature extraction and decoding for ten test speakers, excluding graph construction.
time_kaldi_decoding() {
  rm -rf data/timed && utils/subset_data_dir.sh --speakers data/test 200 data/timed
  time {
    export OMP_NUM_THREADS=1
    steps/make_mfcc.sh --nj 1 data/timed && steps/compute_cmvn_stats.sh data/timed
    estimate_fmllr timed && decode_with_kaldi canonical timed
  }
}
