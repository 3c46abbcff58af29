#!/usr/bin/env bash
# The script of action.yml: installs a release, writes the plan to the job summary, and syncs.
set -euo pipefail

fail() {
	echo "error: $1" >&2
	exit 1
}

sha256() {
	if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi | cut -c 1-64
}

install_skiff() {
	local url=$GITHUB_SERVER_URL/$SKIFF_REPOSITORY/releases
	if [[ $SKIFF_VERSION == latest ]]; then
		url+=/latest/download
	elif [[ $SKIFF_VERSION =~ ^v[0-9]+\.[0-9]+\.[0-9]+[-.0-9A-Za-z]*$ ]]; then
		url+=/download/$SKIFF_VERSION
	else
		fail 'set the input "version" to the tag of a release, such as v1.2.3, or to latest'
	fi
	local archive
	case $RUNNER_ARCH in
	X64) archive=amd64 ;;
	ARM64) archive=arm64 ;;
	*) fail "there is no release for $RUNNER_ARCH; use an X64 or ARM64 runner" ;;
	esac
	case $RUNNER_OS in
	Linux) archive=skiff_linux_$archive.tar.gz ;;
	macOS) archive=skiff_darwin_$archive.tar.gz ;;
	Windows) archive=skiff_windows_$archive.zip ;;
	*) fail "there is no release for $RUNNER_OS" ;;
	esac
	local file
	for file in checksums.txt "$archive"; do
		curl --fail --silent --show-error --location --retry 3 --max-time 300 --output "$file" "$url/$file" ||
			fail "could not download $url/$file; check that the release exists"
	done
	grep -Fxq "$(sha256 <"$archive")  $archive" checksums.txt || fail "$archive does not have its checksum"
	case $archive in
	*.zip) unzip -q "$archive" skiff.exe ;;
	*) tar -xzf "$archive" skiff ;;
	esac
}

[[ $SKIFF_SYNC == true || $SKIFF_SYNC == false ]] || fail 'the input "sync" must be true or false'

args=(--no-watch)
if [[ -n $SKIFF_STACK_NAME ]]; then
	args+=(--stack-name "$SKIFF_STACK_NAME")
fi
while read -r line; do
	if [[ -n $line ]]; then
		args+=("$line")
	fi
done <<<"${SKIFF_ARGS//$'\r'/}"

bin=$(mktemp -d "$RUNNER_TEMP/skiff.XXXXXX")
(
	cd "$bin"
	install_skiff
)
echo "$bin" >>"$GITHUB_PATH"

"$bin/skiff" sync --dry-run --format markdown "${args[@]}" >>"$GITHUB_STEP_SUMMARY"
if [[ $SKIFF_SYNC == true ]]; then
	"$bin/skiff" sync "${args[@]}"
fi
