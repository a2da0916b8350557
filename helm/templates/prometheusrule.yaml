{{- with .Values.alerts }}
{{- if .enabled }}
{{- $name := include "kafspan.fullname" $ }}
{{- /* The labels that the ServiceMonitor gives every sample. */}}
{{- $ours := printf "namespace=%q,job=%q" $.Release.Namespace $name }}
{{- $watched := printf "%s,consumergroup=~%q" $ours .groups }}
{{- /* Every replica reports the same lag, so each rule first takes the maximum over the replicas. */}}
{{- $perTopic := "by (namespace, job, cluster, consumergroup, topic)" }}
{{- $perPartition := "by (namespace, job, cluster, consumergroup, topic, partition)" }}
{{- $earlier := printf "offset %dm" (int .stalledMinutes) }}
{{- $group := "{{ $labels.consumergroup }}" }}
{{- $topic := "{{ $labels.topic }}" }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "kafspan.metadata" (list $ .) }}
spec:
  groups:
    - name: consumer-groups
      rules:
        - alert: ConsumerGroupStalled
          # A lag of transaction markers alone has a time lag of 0, and is no stall.
          expr: |
            max {{ $perPartition }} (kafka_consumergroup_current_offset{ {{- $watched -}} })
              == max {{ $perPartition }} (kafka_consumergroup_current_offset{ {{- $watched -}} } {{ $earlier }})
            and max {{ $perPartition }} (kafka_consumergroup_lag{ {{- $watched -}} } {{ $earlier }}) > 0
            unless max {{ $perPartition }} (kafspan_time_lag_seconds{ {{- $watched -}} } {{ $earlier }}) == 0
          for: 1m
          labels: {severity: warning}
          annotations:
            summary: "{{ $group }} is stuck on partition {{ "{{ $labels.partition }}" }} of {{ $topic }}"
            description: Its commit has stood still for {{ int .stalledMinutes }} minutes while records waited. kafspan's dashboard shows the record.
        - alert: ConsumerGroupLate
          expr: max {{ $perTopic }} (kafspan_time_lag_seconds{ {{- $watched -}} }) > {{ int .maxTimeLagSeconds }}
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: "{{ $group }} is {{ "{{ $value | humanizeDuration }}" }} behind on {{ $topic }}"
        - alert: ConsumerGroupLagHigh
          expr: |
            sum {{ $perTopic }} (
              max {{ $perPartition }} (kafka_consumergroup_lag{ {{- $watched -}} })
            ) > {{ int64 .maxLag }}
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: "{{ $group }} is {{ "{{ $value | humanize }}" }} offsets behind on {{ $topic }}"
        - alert: ConsumerGroupLosingRecords
          expr: |
            sum {{ $perTopic }} (
              max {{ $perPartition }} (kafspan_expired_offsets{ {{- $watched -}} })
            ) > 0
          labels: {severity: critical}
          annotations:
            summary: "Retention removed {{ "{{ $value | humanize }}" }} offsets of {{ $topic }} before {{ $group }} read them"
    # Without a sample no lag alert can fire, so these watch the watcher.
    - name: kafspan
      rules:
        - alert: KafspanDown
          expr: absent(kafspan_sweep_up{ {{- $ours -}} })
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: No replica of kafspan can be scraped, so lag is not being watched
        - alert: KafspanCannotReachKafka
          expr: max by (namespace, job, cluster) (kafspan_sweep_up{ {{- $ours -}} }) == 0
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: No replica of kafspan gets an answer from Kafka, so lag is not being watched
        - alert: KafspanLagIncomplete
          expr: min by (namespace, job, cluster) (kafspan_sweep_failures{ {{- $ours -}} }) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Some partitions or groups cannot be asked, so their lag is not being watched
        - alert: KafspanRefusingReads
          expr: sum by (namespace, job) (rate(kafspan_errors_total{ {{- $ours -}} ,code="too_many_reads"}[5m])) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: kafspan's stream slots are full. Add replicas, or raise maxReads or maxFollows
{{- end }}
{{- end }}
