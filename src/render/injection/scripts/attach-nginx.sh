#!/bin/sh
set -eu
image=$1 agent=$2 copy=$3 main=$3/$4
cp -r "$image/." "$agent"
release=$(cat "$copy/version.txt")
module=$agent/WebServerModule/Nginx/$release/ngx_http_opentelemetry_module.so
if [ ! -f "$module" ]; then
  echo "The agent has no module for nginx $release, which therefore runs without it." >&2
  exit 0
fi
if [ ! -w "$copy/conf.d" ] || [ ! -r "$main" ]; then
  echo "The agent can't be added to the config of nginx, which therefore runs without it." >&2
  exit 0
fi
logging=$agent/conf/opentelemetry_sdk_log4cxx.xml
sed "s|__agent_log_dir__|$agent/logs|g" "$logging.template" >"$logging"
printf '%s' "$OTEL_NGINX_AGENT_CONF" >"$copy/conf.d/opentelemetry_agent.conf"
printf 'load_module %s;\nenv OTEL_RESOURCE_ATTRIBUTES;\n' "$module" | cat - "$main" >"$main.new"
mv -f "$main.new" "$main"
