#!/usr/bin/env bash
# What a user does with an installed rankwise, which is on PATH, in an empty folder.
set -euo pipefail
export RANKWISE_HOME=$PWD/home
trap 'rankwise down --force' EXIT

rankwise run -n 1..2 -- rankwise-seismic --width 128 --shots 1 --output survey.pgm
[[ $(head -c 2 survey.pgm) == P5 ]]
rankwise plan -n 1 >/dev/null
echo '{"id": "1", "submit": 0, "ranks": 1, "truth": {"seconds": 5, "parallel": 0}}' >jobs.jsonl
rankwise simulate jobs.jsonl --cores 2 >/dev/null

url=$(rankwise dashboard --url)
page=${url%%#*}
get() { curl --silent --fail --noproxy '*' "$@"; }
[[ $(get "$page") == *main.js* && $(get "${page}main.js" | wc -c) -gt 10000 ]]
[[ $(get --header "Authorization: Bearer ${url##*token=}" "${page}v1/jobs/1") == *succeeded* ]]

[[ $(man rankwise-submit) == *--sizes* ]]
cat >uses.c <<'C'
#include <rankwise.h>
int main(void) { return rankwise_block_start(10, 1, 2) != 5; }
C
read -ra flags < <(pkg-config --cflags --libs rankwise)
cc uses.c "${flags[@]}"
./a.out
echo "all of it works"
