# Paste this into a Kaldi run.sh, in place of its call to utils/prepare_lang.sh.
if [ "$stage" -le 1 ]; then
  lexadapt prepare-lang data/local/dict "<unk>" data/local/lang data/lang
fi

# Paste this after training, given a small lexicon of a dialect in the model's phone set.
# The acoustic model and G are unchanged, so only the graph needs rebuilding:
#   utils/mkgraph.sh exp/dialect/lang exp/tri3b exp/tri3b/graph_dialect
if [ "$stage" -le 9 ]; then
  lexicon=data/local/dict/lexiconp.txt
  [ -f "$lexicon" ] || lexicon=data/local/dict/lexicon.txt
  lexadapt adapt "$lexicon" data/local/dialect.txt exp/dialect --like data/lang
fi
