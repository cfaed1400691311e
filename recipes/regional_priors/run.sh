#!/usr/bin/env bash
# Regional priors on held-out speakers, in Norwegian dialects and in second-language English.
# Only stage 5 reads L2-ARCTIC, which must be downloaded manually.
set -euo pipefail

corpus_dir=  # Existing data, in place of the download; see ../README.md.
. "$(dirname "$0")/../common.sh"
download_datasets lexicons/cmudict speech/arctic/cmuarctic.data transcriptions/{ndc.vrt.xz,l2arctic.tsv}
transcriptions=$(find_data transcriptions)
ndc=$transcriptions/ndc.vrt.xz
require_data "$ndc"
count_norwegian=(count --config "$root/conf/count.ndc.toml" --regions exp/ndc/spk2region)
time_lexadapt() { python -m local.timing lexadapt "$@"; }

if begin_stage 1 "Norwegian: write a lexicon of standard spellings, and hold out one speaker per site"; then
  mkdir -p exp/ndc
  xzcat "$ndc" | python -m local.prepare_ndc exp/ndc
fi

if begin_stage 2 "Norwegian: count, and write a lexicon for each site"; then
  time_lexadapt "${count_norwegian[@]}" "$ndc" exp/ndc/counts
  time_lexadapt expand exp/ndc/lexicon.tsv exp/ndc/regions --counts exp/ndc/counts --all-regions
fi

if begin_stage 3 "Norwegian: predict the held-out speakers"; then
  python -m local.held_out_priors exp/ndc/lexicon.tsv exp/ndc/counts exp/ndc/held-out
fi

if begin_stage 4 "Norwegian: time counting on ten copies of the input"; then
  time_lexadapt "${count_norwegian[@]}" $(for _ in {1..10}; do echo "$ndc"; done) exp/ndc/counts-tenfold
fi

if begin_stage 5 "L2-ARCTIC: segment the perceived phones into words, count, and predict the test speakers"; then
  require_data "$transcriptions/l2arctic.tsv"
  python -m local.prepare_l2arctic "$transcriptions/l2arctic.tsv" "$(find_data speech)/arctic" \
    "$(find_data lexicons)/cmudict/cmudict.dict" exp/l2
  lexadapt count exp/l2/transcriptions.tsv exp/l2/counts --lexicon exp/l2/lexicon.tsv
  python -m local.held_out_priors exp/l2/lexicon.tsv exp/l2/counts exp/l2/held-out
fi
