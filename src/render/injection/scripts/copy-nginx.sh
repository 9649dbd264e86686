#!/bin/sh
set -eu
config=$1 copy=$2 main=$2/$3
cp -r "$config/." "$copy"
# The next container may run as another user.
mkdir -p "$copy/conf.d"
chmod a+rwx "$copy/conf.d" || true
chmod a+r "$main" || true
# The agent has a module for each release of nginx.
nginx -v 2>&1 | sed -n 's|^nginx version: [^/]*/\([0-9.]*\).*|\1|p' >"$copy/version.txt"
