{{/* From values to kafspan's own settings. */}}

{{- define "kafspan.check" -}}
{{- with .Values }}
{{- if not .clusters }}
{{- fail "No Kafka is named. Set clusters.NAME.brokers, such as clusters.main.brokers=kafka:9092." }}
{{- end }}
{{- if not (or .callers .noAuth) }}
{{- fail "There are no callers, so whoever reaches the Service could read every topic. Add `callers`, or set noAuth=true to choose that." }}
{{- end }}
{{- if and .callers .noAuth }}
{{- fail "Both `callers` and noAuth are set. Remove one." }}
{{- end }}
{{- if and (gt (include "kafspan.mostReplicas" $ | int) 1) (not .stateTopic) }}
{{- fail "Several replicas need a state topic, or a job would exist only on the one that made it. Set stateTopic, such as stateTopic=_kafspan_jobs." }}
{{- end }}
{{- end }}
{{- end }}

{{- define "kafspan.config" -}}
{{- $config := deepCopy .Values.settings -}}
{{- $tables := list $config -}}
{{- $_ := set $config "clusters" (deepCopy .Values.clusters) -}}
{{- range $config.clusters }}{{ $tables = append $tables (.kafka | default dict) }}{{ end -}}
{{- /* Helm holds numbers as floats, and would write 1000000 as 1e+06. */ -}}
{{- range $table := $tables -}}
{{- range $name, $value := $table -}}
{{- if kindIs "float64" $value }}{{ $_ = set $table $name (int64 $value) }}{{ end -}}
{{- end -}}
{{- end -}}
{{- range $caller := deepCopy .Values.callers -}}
{{- with .token }}{{ $_ = set $caller "token" (printf "${file:/etc/kafspan/secrets/%s/%s}" .secret .key) }}{{ end -}}
{{- $_ = set $config "callers" (append ($config.callers | default list) $caller) -}}
{{- end -}}
{{- with .Values.schemas }}{{ $_ = set $config "schemas" . }}{{ end -}}
{{ toToml $config | trim }}
{{- end }}

{{- define "kafspan.arguments" -}}
{{- with .Values -}}
- serve
- --config=/etc/kafspan/config/kafspan.toml
- --listen=0.0.0.0:8080
- --max-reads={{ int .maxReads }}
- --max-follows={{ int .maxFollows }}
- --broker-timeout={{ .brokerTimeout }}
- --client-timeout={{ .clientTimeout }}
- --shutdown-delay={{ int .shutdown.delaySeconds }}s
- --drain-timeout={{ int .shutdown.drainSeconds }}s
{{- if not .writes }}
- --read-only
{{- end }}
{{- if .noAuth }}
- --no-auth
{{- end }}
{{- with .stateTopic }}
- --state-topic={{ . }}
{{- end }}
{{- if .history.enabled }}
- --history={{ .history.keep }}
- --history-topic={{ .history.topic }}
- --history-every={{ .history.every }}
{{- end }}
{{- with .keyFile }}
- --key-file=/etc/kafspan/secrets/{{ .secret }}/{{ .key }}
{{- end }}
{{- end }}
{{- end }}

{{/* The Secrets to mount, as a JSON list. */}}
{{- define "kafspan.secrets" -}}
{{- $names := .Values.secretFiles -}}
{{- range .Values.callers }}{{ with .token }}{{ $names = append $names .secret }}{{ end }}{{ end -}}
{{- with .Values.keyFile }}{{ $names = append $names .secret }}{{ end -}}
{{ uniq $names | toJson }}
{{- end }}

{{/* The request covers a quarter of the streams: most of the time, most slots are idle. */}}
{{- define "kafspan.resources" -}}
{{- with .Values -}}
{{- $streams := add (mul .maxReads .memory.perRead) (mul .maxFollows .memory.perFollow) -}}
{{- $limit := dict "memory" (printf "%dMi" (add .memory.base $streams)) -}}
{{- $request := dict "memory" (printf "%dMi" (add .memory.base (div $streams 4))) -}}
{{- /* Given only a limit, Kubernetes requests as much; a derived request might exceed it. */ -}}
{{- if (.resources.limits).memory }}{{ $request = dict }}{{ end -}}
{{ mergeOverwrite (dict "limits" $limit "requests" $request) .resources | toYaml }}
{{- end }}
{{- end }}
