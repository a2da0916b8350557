//! Produces on a plain socket what client libraries refuse to: a header whose name is not text.

use std::io::Write;
use std::net::TcpStream;

use xtask::kafka::wire::read_frame;

use crate::support::Fixtures;

/// One record on partition 0, with `bytes` as its key, its value, and a header's name and value.
pub fn produce_everywhere(kafka: &Fixtures, topic: &str, bytes: [u8; 3]) {
    // Lengths in a record are zigzag varints, so twice the number.
    let field = [&[6][..], &bytes].concat();
    let record = [&[0, 0, 0][..], &field, &field, &[2], &field, &field].concat();
    let now = crate::support::fixtures::now_ms().to_be_bytes();
    let no_producer = [0xFF; 14];
    let checked =
        [&[0; 6][..], &now, &now, &no_producer, &[0, 0, 0, 1, 2 * record.len() as u8], &record].concat();
    let epoch_and_magic = [0, 0, 0, 0, 2];
    let batch =
        [&[0; 8][..], &sized(&[&epoch_and_magic[..], &crc32c(&checked).to_be_bytes(), &checked].concat())]
            .concat();

    // Produce version 3, without a client id or a transaction, for all replicas within 60 s.
    let head = [0, 0, 0, 3, 0, 0, 0, 0, 0, 0, 0xFF, 0xFF, 0xFF, 0xFF, 0, 0, 0xEA, 0x60];
    let one_topic = [&[0, 0, 0, 1, 0, topic.len() as u8], topic.as_bytes()].concat();
    let request = [&head[..], &one_topic, &[0, 0, 0, 1, 0, 0, 0, 0], &sized(&batch)].concat();
    let end = kafka.log(topic, 0).end;
    let mut socket = TcpStream::connect(&kafka.brokers).unwrap();
    socket.write_all(&sized(&request)).unwrap();
    let answer = read_frame(&mut socket).unwrap();
    assert_eq!(kafka.log(topic, 0).end, end + 1, "{answer:?}");
}

fn sized(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_be_bytes(), bytes].concat()
}

fn crc32c(bytes: &[u8]) -> u32 {
    let shift = |crc: u32, _| crc >> 1 ^ ((crc & 1) * 0x82F6_3B78);
    !bytes.iter().fold(u32::MAX, |crc, &byte| (0..8).fold(crc ^ u32::from(byte), shift))
}
