#!/bin/sh
set -eu
image=$1 agent=$2 copy=$3 mounted_at=$4
cp -r "$image/." "$agent"
logging=$agent/conf/opentelemetry_sdk_log4cxx.xml
sed "s|__agent_log_dir__|$agent/logs|g" "$logging.template" >"$logging"
printf '%s' "$OTEL_APACHE_AGENT_CONF" >"$copy/opentelemetry_agent.conf"
printf '\nInclude %s/opentelemetry_agent.conf\n' "$mounted_at" | cat "$copy/httpd.conf" - >"$copy/httpd.conf.new"
mv -f "$copy/httpd.conf.new" "$copy/httpd.conf"
