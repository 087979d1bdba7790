#!/usr/bin/env bash
# Usage: tools/manual.sh [--no-install]
#
# Makes the manual's site in build/manual, and fails on any warning, such as a broken link or anchor. The reference is
# read from the Python package and the program, so build those first, as tools/test.sh does.
set -euo pipefail
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"

case ${1:-} in
  -h | --help) print_help && exit ;;
  --no-install) RESTRIDE_NO_INSTALL=1 && shift ;;
esac
(($# == 0)) || die "unknown argument $1. See --help"
[[ -x $program && -d $build_dir/python/restride ]] ||
  die "$build_dir lacks the program or the Python package. Run tools/test.sh first"

use_python_packages tools/manual-requirements.txt
export NO_MKDOCS_2_WARNING=1 # The theme advertises its successor otherwise.
RESTRIDE_PROGRAM=$program run_python -m mkdocs build --strict --config-file "$root/mkdocs.yml" \
  --site-dir "$build_dir/manual"
say "The manual starts at $build_dir/manual/index.html"
