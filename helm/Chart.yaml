apiVersion: v2
name: kafspan
description: Streams exactly what a Kafka consumer group has consumed, reports its lag and resets it, over HTTP
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
keywords: [kafka, consumer-group, lag]
annotations:
  artifacthub.io/license: Apache-2.0
