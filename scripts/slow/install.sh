# shellcheck shell=bash
# Installs the last commit from git and from packages, and tests each binary.
# With SHOGUN_INSTALL_DEBUG=1 they are built in the dev profile, which is quicker.

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
flags=(--locked)
if [ -n "${SHOGUN_INSTALL_DEBUG:-}" ]; then
  flags+=(--debug)
  # A package has no workspace to take its profile from.
  export CARGO_PROFILE_DEV_DEBUG=false
fi
install_shogun() {
  local root="$scratch/$1"
  shift
  # In a folder that another build has used, cargo would take that build's crates for those from git.
  CARGO_BUILD_BUILD_DIR="$scratch/target" \
    cargo install "${flags[@]}" --root "$root" --target-dir "$scratch/target" "$@"
}

step "Installing from git"
install_shogun git --git "file://$PWD" --rev "$(git rev-parse HEAD)" shogun
slow_tests_on "$scratch/git/bin/shogun" install::

step "Packaging"
published=$(cargo metadata --format-version 1 --no-deps | node -p '
  JSON.parse(fs.readFileSync(0, "utf8")).packages
    .filter((one) => one.publish === null).map((one) => `--package=${one.name}`).join(" ")')
# shellcheck disable=SC2086 # A list of flags.
cargo package $published --locked --no-verify --target-dir "$scratch/packaged"
mkdir -p "$scratch/crates/.cargo"
(
  cd "$scratch/crates"
  # The packages stand in for the registry that they would be published to.
  echo "[patch.crates-io]" >.cargo/config.toml
  for crate in ../packaged/package/*.crate; do
    tar -xzf "$crate" --touch
    folder=$(basename "$crate" .crate)
    name=${folder%-*}
    mv "$folder" "$name"
    [ "$name" = shogun ] || echo "$name = { path = \"$name\" }" >>.cargo/config.toml
  done
  # Points the package's lock file at them, and keeps its other versions.
  cd shogun && cargo metadata --format-version 1 >/dev/null
)

step "Installing from the packages"
install_shogun package --path "$scratch/crates/shogun"
rm -rf "$scratch/crates"
slow_tests_on "$scratch/package/bin/shogun" install::
