#!/usr/bin/env bash
# Dialect distance in German, Dutch and Norwegian. Stages 3 and 5 need `pip install lingpy`.
set -euo pipefail

corpus_dir=  # Existing data, in place of the download; see ../README.md.
. "$(dirname "$0")/../common.sh"
download_datasets dialects/{pad,bdpa-dutch} transcriptions/ndc.vrt.xz
pad=$(find_data dialects)/pad
bdpa=$(find_data dialects)/bdpa-dutch
ndc=$(find_data transcriptions)/ndc.vrt.xz

if begin_stage 1 "German: compute PAD distances with each metric"; then
  require_data "$pad"
  lexadapt distance "$pad" exp/pad
  lexadapt distance "$pad" exp/pad-first --config "$root/conf/distance.classic.toml"
  for metric in plain normalised vc features pmi; do
    lexadapt distance "$pad" "exp/pad-$metric" --metric $metric --config "$root/conf/distance.summary.toml"
  done
fi

if begin_stage 2 "Dutch: compute distances of the BDPA sites and provinces"; then
  require_data "$bdpa"
  python -m local.bdpa "$bdpa" exp/dutch.tsv
  lexadapt distance exp/dutch.tsv exp/dutch --top 15
fi

if begin_stage 3 "Dutch: score lexadapt's and LingPy's pairwise alignments"; then
  python -m local.score_alignments "$bdpa"
fi

if begin_stage 4 "Norwegian: compute site distances from counts in the Nordic Dialect Corpus"; then
  require_data "$ndc"
  mkdir -p exp/ndc
  xzcat "$ndc" | python -m local.prepare_ndc exp/ndc
  lexadapt count "$ndc" exp/ndc/counts --regions exp/ndc/spk2region --config "$root/conf/count.ndc.toml"
  lexadapt distance exp/ndc/counts exp/norwegian
fi

if begin_stage 5 "measure speed"; then
  python -m local.benchmark_distance "$pad"
fi
