# Generated from src/render/injection/policy. To update it, run the tests with OTELSYNC_UPDATE=1.
instrumentation:
  mutations:
  - jsonPatch:
      expression: "variables.edits_or_error.map(edit, JSONPatch{op: 'add', path: edit[0], value: edit[1]})"
    patchType: JSONPatch
  selector:
    matchLabels:
      otelsync/injects: instrumentation
  variables:
  - expression: |-
      dyn(
        object.metadata.?annotations.orValue({})
      )
    name: pod_annotations
  - expression: |-
      dyn(
        dyn(namespaceObject).metadata.?annotations.orValue({})
      )
    name: namespace_annotations
  - expression: |-
      dyn(
        variables.pod_annotations.filter(key, key.startsWith("instrumentation.opentelemetry.io/")) +
        variables.namespace_annotations.filter(key, key.startsWith("instrumentation.opentelemetry.io/") && !(key in variables.pod_annotations))
      )
    name: keys
  - expression: |-
      dyn(
        variables.keys.transformMapEntry(index, key, {
          key.substring(size("instrumentation.opentelemetry.io/")): [[
            variables.pod_annotations[?key].orValue(''),
            variables.namespace_annotations[?key].orValue('')
          ]].map(both,
            both[0] == '' || (both[0].lowerAscii() == 'true' && !(both[1].lowerAscii() in ['', 'false'])) ? both[1] : both[0]
          )[0]
        })
      )
    name: asks
  - expression: |-
      dyn(
        request.namespace.startsWith('kube-') || 'kubernetes.io/config.mirror' in variables.pod_annotations
      )
    name: is_exempt
  - expression: |-
      dyn(
        params.metadata.namespace + '/' + params.metadata.annotations["otelsync/definition"]
      )
    name: definition
  - expression: |-
      dyn(
        params.metadata.namespace == request.namespace
      )
    name: is_at_home
  - expression: |-
      dyn(
        variables.asks.filter(key,
          variables.asks[key].lowerAscii() == 'true'
            ? variables.is_at_home && params.metadata.annotations["otelsync/only"] == 'true'
            : variables.asks[key].lowerAscii() != 'false' &&
              variables.definition in [variables.asks[key], dyn(request.namespace + '/' + variables.asks[key])])
      )
    name: asks_for_this
  - expression: |-
      dyn(
        params.template.metadata.annotations
      )
    name: settings
  - expression: |-
      dyn(
        params.template.spec
      )
    name: offered
  - expression: |-
      dyn(
        object.spec.?initContainers.orValue([])
      )
    name: own_init_containers
  - expression: |-
      dyn(
        variables.own_init_containers + object.spec.containers
      )
    name: own_containers
  - expression: |-
      dyn(
        variables.own_containers.map(container, container.name)
      )
    name: container_names
  - expression: |-
      dyn(
        object.spec.?volumes.orValue([]).map(volume, volume.name)
      )
    name: volume_names
  - expression: |-
      dyn(
        dyn(namespaceObject).metadata.?labels[?'pod-security.kubernetes.io/enforce'].orValue('privileged')
      )
    name: enforced_level
  - expression: |-
      dyn(
        {'restricted': ['baseline', 'privileged'], 'baseline': ['privileged']}[?variables.enforced_level].orValue([])
      )
    name: refused_levels
  - expression: |-
      dyn(
        'Pod Security would refuse the pod with it, as the namespace enforces `' + variables.enforced_level + '`'
      )
    name: refusal_by_pod_security
  - expression: |-
      dyn(
        object.spec.?os.name.orValue('') == 'windows' ||
        object.spec.?nodeSelector[?'kubernetes.io/os'].orValue('') == 'windows'
      )
    name: is_for_windows
  - expression: |-
      dyn(
        size(object.spec.?resources.orValue({})) > 0
      )
    name: has_pod_resources
  - expression: |-
      dyn(
        252 - size(object.metadata.?name.orValue(''))
      )
    name: longest_claim_volume
  - expression: |-
      dyn(
        object.metadata.?ownerReferences.orValue([])
      )
    name: owners
  - expression: |-
      dyn(
        ['-' + object.metadata.?labels[?'pod-template-hash'].orValue('/')].map(suffix,
          variables.owners.map(owner, owner.kind == 'ReplicaSet' && owner.name.endsWith(suffix),
            owner.name.substring(0, size(owner.name) - size(suffix)))
        )[0]
      )
    name: deployments
  - expression: |-
      dyn(
        {"name": dyn("OTEL_RESOURCE_ATTRIBUTES_POD_NAME"), "valueFrom": dyn({"fieldRef": dyn({"fieldPath": dyn("metadata.name")})})}
      )
    name: pod_name
  - expression: |-
      dyn(
        {"name": dyn("OTEL_RESOURCE_ATTRIBUTES_POD_UID"), "valueFrom": dyn({"fieldRef": dyn({"fieldPath": dyn("metadata.uid")})})}
      )
    name: pod_uid
  - expression: |-
      dyn(
        {"name": dyn("OTEL_RESOURCE_ATTRIBUTES_NODE_NAME"), "valueFrom": dyn({"fieldRef": dyn({"fieldPath": dyn("spec.nodeName")})})}
      )
    name: node_name
  - expression: |-
      dyn(
        {"apache-httpd": dyn({"after_common": dyn([]), "before_common": dyn([]), "extended": dyn({}), "mounts": dyn([dyn({"mountPath": dyn("/opt/opentelemetry-webserver/agent"), "name": dyn("otel-apache-agent")}), dyn({"mountPath": dyn("{config}"), "name": dyn("otel-apache-conf-dir")})]), "platform_key": dyn(""), "platforms": dyn({"": dyn("")}), "sign_of_an_agent": dyn(""), "takes_init_containers": dyn(false)}), "dotnet": dyn({"after_common": dyn([dyn({"name": dyn("CORECLR_ENABLE_PROFILING"), "value": dyn("1")}), dyn({"name": dyn("CORECLR_PROFILER"), "value": dyn("{918728DD-259F-4A6A-AC2B-B85E1B658318}")}), dyn({"name": dyn("OTEL_DOTNET_AUTO_HOME"), "value": dyn("/otel-auto-instrumentation-dotnet")}), dyn({"name": dyn("CORECLR_PROFILER_PATH")}), dyn({"name": dyn("DOTNET_STARTUP_HOOKS")}), dyn({"name": dyn("DOTNET_ADDITIONAL_DEPS")}), dyn({"name": dyn("DOTNET_SHARED_STORE")})]), "before_common": dyn([]), "extended": dyn({"CORECLR_PROFILER_PATH": dyn({"alone": dyn({"name": dyn("CORECLR_PROFILER_PATH"), "value": dyn("/otel-auto-instrumentation-dotnet/linux{libc}/OpenTelemetry.AutoInstrumentation.Native.so")}), "beside_env_from": dyn({"name": dyn("CORECLR_PROFILER_PATH"), "value": dyn("/otel-auto-instrumentation-dotnet/linux{libc}/OpenTelemetry.AutoInstrumentation.Native.so")}), "joined": dyn({"name": dyn("CORECLR_PROFILER_PATH"), "value": dyn("{own}")})}), "DOTNET_ADDITIONAL_DEPS": dyn({"alone": dyn({"name": dyn("DOTNET_ADDITIONAL_DEPS"), "value": dyn("/otel-auto-instrumentation-dotnet/AdditionalDeps")}), "beside_env_from": dyn({"name": dyn("DOTNET_ADDITIONAL_DEPS"), "value": dyn("/otel-auto-instrumentation-dotnet/AdditionalDeps")}), "joined": dyn({"name": dyn("DOTNET_ADDITIONAL_DEPS"), "value": dyn("{own}:/otel-auto-instrumentation-dotnet/AdditionalDeps")})}), "DOTNET_SHARED_STORE": dyn({"alone": dyn({"name": dyn("DOTNET_SHARED_STORE"), "value": dyn("/otel-auto-instrumentation-dotnet/store")}), "beside_env_from": dyn({"name": dyn("DOTNET_SHARED_STORE"), "value": dyn("/otel-auto-instrumentation-dotnet/store")}), "joined": dyn({"name": dyn("DOTNET_SHARED_STORE"), "value": dyn("{own}:/otel-auto-instrumentation-dotnet/store")})}), "DOTNET_STARTUP_HOOKS": dyn({"alone": dyn({"name": dyn("DOTNET_STARTUP_HOOKS"), "value": dyn("/otel-auto-instrumentation-dotnet/net/OpenTelemetry.AutoInstrumentation.StartupHook.dll")}), "beside_env_from": dyn({"name": dyn("DOTNET_STARTUP_HOOKS"), "value": dyn("/otel-auto-instrumentation-dotnet/net/OpenTelemetry.AutoInstrumentation.StartupHook.dll")}), "joined": dyn({"name": dyn("DOTNET_STARTUP_HOOKS"), "value": dyn("{own}:/otel-auto-instrumentation-dotnet/net/OpenTelemetry.AutoInstrumentation.StartupHook.dll")})})}), "mounts": dyn([dyn({"mountPath": dyn("/otel-auto-instrumentation-dotnet"), "name": dyn("opentelemetry-auto-instrumentation-dotnet")})]), "platform_key": dyn("otel-dotnet-auto-runtime"), "platforms": dyn({"": dyn(""), "linux-musl-x64": dyn("-musl"), "linux-x64": dyn("")}), "sign_of_an_agent": dyn("OTEL_DOTNET_AUTO_HOME"), "takes_init_containers": dyn(true)}), "go": dyn({"after_common": dyn([]), "before_common": dyn([]), "extended": dyn({}), "mounts": dyn([]), "platform_key": dyn(""), "platforms": dyn({"": dyn("")}), "sign_of_an_agent": dyn(""), "takes_init_containers": dyn(false)}), "java": dyn({"after_common": dyn([dyn({"name": dyn("JAVA_TOOL_OPTIONS")})]), "before_common": dyn([]), "extended": dyn({"JAVA_TOOL_OPTIONS": dyn({"alone": dyn({"name": dyn("JAVA_TOOL_OPTIONS"), "value": dyn(" -javaagent:/otel-auto-instrumentation-java-{container}/javaagent.jar{extensions}")}), "beside_env_from": dyn({"name": dyn("_JAVA_OPTIONS"), "value": dyn("{own} -javaagent:/otel-auto-instrumentation-java-{container}/javaagent.jar{extensions}")}), "joined": dyn({"name": dyn("JAVA_TOOL_OPTIONS"), "value": dyn("{own} -javaagent:/otel-auto-instrumentation-java-{container}/javaagent.jar{extensions}")})})}), "mounts": dyn([dyn({"mountPath": dyn("/otel-auto-instrumentation-java-{container}"), "name": dyn("opentelemetry-auto-instrumentation-java")})]), "platform_key": dyn(""), "platforms": dyn({"": dyn("")}), "sign_of_an_agent": dyn(""), "takes_init_containers": dyn(true)}), "nginx": dyn({"after_common": dyn([]), "before_common": dyn([dyn({"name": dyn("LD_LIBRARY_PATH")})]), "extended": dyn({"LD_LIBRARY_PATH": dyn({"alone": dyn({"name": dyn("LD_LIBRARY_PATH"), "value": dyn("/opt/opentelemetry-webserver/agent/sdk_lib/lib")}), "beside_env_from": dyn({"name": dyn("LD_LIBRARY_PATH"), "value": dyn("$(LD_LIBRARY_PATH):/opt/opentelemetry-webserver/agent/sdk_lib/lib")}), "joined": dyn({"name": dyn("LD_LIBRARY_PATH"), "value": dyn("{own}:/opt/opentelemetry-webserver/agent/sdk_lib/lib")})})}), "mounts": dyn([dyn({"mountPath": dyn("/opt/opentelemetry-webserver/agent"), "name": dyn("otel-nginx-agent")}), dyn({"mountPath": dyn("{config}"), "name": dyn("otel-nginx-conf-dir")})]), "platform_key": dyn(""), "platforms": dyn({"": dyn("")}), "sign_of_an_agent": dyn(""), "takes_init_containers": dyn(false)}), "nodejs": dyn({"after_common": dyn([dyn({"name": dyn("OTEL_METRICS_EXPORTER"), "value": dyn("otlp")}), dyn({"name": dyn("NODE_OPTIONS")})]), "before_common": dyn([]), "extended": dyn({"NODE_OPTIONS": dyn({"alone": dyn({"name": dyn("NODE_OPTIONS"), "value": dyn(" --require /otel-auto-instrumentation-nodejs/autoinstrumentation.js")}), "beside_env_from": dyn({"name": dyn("NODE_OPTIONS"), "value": dyn(" --require /otel-auto-instrumentation-nodejs/autoinstrumentation.js $(NODE_OPTIONS)")}), "joined": dyn({"name": dyn("NODE_OPTIONS"), "value": dyn("{own} --require /otel-auto-instrumentation-nodejs/autoinstrumentation.js")})})}), "mounts": dyn([dyn({"mountPath": dyn("/otel-auto-instrumentation-nodejs"), "name": dyn("opentelemetry-auto-instrumentation-nodejs")})]), "platform_key": dyn(""), "platforms": dyn({"": dyn("")}), "sign_of_an_agent": dyn(""), "takes_init_containers": dyn(true)}), "php": dyn({"after_common": dyn([]), "before_common": dyn([]), "extended": dyn({}), "mounts": dyn([]), "platform_key": dyn(""), "platforms": dyn({"": dyn("")}), "sign_of_an_agent": dyn(""), "takes_init_containers": dyn(true)}), "python": dyn({"after_common": dyn([dyn({"name": dyn("OTEL_EXPORTER_OTLP_PROTOCOL"), "value": dyn("http/protobuf")}), dyn({"name": dyn("OTEL_TRACES_EXPORTER"), "value": dyn("otlp")}), dyn({"name": dyn("OTEL_METRICS_EXPORTER"), "value": dyn("otlp")}), dyn({"name": dyn("OTEL_LOGS_EXPORTER"), "value": dyn("otlp")})]), "before_common": dyn([dyn({"name": dyn("PYTHONPATH")})]), "extended": dyn({"PYTHONPATH": dyn({"alone": dyn({"name": dyn("PYTHONPATH"), "value": dyn("/otel-auto-instrumentation-python/opentelemetry/instrumentation/auto_instrumentation:/otel-auto-instrumentation-python")}), "beside_env_from": dyn({"name": dyn("PYTHONPATH"), "value": dyn("/otel-auto-instrumentation-python/opentelemetry/instrumentation/auto_instrumentation:$(PYTHONPATH):/otel-auto-instrumentation-python")}), "joined": dyn({"name": dyn("PYTHONPATH"), "value": dyn("/otel-auto-instrumentation-python/opentelemetry/instrumentation/auto_instrumentation:{own}:/otel-auto-instrumentation-python")})})}), "mounts": dyn([dyn({"mountPath": dyn("/otel-auto-instrumentation-python"), "name": dyn("opentelemetry-auto-instrumentation-python")})]), "platform_key": dyn("otel-python-platform"), "platforms": dyn({"": dyn(""), "glibc": dyn(""), "musl": dyn("-musl")}), "sign_of_an_agent": dyn(""), "takes_init_containers": dyn(true)}), "ruby": dyn({"after_common": dyn([]), "before_common": dyn([]), "extended": dyn({}), "mounts": dyn([]), "platform_key": dyn(""), "platforms": dyn({"": dyn("")}), "sign_of_an_agent": dyn(""), "takes_init_containers": dyn(true)}), "sdk": dyn({"after_common": dyn([]), "before_common": dyn([]), "extended": dyn({}), "mounts": dyn([]), "platform_key": dyn(""), "platforms": dyn({"": dyn("")}), "sign_of_an_agent": dyn(""), "takes_init_containers": dyn(true)})}
      )
    name: languages
  - expression: |-
      dyn(
        [dyn("java"), dyn("nodejs"), dyn("python"), dyn("dotnet"), dyn("go"), dyn("apache-httpd"), dyn("nginx"), dyn("sdk"), dyn("php"), dyn("ruby")].filter(language, !(variables.asks[?('inject-' + language)].orValue('').lowerAscii() in ['', 'false']))
      )
    name: asked
  - expression: |-
      dyn(
        variables.asked.filter(language,
          'inject-' + language in variables.asks_for_this && !("otelsync/injected-" + language in variables.pod_annotations))
      )
    name: wanted
  - expression: |-
      dyn(
        variables.asked.transformMapEntry(index, language, {
          language: ['container-names', language + '-container-names', 'inject-' + language + '-container-names']
            .map(key, string(variables.asks[?key].orValue(''))).join(',')
            .split(',').map(name, name.trim()).filter(name, name != '')
        })
      )
    name: named
  - expression: |-
      dyn(
        variables.own_containers.transformList(index, container, {
          'container': container,
          'index': dyn(index),
          'is_init': dyn(index < size(variables.own_init_containers)),
          'path': dyn(index < size(variables.own_init_containers)
            ? '/spec/initContainers/' + string(index)
            : '/spec/containers/' + string(index - size(variables.own_init_containers)))
        })
      )
    name: places
  - expression: |-
      dyn(
        variables.wanted.transformMapEntry(index, language, {
          language: size(variables.named[language]) == 0
            ? dyn([variables.places[size(variables.own_init_containers)]])
            : variables.places.filter(place, place.container.name in variables.named[language])
        })
      )
    name: chosen
  - expression: |-
      dyn(
        variables.offered.containers.transformMapEntry(index, holder, {holder.name: holder})
      )
    name: holders
  - expression: |-
      dyn(
        variables.holders["common"].?env.orValue([])
      )
    name: common_variables
  - expression: |-
      dyn(
        variables.wanted.transformMapEntry(index, language, {language: variables.holders[?language].env.orValue([])})
      )
    name: language_variables
  - expression: |-
      dyn(
        variables.wanted.transformMapEntry(index, language, {
          language: variables.offered.initContainers.filter(agent, agent.name.startsWith(language + "--"))
        })
      )
    name: agents
  - expression: |-
      dyn(
        variables.wanted.transformMapEntry(index, language, {
          language: variables.offered.volumes.filter(volume,
            variables.agents[language].exists(agent, agent.volumeMounts.exists(mount, mount.name == volume.name)))
        })
      )
    name: agent_volumes
  - expression: |-
      dyn(
        variables.wanted.transformMapEntry(index, language, {
          language: variables.languages[language].platforms[
            ?variables.asks[?variables.languages[language].platform_key].orValue('')
          ].orValue('?')
        })
      )
    name: libc
  - expression: |-
      dyn(
        variables.wanted.transformMapEntry(index, language, {
          language: variables.chosen[language].map(place,
            (place.is_init && !variables.languages[language].takes_init_containers
              ? [place.container.name + ' is an init container'] : []) +
            (place.container.?env.orValue([]) + variables.language_variables[language] + variables.common_variables).map(variable,
              variable.name in variables.languages[language].extended && has(variable.valueFrom),
              'in ' + place.container.name + ', ' + variable.name + ' has a `valueFrom`, to which nothing can be added') +
            (place.container.?env.orValue([]) + variables.language_variables[language]).map(variable,
              variable.name == variables.languages[language].sign_of_an_agent,
              place.container.name + ' has an agent of its own, as ' + variable.name + ' is set') +
            place.container.?volumeMounts.orValue([]).map(own,
              variables.languages[language].mounts.exists(mount,
                mount.mountPath.replace('{container}', place.container.name) == own.mountPath),
              place.container.name + ' has a volume at ' + own.mountPath + ' already'))
        })
      )
    name: unfit
  - expression: |-
      dyn(
        variables.wanted.transformMapEntry(index, language, {
          language: variables.chosen[language].transformList(number, place, size(variables.unfit[language][number]) == 0, place)
        })
      )
    name: targets
  - expression: |-
      dyn(
        variables.wanted.transformMapEntry(index, language, {
          language: variables.unfit[language].map(reasons, size(reasons) > 0, reasons[0])
        })
      )
    name: complaints_about_containers
  - expression: |-
      dyn(
        'instrumentation.opentelemetry.io/otel-go-auto-target-exe' in variables.pod_annotations
          ? [{'name': 'OTEL_GO_AUTO_TARGET_EXE', 'value': string(variables.pod_annotations['instrumentation.opentelemetry.io/otel-go-auto-target-exe'])}]
          : []
      )
    name: go_target
  - expression: |-
      dyn(
        variables.asked.exists(language, "otelsync/injected-" + language in variables.pod_annotations) ? [] :
          object.spec.containers.map(container,
            container.name != 'otc-container' &&
              container.?env.orValue([]).exists(variable, variable.name == 'OTEL_RESOURCE_ATTRIBUTES_NODE_NAME'),
            container.name + ' is instrumented already, as OTEL_RESOURCE_ATTRIBUTES_NODE_NAME is set')
      )
    name: instrumented_by_others
  - expression: |-
      dyn(
        (object.spec.?restartPolicy.orValue('Always') == 'Always' ? [] : ['the agent never ends, so the pod would not']) +
        (size(variables.chosen['go']) > 1 ? ['the agent can follow only one container'] : []) +
        (object.spec.?shareProcessNamespace.orValue(true) && !object.spec.?hostPID.orValue(false)
          ? [] : ['the agent needs `shareProcessNamespace`, which the pod rules out']) +
        ((variables.go_target + variables.language_variables['go'] + variables.common_variables)
          .exists(variable, variable.name == 'OTEL_GO_AUTO_TARGET_EXE')
          ? [] : ['the annotation `instrumentation.opentelemetry.io/otel-go-auto-target-exe` is missing'])
      )
    name: obstacles_to_go
  - expression: |-
      dyn(
        variables.wanted.transformMapEntry(index, language, {
          language: "otelsync/withheld-" + language in params.metadata.annotations
            ? dyn([params.metadata.annotations["otelsync/withheld-" + language]])
            : (variables.is_for_windows ? ['the pod runs on Windows'] : []) +
              (size(variables.asked) > 1 && variables.asked.exists(other, size(variables.named[other]) == 0)
                ? ['the pod asks for several languages, and not each names its containers'] : []) +
              (size(variables.chosen[language]) == 0
                ? ['the pod has no container named ' + variables.named[language].join(' or ')] : []) +
              (variables.libc[language] == '?'
                ? ['`' + variables.languages[language].platform_key + '` names a platform that has no agent'] : []) +
              (language == 'nginx' && 'apache-httpd' in variables.asked
                ? ['the pod asks for both web servers, whose containers have one name'] : []) +
              (language == 'go' ? variables.obstacles_to_go : []) +
              (variables.settings["level-" + language] in variables.refused_levels
                ? [string(variables.refusal_by_pod_security)] : []) +
              variables.agents[language].map(agent, agent.name.split("--")[1]).map(name,
                name in variables.container_names, 'the pod has a container named ' + name + ' already') +
              variables.agent_volumes[language].map(volume, volume.name in variables.volume_names,
                'the pod has a volume named ' + volume.name + ' already') +
              variables.agent_volumes[language].map(volume,
                has(volume.ephemeral) && size(volume.name) > variables.longest_claim_volume,
                'the name of the pod is too long for that of a claim') +
              variables.instrumented_by_others +
              (size(variables.targets[language]) == 0 ? variables.complaints_about_containers[language] : [])
        })
      )
    name: obstacles
  - expression: |-
      dyn(
        variables.wanted.filter(language, size(variables.obstacles[language]) == 0)
      )
    name: injected
  - expression: |-
      dyn(
        variables.pod_annotations.exists(key, key.startsWith("instrumentation.opentelemetry.io/") && key.endsWith('container-names'))
      )
    name: names_its_containers
  - expression: |-
      dyn(
        variables.wanted.transformMapEntry(index, language, {
          language: !(language in variables.injected) ? variables.obstacles[language] :
            variables.complaints_about_containers[language] + variables.named[language].map(name,
              !(name in variables.container_names) && variables.names_its_containers, 'the pod has no container named ' + name)
        })
      )
    name: complaints
  - expression: |-
      dyn(
        variables.places.map(place, {
          'place': place,
          'own': dyn(place.container.?env.orValue([])),
          'languages': dyn(variables.injected.filter(language,
            language != 'go' && variables.targets[language].exists(target, target.index == place.index)))
        }).filter(job, size(job.languages) > 0) +
        ('go' in variables.injected
          ? [{'place': variables.targets['go'][0], 'own': variables.go_target, 'languages': dyn(['go'])}] : [])
      )
    name: jobs
  - expression: |-
      dyn(
        variables.jobs.map(job, job.languages.filter(language,
          !("config-folder-" + language in variables.settings) || variables.targets[language][0].index == job.place.index))
      )
    name: carried
  - expression: |-
      dyn(
        [dyn({"name": dyn("OTEL_NODE_IP"), "valueFrom": dyn({"fieldRef": dyn({"fieldPath": dyn("status.hostIP")})})}), dyn({"name": dyn("OTEL_POD_IP"), "valueFrom": dyn({"fieldRef": dyn({"fieldPath": dyn("status.podIP")})})})]
      )
    name: addresses
  - expression: |-
      dyn(
        "uses-labels" in variables.settings ? object.metadata.?labels.orValue({}) : {}
      )
    name: labels
  - expression: |-
      dyn(
        variables.owners.map(owner, owner.kind == 'Job' && owner.name.matches('.-(2[5-9]|[3-9][0-9])[0-9]{6}$'),
          owner.name.substring(0, size(owner.name) - 9))
      )
    name: cron_jobs
  - expression: |-
      dyn(
        variables.owners.filter(owner, owner.kind in ['Deployment', 'ReplicaSet', 'StatefulSet', 'DaemonSet', 'CronJob', 'Job'])
      )
    name: workloads
  - expression: |-
      dyn(
        ([
          variables.pod_annotations[?'resource.opentelemetry.io/service.name'].orValue(''),
          variables.labels[?'app.kubernetes.io/instance'].orValue(''),
          variables.labels[?'app.kubernetes.io/name'].orValue('')
        ] + variables.deployments + variables.cron_jobs + variables.workloads.map(owner, owner.name) +
        [object.metadata.?name.orValue('')]).filter(name, name != '')
      )
    name: service_names
  - expression: |-
      dyn(
        variables.jobs.map(job, job.own.map(variable, variable.name))
      )
    name: own_names
  - expression: |-
      dyn(
        variables.jobs.transformList(index, job,
          [job.languages.map(language, variables.language_variables[language])].map(lists, size(lists) == 1 ? dyn(lists[0]) : dyn(lists)[?0].orValue([]) + dyn(lists)[?1].orValue([]) + dyn(lists)[?2].orValue([]) + dyn(lists)[?3].orValue([]) + dyn(lists)[?4].orValue([]) + dyn(lists)[?5].orValue([]) + dyn(lists)[?6].orValue([]) + dyn(lists)[?7].orValue([]) + dyn(lists)[?8].orValue([]) + dyn(lists)[?9].orValue([]))[0] +
          [variables.carried[index].map(language, variables.languages[language].before_common)].map(lists, size(lists) == 1 ? dyn(lists[0]) : dyn(lists)[?0].orValue([]) + dyn(lists)[?1].orValue([]) + dyn(lists)[?2].orValue([]) + dyn(lists)[?3].orValue([]) + dyn(lists)[?4].orValue([]) + dyn(lists)[?5].orValue([]) + dyn(lists)[?6].orValue([]) + dyn(lists)[?7].orValue([]) + dyn(lists)[?8].orValue([]) + dyn(lists)[?9].orValue([]))[0] +
          variables.common_variables +
          [variables.carried[index].map(language, variables.languages[language].after_common)].map(lists, size(lists) == 1 ? dyn(lists[0]) : dyn(lists)[?0].orValue([]) + dyn(lists)[?1].orValue([]) + dyn(lists)[?2].orValue([]) + dyn(lists)[?3].orValue([]) + dyn(lists)[?4].orValue([]) + dyn(lists)[?5].orValue([]) + dyn(lists)[?6].orValue([]) + dyn(lists)[?7].orValue([]) + dyn(lists)[?8].orValue([]) + dyn(lists)[?9].orValue([]))[0] +
          [
            dyn({'name': 'OTEL_SERVICE_NAME', 'value': string(variables.service_names[?0].orValue(job.place.container.name))}),
            variables.pod_name
          ] +
          ("adds-uids" in variables.settings ? [variables.pod_uid] : []) +
          [variables.node_name, dyn({'name': 'OTEL_RESOURCE_ATTRIBUTES'})])
      )
    name: candidates
  - expression: |-
      dyn(
        variables.candidates.map(list, list.map(variable, variable.name))
      )
    name: candidate_names
  - expression: |-
      dyn(
        variables.own_names.transformList(index, names, names + variables.candidate_names[index])
      )
    name: set_names
  - expression: |-
      dyn(
        variables.jobs.transformList(index, job,
          variables.addresses.filter(variable, !(variable.name in variables.set_names[index])) +
          job.own +
          variables.candidates[index].transformList(number, variable,
            !(variable.name in variables.own_names[index]) && variables.candidate_names[index].indexOf(variable.name) == number,
            variable) +
          variables.holders["derived"].?env.orValue([]).filter(variable,
            !(variable.name.startsWith('OTEL_TRACES_SAMPLER')
              ? sets.intersects(variables.set_names[index], ['OTEL_TRACES_SAMPLER', 'OTEL_TRACES_SAMPLER_ARG'])
              : variable.name in variables.set_names[index])))
      )
    name: merged
  - expression: |-
      dyn(
        variables.merged.map(list, list.map(variable, variable.name))
      )
    name: merged_names
  - expression: |-
      dyn(
        variables.merged_names.map(names, names.lastIndexOf('OTEL_RESOURCE_ATTRIBUTES'))
      )
    name: attributes_at
  - expression: |-
      dyn(
        variables.merged.transformList(index, list,
          list[variables.attributes_at[index]].?value.orValue('').split(',').filter(pair, pair.trim() != ''))
      )
    name: own_attributes
  - expression: |-
      dyn(
        variables.pod_annotations.transformList(key, value,
          key.startsWith('resource.opentelemetry.io/') && key != 'resource.opentelemetry.io/service.name' && value != '',
          key.substring(size('resource.opentelemetry.io/')) + '=' + value.replace(',', '%2C'))
      )
    name: annotated_attributes
  - expression: |-
      dyn(
        dyn(['k8s.node.name=$(OTEL_RESOURCE_ATTRIBUTES_NODE_NAME)']) +
        dyn("adds-uids" in variables.settings ? ['k8s.pod.uid=$(OTEL_RESOURCE_ATTRIBUTES_POD_UID)'] : []) +
        variables.holders["common"].?args.orValue([]) +
        dyn([
          'k8s.namespace.name=' + request.namespace,
          'k8s.pod.name=$(OTEL_RESOURCE_ATTRIBUTES_POD_NAME)',
          'service.namespace=' + request.namespace
        ]) +
        variables.deployments.map(name, 'k8s.deployment.name=' + name) +
        variables.cron_jobs.map(name, 'k8s.cronjob.name=' + name) +
        variables.workloads.map(owner, 'k8s.' + owner.kind.lowerAscii() + '.name=' + owner.name) +
        variables.workloads.map(owner, "adds-uids" in variables.settings, 'k8s.' + owner.kind.lowerAscii() + '.uid=' + owner.uid)
      )
    name: pod_attributes
  - expression: |-
      dyn(
        variables.jobs.map(job, variables.labels[?'app.kubernetes.io/version'].orValue(
          [job.place.container.image.split('@')].map(parts,
            [parts[0].find(':[^:/]+$').replace(':', ''), string(parts[?1].orValue(''))].filter(part, part != '').join('@'))[0]))
      )
    name: versions
  - expression: |-
      dyn(
        variables.jobs.transformList(index, job,
          variables.pod_attributes + [
            'k8s.container.name=' + job.place.container.name,
            'service.instance.id=' + request.namespace + '.$(OTEL_RESOURCE_ATTRIBUTES_POD_NAME).' + job.place.container.name
          ] +
          (variables.versions[index] == '' ? [] : ['service.version=' + variables.versions[index]]) +
          variables.annotated_attributes)
      )
    name: attributes
  - expression: |-
      dyn(
        variables.attributes.transformList(index, pairs,
          (pairs + variables.own_attributes[index]).map(pair, pair.trim().split('=')[0]))
      )
    name: attribute_keys
  - expression: |-
      dyn(
        variables.attributes.transformList(index, pairs, pairs.transformList(number, pair,
          variables.attribute_keys[index].lastIndexOf(variables.attribute_keys[index][number]) == number, pair))
      )
    name: added_attributes
  - expression: |-
      dyn(
        variables.added_attributes.map(pairs,
          [pairs.transformMapEntry(index, pair, {size(pairs.filter(other, other < pair)): pair})]
            .map(by_rank, pairs.transformList(rank, pair, by_rank[rank]))[0])
      )
    name: sorted_attributes
  - expression: |-
      dyn(
        variables.merged.transformList(index, list, has(list[variables.attributes_at[index]].valueFrom)
          ? list[variables.attributes_at[index]]
          : dyn({
            'name': 'OTEL_RESOURCE_ATTRIBUTES',
            'value': (variables.own_attributes[index] + variables.sorted_attributes[index]).join(',')
          }))
      )
    name: attributes_variable
  - expression: |-
      dyn(
        size(variables.agents['java']) > 1
          ? ' -Dotel.javaagent.extensions=/otel-auto-instrumentation-java-{container}/extensions' : ''
      )
    name: java_extensions
  - expression: |-
      dyn(
        variables.carried.map(languages,
          [languages.map(language, variables.languages[language].extended.map(name, [name, language]))]
            .map(lists, size(lists) == 1 ? dyn(lists[0]) : dyn(lists)[?0].orValue([]) + dyn(lists)[?1].orValue([]) + dyn(lists)[?2].orValue([]) + dyn(lists)[?3].orValue([]) + dyn(lists)[?4].orValue([]) + dyn(lists)[?5].orValue([]) + dyn(lists)[?6].orValue([]) + dyn(lists)[?7].orValue([]) + dyn(lists)[?8].orValue([]) + dyn(lists)[?9].orValue([]))[0].transformMapEntry(index, pair, {pair[0]: pair[1]}))
      )
    name: extenders
  - expression: |-
      dyn(
        variables.merged.transformList(index, list,
          list.transformList(number, variable, number != variables.attributes_at[index],
            !(variable.name in variables.extenders[index]) || variables.merged_names[index].lastIndexOf(variable.name) != number
              ? variable
              : [variables.extenders[index][variable.name]].map(language,
                  [variables.languages[language].extended[variable.name]].map(rule,
                    has(variable.value) && variable.value != ''
                      ? rule.joined
                      : has(variables.jobs[index].place.container.envFrom) &&
                          list.all(other, other.name != rule.beside_env_from.name || !has(other.valueFrom))
                        ? rule.beside_env_from
                        : rule.alone
                  ).map(form, dyn({
                    'name': string(form.name),
                    'value': string(form.value
                      .replace('{extensions}', language == 'java' ? variables.java_extensions : '')
                      .replace('{container}', variables.jobs[index].place.container.name)
                      .replace('{libc}', variables.libc[language])
                      .replace('{own}', [variables.merged_names[index].lastIndexOf(form.name)]
                        .map(at, at < 0 ? '' : string(list[at].?value.orValue('')))[0]))
                  }))[0]
                )[0]
          ) + [variables.attributes_variable[index]])
      )
    name: environments
  - expression: |-
      dyn(
        variables.carried.map(languages, [languages.map(language, "config-folder-" + language in variables.settings,
          ['', '/', '/conf.d', '/conf.d/', '/' + variables.settings["config-file-" + language]]
            .map(below, variables.settings["config-folder-" + language] + below))].map(lists, size(lists) == 1 ? dyn(lists[0]) : dyn(lists)[?0].orValue([]) + dyn(lists)[?1].orValue([]) + dyn(lists)[?2].orValue([]) + dyn(lists)[?3].orValue([]) + dyn(lists)[?4].orValue([]) + dyn(lists)[?5].orValue([]) + dyn(lists)[?6].orValue([]) + dyn(lists)[?7].orValue([]) + dyn(lists)[?8].orValue([]) + dyn(lists)[?9].orValue([]))[0])
      )
    name: covered_paths
  - expression: |-
      dyn(
        variables.jobs.transformList(index, job, 'go' in job.languages
          ? variables.agents['go'][0].volumeMounts
          : job.place.container.?volumeMounts.orValue([]).filter(mount, !(mount.mountPath in variables.covered_paths[index])))
      )
    name: kept_mounts
  - expression: |-
      dyn(
        variables.jobs.transformList(index, job,
          variables.kept_mounts[index] +
          [variables.carried[index].map(language, variables.languages[language].mounts.map(mount, {
            'name': mount.name,
            'mountPath': dyn(mount.mountPath
              .replace('{container}', job.place.container.name)
              .replace('{config}', variables.settings[?("config-folder-" + language)].orValue('')))
          }))].map(lists, size(lists) == 1 ? dyn(lists[0]) : dyn(lists)[?0].orValue([]) + dyn(lists)[?1].orValue([]) + dyn(lists)[?2].orValue([]) + dyn(lists)[?3].orValue([]) + dyn(lists)[?4].orValue([]) + dyn(lists)[?5].orValue([]) + dyn(lists)[?6].orValue([]) + dyn(lists)[?7].orValue([]) + dyn(lists)[?8].orValue([]) + dyn(lists)[?9].orValue([]))[0] +
          variables.holders["common"].?volumeMounts.orValue([]).filter(mount,
            variables.kept_mounts[index].all(own, own.mountPath != mount.mountPath)))
      )
    name: mounts
  - expression: |-
      dyn(
        variables.service_names.map(name, name.findAll('[A-Za-z0-9._/-]+').join('-')).filter(name, name != '')
      )
    name: plain_service_names
  - expression: |-
      dyn(
        variables.jobs[0].place.is_init ? variables.jobs[0].place.index : size(variables.own_init_containers)
      )
    name: own_before_agents
  - expression: |-
      dyn(
        [variables.injected.filter(language, language != 'go').map(language,
          variables.agents[language].map(agent, [variables.targets[language][0].container].map(application,
            [agent.name.endsWith("otel-agent-source-container-clone")].map(is_copier, {
              'is_agent': dyn(!is_copier),
              'own_before': dyn(variables.languages[language].takes_init_containers
                ? variables.own_before_agents : size(variables.own_init_containers)),
              'inherited': application.?securityContext.orValue({}),
              'container': dyn({
                'name': dyn(agent.name.split("--")[1]),
                'image': is_copier ? application.image : agent.image,
                'imagePullPolicy': is_copier ? application.imagePullPolicy : agent.imagePullPolicy,
                'command': language == 'python'
                  ? dyn(agent.command.map(word, word.replace("{libc}", variables.libc[language]))) : agent.command,
                'resources': agent.resources,
                ?'securityContext': agent.?securityContext,
                'envFrom': is_copier ? application.?envFrom.orValue([]) : dyn([]),
                'volumeMounts': dyn((is_copier ? application.?volumeMounts.orValue([]) : [])
                  .filter(mount, mount.?mountPropagation.orValue('') != 'Bidirectional') + agent.volumeMounts),
                'env': is_copier ? dyn(application.?env.orValue([]) + variables.language_variables[language].filter(variable,
                    application.?env.orValue([]).all(own, own.name != variable.name))) : !has(agent.env) ? dyn([]) : dyn(
                  [variables.language_variables[language] + variables.common_variables + variables.addresses].map(list,
                    [list.map(variable, variable.name)].map(names,
                      variables.addresses.filter(variable, names.indexOf(variable.name) >= size(list) - size(variables.addresses)) +
                      list.transformList(index, variable,
                        names.indexOf(variable.name) == index && index < size(list) - size(variables.addresses), variable)
                    )[0])[0] +
                  [dyn({'name': "OTELSYNC_SERVICE_NAME", 'value': string(variables.plain_service_names[?0].orValue(application.name))})] +
                  agent.env)
              })
            })[0]
          )[0])
        )].map(lists, size(lists) == 1 ? dyn(lists[0]) : dyn(lists)[?0].orValue([]) + dyn(lists)[?1].orValue([]) + dyn(lists)[?2].orValue([]) + dyn(lists)[?3].orValue([]) + dyn(lists)[?4].orValue([]) + dyn(lists)[?5].orValue([]) + dyn(lists)[?6].orValue([]) + dyn(lists)[?7].orValue([]) + dyn(lists)[?8].orValue([]) + dyn(lists)[?9].orValue([]))[0]
      )
    name: new_init_containers
  - expression: |-
      dyn(
        [variables.injected.map(language, variables.agent_volumes[language])].map(lists, size(lists) == 1 ? dyn(lists[0]) : dyn(lists)[?0].orValue([]) + dyn(lists)[?1].orValue([]) + dyn(lists)[?2].orValue([]) + dyn(lists)[?3].orValue([]) + dyn(lists)[?4].orValue([]) + dyn(lists)[?5].orValue([]) + dyn(lists)[?6].orValue([]) + dyn(lists)[?7].orValue([]) + dyn(lists)[?8].orValue([]) + dyn(lists)[?9].orValue([]))[0] +
        variables.offered.volumes.filter(volume, !(volume.name in variables.volume_names) &&
          variables.holders["common"].?volumeMounts.orValue([]).exists(mount, mount.name == volume.name))
      )
    name: new_volumes
  - expression: |-
      dyn(
        '/spec/containers/' + string(size(object.spec.containers))
      )
    name: go_path
  - expression: |-
      dyn(
        variables.jobs.map(job, 'go' in job.languages ? variables.go_path : job.place.path)
      )
    name: job_paths
  - expression: |-
      dyn(
        ('go' in variables.injected ? [
          [dyn('/spec/shareProcessNamespace'), dyn(true)],
          [variables.go_path, variables.agents['go'][0]],
          [dyn(variables.go_path + '/resources'), variables.has_pod_resources ? dyn({}) : variables.agents['go'][0].resources],
          [dyn(variables.go_path + '/name'), dyn(variables.agents['go'][0].name.split("--")[1])]
        ] : []) +
        variables.job_paths.transformList(index, path, [dyn(path + '/env'), variables.environments[index]]) +
        variables.job_paths.transformList(index, path, [dyn(path + '/volumeMounts'), variables.mounts[index]])
      )
    name: edits_before_adding
  - expression: |-
      dyn(
        'go' in variables.injected && variables.agents['go'][0].securityContext.?runAsUser.orValue(-1) == 0
          && object.spec.?securityContext.runAsNonRoot.orValue(false)
          ? [[dyn(variables.go_path + '/securityContext/runAsNonRoot'), dyn(false)]] : []
      )
    name: edits_after_adding
  - expression: |-
      dyn(
        object.spec.?securityContext.orValue({})
      )
    name: pod_context
  - expression: |-
      dyn(
        variables.enforced_level != 'restricted' ? dyn({}) : dyn({
          'allowPrivilegeEscalation': dyn(false),
          'runAsNonRoot': dyn(true),
          'seccompProfile': dyn({'type': 'RuntimeDefault'})
        }.transformMap(key, value, !(key in variables.pod_context), value))
      )
    name: required_context
  - expression: |-
      dyn(
        variables.new_init_containers.map(entry, entry.container.?securityContext.orValue(entry.?inherited.orValue({})))
      )
    name: given_contexts
  - expression: |-
      dyn(
        variables.given_contexts.transformList(index, given,
          variables.required_context.transformList(key, value, !(key in given), [dyn(key), value]) +
          (variables.enforced_level == 'restricted'
            ? [[dyn('capabilities'), dyn({'drop': dyn(['ALL']), ?'add': given.?capabilities.add})]] : []) +
          (variables.new_init_containers[index].is_agent && !has(given.runAsUser) && !has(variables.pod_context.runAsUser) &&
            given.?runAsNonRoot.orValue(variables.pod_context.?runAsNonRoot.orValue(variables.enforced_level == 'restricted'))
            ? [[dyn('runAsUser'), dyn(65532)]] : []))
      )
    name: added_contexts
  - expression: |-
      dyn(
        variables.given_contexts.transformList(index, given,
          (given.transformList(key, value, variables.added_contexts[index].all(pair, pair[0] != key), [key, value]) +
            variables.added_contexts[index]).transformMapEntry(number, pair, {pair[0]: pair[1]}))
      )
    name: contexts
  - expression: |-
      dyn(
        variables.new_init_containers.transformList(index, entry, '/spec/initContainers/' + string(entry.own_before + index))
      )
    name: new_paths
  - expression: |-
      dyn(
        variables.edits_before_adding +
        (has(object.spec.initContainers) ? [] : [[dyn('/spec/initContainers'), dyn([])]]) +
        variables.new_init_containers.transformList(index, entry, [variables.new_paths[index], entry.container]) +
        (variables.has_pod_resources ? variables.new_paths.map(path, [dyn(path + '/resources'), dyn({})]) : []) +
        variables.contexts.transformList(index, context, size(context) > 0,
          [dyn(variables.new_paths[index] + '/securityContext'), context]) +
        (has(object.spec.volumes) ? [] : [[dyn('/spec/volumes'), dyn([])]]) +
        variables.new_volumes.map(volume, [dyn('/spec/volumes/-'), volume]) +
        variables.edits_after_adding
      )
    name: additions
  - expression: |-
      dyn(
        variables.injected.map(payload, [
          "otelsync/injected-" + payload,
          variables.definition + '@' + params.metadata.annotations["otelsync/revision-" + payload]
        ]) +
        variables.wanted.map(payload,
          size(variables.complaints[payload]) > 0 || "otelsync/not-injected-" + payload in variables.pod_annotations,
          ["otelsync/not-injected-" + payload, variables.complaints[payload].join('; ')])
      )
    name: annotations
  - expression: |-
      dyn(
        ([0] + variables.pod_annotations.transformList(key, value, size(key) + size(bytes(value))) +
          variables.annotations.map(pair, size(pair[0]) + size(bytes(pair[1])))).sum() > 262144
      )
    name: lacks_room
  - expression: |-
      dyn(
        size(variables.keys) == 0 || variables.is_exempt || size(variables.wanted) == 0 || variables.lacks_room ? [] :
          (has(object.metadata.annotations) ? [] : [[dyn('/metadata/annotations'), dyn({})]]) +
          variables.annotations.map(pair, [dyn('/metadata/annotations/' + pair[0].replace('/', '~1')), pair[1]]) +
          (size(variables.injected) == 0 ? [] : variables.additions)
      )
    name: edits
  - expression: |-
      dyn(
        size(variables.edits) > 0 ? variables.edits : dyn({}).nothing_to_inject
      )
    name: edits_or_error
