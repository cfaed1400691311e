# Sourced by each run.sh after it has set its defaults. Parses `--name value` options and defines shared functions.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
export PATH=$root/.venv/bin:$PATH PYTHONPATH=$root${PYTHONPATH:+:$PYTHONPATH}
stage=${stage:-0}
train_cmd=${train_cmd:-} decode_cmd=${decode_cmd:-}
[ ! -f cmd.sh ] || . ./cmd.sh
stop_stage=${stop_stage:-100}
download_dir=$root/download

while [ $# -gt 0 ]; do
  option=${1#--}
  option=${option//-/_}
  if [[ $1 != --* || ! $option =~ ^[a-z_]+$ || ! -v $option || $# -lt 2 ]]; then
    echo "$0: '$1' is not an option with a value; the options are the variables at the top of this script" >&2
    exit 1
  fi
  printf -v "$option" %s "$2"
  shift 2
done
if [[ ! $stage =~ ^-?[0-9]+$ || ! $stop_stage =~ ^-?[0-9]+$ ]]; then
  echo "$0: --stage and --stop-stage must be integers, not '$stage' and '$stop_stage'" >&2
  exit 1
fi

# begin_stage NUMBER TITLE: log the title and succeed if the stage is between --stage and --stop-stage.
begin_stage() {
  [ "$1" -ge "$stage" ] && [ "$1" -le "$stop_stage" ] && echo "$(date '+%F %T') Stage $1: $2" >&2
}

# require_path PATH HINT: exit unless PATH exists.
require_path() {
  [ -e "$1" ] || { echo "$0: $1 does not exist. $2" >&2; exit 1; }
}

# download_datasets DATASET...: stage 0, which --corpus-dir skips.
download_datasets() {
  if [ -z "$corpus_dir" ] && begin_stage 0 "download the data"; then
    python -m local.download "$download_dir" "$@"
  fi
  [ "$stop_stage" -ge 1 ] || exit 0
}

# find_data DIRECTORY: print the absolute path of a directory of the download layout, such as `lexicons`.
# --corpus-dir can be the root of that layout, the parent of such a root named `data`, or DIRECTORY itself.
find_data() {
  local base=${corpus_dir:-$download_dir}
  [[ $base == /* ]] || base=$PWD/$base
  if [ -z "$corpus_dir" ] || [ -d "$base/$1" ]; then
    echo "$base/$1"
  elif [ -d "$base/data/$1" ]; then
    echo "$base/data/$1"
  else
    echo "$base"
  fi
}

# require_data PATH...: exit unless each PATH exists.
require_data() {
  local path
  for path; do require_path "$path" "Run stage 0, or pass --corpus-dir with the layout in recipes/README.md."; done
}

# COMMAND || allow_partial_failure: continue after exit status 3, which means that only some utterances failed.
allow_partial_failure() {
  local status=$?
  [ "$status" -eq 3 ] || exit "$status"
}

# run_queued CMD NAME COMMAND...: run COMMAND through a Kaldi CMD such as $train_cmd, or locally if CMD is empty.
run_queued() {
  if [ -z "$1" ]; then
    "${@:3}" || allow_partial_failure
    return
  fi
  local job_prefix=exp/log/${2//[^A-Za-z0-9_.-]/_} status=0
  mkdir -p exp/log && rm -f "$job_prefix.log"
  # Kaldi's scripts pass their arguments through a second shell and a queue keeps only PATH, so write a job_prefix script.
  { printf '%q ' env "PYTHONPATH=$PYTHONPATH" "${@:3}" && echo '|| [ $? -eq 3 ]'; } >"$job_prefix.sh"
  PATH=$PATH${KALDI_ROOT:+:$KALDI_ROOT/egs/wsj/s5/utils/parallel} \
    $1 --num-threads "${nj:-1}" "$job_prefix.log" bash "$job_prefix.sh" || status=$?
  [ ! -f "$job_prefix.log" ] || sed '/^#$/d; /^# /d' "$job_prefix.log"
  [ "$status" -eq 0 ] || exit "$status"
}

# write_control_lexicons DIR: from DIR/own-region, write the pooled lexicon DIR/pooled.txt and the directory
# DIR/wrong-region, in which each region has the next region's lexicon.
write_control_lexicons() {
  local regions=("$1"/own-region/*/) index
  cp "$1/own-region/lexiconp.txt" "$1/pooled.txt"
  rm -rf "$1/wrong-region" && cp -r "$1/own-region" "$1/wrong-region"
  for index in "${!regions[@]}"; do
    cp "${regions[(index + 1) % ${#regions[@]}]}/lexiconp.txt" "$1/wrong-region/$(basename "${regions[index]}")"
  done
  rm -f "$1"/{own,wrong}-region/{,*/}multiwords.tsv  # For parity with pooled.txt, which has no multiwords.
}
