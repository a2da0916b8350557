import java.io.IOException;
import java.io.InputStream;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.server.log.remote.storage.*;

/** Kafka's own stand-in for an object store, with the latency of a real one. */
public class SlowStorage implements RemoteStorageManager {
    private final RemoteStorageManager store = new LocalTieredStorage();

    private RemoteStorageManager distant() {
        // Unlike a sleep, this leaves an interrupt for the broker to find, as a socket's read does.
        LockSupport.parkNanos(20_000_000);
        return store;
    }

    public InputStream fetchLogSegment(RemoteLogSegmentMetadata segment, int from) throws RemoteStorageException {
        return distant().fetchLogSegment(segment, from);
    }

    public InputStream fetchLogSegment(RemoteLogSegmentMetadata segment, int from, int to)
            throws RemoteStorageException {
        return distant().fetchLogSegment(segment, from, to);
    }

    public InputStream fetchIndex(RemoteLogSegmentMetadata segment, IndexType type) throws RemoteStorageException {
        return distant().fetchIndex(segment, type);
    }

    public Optional<RemoteLogSegmentMetadata.CustomMetadata> copyLogSegmentData(
            RemoteLogSegmentMetadata segment, LogSegmentData data) throws RemoteStorageException {
        return store.copyLogSegmentData(segment, data);
    }

    public void deleteLogSegmentData(RemoteLogSegmentMetadata segment) throws RemoteStorageException {
        store.deleteLogSegmentData(segment);
    }

    public void configure(Map<String, ?> settings) {
        store.configure(settings);
    }

    public void close() throws IOException {
        store.close();
    }
}
