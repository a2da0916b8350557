"""Confluent's own serializers and deserializers: an outside writer for the tests, and a peer to race.

serdes.py write BROKERS REGISTRY TOPIC SCHEMA --values FILE [--ids-in-headers] [--subject S] [--message M]
serdes.py read BROKERS REGISTRY TOPIC SCHEMA --records N
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path
from typing import Any
from uuid import UUID

from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.schema_registry import (
    Schema,
    SchemaReference,
    SchemaRegistryClient,
    header_schema_id_serializer,
    prefix_schema_id_serializer,
)
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory
from google.protobuf.message import Message

SCHEMAS = Path(__file__).parent / "schemas"
PROTOBUF_TYPES = {"order.proto": "shop.Order", "invoice.proto": "shop.Ledger.Invoice"}

# What JSON lacks is written as {"$decimal": "12.50"} and the like.
TAGGED: dict[str, Callable[[Any], object]] = {
    "$branch": tuple,
    "$bytes": bytes.fromhex,
    "$date": date.fromisoformat,
    "$datetime": datetime.fromisoformat,
    "$decimal": Decimal,
    "$float": float,
    "$time": time.fromisoformat,
    "$uuid": UUID,
}

Serde = Callable[[Any, SerializationContext], Any]


def untagged(members: dict[str, Any]) -> object:
    tag = next(iter(members), "")
    return TAGGED[tag](members[tag]) if tag in TAGGED else members


def message_class(schema: str, name: str | None = None) -> type[Message]:
    with tempfile.NamedTemporaryFile() as compiled:
        protoc = [sys.executable, "-m", "grpc_tools.protoc", f"-I{SCHEMAS}", "--include_imports"]
        subprocess.run([*protoc, f"--descriptor_set_out={compiled.name}", schema], check=True)
        files = descriptor_pb2.FileDescriptorSet.FromString(compiled.read()).file
    pool = descriptor_pool.Default()
    for file in files:
        pool.AddSerializedFile(file.SerializeToString())
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(name or PROTOBUF_TYPES[schema]))


def serializer(
    registry: SchemaRegistryClient, schema: str, name: str | None, settings: dict[str, Any]
) -> Serde:
    if schema.endswith(".proto"):
        message = message_class(schema, name)
        protobuf: Serde = ProtobufSerializer(message, registry, settings)
        return lambda value, context: protobuf(json_format.ParseDict(value, message()), context)
    if schema == "json":
        any_object: Serde = JSONSerializer('{"title": "Any", "type": "object"}', registry, conf=settings)
        return any_object
    references = []
    if schema == "invoice.avsc":
        registry.register_schema("order", Schema((SCHEMAS / "order.avsc").read_text(), "AVRO"))
        references = [SchemaReference("shop.Order", "order", 1)]
    text = (SCHEMAS / schema).read_text()
    avro: Serde = AvroSerializer(registry, Schema(text, "AVRO", references), conf=settings)
    return avro


def deserializer(registry: SchemaRegistryClient, schema: str) -> Serde:
    if schema.endswith(".proto"):
        protobuf: Serde = ProtobufDeserializer(message_class(schema))
        return lambda value, context: json_format.MessageToDict(protobuf(value, context))
    avro: Serde = AvroDeserializer(registry)
    return avro


def write(options: argparse.Namespace, registry: SchemaRegistryClient) -> None:
    id_place = header_schema_id_serializer if options.ids_in_headers else prefix_schema_id_serializer
    settings: dict[str, Any] = {"schema.id.serializer": id_place}
    if options.subject:
        settings["subject.name.strategy"] = lambda *_: options.subject
    serialize = serializer(registry, options.schema, options.message, settings)
    producer = Producer({"bootstrap.servers": options.brokers, "batch.size": 65536, "linger.ms": 200})
    for number, line in enumerate(options.values.open(encoding="utf-8")):
        headers: list[Any] = []
        context = SerializationContext(options.topic, MessageField.VALUE, headers)
        value = serialize(json.loads(line, object_hook=untagged), context)
        producer.produce(options.topic, value, f"o-{number}", headers=headers)
        producer.poll(0)
    if producer.flush(60):
        sys.exit("some records were not delivered")


def read(options: argparse.Namespace, registry: SchemaRegistryClient) -> None:
    deserialize = deserializer(registry, options.schema)
    # Without the last two settings it would stand still for a second whenever its queue is full.
    settings = {"bootstrap.servers": options.brokers, "group.id": "python", "enable.auto.commit": False}
    consumer = Consumer(settings | {"fetch.queue.backoff.ms": 1, "fetch.wait.max.ms": 10})
    partitions = consumer.list_topics(options.topic).topics[options.topic].partitions
    consumer.assign([TopicPartition(options.topic, partition, 0) for partition in partitions])
    context = SerializationContext(options.topic, MessageField.VALUE)
    left = options.records
    while left:
        for record in consumer.consume(min(left, 1000)):
            line = {
                "topic": record.topic(),
                "partition": record.partition(),
                "offset": record.offset(),
                "timestamp": record.timestamp()[1],
                "key": (record.key() or b"").decode(),
                "value": deserialize(record.value(), context),
            }
            sys.stdout.write(json.dumps(line) + "\n")
            left -= 1
    consumer.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["write", "read"])
    for name in ["brokers", "registry", "topic"]:
        parser.add_argument(name)
    parser.add_argument("schema", help="a file in schemas/, or json")
    parser.add_argument("--values", type=Path, help="one JSON value on each line")
    parser.add_argument("--ids-in-headers", action="store_true")
    parser.add_argument("--subject", help="in place of the topic's")
    parser.add_argument("--message", help="the Protobuf type, where the file has several")
    parser.add_argument("--records", type=int)
    options = parser.parse_args()
    action = write if options.action == "write" else read
    action(options, SchemaRegistryClient({"url": options.registry}))


if __name__ == "__main__":
    main()
