# shellcheck shell=bash
# Takes each safeguard out of a scratch clone of the last commit, and has the harness find the gap.

clone="$(target_dir)/shogun-mutant"
[ -d "$clone" ] || git clone --quiet . "$clone"
git -C "$clone" fetch --quiet "$PWD" HEAD

for patch in "$PWD"/tests/slow/mutants/*.patch; do
  name=$(basename "$patch" .patch)
  step "Building shogun with ${name//_/ }"
  binary=$(
    cd "$clone"
    # Its own build folder, so that nothing of a mutant is ever taken for the real thing.
    unset CARGO_BUILD_BUILD_DIR
    export CARGO_TARGET_DIR="$clone/target"
    git reset --quiet --hard FETCH_HEAD && git apply "$patch" &&
      cargo build --locked -p shogun && echo "$(target_dir)/debug/shogun"
  )
  slow_tests_on "$binary" "mutants::$name"
done
