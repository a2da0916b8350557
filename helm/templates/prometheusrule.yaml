{{- with .Values.alerts }}
{{- if .enabled }}
{{- $name := include "kafspan.fullname" $ }}
{{- /* The labels that the ServiceMonitor gives every sample. */}}
{{- $ours := printf "namespace=%q,job=%q" $.Release.Namespace $name }}
{{- $watched := printf "%s,consumergroup=~%q" $ours .groups }}
{{- /* Every replica reports the same lag, so each rule first takes the maximum over the replicas. */}}
{{- $perTopic := "by (namespace, job, cluster, consumergroup, topic)" }}
{{- $perPartition := "by (namespace, job, cluster, consumergroup, topic, partition)" }}
{{- $onPartition := "on (namespace, job, cluster, consumergroup, topic, partition)" }}
{{- $perCause := "by (namespace, job, cluster, consumergroup, topic, partition, cause)" }}
{{- $earlier := printf "offset %dm" (int .stalledMinutes) }}
{{- $commit := printf "kafka_consumergroup_current_offset{%s}" $watched }}
{{- /* By Prometheus's own past, which outlasts any pod. A lag of markers alone has a time lag of 0, and is no stall. */}}
{{- $stands := printf "max %[1]s (%[2]s) == max %[1]s (%[2]s %[3]s) and max %[1]s (kafka_consumergroup_lag{%[4]s} %[3]s) > 0 unless max %[1]s (kafspan_time_lag_seconds{%[4]s} %[3]s) == 0" $perPartition $commit $earlier $watched }}
{{- $dropped := printf "%s kafspan_lag_cause{%s,cause=\"unsubscribed\"}" $onPartition $watched }}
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
          # A commit that stands within the group's rhythm has no cause. Without Read on the topic none can be told.
          expr: |
            max {{ $perCause }} (max_over_time(kafspan_lag_cause{ {{- $watched -}} ,cause!="ahead"}[2m]))
              and {{ $onPartition }} (
                ({{ $stands }})
                or max {{ $perPartition }} (kafspan_stalled_seconds{ {{- $watched -}} }) > {{ mul .stalledMinutes 60 }}
                  unless {{ $onPartition }} {{ $commit }}
              )
            or {{ $onPartition }} (({{ $stands }}) unless {{ $onPartition }} kafspan_time_lag_seconds{ {{- $watched -}} })
          for: 1m
          labels: {severity: warning}
          annotations:
            summary: "{{ $group }} is stuck on partition {{ "{{ $labels.partition }}" }} of {{ $topic }}"
            description: >-
              Its commit has stood still for {{ int .stalledMinutes }} minutes while records waited.
              {{ `{{ if eq $labels.cause "no_members" }}The group has no members. Start its consumers.` }}
              {{ `{{- else if eq $labels.cause "open_transaction" }}An open transaction holds them back. The group's lag names its producer.` }}
              {{ `{{- else if eq $labels.cause "unsubscribed" }}No member subscribes to the topic. Subscribe again, or remove its commits.` }}
              {{ `{{- else if eq $labels.cause "rebalancing" }}The group is rebalancing. Look for members that restart or poll too seldom.` }}
              {{ `{{- else if eq $labels.cause "never_committed" }}Its member has never committed. Check that it commits.` }}
              {{ `{{- else }}kafspan's dashboard shows the record.{{ end }}` }}
        - alert: ConsumerGroupAhead
          expr: max {{ $perPartition }} (kafspan_lag_cause{ {{- $watched -}} ,cause="ahead"})
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: "{{ $group }} has a commit past the end of {{ $topic }}, so its lag is not known. Reset it"
        - alert: ConsumerGroupLate
          expr: max {{ $perTopic }} (kafspan_time_lag_seconds{ {{- $watched -}} } unless {{ $dropped }}) > {{ int .maxTimeLagSeconds }}
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: "{{ $group }} is {{ "{{ $value | humanizeDuration }}" }} behind on {{ $topic }}"
        - alert: ConsumerGroupLagHigh
          expr: |
            sum {{ $perTopic }} (
              max {{ $perPartition }} (kafka_consumergroup_lag{ {{- $watched -}} } unless {{ $dropped }})
            ) > {{ int64 .maxLag }}
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: "{{ $group }} is {{ "{{ $value | humanize }}" }} offsets behind on {{ $topic }}"
        - alert: ConsumerGroupAboutToLoseRecords
          # When probes are short, a partition is not measured at every scrape. On a topic that keeps records only
          # briefly, the record must also have used up half of its time.
          expr: |
            min {{ $perTopic }} (
              last_over_time(kafspan_expires_in_seconds{ {{- $watched -}} }[30m]) < {{ int .minExpiresInSeconds }}
                < last_over_time(kafspan_time_lag_seconds{ {{- $watched -}} }[30m])
              and kafka_consumergroup_lag{ {{- $watched -}} }
              unless {{ $dropped }}
            )
          for: 1m
          labels: {severity: critical}
          annotations:
            summary: "In {{ "{{ $value | humanizeDuration }}" }}, retention may remove records of {{ $topic }} that {{ $group }} has not read"
            description: Raise the topic's retention.ms, or help the group to catch up.
        - alert: ConsumerGroupLosingRecords
          expr: |
            sum {{ $perTopic }} (
              max {{ $perPartition }} (kafspan_expired_offsets{ {{- $watched -}} } unless {{ $dropped }})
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
        - alert: KafspanCannotSeeRetention
          expr: count by (namespace, job, cluster) (kafspan_retention_unknown{ {{- $ours -}} }) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: No alert can fire before retention removes unread records. Grant kafspan's account DescribeConfigs on the topics
        - alert: KafspanNotRecording
          expr: max by (namespace, job, cluster) (kafspan_recorder_up{ {{- $ours -}} }) == 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: No replica of kafspan can record groups' history. Its log says why
        - alert: KafspanRefusingReads
          expr: sum by (namespace, job) (rate(kafspan_errors_total{ {{- $ours -}} ,code="too_many_reads"}[5m])) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: kafspan's stream slots are full. Add replicas, or raise maxReads or maxFollows
{{- end }}
{{- end }}
