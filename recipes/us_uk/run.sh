#!/usr/bin/env bash
# The comparison of Hoste, Daelemans and Gillis: transformation rules against a tree's production rules,
# in both directions, on a tenth of the shared words. With --celex and --fonilex it runs on the paper's data.
set -euo pipefail

corpus_dir=  # Existing data, in place of the download; see ../README.md.
celex=              # CELEX's dpw.cd.
celex_fields=2,5    # The word and its DISC transcription, among the backslash-separated fields.
fonilex=
fonilex_fields=2,4  # The word and its YAPA transcription; check this against your copy.
threshold=2         # The paper uses 15, for 200,000 words.
. "$(dirname "$0")/../common.sh"
[ -n "$celex$fonilex" ] || download_datasets lexicons/{cmudict,britfone}
lexicons=$(find_data lexicons)

if begin_stage 1 "write both lexicons in IPA, without stress"; then
  if [ -n "$celex$fonilex" ]; then
    require_path "$celex" "Pass --celex."
    require_path "$fonilex" "Pass --fonilex."
    python -m local.prepare_celex "$celex" "$celex_fields" disc exp/first.tsv
    python -m local.prepare_celex "$fonilex" "$fonilex_fields" yapa exp/second.tsv
  else
    require_data "$lexicons"/{cmudict,britfone}
    lexadapt convert "$lexicons/cmudict/cmudict.dict" exp/first.tsv --config "$root/conf/convert.ipa.toml"
    lexadapt convert "$lexicons/britfone/britfone.main.3.0.1.csv" exp/second.tsv --drop-stress
  fi
fi

if begin_stage 2 "measure overlap and confusions"; then
  lexadapt diff exp/first.tsv exp/second.tsv | tee exp/overlap.txt
fi

if begin_stage 3 "learn and test both kinds of rules, in both directions"; then
  python -m local.compare_rules exp/first.tsv exp/second.tsv exp/forward "$threshold"
  python -m local.compare_rules exp/second.tsv exp/first.tsv exp/backward "$threshold"
fi