sidecar:
  mutations:
  - jsonPatch:
      expression: "variables.edits_or_error.map(edit, JSONPatch{op: 'add', path: edit[0], value: edit[1]})"
    patchType: JSONPatch
  selector:
    matchLabels:
      otelsync/injects: sidecar
  variables:
  - expression: |-
      dyn(
        object.metadata.?annotations.orValue({})
      )
    name: pod_annotations
  - expression: |-
      dyn(
        dyn(namespaceObject).metadata.?annotations.orValue({})
      )
    name: namespace_annotations
  - expression: |-
      dyn(
        variables.pod_annotations.filter(key, key.startsWith("sidecar.opentelemetry.io/")) +
        variables.namespace_annotations.filter(key, key.startsWith("sidecar.opentelemetry.io/") && !(key in variables.pod_annotations))
      )
    name: keys
  - expression: |-
      dyn(
        variables.keys.transformMapEntry(index, key, {
          key.substring(size("sidecar.opentelemetry.io/")): [[
            variables.pod_annotations[?key].orValue(''),
            variables.namespace_annotations[?key].orValue('')
          ]].map(both,
            both[0] == '' || (both[0].lowerAscii() == 'true' && !(both[1].lowerAscii() in ['', 'false'])) ? both[1] : both[0]
          )[0]
        })
      )
    name: asks
  - expression: |-
      dyn(
        request.namespace.startsWith('kube-') || 'kubernetes.io/config.mirror' in variables.pod_annotations
      )
    name: is_exempt
  - expression: |-
      dyn(
        params.metadata.namespace + '/' + params.metadata.annotations["otelsync/definition"]
      )
    name: definition
  - expression: |-
      dyn(
        params.metadata.namespace == request.namespace
      )
    name: is_at_home
  - expression: |-
      dyn(
        variables.asks.filter(key,
          variables.asks[key].lowerAscii() == 'true'
            ? variables.is_at_home && params.metadata.annotations["otelsync/only"] == 'true'
            : variables.asks[key].lowerAscii() != 'false' &&
              variables.definition in [variables.asks[key], dyn(request.namespace + '/' + variables.asks[key])])
      )
    name: asks_for_this
  - expression: |-
      dyn(
        params.template.metadata.annotations
      )
    name: settings
  - expression: |-
      dyn(
        params.template.spec
      )
    name: offered
  - expression: |-
      dyn(
        object.spec.?initContainers.orValue([])
      )
    name: own_init_containers
  - expression: |-
      dyn(
        variables.own_init_containers + object.spec.containers
      )
    name: own_containers
  - expression: |-
      dyn(
        variables.own_containers.map(container, container.name)
      )
    name: container_names
  - expression: |-
      dyn(
        object.spec.?volumes.orValue([]).map(volume, volume.name)
      )
    name: volume_names
  - expression: |-
      dyn(
        dyn(namespaceObject).metadata.?labels[?'pod-security.kubernetes.io/enforce'].orValue('privileged')
      )
    name: enforced_level
  - expression: |-
      dyn(
        {'restricted': ['baseline', 'privileged'], 'baseline': ['privileged']}[?variables.enforced_level].orValue([])
      )
    name: refused_levels
  - expression: |-
      dyn(
        'Pod Security would refuse the pod with it, as the namespace enforces `' + variables.enforced_level + '`'
      )
    name: refusal_by_pod_security
  - expression: |-
      dyn(
        object.spec.?os.name.orValue('') == 'windows' ||
        object.spec.?nodeSelector[?'kubernetes.io/os'].orValue('') == 'windows'
      )
    name: is_for_windows
  - expression: |-
      dyn(
        size(object.spec.?resources.orValue({})) > 0
      )
    name: has_pod_resources
  - expression: |-
      dyn(
        252 - size(object.metadata.?name.orValue(''))
      )
    name: longest_claim_volume
  - expression: |-
      dyn(
        object.metadata.?ownerReferences.orValue([])
      )
    name: owners
  - expression: |-
      dyn(
        ['-' + object.metadata.?labels[?'pod-template-hash'].orValue('/')].map(suffix,
          variables.owners.map(owner, owner.kind == 'ReplicaSet' && owner.name.endsWith(suffix),
            owner.name.substring(0, size(owner.name) - size(suffix)))
        )[0]
      )
    name: deployments
  - expression: |-
      dyn(
        {"name": dyn("OTEL_RESOURCE_ATTRIBUTES_POD_NAME"), "valueFrom": dyn({"fieldRef": dyn({"fieldPath": dyn("metadata.name")})})}
      )
    name: pod_name
  - expression: |-
      dyn(
        {"name": dyn("OTEL_RESOURCE_ATTRIBUTES_POD_UID"), "valueFrom": dyn({"fieldRef": dyn({"fieldPath": dyn("metadata.uid")})})}
      )
    name: pod_uid
  - expression: |-
      dyn(
        {"name": dyn("OTEL_RESOURCE_ATTRIBUTES_NODE_NAME"), "valueFrom": dyn({"fieldRef": dyn({"fieldPath": dyn("spec.nodeName")})})}
      )
    name: node_name
  - expression: |-
      dyn(
        'inject' in variables.asks_for_this && !("otelsync/injected-" + 'sidecar' in variables.pod_annotations) ? ['sidecar'] : []
      )
    name: wanted
  - expression: |-
      dyn(
        variables.offered.containers[0]
      )
    name: collector
  - expression: |-
      dyn(
        variables.offered.?initContainers.orValue([]) + variables.offered.containers
      )
    name: brought
  - expression: |-
      dyn(
        variables.settings["borrowed-volumes"].split(',').filter(name, name != '')
      )
    name: borrowed_volumes
  - expression: |-
      dyn(
        variables.offered.?volumes.orValue([]).filter(volume, !(volume.name in variables.borrowed_volumes))
      )
    name: brought_volumes
  - expression: |-
      dyn(
        {'sidecar':
          (variables.is_for_windows ? ['the pod runs on Windows'] : []) +
          variables.brought.map(container, container.name in variables.container_names,
            'the pod has a container named ' + container.name + ' already') +
          variables.brought_volumes.map(volume, volume.name in variables.volume_names,
            'the pod has a volume named ' + volume.name + ' already') +
          variables.brought_volumes.map(volume, has(volume.ephemeral) && size(volume.name) > variables.longest_claim_volume,
            'the name of the pod is too long for that of a claim') +
          variables.borrowed_volumes.map(name, !(name in variables.volume_names),
            'the sidecar mounts the volume ' + name + ', which the pod lacks') +
          variables.collector.?ports.orValue([]).map(port,
            variables.own_containers.exists(container, container.?ports.orValue([]).exists(own,
              own.protocol == port.protocol &&
              (own.containerPort == port.containerPort || own.?hostPort.orValue(0) == port.?hostPort.orValue(-1)))),
            'the pod uses port ' + string(port.containerPort) + ' itself') +
          (variables.settings["level-" + 'sidecar'] in variables.refused_levels
            ? [string(variables.refusal_by_pod_security)] : [])
        }
      )
    name: obstacles
  - expression: |-
      dyn(
        variables.obstacles
      )
    name: complaints
  - expression: |-
      dyn(
        variables.wanted.filter(payload, size(variables.obstacles[payload]) == 0)
      )
    name: injected
  - expression: |-
      dyn(
        dyn(variables.deployments.map(name, 'k8s.deployment.name=' + name)) + dyn([
          'k8s.namespace.name=' + request.namespace,
          'k8s.node.name=$(OTEL_RESOURCE_ATTRIBUTES_NODE_NAME)',
          'k8s.pod.name=$(OTEL_RESOURCE_ATTRIBUTES_POD_NAME)',
          'k8s.pod.uid=$(OTEL_RESOURCE_ATTRIBUTES_POD_UID)'
        ]) + variables.owners.map(owner, owner.kind == 'ReplicaSet',
          'k8s.replicaset.name=' + owner.name + ',k8s.replicaset.uid=' + owner.uid)
      )
    name: attributes
  - expression: |-
      dyn(
        [variables.collector.env.map(variable, variable.name)].map(names,
          'OTEL_RESOURCE_ATTRIBUTES' in names ? [] : [
            variables.pod_name,
            variables.pod_uid,
            variables.node_name,
            dyn({'name': 'OTEL_RESOURCE_ATTRIBUTES', 'value': variables.attributes.join(',')})
          ].filter(variable, !(variable.name in names))
        )[0]
      )
    name: collector_variables
  - expression: |-
      dyn(
        variables.brought.map(container,
          {'container': container, 'is_agent': dyn(false), 'own_before': dyn(size(variables.own_init_containers))})
      )
    name: new_init_containers
  - expression: |-
      dyn(
        variables.brought_volumes
      )
    name: new_volumes
  - expression: |-
      dyn(
        '/spec/initContainers/' + string(size(variables.own_init_containers) + size(variables.brought) - 1)
      )
    name: collector_path
  - expression: |-
      dyn(
        [object.spec.?imagePullSecrets.orValue([])].map(own,
          own + variables.offered.?imagePullSecrets.orValue([]).filter(secret, !(secret in own)))[0]
      )
    name: pull_secrets
  - expression: |-
      dyn(
        (has(object.metadata.labels) ? [] : [[dyn('/metadata/labels'), dyn({})]]) +
        [[dyn('/metadata/labels/' + "sidecar.opentelemetry.io/injected".replace('/', '~1')), variables.settings["label"]]] +
        (size(variables.pull_secrets) == 0 ? [] : [[dyn('/spec/imagePullSecrets'), variables.pull_secrets]])
      )
    name: edits_before_adding
  - expression: |-
      dyn(
        [
          [dyn(variables.collector_path + '/restartPolicy'), dyn('Always')],
          [dyn(variables.collector_path + '/env'), dyn(variables.collector.env + variables.collector_variables)]
        ]
      )
    name: edits_after_adding
  - expression: |-
      dyn(
        object.spec.?securityContext.orValue({})
      )
    name: pod_context
  - expression: |-
      dyn(
        variables.enforced_level != 'restricted' ? dyn({}) : dyn({
          'allowPrivilegeEscalation': dyn(false),
          'runAsNonRoot': dyn(true),
          'seccompProfile': dyn({'type': 'RuntimeDefault'})
        }.transformMap(key, value, !(key in variables.pod_context), value))
      )
    name: required_context
  - expression: |-
      dyn(
        variables.new_init_containers.map(entry, entry.container.?securityContext.orValue(entry.?inherited.orValue({})))
      )
    name: given_contexts
  - expression: |-
      dyn(
        variables.given_contexts.transformList(index, given,
          variables.required_context.transformList(key, value, !(key in given), [dyn(key), value]) +
          (variables.enforced_level == 'restricted'
            ? [[dyn('capabilities'), dyn({'drop': dyn(['ALL']), ?'add': given.?capabilities.add})]] : []) +
          (variables.new_init_containers[index].is_agent && !has(given.runAsUser) && !has(variables.pod_context.runAsUser) &&
            given.?runAsNonRoot.orValue(variables.pod_context.?runAsNonRoot.orValue(variables.enforced_level == 'restricted'))
            ? [[dyn('runAsUser'), dyn(65532)]] : []))
      )
    name: added_contexts
  - expression: |-
      dyn(
        variables.given_contexts.transformList(index, given,
          (given.transformList(key, value, variables.added_contexts[index].all(pair, pair[0] != key), [key, value]) +
            variables.added_contexts[index]).transformMapEntry(number, pair, {pair[0]: pair[1]}))
      )
    name: contexts
  - expression: |-
      dyn(
        variables.new_init_containers.transformList(index, entry, '/spec/initContainers/' + string(entry.own_before + index))
      )
    name: new_paths
  - expression: |-
      dyn(
        variables.edits_before_adding +
        (has(object.spec.initContainers) ? [] : [[dyn('/spec/initContainers'), dyn([])]]) +
        variables.new_init_containers.transformList(index, entry, [variables.new_paths[index], entry.container]) +
        (variables.has_pod_resources ? variables.new_paths.map(path, [dyn(path + '/resources'), dyn({})]) : []) +
        variables.contexts.transformList(index, context, size(context) > 0,
          [dyn(variables.new_paths[index] + '/securityContext'), context]) +
        (has(object.spec.volumes) ? [] : [[dyn('/spec/volumes'), dyn([])]]) +
        variables.new_volumes.map(volume, [dyn('/spec/volumes/-'), volume]) +
        variables.edits_after_adding
      )
    name: additions
  - expression: |-
      dyn(
        variables.injected.map(payload, [
          "otelsync/injected-" + payload,
          variables.definition + '@' + params.metadata.annotations["otelsync/revision-" + payload]
        ]) +
        variables.wanted.map(payload,
          size(variables.complaints[payload]) > 0 || "otelsync/not-injected-" + payload in variables.pod_annotations,
          ["otelsync/not-injected-" + payload, variables.complaints[payload].join('; ')])
      )
    name: annotations
  - expression: |-
      dyn(
        ([0] + variables.pod_annotations.transformList(key, value, size(key) + size(bytes(value))) +
          variables.annotations.map(pair, size(pair[0]) + size(bytes(pair[1])))).sum() > 262144
      )
    name: lacks_room
  - expression: |-
      dyn(
        size(variables.keys) == 0 || variables.is_exempt || size(variables.wanted) == 0 || variables.lacks_room ? [] :
          (has(object.metadata.annotations) ? [] : [[dyn('/metadata/annotations'), dyn({})]]) +
          variables.annotations.map(pair, [dyn('/metadata/annotations/' + pair[0].replace('/', '~1')), pair[1]]) +
          (size(variables.injected) == 0 ? [] : variables.additions)
      )
    name: edits
  - expression: |-
      dyn(
        size(variables.edits) > 0 ? variables.edits : dyn({}).nothing_to_inject
      )
    name: edits_or_error
