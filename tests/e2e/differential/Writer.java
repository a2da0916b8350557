import java.nio.ByteBuffer;
import java.nio.file.*;
import java.util.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.record.TimestampType;
import org.apache.kafka.common.record.internal.*;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** Writes seeded logs. Takes the brokers, the seed, and a folder for the segments that no broker would accept. */
public class Writer {
    static final List<String> CODECS = List.of("none", "gzip", "snappy", "lz4", "zstd");
    static String brokers;
    static Random random;

    public static void main(String[] arguments) throws Exception {
        brokers = arguments[0];
        random = new Random(Long.parseLong(arguments[1]));
        for (int partition = 0; partition < CODECS.size(); partition++) {
            try (var producer = producer(CODECS.get(partition), null)) {
                for (int round = 0; round < 12; round++) send(producer, "java", partition);
                for (int round = 0; round < 3; round++) send(producer, "appended", 0);
                // The cleaner keeps each producer's last batch, even once it is empty.
                send(producer, "compacted", 0);
            }
        }
        for (byte format = 0; format < 2; format++) for (int partition = 0; partition < 4; partition++) {
            var file = Path.of(arguments[2], "format" + format + "-" + partition);
            Files.write(file, segment(format, CODECS.get(partition)));
        }
        interleaveTransactions();
        // Closing the producers would abort the transaction that is to stay open.
        System.exit(0);
    }

    static void interleaveTransactions() throws Exception {
        var producers = CODECS.stream().skip(1).map(codec -> producer(codec, codec)).toList();
        var plain = producer("none", null);
        for (var producer : producers) {
            producer.initTransactions();
            producer.beginTransaction();
        }
        for (int step = 0; step < 120; step++) {
            var producer = producers.get(random.nextInt(producers.size()));
            switch (random.nextInt(8)) {
                case 0 -> end(producer, true);
                case 1 -> end(producer, false);
                case 2 -> send(plain, "transactions", random.nextInt(2));
                case 3, 4 -> send(producer, "compacted", 0);
                default -> send(producer, "transactions", random.nextInt(2));
            }
        }
        for (var producer : producers) end(producer, random.nextBoolean());
        // One is aborted across the start of the open one, and one is committed behind it.
        for (int index : new int[] {1, 0, 1, 2}) send(producers.get(index), "transactions", 0);
        end(producers.get(1), false);
        end(producers.get(2), true);
    }

    static void end(Producer<byte[], byte[]> producer, boolean commit) {
        if (commit) producer.commitTransaction();
        else producer.abortTransaction();
        producer.beginTransaction();
    }

    static Producer<byte[], byte[]> producer(String codec, String transactionalId) {
        var settings = new HashMap<String, Object>(Map.of(
            "bootstrap.servers", brokers, "compression.type", codec, "linger.ms", 1000, "batch.size", 500_000,
            "retry.backoff.ms", 10, "transaction.timeout.ms", 900_000));
        settings.put("transactional.id", transactionalId);
        return new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer());
    }

    /** One batch. */
    static void send(Producer<byte[], byte[]> producer, String topic, int partition) throws Exception {
        var sent = new ArrayList<java.util.concurrent.Future<?>>();
        for (int left = random.nextInt(1, 16); left > 0; left--) {
            byte[] key = topic.equals("compacted") ? ("key " + random.nextInt(30)).getBytes() : bytes();
            var record = new ProducerRecord<>(topic, partition, stamp(), key, bytes());
            for (int headers = random.nextInt(4); headers > 0; headers--) {
                record.headers().add(List.of("", "trace", "größe").get(random.nextInt(3)), bytes());
            }
            sent.add(producer.send(record));
        }
        producer.flush();
        for (var record : sent) record.get();
    }

    /** Every other batch has the gaps that compaction leaves, and every third of format 1 the broker's stamp. */
    static byte[] segment(byte format, String codec) {
        var segment = ByteBuffer.allocate(8 << 20);
        var compression = Compression.of(codec).build();
        long offset = 0;
        for (int round = 0; round < 12; round++) {
            var buffer = ByteBuffer.allocate(1024);
            var builder = MemoryRecords.builder(buffer, format, compression, TimestampType.CREATE_TIME, offset);
            for (int left = random.nextInt(1, 16); left > 0; left--) {
                if (round % 2 == 1) offset += random.nextInt(3);
                builder.appendWithOffset(offset++, format == 0 ? -1 : stamp(), bytes(), bytes());
            }
            var records = builder.build();
            if (format == 1 && round % 3 == 2) {
                // As a broker did it: the records within a wrapper keep their own stamps, which no longer count.
                for (var batch : records.batches()) batch.setMaxTimestamp(TimestampType.LOG_APPEND_TIME, stamp());
            }
            segment.put(records.buffer());
        }
        return Arrays.copyOf(segment.array(), segment.position());
    }

    static long stamp() {
        return 1_400_000_000_000L + random.nextLong(100_000_000_000L);
    }

    /** Null, empty, noise or text, and now and then more than one block of a codec. */
    static byte[] bytes() {
        int kind = random.nextInt(400);
        if (kind < 60) return null;
        if (kind < 120) return new byte[0];
        var noise = new byte[random.nextInt(1, 40)];
        random.nextBytes(noise);
        if (kind < 240) return noise;
        return HexFormat.of().formatHex(noise).repeat(kind == 399 ? 40_000 / noise.length : 3).getBytes();
    }
}
