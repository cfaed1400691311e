#!/usr/bin/env bash
# Build HLG with icefall's compile_hlg.py from a weighted lang directory, before and after an update.
# Needs ICEFALL_ROOT, and K2_PYTHON, an interpreter that can run icefall.
set -euo pipefail

corpus_dir=  # Existing data, in place of the download; see ../README.md.
. "$(dirname "$0")/../common.sh"
download_datasets speech/an4
an4=$(find_data speech/an4)
require_data "$an4/etc/an4.dic"
require_path "${ICEFALL_ROOT:-ICEFALL_ROOT}/icefall" "Set ICEFALL_ROOT."
mkdir -p exp/data/lm && cd exp

compile_hlg() {
  rm -f data/lm/G_3_gram.pt
  PYTHONPATH=$ICEFALL_ROOT "$K2_PYTHON" "$root/local/run_icefall.py" \
    "$ICEFALL_ROOT/egs/librispeech/ASR/local/compile_hlg.py" --lang-dir "$1"
}

if begin_stage 1 "weight the lexicon by rules, and compile it"; then
  lexadapt expand "$an4/etc/an4.dic" lexiconp.txt --rules casual-american
  lexadapt prepare-k2 lexiconp.txt data/lang_phone
  python -m kaldilm --read-symbol-table=data/lang_phone/words.txt --disambig-symbol='#0' "$an4/etc/an4.lm" \
    >data/lm/G_3_gram.fst.txt
fi

if begin_stage 2 "build HLG with icefall"; then
  compile_hlg data/lang_phone
fi

if begin_stage 3 "add a word, and build HLG from the renumbered G"; then
  echo 'ZORVEX Z AO R V EH K S' >new-words.txt
  lexadapt update-lang data/lang_phone new-words.txt data/lang_updated --grammar data/lm/G_3_gram.fst.txt
  cp data/lang_updated/G_3_gram.fst.txt data/lm/
  compile_hlg data/lang_updated
fi
