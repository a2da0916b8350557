import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaShareConsumer;
import org.apache.kafka.common.serialization.StringDeserializer;

/**
 * A member of a share group. It prints the offsets of the first records that it gets, accepts those from a given offset on, and
 * stays until its input ends. Arguments: brokers, group, topic, and that offset.
 */
public class Sharer {
    public static void main(String[] arguments) throws Exception {
        Map<String, Object> config = Map.of(
                "bootstrap.servers", arguments[0],
                "group.id", arguments[1],
                "client.id", "sharer",
                "share.acknowledgement.mode", "explicit");
        try (var consumer = new KafkaShareConsumer<>(config, new StringDeserializer(), new StringDeserializer())) {
            consumer.subscribe(List.of(arguments[2]));
            List<Long> offsets = new ArrayList<>();
            while (offsets.isEmpty()) {
                for (ConsumerRecord<String, String> record : consumer.poll(Duration.ofMillis(100))) {
                    offsets.add(record.offset());
                    if (record.offset() >= Long.parseLong(arguments[3])) {
                        consumer.acknowledge(record);
                    }
                }
            }
            consumer.commitSync();
            System.out.println(offsets);
            System.in.readAllBytes();
        }
    }
}
