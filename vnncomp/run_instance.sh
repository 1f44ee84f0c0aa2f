#!/usr/bin/env bash
# VNN-COMP: run_instance.sh v1 CATEGORY ONNX VNNLIB RESULTS_FILE TIMEOUT
# ONNX is a path, or a list such as [('f', 'a.onnx'), ('g', 'b.onnx')].
# The category changes nothing. HOLDFAST may name the program.
set -u
[ $# = 6 ] && [ "$1" = v1 ] || { echo "usage: $0 v1 CATEGORY ONNX VNNLIB RESULTS_FILE TIMEOUT" >&2; exit 1; }
onnx=$3 query=$4 result=$5

# The script is killed at the limit, so the run ends a little earlier.
limit=$(LC_ALL=C awk -v t="$6" 'BEGIN { print (t > 1 ? t - 0.5 : t / 2) }')

pair="\([[:space:]]*['\"]([^'\"]+)['\"][[:space:]]*,[[:space:]]*['\"]([^'\"]+)['\"][[:space:]]*\)(.*)"
files=(-- "$onnx" "$query")
if [[ $onnx == \[* && $onnx =~ $pair ]]; then
	files=()
	while [[ $onnx =~ $pair ]]; do
		files+=(--network "${BASH_REMATCH[1]}=${BASH_REMATCH[2]}")
		onnx=${BASH_REMATCH[3]}
	done
	files+=(-- "$query")
fi

# The competition judges over the reals, whatever type a query declares.
"${HOLDFAST:-$(dirname "${BASH_SOURCE[0]}")/holdfast}" verify \
	--arithmetic real --timeout "$limit" --result "$result" "${files[@]}" || echo error >"$result"
exit 0
