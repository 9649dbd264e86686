#!/bin/sh
set -eu
config=$1 copy=$2
cp -r "$config/." "$copy"
# The agent has a module for each release of nginx.
nginx -v 2>&1 | sed -n 's|^nginx version: [^/]*/\([0-9.]*\).*|\1|p' >"$copy/version.txt"
