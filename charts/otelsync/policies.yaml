instrumentation:
  mutations:
  - jsonPatch:
      expression: 'variables.edits_or_error.map(edit, JSONPatch{op: ''add'', path:
        edit[0], value: edit[1]})'
    patchType: JSONPatch
  selector:
    matchLabels:
      otelsync/injects: instrumentation
  variables:
  - expression: "dyn(\n  object.metadata.?annotations.orValue({})\n)"
    name: pod_annotations
  - expression: "dyn(\n  dyn(namespaceObject).metadata.?annotations.orValue({})\n)"
    name: namespace_annotations
  - expression: "dyn(\n  variables.pod_annotations.filter(key, key.startsWith(\"instrumentation.opentelemetry.io/\"\
      )) +\n  variables.namespace_annotations.filter(key, key.startsWith(\"instrumentation.opentelemetry.io/\"\
      ) && !(key in variables.pod_annotations))\n)"
    name: keys
  - expression: "dyn(\n  variables.keys.transformMapEntry(index, key, {\n    key.substring(size(\"\
      instrumentation.opentelemetry.io/\")): [[\n      variables.pod_annotations[?key].orValue(''),\n\
      \      variables.namespace_annotations[?key].orValue('')\n    ]].map(both,\n\
      \      both[0] == '' || (both[0].lowerAscii() == 'true' && !(both[1].lowerAscii()\
      \ in ['', 'false'])) ? both[1] : both[0]\n    )[0]\n  })\n)"
    name: asks
  - expression: "dyn(\n  request.namespace.startsWith('kube-') || 'kubernetes.io/config.mirror'\
      \ in variables.pod_annotations\n)"
    name: is_exempt
  - expression: "dyn(\n  params.metadata.namespace + '/' + params.metadata.annotations[\"\
      otelsync/definition\"]\n)"
    name: definition
  - expression: "dyn(\n  params.metadata.namespace == request.namespace\n)"
    name: is_at_home
  - expression: "dyn(\n  variables.asks.filter(key,\n    variables.asks[key].lowerAscii()\
      \ == 'true'\n      ? variables.is_at_home && params.metadata.annotations[\"\
      otelsync/only\"] == 'true'\n      : variables.asks[key].lowerAscii() != 'false'\
      \ &&\n        variables.definition in [variables.asks[key], dyn(request.namespace\
      \ + '/' + variables.asks[key])])\n)"
    name: asks_for_this
  - expression: "dyn(\n  params.template.metadata.annotations\n)"
    name: settings
  - expression: "dyn(\n  params.template.spec\n)"
    name: offered
  - expression: "dyn(\n  object.spec.?initContainers.orValue([])\n)"
    name: own_init_containers
  - expression: "dyn(\n  variables.own_init_containers + object.spec.containers\n)"
    name: own_containers
  - expression: "dyn(\n  variables.own_containers.map(container, container.name)\n\
      )"
    name: container_names
  - expression: "dyn(\n  object.spec.?volumes.orValue([]).map(volume, volume.name)\n\
      )"
    name: volume_names
  - expression: "dyn(\n  dyn(namespaceObject).metadata.?labels[?'pod-security.kubernetes.io/enforce'].orValue('privileged')\n\
      )"
    name: enforced_level
  - expression: "dyn(\n  {'restricted': ['baseline', 'privileged'], 'baseline': ['privileged']}[?variables.enforced_level].orValue([])\n\
      )"
    name: refused_levels
  - expression: "dyn(\n  'Pod Security would refuse the pod with it, as the namespace\
      \ enforces `' + variables.enforced_level + '`'\n)"
    name: refusal_by_pod_security
  - expression: "dyn(\n  object.spec.?os.name.orValue('') == 'windows' ||\n  object.spec.?nodeSelector[?'kubernetes.io/os'].orValue('')\
      \ == 'windows'\n)"
    name: is_for_windows
  - expression: "dyn(\n  object.metadata.?ownerReferences.orValue([])\n)"
    name: owners
  - expression: "dyn(\n  ['-' + object.metadata.?labels[?'pod-template-hash'].orValue('/')].map(suffix,\n\
      \    variables.owners.map(owner, owner.kind == 'ReplicaSet' && owner.name.endsWith(suffix),\n\
      \      owner.name.substring(0, size(owner.name) - size(suffix)))\n  )[0]\n)"
    name: deployments
  - expression: "dyn(\n  {\"name\": dyn(\"OTEL_RESOURCE_ATTRIBUTES_POD_NAME\"), \"\
      valueFrom\": dyn({\"fieldRef\": dyn({\"fieldPath\": dyn(\"metadata.name\")})})}\n\
      )"
    name: pod_name
  - expression: "dyn(\n  {\"name\": dyn(\"OTEL_RESOURCE_ATTRIBUTES_POD_UID\"), \"\
      valueFrom\": dyn({\"fieldRef\": dyn({\"fieldPath\": dyn(\"metadata.uid\")})})}\n\
      )"
    name: pod_uid
  - expression: "dyn(\n  {\"name\": dyn(\"OTEL_RESOURCE_ATTRIBUTES_NODE_NAME\"), \"\
      valueFrom\": dyn({\"fieldRef\": dyn({\"fieldPath\": dyn(\"spec.nodeName\")})})}\n\
      )"
    name: node_name
  - expression: "dyn(\n  {\"apache-httpd\": dyn({\"after_common\": dyn([]), \"before_common\"\
      : dyn([]), \"extended\": dyn({}), \"mounts\": dyn([dyn({\"mountPath\": dyn(\"\
      /opt/opentelemetry-webserver/agent\"), \"name\": dyn(\"otel-apache-agent\")}),\
      \ dyn({\"mountPath\": dyn(\"{config}\"), \"name\": dyn(\"otel-apache-conf-dir\"\
      )})]), \"platform_key\": dyn(\"\"), \"platforms\": dyn({\"\": dyn(\"\")}), \"\
      sign_of_an_agent\": dyn(\"\"), \"takes_init_containers\": dyn(false)}), \"dotnet\"\
      : dyn({\"after_common\": dyn([dyn({\"name\": dyn(\"CORECLR_ENABLE_PROFILING\"\
      ), \"value\": dyn(\"1\")}), dyn({\"name\": dyn(\"CORECLR_PROFILER\"), \"value\"\
      : dyn(\"{918728DD-259F-4A6A-AC2B-B85E1B658318}\")}), dyn({\"name\": dyn(\"OTEL_DOTNET_AUTO_HOME\"\
      ), \"value\": dyn(\"/otel-auto-instrumentation-dotnet\")}), dyn({\"name\": dyn(\"\
      CORECLR_PROFILER_PATH\")}), dyn({\"name\": dyn(\"DOTNET_STARTUP_HOOKS\")}),\
      \ dyn({\"name\": dyn(\"DOTNET_ADDITIONAL_DEPS\")}), dyn({\"name\": dyn(\"DOTNET_SHARED_STORE\"\
      )})]), \"before_common\": dyn([]), \"extended\": dyn({\"CORECLR_PROFILER_PATH\"\
      : dyn({\"alone\": dyn({\"name\": dyn(\"CORECLR_PROFILER_PATH\"), \"value\":\
      \ dyn(\"/otel-auto-instrumentation-dotnet/linux{libc}/OpenTelemetry.AutoInstrumentation.Native.so\"\
      )}), \"beside_env_from\": dyn({\"name\": dyn(\"CORECLR_PROFILER_PATH\"), \"\
      value\": dyn(\"/otel-auto-instrumentation-dotnet/linux{libc}/OpenTelemetry.AutoInstrumentation.Native.so\"\
      )}), \"joined\": dyn({\"name\": dyn(\"CORECLR_PROFILER_PATH\"), \"value\": dyn(\"\
      {own}\")})}), \"DOTNET_ADDITIONAL_DEPS\": dyn({\"alone\": dyn({\"name\": dyn(\"\
      DOTNET_ADDITIONAL_DEPS\"), \"value\": dyn(\"/otel-auto-instrumentation-dotnet/AdditionalDeps\"\
      )}), \"beside_env_from\": dyn({\"name\": dyn(\"DOTNET_ADDITIONAL_DEPS\"), \"\
      value\": dyn(\"/otel-auto-instrumentation-dotnet/AdditionalDeps\")}), \"joined\"\
      : dyn({\"name\": dyn(\"DOTNET_ADDITIONAL_DEPS\"), \"value\": dyn(\"{own}:/otel-auto-instrumentation-dotnet/AdditionalDeps\"\
      )})}), \"DOTNET_SHARED_STORE\": dyn({\"alone\": dyn({\"name\": dyn(\"DOTNET_SHARED_STORE\"\
      ), \"value\": dyn(\"/otel-auto-instrumentation-dotnet/store\")}), \"beside_env_from\"\
      : dyn({\"name\": dyn(\"DOTNET_SHARED_STORE\"), \"value\": dyn(\"/otel-auto-instrumentation-dotnet/store\"\
      )}), \"joined\": dyn({\"name\": dyn(\"DOTNET_SHARED_STORE\"), \"value\": dyn(\"\
      {own}:/otel-auto-instrumentation-dotnet/store\")})}), \"DOTNET_STARTUP_HOOKS\"\
      : dyn({\"alone\": dyn({\"name\": dyn(\"DOTNET_STARTUP_HOOKS\"), \"value\": dyn(\"\
      /otel-auto-instrumentation-dotnet/net/OpenTelemetry.AutoInstrumentation.StartupHook.dll\"\
      )}), \"beside_env_from\": dyn({\"name\": dyn(\"DOTNET_STARTUP_HOOKS\"), \"value\"\
      : dyn(\"/otel-auto-instrumentation-dotnet/net/OpenTelemetry.AutoInstrumentation.StartupHook.dll\"\
      )}), \"joined\": dyn({\"name\": dyn(\"DOTNET_STARTUP_HOOKS\"), \"value\": dyn(\"\
      {own}:/otel-auto-instrumentation-dotnet/net/OpenTelemetry.AutoInstrumentation.StartupHook.dll\"\
      )})})}), \"mounts\": dyn([dyn({\"mountPath\": dyn(\"/otel-auto-instrumentation-dotnet\"\
      ), \"name\": dyn(\"opentelemetry-auto-instrumentation-dotnet\")})]), \"platform_key\"\
      : dyn(\"otel-dotnet-auto-runtime\"), \"platforms\": dyn({\"\": dyn(\"\"), \"\
      linux-musl-x64\": dyn(\"-musl\"), \"linux-x64\": dyn(\"\")}), \"sign_of_an_agent\"\
      : dyn(\"OTEL_DOTNET_AUTO_HOME\"), \"takes_init_containers\": dyn(true)}), \"\
      go\": dyn({\"after_common\": dyn([]), \"before_common\": dyn([]), \"extended\"\
      : dyn({}), \"mounts\": dyn([]), \"platform_key\": dyn(\"\"), \"platforms\":\
      \ dyn({\"\": dyn(\"\")}), \"sign_of_an_agent\": dyn(\"\"), \"takes_init_containers\"\
      : dyn(false)}), \"java\": dyn({\"after_common\": dyn([dyn({\"name\": dyn(\"\
      JAVA_TOOL_OPTIONS\")})]), \"before_common\": dyn([]), \"extended\": dyn({\"\
      JAVA_TOOL_OPTIONS\": dyn({\"alone\": dyn({\"name\": dyn(\"JAVA_TOOL_OPTIONS\"\
      ), \"value\": dyn(\" -javaagent:/otel-auto-instrumentation-java-{container}/javaagent.jar{extensions}\"\
      )}), \"beside_env_from\": dyn({\"name\": dyn(\"_JAVA_OPTIONS\"), \"value\":\
      \ dyn(\" -javaagent:/otel-auto-instrumentation-java-{container}/javaagent.jar{extensions}\"\
      )}), \"joined\": dyn({\"name\": dyn(\"JAVA_TOOL_OPTIONS\"), \"value\": dyn(\"\
      {own} -javaagent:/otel-auto-instrumentation-java-{container}/javaagent.jar{extensions}\"\
      )})})}), \"mounts\": dyn([dyn({\"mountPath\": dyn(\"/otel-auto-instrumentation-java-{container}\"\
      ), \"name\": dyn(\"opentelemetry-auto-instrumentation-java\")})]), \"platform_key\"\
      : dyn(\"\"), \"platforms\": dyn({\"\": dyn(\"\")}), \"sign_of_an_agent\": dyn(\"\
      \"), \"takes_init_containers\": dyn(true)}), \"nginx\": dyn({\"after_common\"\
      : dyn([]), \"before_common\": dyn([dyn({\"name\": dyn(\"LD_LIBRARY_PATH\")})]),\
      \ \"extended\": dyn({\"LD_LIBRARY_PATH\": dyn({\"alone\": dyn({\"name\": dyn(\"\
      LD_LIBRARY_PATH\"), \"value\": dyn(\"/opt/opentelemetry-webserver/agent/sdk_lib/lib\"\
      )}), \"beside_env_from\": dyn({\"name\": dyn(\"LD_LIBRARY_PATH\"), \"value\"\
      : dyn(\"$(LD_LIBRARY_PATH):/opt/opentelemetry-webserver/agent/sdk_lib/lib\"\
      )}), \"joined\": dyn({\"name\": dyn(\"LD_LIBRARY_PATH\"), \"value\": dyn(\"\
      {own}:/opt/opentelemetry-webserver/agent/sdk_lib/lib\")})})}), \"mounts\": dyn([dyn({\"\
      mountPath\": dyn(\"/opt/opentelemetry-webserver/agent\"), \"name\": dyn(\"otel-nginx-agent\"\
      )}), dyn({\"mountPath\": dyn(\"{config}\"), \"name\": dyn(\"otel-nginx-conf-dir\"\
      )})]), \"platform_key\": dyn(\"\"), \"platforms\": dyn({\"\": dyn(\"\")}), \"\
      sign_of_an_agent\": dyn(\"\"), \"takes_init_containers\": dyn(false)}), \"nodejs\"\
      : dyn({\"after_common\": dyn([dyn({\"name\": dyn(\"OTEL_METRICS_EXPORTER\"),\
      \ \"value\": dyn(\"otlp\")}), dyn({\"name\": dyn(\"NODE_OPTIONS\")})]), \"before_common\"\
      : dyn([]), \"extended\": dyn({\"NODE_OPTIONS\": dyn({\"alone\": dyn({\"name\"\
      : dyn(\"NODE_OPTIONS\"), \"value\": dyn(\" --require /otel-auto-instrumentation-nodejs/autoinstrumentation.js\"\
      )}), \"beside_env_from\": dyn({\"name\": dyn(\"NODE_OPTIONS\"), \"value\": dyn(\"\
      \ --require /otel-auto-instrumentation-nodejs/autoinstrumentation.js $(NODE_OPTIONS)\"\
      )}), \"joined\": dyn({\"name\": dyn(\"NODE_OPTIONS\"), \"value\": dyn(\"{own}\
      \ --require /otel-auto-instrumentation-nodejs/autoinstrumentation.js\")})})}),\
      \ \"mounts\": dyn([dyn({\"mountPath\": dyn(\"/otel-auto-instrumentation-nodejs\"\
      ), \"name\": dyn(\"opentelemetry-auto-instrumentation-nodejs\")})]), \"platform_key\"\
      : dyn(\"\"), \"platforms\": dyn({\"\": dyn(\"\")}), \"sign_of_an_agent\": dyn(\"\
      \"), \"takes_init_containers\": dyn(true)}), \"python\": dyn({\"after_common\"\
      : dyn([dyn({\"name\": dyn(\"OTEL_EXPORTER_OTLP_PROTOCOL\"), \"value\": dyn(\"\
      http/protobuf\")}), dyn({\"name\": dyn(\"OTEL_TRACES_EXPORTER\"), \"value\"\
      : dyn(\"otlp\")}), dyn({\"name\": dyn(\"OTEL_METRICS_EXPORTER\"), \"value\"\
      : dyn(\"otlp\")}), dyn({\"name\": dyn(\"OTEL_LOGS_EXPORTER\"), \"value\": dyn(\"\
      otlp\")})]), \"before_common\": dyn([dyn({\"name\": dyn(\"PYTHONPATH\")})]),\
      \ \"extended\": dyn({\"PYTHONPATH\": dyn({\"alone\": dyn({\"name\": dyn(\"PYTHONPATH\"\
      ), \"value\": dyn(\"/otel-auto-instrumentation-python/opentelemetry/instrumentation/auto_instrumentation:/otel-auto-instrumentation-python\"\
      )}), \"beside_env_from\": dyn({\"name\": dyn(\"PYTHONPATH\"), \"value\": dyn(\"\
      /otel-auto-instrumentation-python/opentelemetry/instrumentation/auto_instrumentation:$(PYTHONPATH):/otel-auto-instrumentation-python\"\
      )}), \"joined\": dyn({\"name\": dyn(\"PYTHONPATH\"), \"value\": dyn(\"/otel-auto-instrumentation-python/opentelemetry/instrumentation/auto_instrumentation:{own}:/otel-auto-instrumentation-python\"\
      )})})}), \"mounts\": dyn([dyn({\"mountPath\": dyn(\"/otel-auto-instrumentation-python\"\
      ), \"name\": dyn(\"opentelemetry-auto-instrumentation-python\")})]), \"platform_key\"\
      : dyn(\"otel-python-platform\"), \"platforms\": dyn({\"\": dyn(\"\"), \"glibc\"\
      : dyn(\"\"), \"musl\": dyn(\"-musl\")}), \"sign_of_an_agent\": dyn(\"\"), \"\
      takes_init_containers\": dyn(true)}), \"sdk\": dyn({\"after_common\": dyn([]),\
      \ \"before_common\": dyn([]), \"extended\": dyn({}), \"mounts\": dyn([]), \"\
      platform_key\": dyn(\"\"), \"platforms\": dyn({\"\": dyn(\"\")}), \"sign_of_an_agent\"\
      : dyn(\"\"), \"takes_init_containers\": dyn(true)})}\n)"
    name: languages
  - expression: "dyn(\n  [dyn(\"java\"), dyn(\"nodejs\"), dyn(\"python\"), dyn(\"\
      dotnet\"), dyn(\"go\"), dyn(\"apache-httpd\"), dyn(\"nginx\"), dyn(\"sdk\")].filter(language,\
      \ !(variables.asks[?('inject-' + language)].orValue('').lowerAscii() in ['',\
      \ 'false']))\n)"
    name: asked
  - expression: "dyn(\n  variables.asked.filter(language,\n    'inject-' + language\
      \ in variables.asks_for_this && !(\"otelsync/injected-\" + language in variables.pod_annotations))\n\
      )"
    name: wanted
  - expression: "dyn(\n  variables.asked.transformMapEntry(index, language, {\n  \
      \  language: ['container-names', language + '-container-names', 'inject-' +\
      \ language + '-container-names']\n      .map(key, string(variables.asks[?key].orValue(''))).join(',')\n\
      \      .split(',').map(name, name.trim()).filter(name, name != '')\n  })\n)"
    name: named
  - expression: "dyn(\n  variables.own_containers.transformList(index, container,\
      \ {\n    'container': container,\n    'index': dyn(index),\n    'is_init': dyn(index\
      \ < size(variables.own_init_containers)),\n    'path': dyn(index < size(variables.own_init_containers)\n\
      \      ? '/spec/initContainers/' + string(index)\n      : '/spec/containers/'\
      \ + string(index - size(variables.own_init_containers)))\n  })\n)"
    name: places
  - expression: "dyn(\n  variables.wanted.transformMapEntry(index, language, {\n \
      \   language: size(variables.named[language]) == 0\n      ? dyn([variables.places[size(variables.own_init_containers)]])\n\
      \      : variables.places.filter(place, place.container.name in variables.named[language])\n\
      \  })\n)"
    name: chosen
  - expression: "dyn(\n  variables.offered.containers.transformMapEntry(index, holder,\
      \ {holder.name: holder})\n)"
    name: holders
  - expression: "dyn(\n  variables.holders[\"common\"].?env.orValue([])\n)"
    name: common_variables
  - expression: "dyn(\n  variables.wanted.transformMapEntry(index, language, {language:\
      \ variables.holders[?language].env.orValue([])})\n)"
    name: language_variables
  - expression: "dyn(\n  variables.wanted.transformMapEntry(index, language, {\n \
      \   language: variables.offered.initContainers.filter(agent, agent.name.startsWith(language\
      \ + \"--\"))\n  })\n)"
    name: agents
  - expression: "dyn(\n  variables.wanted.transformMapEntry(index, language, {\n \
      \   language: variables.offered.volumes.filter(volume,\n      variables.agents[language].exists(agent,\
      \ agent.volumeMounts.exists(mount, mount.name == volume.name)))\n  })\n)"
    name: agent_volumes
  - expression: "dyn(\n  variables.wanted.transformMapEntry(index, language, {\n \
      \   language: variables.languages[language].platforms[\n      ?variables.asks[?variables.languages[language].platform_key].orValue('')\n\
      \    ].orValue('?')\n  })\n)"
    name: libc
  - expression: "dyn(\n  variables.wanted.transformMapEntry(index, language, {\n \
      \   language: variables.chosen[language].map(place,\n      (place.is_init &&\
      \ !variables.languages[language].takes_init_containers\n        ? [place.container.name\
      \ + ' is an init container'] : []) +\n      (place.container.?env.orValue([])\
      \ + variables.language_variables[language] + variables.common_variables).map(variable,\n\
      \        variable.name in variables.languages[language].extended && has(variable.valueFrom),\n\
      \        'in ' + place.container.name + ', ' + variable.name + ' has a `valueFrom`,\
      \ to which nothing can be added') +\n      (place.container.?env.orValue([])\
      \ + variables.language_variables[language]).map(variable,\n        variable.name\
      \ == variables.languages[language].sign_of_an_agent,\n        place.container.name\
      \ + ' has an agent of its own, as ' + variable.name + ' is set') +\n      place.container.?volumeMounts.orValue([]).map(own,\n\
      \        variables.languages[language].mounts.exists(mount,\n          mount.mountPath.replace('{container}',\
      \ place.container.name) == own.mountPath),\n        place.container.name + '\
      \ has a volume at ' + own.mountPath + ' already'))\n  })\n)"
    name: unfit
  - expression: "dyn(\n  variables.wanted.transformMapEntry(index, language, {\n \
      \   language: variables.chosen[language].transformList(number, place, size(variables.unfit[language][number])\
      \ == 0, place)\n  })\n)"
    name: targets
  - expression: "dyn(\n  variables.wanted.transformMapEntry(index, language, {\n \
      \   language: variables.unfit[language].map(reasons, size(reasons) > 0, reasons[0])\n\
      \  })\n)"
    name: complaints_about_containers
  - expression: "dyn(\n  'instrumentation.opentelemetry.io/otel-go-auto-target-exe'\
      \ in variables.pod_annotations\n    ? [{'name': 'OTEL_GO_AUTO_TARGET_EXE', 'value':\
      \ string(variables.pod_annotations['instrumentation.opentelemetry.io/otel-go-auto-target-exe'])}]\n\
      \    : []\n)"
    name: go_target
  - expression: "dyn(\n  (size(variables.chosen['go']) > 1 ? ['the agent can follow\
      \ only one container'] : []) +\n  (object.spec.?shareProcessNamespace.orValue(true)\
      \ && !object.spec.?hostPID.orValue(false)\n    ? [] : ['the agent needs `shareProcessNamespace`,\
      \ which the pod rules out']) +\n  ((variables.go_target + variables.language_variables['go']\
      \ + variables.common_variables)\n    .exists(variable, variable.name == 'OTEL_GO_AUTO_TARGET_EXE')\n\
      \    ? [] : ['the annotation `instrumentation.opentelemetry.io/otel-go-auto-target-exe`\
      \ is missing'])\n)"
    name: obstacles_to_go
  - expression: "dyn(\n  variables.wanted.transformMapEntry(index, language, {\n \
      \   language: \"otelsync/withheld-\" + language in params.metadata.annotations\n\
      \      ? dyn([params.metadata.annotations[\"otelsync/withheld-\" + language]])\n\
      \      : (variables.is_for_windows ? ['the pod runs on Windows'] : []) +\n \
      \       (size(variables.asked) > 1 && variables.asked.exists(other, size(variables.named[other])\
      \ == 0)\n          ? ['the pod asks for several languages, and not each names\
      \ its containers'] : []) +\n        (size(variables.chosen[language]) == 0\n\
      \          ? ['the pod has no container named ' + variables.named[language].join('\
      \ or ')] : []) +\n        (variables.libc[language] == '?'\n          ? ['`'\
      \ + variables.languages[language].platform_key + '` names a platform that has\
      \ no agent'] : []) +\n        (language == 'nginx' && 'apache-httpd' in variables.asked\n\
      \          ? ['the pod asks for both web servers, whose containers have one\
      \ name'] : []) +\n        (language == 'go' ? variables.obstacles_to_go : [])\
      \ +\n        (variables.settings[\"level-\" + language] in variables.refused_levels\n\
      \          ? [string(variables.refusal_by_pod_security)] : []) +\n        variables.agents[language].map(agent,\
      \ agent.name.split(\"--\")[1]).map(name,\n          name in variables.container_names,\
      \ 'the pod has a container named ' + name + ' already') +\n        variables.agent_volumes[language].map(volume,\
      \ volume.name in variables.volume_names,\n          'the pod has a volume named\
      \ ' + volume.name + ' already') +\n        (size(variables.targets[language])\
      \ == 0 ? variables.complaints_about_containers[language] : [])\n  })\n)"
    name: obstacles
  - expression: "dyn(\n  variables.wanted.filter(language, size(variables.obstacles[language])\
      \ == 0)\n)"
    name: injected
  - expression: "dyn(\n  variables.wanted.transformMapEntry(index, language, {\n \
      \   language: language in variables.injected ? variables.complaints_about_containers[language]\
      \ : variables.obstacles[language]\n  })\n)"
    name: complaints
  - expression: "dyn(\n  variables.places.map(place, {\n    'place': place,\n    'own':\
      \ dyn(place.container.?env.orValue([])),\n    'languages': dyn(variables.injected.filter(language,\n\
      \      language != 'go' && variables.targets[language].exists(target, target.index\
      \ == place.index)))\n  }).filter(job, size(job.languages) > 0) +\n  ('go' in\
      \ variables.injected\n    ? [{'place': variables.targets['go'][0], 'own': variables.go_target,\
      \ 'languages': dyn(['go'])}] : [])\n)"
    name: jobs
  - expression: "dyn(\n  variables.jobs.map(job, job.languages.filter(language,\n\
      \    !(\"config-folder-\" + language in variables.settings) || variables.targets[language][0].index\
      \ == job.place.index))\n)"
    name: carried
  - expression: "dyn(\n  [dyn({\"name\": dyn(\"OTEL_NODE_IP\"), \"valueFrom\": dyn({\"\
      fieldRef\": dyn({\"fieldPath\": dyn(\"status.hostIP\")})})}), dyn({\"name\"\
      : dyn(\"OTEL_POD_IP\"), \"valueFrom\": dyn({\"fieldRef\": dyn({\"fieldPath\"\
      : dyn(\"status.podIP\")})})})]\n)"
    name: addresses
  - expression: "dyn(\n  \"uses-labels\" in variables.settings ? object.metadata.?labels.orValue({})\
      \ : {}\n)"
    name: labels
  - expression: "dyn(\n  variables.owners.map(owner, owner.kind == 'Job' && owner.name.matches('.-(2[5-9]|[3-9][0-9])[0-9]{6}$'),\n\
      \    owner.name.substring(0, size(owner.name) - 9))\n)"
    name: cron_jobs
  - expression: "dyn(\n  variables.owners.filter(owner, owner.kind in ['Deployment',\
      \ 'ReplicaSet', 'StatefulSet', 'DaemonSet', 'CronJob', 'Job'])\n)"
    name: workloads
  - expression: "dyn(\n  ([\n    variables.pod_annotations[?'resource.opentelemetry.io/service.name'].orValue(''),\n\
      \    variables.labels[?'app.kubernetes.io/instance'].orValue(''),\n    variables.labels[?'app.kubernetes.io/name'].orValue('')\n\
      \  ] + variables.deployments + variables.cron_jobs + variables.workloads.map(owner,\
      \ owner.name) +\n  [object.metadata.?name.orValue('')]).filter(name, name !=\
      \ '')\n)"
    name: service_names
  - expression: "dyn(\n  variables.jobs.map(job, job.own.map(variable, variable.name))\n\
      )"
    name: own_names
  - expression: "dyn(\n  variables.jobs.transformList(index, job,\n    [job.languages.map(language,\
      \ variables.language_variables[language])].map(lists, size(lists) == 1 ? dyn(lists[0])\
      \ : dyn(lists)[?0].orValue([]) + dyn(lists)[?1].orValue([]) + dyn(lists)[?2].orValue([])\
      \ + dyn(lists)[?3].orValue([]) + dyn(lists)[?4].orValue([]) + dyn(lists)[?5].orValue([])\
      \ + dyn(lists)[?6].orValue([]) + dyn(lists)[?7].orValue([]))[0] +\n    [variables.carried[index].map(language,\
      \ variables.languages[language].before_common)].map(lists, size(lists) == 1\
      \ ? dyn(lists[0]) : dyn(lists)[?0].orValue([]) + dyn(lists)[?1].orValue([])\
      \ + dyn(lists)[?2].orValue([]) + dyn(lists)[?3].orValue([]) + dyn(lists)[?4].orValue([])\
      \ + dyn(lists)[?5].orValue([]) + dyn(lists)[?6].orValue([]) + dyn(lists)[?7].orValue([]))[0]\
      \ +\n    variables.common_variables +\n    [variables.carried[index].map(language,\
      \ variables.languages[language].after_common)].map(lists, size(lists) == 1 ?\
      \ dyn(lists[0]) : dyn(lists)[?0].orValue([]) + dyn(lists)[?1].orValue([]) +\
      \ dyn(lists)[?2].orValue([]) + dyn(lists)[?3].orValue([]) + dyn(lists)[?4].orValue([])\
      \ + dyn(lists)[?5].orValue([]) + dyn(lists)[?6].orValue([]) + dyn(lists)[?7].orValue([]))[0]\
      \ +\n    [\n      dyn({'name': 'OTEL_SERVICE_NAME', 'value': string(variables.service_names[?0].orValue(job.place.container.name))}),\n\
      \      variables.pod_name\n    ] +\n    (\"adds-uids\" in variables.settings\
      \ ? [variables.pod_uid] : []) +\n    [variables.node_name, dyn({'name': 'OTEL_RESOURCE_ATTRIBUTES'})])\n\
      )"
    name: candidates
  - expression: "dyn(\n  variables.candidates.map(list, list.map(variable, variable.name))\n\
      )"
    name: candidate_names
  - expression: "dyn(\n  variables.own_names.transformList(index, names, names + variables.candidate_names[index])\n\
      )"
    name: set_names
  - expression: "dyn(\n  variables.jobs.transformList(index, job,\n    variables.addresses.filter(variable,\
      \ !(variable.name in variables.set_names[index])) +\n    job.own +\n    variables.candidates[index].transformList(number,\
      \ variable,\n      !(variable.name in variables.own_names[index]) && variables.candidate_names[index].indexOf(variable.name)\
      \ == number,\n      variable) +\n    variables.holders[\"derived\"].?env.orValue([]).filter(variable,\n\
      \      !(variable.name.startsWith('OTEL_TRACES_SAMPLER')\n        ? sets.intersects(variables.set_names[index],\
      \ ['OTEL_TRACES_SAMPLER', 'OTEL_TRACES_SAMPLER_ARG'])\n        : variable.name\
      \ in variables.set_names[index])))\n)"
    name: merged
  - expression: "dyn(\n  variables.merged.map(list, list.map(variable, variable.name))\n\
      )"
    name: merged_names
  - expression: "dyn(\n  variables.merged_names.map(names, names.lastIndexOf('OTEL_RESOURCE_ATTRIBUTES'))\n\
      )"
    name: attributes_at
  - expression: "dyn(\n  variables.merged.transformList(index, list,\n    list[variables.attributes_at[index]].?value.orValue('').split(',').filter(pair,\
      \ pair.trim() != ''))\n)"
    name: own_attributes
  - expression: "dyn(\n  variables.pod_annotations.transformList(key, value,\n   \
      \ key.startsWith('resource.opentelemetry.io/') && key != 'resource.opentelemetry.io/service.name'\
      \ && value != '',\n    key.substring(size('resource.opentelemetry.io/')) + '='\
      \ + value.replace(',', '%2C'))\n)"
    name: annotated_attributes
  - expression: "dyn(\n  dyn(['k8s.node.name=$(OTEL_RESOURCE_ATTRIBUTES_NODE_NAME)'])\
      \ +\n  dyn(\"adds-uids\" in variables.settings ? ['k8s.pod.uid=$(OTEL_RESOURCE_ATTRIBUTES_POD_UID)']\
      \ : []) +\n  variables.holders[\"common\"].?args.orValue([]) +\n  dyn([\n  \
      \  'k8s.namespace.name=' + request.namespace,\n    'k8s.pod.name=$(OTEL_RESOURCE_ATTRIBUTES_POD_NAME)',\n\
      \    'service.namespace=' + request.namespace\n  ]) +\n  variables.deployments.map(name,\
      \ 'k8s.deployment.name=' + name) +\n  variables.cron_jobs.map(name, 'k8s.cronjob.name='\
      \ + name) +\n  variables.workloads.map(owner, 'k8s.' + owner.kind.lowerAscii()\
      \ + '.name=' + owner.name) +\n  variables.workloads.map(owner, \"adds-uids\"\
      \ in variables.settings, 'k8s.' + owner.kind.lowerAscii() + '.uid=' + owner.uid)\n\
      )"
    name: pod_attributes
  - expression: "dyn(\n  variables.jobs.map(job, variables.labels[?'app.kubernetes.io/version'].orValue(\n\
      \    [job.place.container.image.split('@')].map(parts,\n      [parts[0].find(':[^:/]+$').replace(':',\
      \ ''), string(parts[?1].orValue(''))].filter(part, part != '').join('@'))[0]))\n\
      )"
    name: versions
  - expression: "dyn(\n  variables.jobs.transformList(index, job,\n    variables.pod_attributes\
      \ + [\n      'k8s.container.name=' + job.place.container.name,\n      'service.instance.id='\
      \ + request.namespace + '.$(OTEL_RESOURCE_ATTRIBUTES_POD_NAME).' + job.place.container.name\n\
      \    ] +\n    (variables.versions[index] == '' ? [] : ['service.version=' +\
      \ variables.versions[index]]) +\n    variables.annotated_attributes)\n)"
    name: attributes
  - expression: "dyn(\n  variables.attributes.transformList(index, pairs,\n    (pairs\
      \ + variables.own_attributes[index]).map(pair, pair.trim().split('=')[0]))\n\
      )"
    name: attribute_keys
  - expression: "dyn(\n  variables.attributes.transformList(index, pairs, pairs.transformList(number,\
      \ pair,\n    variables.attribute_keys[index].lastIndexOf(variables.attribute_keys[index][number])\
      \ == number, pair))\n)"
    name: added_attributes
  - expression: "dyn(\n  variables.added_attributes.map(pairs,\n    [pairs.transformMapEntry(index,\
      \ pair, {size(pairs.filter(other, other < pair)): pair})]\n      .map(by_rank,\
      \ pairs.transformList(rank, pair, by_rank[rank]))[0])\n)"
    name: sorted_attributes
  - expression: "dyn(\n  variables.merged.transformList(index, list, has(list[variables.attributes_at[index]].valueFrom)\n\
      \    ? list[variables.attributes_at[index]]\n    : dyn({\n      'name': 'OTEL_RESOURCE_ATTRIBUTES',\n\
      \      'value': (variables.own_attributes[index] + variables.sorted_attributes[index]).join(',')\n\
      \    }))\n)"
    name: attributes_variable
  - expression: "dyn(\n  size(variables.agents['java']) > 1\n    ? ' -Dotel.javaagent.extensions=/otel-auto-instrumentation-java-{container}/extensions'\
      \ : ''\n)"
    name: java_extensions
  - expression: "dyn(\n  variables.carried.map(languages,\n    [languages.map(language,\
      \ variables.languages[language].extended.map(name, [name, language]))]\n   \
      \   .map(lists, size(lists) == 1 ? dyn(lists[0]) : dyn(lists)[?0].orValue([])\
      \ + dyn(lists)[?1].orValue([]) + dyn(lists)[?2].orValue([]) + dyn(lists)[?3].orValue([])\
      \ + dyn(lists)[?4].orValue([]) + dyn(lists)[?5].orValue([]) + dyn(lists)[?6].orValue([])\
      \ + dyn(lists)[?7].orValue([]))[0].transformMapEntry(index, pair, {pair[0]:\
      \ pair[1]}))\n)"
    name: extenders
  - expression: "dyn(\n  variables.merged.transformList(index, list,\n    list.transformList(number,\
      \ variable, number != variables.attributes_at[index],\n      !(variable.name\
      \ in variables.extenders[index]) || variables.merged_names[index].lastIndexOf(variable.name)\
      \ != number\n        ? variable\n        : [variables.extenders[index][variable.name]].map(language,\n\
      \            [variables.languages[language].extended[variable.name]].map(rule,\n\
      \              has(variable.value) && variable.value != ''\n               \
      \ ? rule.joined\n                : has(variables.jobs[index].place.container.envFrom)\
      \ ? rule.beside_env_from : rule.alone\n            ).map(form, dyn({\n     \
      \         'name': string(form.name),\n              'value': string(form.value\n\
      \                .replace('{extensions}', language == 'java' ? variables.java_extensions\
      \ : '')\n                .replace('{container}', variables.jobs[index].place.container.name)\n\
      \                .replace('{libc}', variables.libc[language])\n            \
      \    .replace('{own}', variable.?value.orValue('')))\n            }))[0]\n \
      \         )[0]\n    ) + [variables.attributes_variable[index]])\n)"
    name: environments
  - expression: "dyn(\n  variables.carried.map(languages, [languages.map(language,\
      \ \"config-folder-\" + language in variables.settings,\n    ['', '/', '/conf.d',\
      \ '/conf.d/', '/' + variables.settings[\"config-file-\" + language]]\n     \
      \ .map(below, variables.settings[\"config-folder-\" + language] + below))].map(lists,\
      \ size(lists) == 1 ? dyn(lists[0]) : dyn(lists)[?0].orValue([]) + dyn(lists)[?1].orValue([])\
      \ + dyn(lists)[?2].orValue([]) + dyn(lists)[?3].orValue([]) + dyn(lists)[?4].orValue([])\
      \ + dyn(lists)[?5].orValue([]) + dyn(lists)[?6].orValue([]) + dyn(lists)[?7].orValue([]))[0])\n\
      )"
    name: covered_paths
  - expression: "dyn(\n  variables.jobs.transformList(index, job, 'go' in job.languages\n\
      \    ? variables.agents['go'][0].volumeMounts\n    : job.place.container.?volumeMounts.orValue([]).filter(mount,\
      \ !(mount.mountPath in variables.covered_paths[index])))\n)"
    name: kept_mounts
  - expression: "dyn(\n  variables.jobs.transformList(index, job,\n    variables.kept_mounts[index]\
      \ +\n    [variables.carried[index].map(language, variables.languages[language].mounts.map(mount,\
      \ {\n      'name': mount.name,\n      'mountPath': dyn(mount.mountPath\n   \
      \     .replace('{container}', job.place.container.name)\n        .replace('{config}',\
      \ variables.settings[?(\"config-folder-\" + language)].orValue('')))\n    }))].map(lists,\
      \ size(lists) == 1 ? dyn(lists[0]) : dyn(lists)[?0].orValue([]) + dyn(lists)[?1].orValue([])\
      \ + dyn(lists)[?2].orValue([]) + dyn(lists)[?3].orValue([]) + dyn(lists)[?4].orValue([])\
      \ + dyn(lists)[?5].orValue([]) + dyn(lists)[?6].orValue([]) + dyn(lists)[?7].orValue([]))[0]\
      \ +\n    variables.holders[\"common\"].?volumeMounts.orValue([]).filter(mount,\n\
      \      variables.kept_mounts[index].all(own, own.mountPath != mount.mountPath)))\n\
      )"
    name: mounts
  - expression: "dyn(\n  variables.service_names.map(name, name.findAll('[A-Za-z0-9._/-]+').join('-')).filter(name,\
      \ name != '')\n)"
    name: plain_service_names
  - expression: "dyn(\n  [variables.injected.filter(language, language != 'go').map(language,\n\
      \    variables.agents[language].map(agent, [variables.targets[language][0].container].map(application,\n\
      \      [agent.name.endsWith(\"otel-agent-source-container-clone\")].map(is_copier,\
      \ {\n        'is_agent': dyn(!is_copier),\n        'inherited': application.?securityContext.orValue({}),\n\
      \        'container': dyn({\n          'name': dyn(agent.name.split(\"--\")[1]),\n\
      \          'image': is_copier ? application.image : agent.image,\n         \
      \ 'imagePullPolicy': is_copier ? application.imagePullPolicy : agent.imagePullPolicy,\n\
      \          'command': language == 'python'\n            ? dyn(agent.command.map(word,\
      \ word.replace(\"{libc}\", variables.libc[language]))) : agent.command,\n  \
      \        'resources': agent.resources,\n          ?'securityContext': agent.?securityContext,\n\
      \          'envFrom': is_copier ? application.?envFrom.orValue([]) : dyn([]),\n\
      \          'volumeMounts': dyn((is_copier ? application.?volumeMounts.orValue([])\
      \ : []) + agent.volumeMounts),\n          'env': is_copier ? dyn(application.?env.orValue([])\
      \ + variables.language_variables[language].filter(variable,\n              application.?env.orValue([]).all(own,\
      \ own.name != variable.name))) : !has(agent.env) ? dyn([]) : dyn(\n        \
      \    [variables.language_variables[language] + variables.common_variables +\
      \ variables.addresses].map(list,\n              [list.map(variable, variable.name)].map(names,\n\
      \                variables.addresses.filter(variable, names.indexOf(variable.name)\
      \ >= size(list) - size(variables.addresses)) +\n                list.transformList(index,\
      \ variable,\n                  names.indexOf(variable.name) == index && index\
      \ < size(list) - size(variables.addresses), variable)\n              )[0])[0]\
      \ +\n            [dyn({'name': \"OTELSYNC_SERVICE_NAME\", 'value': string(variables.plain_service_names[?0].orValue(application.name))})]\
      \ +\n            agent.env)\n        })\n      })[0]\n    )[0])\n  )].map(lists,\
      \ size(lists) == 1 ? dyn(lists[0]) : dyn(lists)[?0].orValue([]) + dyn(lists)[?1].orValue([])\
      \ + dyn(lists)[?2].orValue([]) + dyn(lists)[?3].orValue([]) + dyn(lists)[?4].orValue([])\
      \ + dyn(lists)[?5].orValue([]) + dyn(lists)[?6].orValue([]) + dyn(lists)[?7].orValue([]))[0]\n\
      )"
    name: new_init_containers
  - expression: "dyn(\n  variables.jobs[0].place.is_init ? variables.jobs[0].place.index\
      \ : size(variables.own_init_containers)\n)"
    name: insert_at
  - expression: "dyn(\n  [variables.injected.map(language, variables.agent_volumes[language])].map(lists,\
      \ size(lists) == 1 ? dyn(lists[0]) : dyn(lists)[?0].orValue([]) + dyn(lists)[?1].orValue([])\
      \ + dyn(lists)[?2].orValue([]) + dyn(lists)[?3].orValue([]) + dyn(lists)[?4].orValue([])\
      \ + dyn(lists)[?5].orValue([]) + dyn(lists)[?6].orValue([]) + dyn(lists)[?7].orValue([]))[0]\
      \ +\n  variables.offered.volumes.filter(volume, !(volume.name in variables.volume_names)\
      \ &&\n    variables.holders[\"common\"].?volumeMounts.orValue([]).exists(mount,\
      \ mount.name == volume.name))\n)"
    name: new_volumes
  - expression: "dyn(\n  '/spec/containers/' + string(size(object.spec.containers))\n\
      )"
    name: go_path
  - expression: "dyn(\n  variables.jobs.map(job, 'go' in job.languages ? variables.go_path\
      \ : job.place.path)\n)"
    name: job_paths
  - expression: "dyn(\n  ('go' in variables.injected ? [\n    [dyn('/spec/shareProcessNamespace'),\
      \ dyn(true)],\n    [variables.go_path, variables.agents['go'][0]],\n    [dyn(variables.go_path\
      \ + '/name'), dyn(variables.agents['go'][0].name.split(\"--\")[1])]\n  ] : [])\
      \ +\n  variables.job_paths.transformList(index, path, [dyn(path + '/env'), variables.environments[index]])\
      \ +\n  variables.job_paths.transformList(index, path, [dyn(path + '/volumeMounts'),\
      \ variables.mounts[index]])\n)"
    name: edits_before_adding
  - expression: "dyn(\n  'go' in variables.injected && variables.agents['go'][0].securityContext.?runAsUser.orValue(-1)\
      \ == 0\n    && object.spec.?securityContext.runAsNonRoot.orValue(false)\n  \
      \  ? [[dyn(variables.go_path + '/securityContext/runAsNonRoot'), dyn(false)]]\
      \ : []\n)"
    name: edits_after_adding
  - expression: "dyn(\n  object.spec.?securityContext.orValue({})\n)"
    name: pod_context
  - expression: "dyn(\n  variables.enforced_level != 'restricted' ? dyn({}) : dyn({\n\
      \    'allowPrivilegeEscalation': dyn(false),\n    'runAsNonRoot': dyn(true),\n\
      \    'seccompProfile': dyn({'type': 'RuntimeDefault'})\n  }.transformMap(key,\
      \ value, !(key in variables.pod_context), value))\n)"
    name: required_context
  - expression: "dyn(\n  variables.new_init_containers.map(entry, entry.container.?securityContext.orValue(entry.?inherited.orValue({})))\n\
      )"
    name: given_contexts
  - expression: "dyn(\n  variables.given_contexts.transformList(index, given,\n  \
      \  variables.required_context.transformList(key, value, !(key in given), [dyn(key),\
      \ value]) +\n    (variables.enforced_level == 'restricted'\n      ? [[dyn('capabilities'),\
      \ dyn({'drop': dyn(['ALL']), ?'add': given.?capabilities.add})]] : []) +\n \
      \   (variables.new_init_containers[index].is_agent && !has(given.runAsUser)\
      \ && !has(variables.pod_context.runAsUser) &&\n      given.?runAsNonRoot.orValue(variables.pod_context.?runAsNonRoot.orValue(variables.enforced_level\
      \ == 'restricted'))\n      ? [[dyn('runAsUser'), dyn(65532)]] : []))\n)"
    name: added_contexts
  - expression: "dyn(\n  variables.given_contexts.transformList(index, given,\n  \
      \  (given.transformList(key, value, variables.added_contexts[index].all(pair,\
      \ pair[0] != key), [key, value]) +\n      variables.added_contexts[index]).transformMapEntry(number,\
      \ pair, {pair[0]: pair[1]}))\n)"
    name: contexts
  - expression: "dyn(\n  variables.edits_before_adding +\n  (has(object.spec.initContainers)\
      \ ? [] : [[dyn('/spec/initContainers'), dyn([])]]) +\n  variables.new_init_containers.transformList(index,\
      \ entry,\n    [dyn('/spec/initContainers/' + string(variables.insert_at + index)),\
      \ entry.container]) +\n  variables.contexts.transformList(index, context, size(context)\
      \ > 0,\n    [dyn('/spec/initContainers/' + string(variables.insert_at + index)\
      \ + '/securityContext'), context]) +\n  (has(object.spec.volumes) ? [] : [[dyn('/spec/volumes'),\
      \ dyn([])]]) +\n  variables.new_volumes.map(volume, [dyn('/spec/volumes/-'),\
      \ volume]) +\n  variables.edits_after_adding\n)"
    name: additions
  - expression: "dyn(\n  variables.injected.map(payload, [\n    \"otelsync/injected-\"\
      \ + payload,\n    variables.definition + '@' + params.metadata.annotations[\"\
      otelsync/revision-\" + payload]\n  ]) +\n  variables.wanted.map(payload,\n \
      \   size(variables.complaints[payload]) > 0 || \"otelsync/not-injected-\" +\
      \ payload in variables.pod_annotations,\n    [\"otelsync/not-injected-\" + payload,\
      \ variables.complaints[payload].join('; ')])\n)"
    name: annotations
  - expression: "dyn(\n  size(variables.keys) == 0 || variables.is_exempt || size(variables.wanted)\
      \ == 0 ? [] :\n    (has(object.metadata.annotations) ? [] : [[dyn('/metadata/annotations'),\
      \ dyn({})]]) +\n    variables.annotations.map(pair, [dyn('/metadata/annotations/'\
      \ + pair[0].replace('/', '~1')), pair[1]]) +\n    (size(variables.injected)\
      \ == 0 ? [] : variables.additions)\n)"
    name: edits
  - expression: "dyn(\n  size(variables.edits) > 0 ? variables.edits : dyn({}).nothing_to_inject\n\
      )"
    name: edits_or_error
