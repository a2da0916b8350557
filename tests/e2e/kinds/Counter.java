import java.time.Duration;
import java.util.Map;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.CloseOptions;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.kstream.KStream;

/** A Streams app that runs until its input ends. Arguments: brokers, id, topic, protocol, state folder, and `counts` or `looks`. */
public class Counter {
    public static void main(String[] arguments) throws Exception {
        StreamsBuilder builder = new StreamsBuilder();
        KStream<String, String> records = builder.stream(arguments[2]);
        if (arguments[5].equals("counts")) {
            records.groupBy((key, value) -> value).count();
        } else {
            records.foreach((key, value) -> {});
        }
        StreamsConfig config = new StreamsConfig(Map.of(
                "bootstrap.servers", arguments[0],
                "application.id", arguments[1],
                "group.protocol", arguments[3],
                "state.dir", arguments[4],
                "default.key.serde", Serdes.StringSerde.class,
                "default.value.serde", Serdes.StringSerde.class,
                "dsl.store.suppliers.class", "org.apache.kafka.streams.state.BuiltInDslStoreSuppliers$InMemoryDslStoreSuppliers",
                "commit.interval.ms", 200));
        KafkaStreams app = new KafkaStreams(builder.build(), config);
        app.start();
        System.in.readAllBytes();
        app.close(CloseOptions.groupMembershipOperation(CloseOptions.GroupMembershipOperation.LEAVE_GROUP)
                .withTimeout(Duration.ofSeconds(30)));
    }
}
