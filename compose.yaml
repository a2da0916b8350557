# A throwaway Kafka with kafspan in front of it: `docker compose up`, then open http://localhost:8080.
# Both ports are published on loopback only, since neither asks who is calling.
name: kafspan

services:
  kafka:
    image: docker.io/apache/kafka:4.3.1
    ports:
      - 127.0.0.1:9092:9092
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      # Programs on this machine use localhost:9092, and containers kafka:19092.
      KAFKA_LISTENERS: HOST://:9092,CONTAINERS://:19092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://localhost:9092,CONTAINERS://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,CONTAINERS:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: CONTAINERS
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0

  kafspan:
    build: .
    # It waits for the broker by itself: /readyz turns 200 at first contact.
    depends_on:
      - kafka
    command: [serve, --brokers, "kafka:19092", --no-auth, --history, 1d]
    ports:
      - 127.0.0.1:8080:8080
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # Longer than the 20 s that streams get to finish.
    stop_grace_period: 35s
