# For `promtool test rules`, on the chart's rules with their default thresholds.
rule_files: [rules.yaml]
evaluation_interval: 1m

tests:
  # A stall is found although the pod that first saw it has been replaced, and no record may be read.
  - interval: 1m
    input_series:
      - series: kafka_consumergroup_current_offset{namespace="test",job="kafspan",pod="old",consumergroup="stuck",topic="orders",partition="0"}
        values: 7+0x5 stale
      - series: kafka_consumergroup_lag{namespace="test",job="kafspan",pod="old",consumergroup="stuck",topic="orders",partition="0"}
        values: 3+1x5 stale
      - series: kafka_consumergroup_current_offset{namespace="test",job="kafspan",pod="new",consumergroup="stuck",topic="orders",partition="0"}
        values: _ _ _ _ _ 7+0x20
      - series: kafka_consumergroup_lag{namespace="test",job="kafspan",pod="new",consumergroup="stuck",topic="orders",partition="0"}
        values: _ _ _ _ _ 8+1x20
    alert_rule_test:
      - eval_time: 9m
        alertname: ConsumerGroupStalled
        exp_alerts: []
      - eval_time: 12m
        alertname: ConsumerGroupStalled
        exp_alerts:
          - exp_labels: {namespace: test, job: kafspan, consumergroup: stuck, topic: orders, partition: "0", severity: warning}
            exp_annotations:
              summary: stuck is stuck on partition 0 of orders
              description: Its commit has stood still for 10 minutes while records waited. kafspan's dashboard shows the record.

  # A stall names its cause and mend. A job within its rhythm has none, and a dropped topic sets off no other alert.
  - interval: 1m
    input_series:
      - series: kafka_consumergroup_current_offset{namespace="test",job="kafspan",pod="a",consumergroup="held",topic="orders",partition="0"}
        values: 7+0x20
      - series: kafka_consumergroup_lag{namespace="test",job="kafspan",pod="a",consumergroup="held",topic="orders",partition="0"}
        values: 5+0x20
      - series: kafspan_time_lag_seconds{namespace="test",job="kafspan",pod="a",consumergroup="held",topic="orders",partition="0"}
        values: 60+0x20
      - series: kafspan_lag_cause{namespace="test",job="kafspan",pod="a",consumergroup="held",topic="orders",partition="0",cause="open_transaction"}
        values: 1+0x20
      - series: kafka_consumergroup_current_offset{namespace="test",job="kafspan",pod="a",consumergroup="dropped",topic="orders",partition="0"}
        values: 7+0x20
      - series: kafka_consumergroup_lag{namespace="test",job="kafspan",pod="a",consumergroup="dropped",topic="orders",partition="0"}
        values: 5+0x20
      - series: kafspan_time_lag_seconds{namespace="test",job="kafspan",pod="a",consumergroup="dropped",topic="orders",partition="0"}
        values: 9000+0x20
      - series: kafspan_expires_in_seconds{namespace="test",job="kafspan",pod="a",consumergroup="dropped",topic="orders",partition="0"}
        values: 0+0x20
      - series: kafspan_expired_offsets{namespace="test",job="kafspan",pod="a",consumergroup="dropped",topic="orders",partition="0"}
        values: 5+0x20
      - series: kafspan_lag_cause{namespace="test",job="kafspan",pod="a",consumergroup="dropped",topic="orders",partition="0",cause="unsubscribed"}
        values: 1+0x20
      - series: kafka_consumergroup_current_offset{namespace="test",job="kafspan",pod="a",consumergroup="checkpoints",topic="orders",partition="0"}
        values: 7+0x20
      - series: kafka_consumergroup_lag{namespace="test",job="kafspan",pod="a",consumergroup="checkpoints",topic="orders",partition="0"}
        values: 5+0x20
      - series: kafspan_time_lag_seconds{namespace="test",job="kafspan",pod="a",consumergroup="checkpoints",topic="orders",partition="0"}
        values: 60+0x20
      - series: kafspan_stalled_seconds{namespace="test",job="kafspan",pod="a",consumergroup="silent",topic="orders",partition="0"}
        values: 30+60x20
      - series: kafspan_lag_cause{namespace="test",job="kafspan",pod="a",consumergroup="silent",topic="orders",partition="0",cause="never_committed"}
        values: 1+0x20
      - series: kafspan_lag_cause{namespace="test",job="kafspan",pod="a",consumergroup="ahead",topic="orders",partition="0",cause="ahead"}
        values: 1+0x20
    alert_rule_test:
      - eval_time: 9m
        alertname: ConsumerGroupStalled
        exp_alerts: []
      - eval_time: 12m
        alertname: ConsumerGroupStalled
        exp_alerts:
          - exp_labels: {namespace: test, job: kafspan, consumergroup: held, topic: orders, partition: "0", cause: open_transaction, severity: warning}
            exp_annotations:
              summary: held is stuck on partition 0 of orders
              description: Its commit has stood still for 10 minutes while records waited. An open transaction holds them back. The group's lag names its producer.
          - exp_labels: {namespace: test, job: kafspan, consumergroup: dropped, topic: orders, partition: "0", cause: unsubscribed, severity: warning}
            exp_annotations:
              summary: dropped is stuck on partition 0 of orders
              description: Its commit has stood still for 10 minutes while records waited. No member subscribes to the topic. Subscribe again, or remove its commits.
          - exp_labels: {namespace: test, job: kafspan, consumergroup: silent, topic: orders, partition: "0", cause: never_committed, severity: warning}
            exp_annotations:
              summary: silent is stuck on partition 0 of orders
              description: Its commit has stood still for 10 minutes while records waited. Its member has never committed. Check that it commits.
      - eval_time: 6m
        alertname: ConsumerGroupAhead
        exp_alerts:
          - exp_labels: {namespace: test, job: kafspan, consumergroup: ahead, topic: orders, partition: "0", severity: warning}
            exp_annotations:
              summary: ahead has a commit past the end of orders, so its lag is not known. Reset it
      - eval_time: 12m
        alertname: ConsumerGroupLate
        exp_alerts: []
      - eval_time: 12m
        alertname: ConsumerGroupAboutToLoseRecords
        exp_alerts: []
      - eval_time: 12m
        alertname: ConsumerGroupLosingRecords
        exp_alerts: []

  # Expiry is foreseen from a partition that is measured only now and then, until it has drained. A short retention
  # alone is no cause for alarm.
  - interval: 1m
    input_series:
      - series: kafka_consumergroup_lag{namespace="test",job="kafspan",pod="a",consumergroup="late",topic="orders",partition="0"}
        values: 5+0x14 0+0x5
      - series: kafspan_expires_in_seconds{namespace="test",job="kafspan",pod="a",consumergroup="late",topic="orders",partition="0"}
        values: 22000 stale _ _ _ 7200 stale
      - series: kafspan_time_lag_seconds{namespace="test",job="kafspan",pod="a",consumergroup="late",topic="orders",partition="0"}
        values: 500000 stale _ _ _ 514800 stale _x8 0+0x5
      - series: kafka_consumergroup_lag{namespace="test",job="kafspan",pod="a",consumergroup="brief",topic="orders",partition="0"}
        values: 5+0x20
      - series: kafspan_expires_in_seconds{namespace="test",job="kafspan",pod="a",consumergroup="brief",topic="orders",partition="0"}
        values: 3590+0x20
      - series: kafspan_time_lag_seconds{namespace="test",job="kafspan",pod="a",consumergroup="brief",topic="orders",partition="0"}
        values: 10+0x20
      - series: kafspan_retention_unknown{namespace="test",job="kafspan",pod="a",topic="secrets"}
        values: 1+0x20
    alert_rule_test:
      - eval_time: 4m
        alertname: ConsumerGroupAboutToLoseRecords
        exp_alerts: []
      - eval_time: 14m
        alertname: ConsumerGroupAboutToLoseRecords
        exp_alerts:
          - exp_labels: {namespace: test, job: kafspan, consumergroup: late, topic: orders, severity: critical}
            exp_annotations:
              summary: In 2h 0m 0s, retention may remove records of orders that late has not read
              description: Raise the topic's retention.ms, or help the group to catch up.
      - eval_time: 16m
        alertname: ConsumerGroupAboutToLoseRecords
        exp_alerts: []
      - eval_time: 16m
        alertname: KafspanCannotSeeRetention
        exp_alerts:
          - exp_labels: {namespace: test, job: kafspan, severity: warning}
            exp_annotations:
              summary: No alert can fire before retention removes unread records. Grant kafspan's account DescribeConfigs on the topics

  # No stalls: a slow group, an idle topic, and a tail of markers until a record comes.
  - interval: 1m
    input_series:
      - series: kafka_consumergroup_current_offset{namespace="test",job="kafspan",pod="a",consumergroup="slow",topic="orders",partition="0"}
        values: 7+1x20
      - series: kafka_consumergroup_lag{namespace="test",job="kafspan",pod="a",consumergroup="slow",topic="orders",partition="0"}
        values: 50+0x20
      - series: kafka_consumergroup_current_offset{namespace="test",job="kafspan",pod="a",consumergroup="idle",topic="orders",partition="0"}
        values: 7+0x20
      - series: kafka_consumergroup_lag{namespace="test",job="kafspan",pod="a",consumergroup="idle",topic="orders",partition="0"}
        values: 0+0x20
      - series: kafka_consumergroup_current_offset{namespace="test",job="kafspan",pod="a",consumergroup="markers",topic="orders",partition="0"}
        values: 7+0x20
      - series: kafka_consumergroup_lag{namespace="test",job="kafspan",pod="a",consumergroup="markers",topic="orders",partition="0"}
        values: 1+0x20
      - series: kafspan_time_lag_seconds{namespace="test",job="kafspan",pod="a",consumergroup="markers",topic="orders",partition="0"}
        values: 0+0x15 60+60x4
    alert_rule_test:
      - eval_time: 20m
        alertname: ConsumerGroupStalled
        exp_alerts: []

  # Two replicas make one alert, and do not add up: 60,000 and 10 minutes are within the limits.
  - interval: 1m
    input_series:
      - series: kafka_consumergroup_lag{namespace="test",job="kafspan",pod="a",consumergroup="fine",topic="orders",partition="0"}
        values: 60000+0x20
      - series: kafspan_time_lag_seconds{namespace="test",job="kafspan",pod="a",consumergroup="fine",topic="orders",partition="0"}
        values: 600+0x20
      - series: kafka_consumergroup_lag{namespace="test",job="kafspan",pod="a",consumergroup="behind",topic="orders",partition="0"}
        values: 60000+0x20
      - series: kafka_consumergroup_lag{namespace="test",job="kafspan",pod="a",consumergroup="behind",topic="orders",partition="1"}
        values: 60000+0x20
      - series: kafspan_time_lag_seconds{namespace="test",job="kafspan",pod="a",consumergroup="behind",topic="orders",partition="0"}
        values: 1200+0x20
      - series: kafspan_expired_offsets{namespace="test",job="kafspan",pod="a",consumergroup="fine",topic="orders",partition="0"}
        values: 0+0x20
      - series: kafspan_expired_offsets{namespace="test",job="kafspan",pod="a",consumergroup="behind",topic="orders",partition="0"}
        values: 5+0x20
      - series: kafka_consumergroup_lag{namespace="test",job="kafspan",pod="b",consumergroup="fine",topic="orders",partition="0"}
        values: 60000+0x20
      - series: kafspan_time_lag_seconds{namespace="test",job="kafspan",pod="b",consumergroup="fine",topic="orders",partition="0"}
        values: 600+0x20
      - series: kafka_consumergroup_lag{namespace="test",job="kafspan",pod="b",consumergroup="behind",topic="orders",partition="0"}
        values: 60000+0x20
      - series: kafka_consumergroup_lag{namespace="test",job="kafspan",pod="b",consumergroup="behind",topic="orders",partition="1"}
        values: 60000+0x20
      - series: kafspan_time_lag_seconds{namespace="test",job="kafspan",pod="b",consumergroup="behind",topic="orders",partition="0"}
        values: 1200+0x20
      - series: kafspan_expired_offsets{namespace="test",job="kafspan",pod="b",consumergroup="fine",topic="orders",partition="0"}
        values: 0+0x20
      - series: kafspan_expired_offsets{namespace="test",job="kafspan",pod="b",consumergroup="behind",topic="orders",partition="0"}
        values: 5+0x20
    alert_rule_test:
      - eval_time: 4m
        alertname: ConsumerGroupLate
        exp_alerts: []
      - eval_time: 6m
        alertname: ConsumerGroupLate
        exp_alerts:
          - exp_labels: {namespace: test, job: kafspan, consumergroup: behind, topic: orders, severity: warning}
            exp_annotations:
              summary: behind is 20m 0s behind on orders
      - eval_time: 9m
        alertname: ConsumerGroupLagHigh
        exp_alerts: []
      - eval_time: 11m
        alertname: ConsumerGroupLagHigh
        exp_alerts:
          - exp_labels: {namespace: test, job: kafspan, consumergroup: behind, topic: orders, severity: warning}
            exp_annotations:
              summary: behind is 120k offsets behind on orders
      - eval_time: 1m
        alertname: ConsumerGroupLosingRecords
        exp_alerts:
          - exp_labels: {namespace: test, job: kafspan, consumergroup: behind, topic: orders, severity: critical}
            exp_annotations:
              summary: Retention removed 5 offsets of orders before behind read them

  # One replica that reaches Kafka is enough. Then it cannot either, and then both are gone.
  - interval: 1m
    input_series:
      - series: kafspan_sweep_up{namespace="test",job="kafspan",pod="a"}
        values: 1+0x10 0+0x9 stale
      - series: kafspan_sweep_up{namespace="test",job="kafspan",pod="b"}
        values: 0+0x20 stale
    alert_rule_test:
      - eval_time: 10m
        alertname: KafspanCannotReachKafka
        exp_alerts: []
      - eval_time: 17m
        alertname: KafspanCannotReachKafka
        exp_alerts:
          - exp_labels: {namespace: test, job: kafspan, severity: critical}
            exp_annotations:
              summary: No replica of kafspan gets an answer from Kafka, so lag is not being watched
      - eval_time: 20m
        alertname: KafspanDown
        exp_alerts: []
      - eval_time: 27m
        alertname: KafspanDown
        exp_alerts:
          - exp_labels: {namespace: test, job: kafspan, severity: critical}
            exp_annotations:
              summary: No replica of kafspan can be scraped, so lag is not being watched

  # Failures count while every replica has them, cluster by cluster.
  - interval: 1m
    input_series:
      - series: kafspan_sweep_failures{namespace="test",job="kafspan",pod="a",cluster="prod"}
        values: 2+0x20
      - series: kafspan_sweep_failures{namespace="test",job="kafspan",pod="b",cluster="prod"}
        values: 1+0x20
      - series: kafspan_sweep_failures{namespace="test",job="kafspan",pod="a",cluster="staging"}
        values: 2+0x20
      - series: kafspan_sweep_failures{namespace="test",job="kafspan",pod="b",cluster="staging"}
        values: 0+0x20
      - series: kafspan_recorder_up{namespace="test",job="kafspan",pod="a",cluster="prod"}
        values: 0+0x20
      - series: kafspan_recorder_up{namespace="test",job="kafspan",pod="a",cluster="staging"}
        values: 0+0x20
      - series: kafspan_recorder_up{namespace="test",job="kafspan",pod="b",cluster="staging"}
        values: 1+0x20
    alert_rule_test:
      - eval_time: 16m
        alertname: KafspanNotRecording
        exp_alerts:
          - exp_labels: {namespace: test, job: kafspan, cluster: prod, severity: warning}
            exp_annotations:
              summary: No replica of kafspan can record groups' history. Its log says why
      - eval_time: 16m
        alertname: KafspanLagIncomplete
        exp_alerts:
          - exp_labels: {namespace: test, job: kafspan, cluster: prod, severity: warning}
            exp_annotations:
              summary: Some partitions or groups cannot be asked, so their lag is not being watched

  # A burst of refusals passes; a lasting one does not. Other errors are the callers' own.
  - interval: 1m
    input_series:
      - series: kafspan_errors_total{namespace="test",job="kafspan",pod="a",code="too_many_reads"}
        values: 0 50+0x20 51+1x20
      - series: kafspan_errors_total{namespace="test",job="kafspan",pod="a",code="topic_not_found"}
        values: 0+9x40
    alert_rule_test:
      - eval_time: 20m
        alertname: KafspanRefusingReads
        exp_alerts: []
      - eval_time: 40m
        alertname: KafspanRefusingReads
        exp_alerts:
          - exp_labels: {namespace: test, job: kafspan, severity: warning}
            exp_annotations:
              summary: kafspan's stream slots are full. Add replicas, or raise maxReads or maxFollows
