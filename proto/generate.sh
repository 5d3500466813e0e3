#!/usr/bin/env bash
# Regenerates the Go code for every .proto file under proto/.
#
#   proto/generate.sh [OUTPUT-ROOT]
#
# The files go to OUTPUT-ROOT/proto/..., by default beside their sources.
# PYTHON names an interpreter that has grpcio-tools, which supplies protoc.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "${1:-$root}"
out=$(cd "${1:-$root}" && pwd)
cd "$root"

messages=$(go tool -n protoc-gen-go)
services=$(go tool -n protoc-gen-go-grpc)
find proto -name '*.proto' -print0 | LC_ALL=C sort -z |
  xargs -0 "${PYTHON:-python3}" -m grpc_tools.protoc --proto_path=. \
    --plugin="protoc-gen-go=$messages" --go_out="$out" --go_opt=paths=source_relative \
    --plugin="protoc-gen-go-grpc=$services" --go-grpc_out="$out" --go-grpc_opt=paths=source_relative
