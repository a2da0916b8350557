clusters:
  main:
    brokers: kafka:9092
noAuth: true
