#!/bin/sh
# Fails when the API types or the gateway's copy of the UI differ from what the sources give.
set -eu
cd "$(dirname "$0")/.."
fresh=$(mktemp -d)
trap 'rm -rf "$fresh"' EXIT

openapi-typescript ../gateway/openapi.json --default-non-nullable=false -o "$fresh/schema.d.ts" >/dev/null
if ! diff -u src/api/schema.d.ts "$fresh/schema.d.ts"; then
  echo "The API types are stale. Run 'npm run generate' in web/ and commit the result." >&2
  exit 1
fi

npm run --silent build -- --logLevel warn --outDir "$fresh/assets"
if ! diff -rq ../gateway/assets "$fresh/assets"; then
  echo "gateway/assets is stale. Run 'npm run build' in web/ and commit the result." >&2
  exit 1
fi
echo "The API types and gateway/assets are current."