sidecar:
  mutations:
  - jsonPatch:
      expression: 'variables.edits_or_error.map(edit, JSONPatch{op: ''add'', path:
        edit[0], value: edit[1]})'
    patchType: JSONPatch
  selector:
    matchLabels:
      otelsync/injects: sidecar
  variables:
  - expression: "dyn(\n  object.metadata.?annotations.orValue({})\n)"
    name: pod_annotations
  - expression: "dyn(\n  dyn(namespaceObject).metadata.?annotations.orValue({})\n)"
    name: namespace_annotations
  - expression: "dyn(\n  variables.pod_annotations.filter(key, key.startsWith(\"sidecar.opentelemetry.io/\"\
      )) +\n  variables.namespace_annotations.filter(key, key.startsWith(\"sidecar.opentelemetry.io/\"\
      ) && !(key in variables.pod_annotations))\n)"
    name: keys
  - expression: "dyn(\n  variables.keys.transformMapEntry(index, key, {\n    key.substring(size(\"\
      sidecar.opentelemetry.io/\")): [[\n      variables.pod_annotations[?key].orValue(''),\n\
      \      variables.namespace_annotations[?key].orValue('')\n    ]].map(both,\n\
      \      both[0] == '' || (both[0].lowerAscii() == 'true' && !(both[1].lowerAscii()\
      \ in ['', 'false'])) ? both[1] : both[0]\n    )[0]\n  })\n)"
    name: asks
  - expression: "dyn(\n  request.namespace.startsWith('kube-') || 'kubernetes.io/config.mirror'\
      \ in variables.pod_annotations\n)"
    name: is_exempt
  - expression: "dyn(\n  params.metadata.namespace + '/' + params.metadata.annotations[\"\
      otelsync/definition\"]\n)"
    name: definition
  - expression: "dyn(\n  params.metadata.namespace == request.namespace\n)"
    name: is_at_home
  - expression: "dyn(\n  variables.asks.filter(key,\n    variables.asks[key].lowerAscii()\
      \ == 'true'\n      ? variables.is_at_home && params.metadata.annotations[\"\
      otelsync/only\"] == 'true'\n      : variables.asks[key].lowerAscii() != 'false'\
      \ &&\n        variables.definition in [variables.asks[key], dyn(request.namespace\
      \ + '/' + variables.asks[key])])\n)"
    name: asks_for_this
  - expression: "dyn(\n  params.template.metadata.annotations\n)"
    name: settings
  - expression: "dyn(\n  params.template.spec\n)"
    name: offered
  - expression: "dyn(\n  object.spec.?initContainers.orValue([])\n)"
    name: own_init_containers
  - expression: "dyn(\n  variables.own_init_containers + object.spec.containers\n)"
    name: own_containers
  - expression: "dyn(\n  variables.own_containers.map(container, container.name)\n\
      )"
    name: container_names
  - expression: "dyn(\n  object.spec.?volumes.orValue([]).map(volume, volume.name)\n\
      )"
    name: volume_names
  - expression: "dyn(\n  dyn(namespaceObject).metadata.?labels[?'pod-security.kubernetes.io/enforce'].orValue('privileged')\n\
      )"
    name: enforced_level
  - expression: "dyn(\n  {'restricted': ['baseline', 'privileged'], 'baseline': ['privileged']}[?variables.enforced_level].orValue([])\n\
      )"
    name: refused_levels
  - expression: "dyn(\n  'Pod Security would refuse the pod with it, as the namespace\
      \ enforces `' + variables.enforced_level + '`'\n)"
    name: refusal_by_pod_security
  - expression: "dyn(\n  object.spec.?os.name.orValue('') == 'windows' ||\n  object.spec.?nodeSelector[?'kubernetes.io/os'].orValue('')\
      \ == 'windows'\n)"
    name: is_for_windows
  - expression: "dyn(\n  object.metadata.?ownerReferences.orValue([])\n)"
    name: owners
  - expression: "dyn(\n  ['-' + object.metadata.?labels[?'pod-template-hash'].orValue('/')].map(suffix,\n\
      \    variables.owners.map(owner, owner.kind == 'ReplicaSet' && owner.name.endsWith(suffix),\n\
      \      owner.name.substring(0, size(owner.name) - size(suffix)))\n  )[0]\n)"
    name: deployments
  - expression: "dyn(\n  {\"name\": dyn(\"OTEL_RESOURCE_ATTRIBUTES_POD_NAME\"), \"\
      valueFrom\": dyn({\"fieldRef\": dyn({\"fieldPath\": dyn(\"metadata.name\")})})}\n\
      )"
    name: pod_name
  - expression: "dyn(\n  {\"name\": dyn(\"OTEL_RESOURCE_ATTRIBUTES_POD_UID\"), \"\
      valueFrom\": dyn({\"fieldRef\": dyn({\"fieldPath\": dyn(\"metadata.uid\")})})}\n\
      )"
    name: pod_uid
  - expression: "dyn(\n  {\"name\": dyn(\"OTEL_RESOURCE_ATTRIBUTES_NODE_NAME\"), \"\
      valueFrom\": dyn({\"fieldRef\": dyn({\"fieldPath\": dyn(\"spec.nodeName\")})})}\n\
      )"
    name: node_name
  - expression: "dyn(\n  'inject' in variables.asks_for_this && !(\"otelsync/injected-\"\
      \ + 'sidecar' in variables.pod_annotations) ? ['sidecar'] : []\n)"
    name: wanted
  - expression: "dyn(\n  variables.offered.containers[0]\n)"
    name: collector
  - expression: "dyn(\n  variables.offered.?initContainers.orValue([]) + variables.offered.containers\n\
      )"
    name: brought
  - expression: "dyn(\n  variables.settings[\"borrowed-volumes\"].split(',').filter(name,\
      \ name != '')\n)"
    name: borrowed_volumes
  - expression: "dyn(\n  variables.offered.?volumes.orValue([]).filter(volume, !(volume.name\
      \ in variables.borrowed_volumes))\n)"
    name: brought_volumes
  - expression: "dyn(\n  {'sidecar':\n    (variables.is_for_windows ? ['the pod runs\
      \ on Windows'] : []) +\n    variables.brought.map(container, container.name\
      \ in variables.container_names,\n      'the pod has a container named ' + container.name\
      \ + ' already') +\n    variables.brought_volumes.map(volume, volume.name in\
      \ variables.volume_names,\n      'the pod has a volume named ' + volume.name\
      \ + ' already') +\n    variables.borrowed_volumes.map(name, !(name in variables.volume_names),\n\
      \      'the sidecar mounts the volume ' + name + ', which the pod lacks') +\n\
      \    variables.collector.?ports.orValue([]).map(port,\n      variables.own_containers.exists(container,\
      \ container.?ports.orValue([]).exists(own,\n        own.protocol == port.protocol\
      \ &&\n        (own.containerPort == port.containerPort || own.?hostPort.orValue(0)\
      \ == port.?hostPort.orValue(-1)))),\n      'the pod uses port ' + string(port.containerPort)\
      \ + ' itself') +\n    (variables.settings[\"level-\" + 'sidecar'] in variables.refused_levels\n\
      \      ? [string(variables.refusal_by_pod_security)] : [])\n  }\n)"
    name: obstacles
  - expression: "dyn(\n  variables.obstacles\n)"
    name: complaints
  - expression: "dyn(\n  variables.wanted.filter(payload, size(variables.obstacles[payload])\
      \ == 0)\n)"
    name: injected
  - expression: "dyn(\n  dyn(variables.deployments.map(name, 'k8s.deployment.name='\
      \ + name)) + dyn([\n    'k8s.namespace.name=' + request.namespace,\n    'k8s.node.name=$(OTEL_RESOURCE_ATTRIBUTES_NODE_NAME)',\n\
      \    'k8s.pod.name=$(OTEL_RESOURCE_ATTRIBUTES_POD_NAME)',\n    'k8s.pod.uid=$(OTEL_RESOURCE_ATTRIBUTES_POD_UID)'\n\
      \  ]) + variables.owners.map(owner, owner.kind == 'ReplicaSet',\n    'k8s.replicaset.name='\
      \ + owner.name + ',k8s.replicaset.uid=' + owner.uid)\n)"
    name: attributes
  - expression: "dyn(\n  [variables.collector.env.map(variable, variable.name)].map(names,\n\
      \    'OTEL_RESOURCE_ATTRIBUTES' in names ? [] : [\n      variables.pod_name,\n\
      \      variables.pod_uid,\n      variables.node_name,\n      dyn({'name': 'OTEL_RESOURCE_ATTRIBUTES',\
      \ 'value': variables.attributes.join(',')})\n    ].filter(variable, !(variable.name\
      \ in names))\n  )[0]\n)"
    name: collector_variables
  - expression: "dyn(\n  variables.brought.map(container, {'container': container,\
      \ 'is_agent': dyn(false)})\n)"
    name: new_init_containers
  - expression: "dyn(\n  size(variables.own_init_containers)\n)"
    name: insert_at
  - expression: "dyn(\n  variables.brought_volumes\n)"
    name: new_volumes
  - expression: "dyn(\n  '/spec/initContainers/' + string(variables.insert_at + size(variables.brought)\
      \ - 1)\n)"
    name: collector_path
  - expression: "dyn(\n  [object.spec.?imagePullSecrets.orValue([])].map(own,\n  \
      \  own + variables.offered.?imagePullSecrets.orValue([]).filter(secret, !(secret\
      \ in own)))[0]\n)"
    name: pull_secrets
  - expression: "dyn(\n  (has(object.metadata.labels) ? [] : [[dyn('/metadata/labels'),\
      \ dyn({})]]) +\n  [[dyn('/metadata/labels/' + \"sidecar.opentelemetry.io/injected\"\
      .replace('/', '~1')), variables.settings[\"label\"]]] +\n  (size(variables.pull_secrets)\
      \ == 0 ? [] : [[dyn('/spec/imagePullSecrets'), variables.pull_secrets]])\n)"
    name: edits_before_adding
  - expression: "dyn(\n  [\n    [dyn(variables.collector_path + '/restartPolicy'),\
      \ dyn('Always')],\n    [dyn(variables.collector_path + '/env'), dyn(variables.collector.env\
      \ + variables.collector_variables)]\n  ]\n)"
    name: edits_after_adding
  - expression: "dyn(\n  object.spec.?securityContext.orValue({})\n)"
    name: pod_context
  - expression: "dyn(\n  variables.enforced_level != 'restricted' ? dyn({}) : dyn({\n\
      \    'allowPrivilegeEscalation': dyn(false),\n    'runAsNonRoot': dyn(true),\n\
      \    'seccompProfile': dyn({'type': 'RuntimeDefault'})\n  }.transformMap(key,\
      \ value, !(key in variables.pod_context), value))\n)"
    name: required_context
  - expression: "dyn(\n  variables.new_init_containers.map(entry, entry.container.?securityContext.orValue(entry.?inherited.orValue({})))\n\
      )"
    name: given_contexts
  - expression: "dyn(\n  variables.given_contexts.transformList(index, given,\n  \
      \  variables.required_context.transformList(key, value, !(key in given), [dyn(key),\
      \ value]) +\n    (variables.enforced_level == 'restricted'\n      ? [[dyn('capabilities'),\
      \ dyn({'drop': dyn(['ALL']), ?'add': given.?capabilities.add})]] : []) +\n \
      \   (variables.new_init_containers[index].is_agent && !has(given.runAsUser)\
      \ && !has(variables.pod_context.runAsUser) &&\n      given.?runAsNonRoot.orValue(variables.pod_context.?runAsNonRoot.orValue(variables.enforced_level\
      \ == 'restricted'))\n      ? [[dyn('runAsUser'), dyn(65532)]] : []))\n)"
    name: added_contexts
  - expression: "dyn(\n  variables.given_contexts.transformList(index, given,\n  \
      \  (given.transformList(key, value, variables.added_contexts[index].all(pair,\
      \ pair[0] != key), [key, value]) +\n      variables.added_contexts[index]).transformMapEntry(number,\
      \ pair, {pair[0]: pair[1]}))\n)"
    name: contexts
  - expression: "dyn(\n  variables.edits_before_adding +\n  (has(object.spec.initContainers)\
      \ ? [] : [[dyn('/spec/initContainers'), dyn([])]]) +\n  variables.new_init_containers.transformList(index,\
      \ entry,\n    [dyn('/spec/initContainers/' + string(variables.insert_at + index)),\
      \ entry.container]) +\n  variables.contexts.transformList(index, context, size(context)\
      \ > 0,\n    [dyn('/spec/initContainers/' + string(variables.insert_at + index)\
      \ + '/securityContext'), context]) +\n  (has(object.spec.volumes) ? [] : [[dyn('/spec/volumes'),\
      \ dyn([])]]) +\n  variables.new_volumes.map(volume, [dyn('/spec/volumes/-'),\
      \ volume]) +\n  variables.edits_after_adding\n)"
    name: additions
  - expression: "dyn(\n  variables.injected.map(payload, [\n    \"otelsync/injected-\"\
      \ + payload,\n    variables.definition + '@' + params.metadata.annotations[\"\
      otelsync/revision-\" + payload]\n  ]) +\n  variables.wanted.map(payload,\n \
      \   size(variables.complaints[payload]) > 0 || \"otelsync/not-injected-\" +\
      \ payload in variables.pod_annotations,\n    [\"otelsync/not-injected-\" + payload,\
      \ variables.complaints[payload].join('; ')])\n)"
    name: annotations
  - expression: "dyn(\n  size(variables.keys) == 0 || variables.is_exempt || size(variables.wanted)\
      \ == 0 ? [] :\n    (has(object.metadata.annotations) ? [] : [[dyn('/metadata/annotations'),\
      \ dyn({})]]) +\n    variables.annotations.map(pair, [dyn('/metadata/annotations/'\
      \ + pair[0].replace('/', '~1')), pair[1]]) +\n    (size(variables.injected)\
      \ == 0 ? [] : variables.additions)\n)"
    name: edits
  - expression: "dyn(\n  size(variables.edits) > 0 ? variables.edits : dyn({}).nothing_to_inject\n\
      )"
    name: edits_or_error
