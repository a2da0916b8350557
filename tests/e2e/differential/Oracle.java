import com.fasterxml.jackson.databind.ObjectMapper;
import java.nio.ByteBuffer;
import java.nio.file.*;
import java.time.Duration;
import java.util.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** Prints a line of JSON for each partition, with bytes in base64. Takes the brokers, their data folder and topics. */
public class Oracle {
    public static void main(String[] arguments) throws Exception {
        var committed = consumer(arguments[0], "read_committed");
        var uncommitted = consumer(arguments[0], "read_uncommitted");
        for (String topic : Arrays.copyOfRange(arguments, 2, arguments.length)) {
            for (int number = 0; number < committed.partitionsFor(topic).size(); number++) {
                var partition = new TopicPartition(topic, number);
                System.out.write(new ObjectMapper().writeValueAsBytes(Map.of(
                    "topic", topic, "batches", batches(Path.of(arguments[1], partition.toString())),
                    "committed", read(committed, partition), "uncommitted", read(uncommitted, partition))));
                System.out.println();
            }
        }
    }

    static Consumer<byte[], byte[]> consumer(String brokers, String isolation) {
        Map<String, Object> settings = Map.of(
            "bootstrap.servers", brokers, "isolation.level", isolation, "fetch.max.wait.ms", 1);
        return new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer());
    }

    static Object read(Consumer<byte[], byte[]> consumer, TopicPartition partition) {
        consumer.assign(List.of(partition));
        consumer.seek(partition, 0);
        long end = consumer.endOffsets(List.of(partition)).get(partition);
        var records = new ArrayList<>();
        while (consumer.position(partition) < end) {
            for (var record : consumer.poll(Duration.ofMillis(20))) {
                var headers = new ArrayList<>();
                record.headers().forEach(header -> headers.add(Arrays.asList(header.key(), header.value())));
                Long stamp = record.timestamp() == ConsumerRecord.NO_TIMESTAMP ? null : record.timestamp();
                records.add(Arrays.asList(record.offset(), stamp, record.key(), record.value(), headers));
            }
        }
        return Map.of("end", end, "records", records);
    }

    /** What lies on the broker's disk. */
    static Object batches(Path folder) throws Exception {
        var batches = new ArrayList<>();
        for (var file : Files.list(folder).filter(path -> path.toString().endsWith(".log")).sorted().toList()) {
            for (var batch : MemoryRecords.readableRecords(ByteBuffer.wrap(Files.readAllBytes(file))).batches()) {
                batches.add(Map.of(
                    "first", batch.baseOffset(), "last", batch.lastOffset(), "format", batch.magic(),
                    "codec", batch.compressionType().name, "stamps", batch.timestampType().name,
                    "marker", batch.isControlBatch(), "empty", !batch.iterator().hasNext()));
            }
        }
        return batches;
    }
}
