lexicon=data/local/dict/lexicon.txt  # In any supported format. Its probabilities become weights.

# Paste this into an icefall prepare.sh, in place of the stage that calls local/prepare_lang.py.
if [ "$stage" -le 5 ] && [ "$stop_stage" -ge 5 ]; then
  lexadapt prepare-k2 "$lexicon" data/lang_phone --unique
fi

# Paste this after training, given a small lexicon of a dialect in the model's phone set.
# The acoustic model and G are unchanged, so only the graph needs rebuilding:
#   ./local/compile_hlg.py --lang-dir exp/dialect/lang_k2
if [ "$stage" -le 20 ] && [ "$stop_stage" -ge 20 ]; then
  lexadapt adapt "$lexicon" data/local/dialect.txt exp/dialect --like data/lang_phone
fi
