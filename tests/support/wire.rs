//! Requests that the Rust client cannot make, or not quickly enough.

use std::io::Write;
use std::net::TcpStream;

use kafka_protocol::messages::offset_commit_request::{
    OffsetCommitRequestPartition, OffsetCommitRequestTopic,
};
use kafka_protocol::messages::{FindCoordinatorRequest, OffsetCommitRequest, RequestHeader, ResponseHeader};
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, Request, StrBytes};
use xtask::kafka::wire::read_frame;

use super::fixtures::{PATIENCE, eventually};

pub fn connect(broker: &str) -> TcpStream {
    let socket = TcpStream::connect(broker).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).and(socket.set_nodelay(true)).unwrap();
    socket
}

pub fn call<R: Request>(socket: &mut TcpStream, request: &R, version: i16) -> R::Response {
    let (header, mut frame) =
        (RequestHeader::default().with_request_api_key(R::KEY).with_request_api_version(version), Vec::new());
    header.encode(&mut frame, R::header_version(version)).and(request.encode(&mut frame, version)).unwrap();
    socket.write_all(&[&(frame.len() as u32).to_be_bytes()[..], &frame].concat()).unwrap();
    let mut answer = bytes::Bytes::from(read_frame(socket).unwrap()).split_off(4);
    ResponseHeader::decode(&mut answer, R::Response::header_version(version)).unwrap();
    R::Response::decode(&mut answer, version).unwrap()
}

/// Commits without joining. `socket` leads to the group's coordinator.
pub fn commit(socket: &mut TcpStream, group: &str, topic: &str, offsets: &[(i32, i64)], leader_epoch: i32) {
    let partition = |&(index, offset): &(i32, i64)| {
        let partition = OffsetCommitRequestPartition::default().with_partition_index(index);
        partition.with_committed_offset(offset).with_committed_leader_epoch(leader_epoch)
    };
    let topic = OffsetCommitRequestTopic::default()
        .with_name(StrBytes::from(topic.to_owned()).into())
        .with_partitions(offsets.iter().map(partition).collect());
    let name = StrBytes::from(group.to_owned());
    let request = OffsetCommitRequest::default().with_group_id(name.clone().into()).with_topics(vec![topic]);
    eventually("a commit", || {
        let is_taken = call(socket, &request, 8).topics[0].partitions.iter().all(|it| it.error_code == 0);
        if !is_taken {
            // On a new cluster, this makes the topic of commits.
            call(socket, &FindCoordinatorRequest::default().with_key(name.clone()), 3);
        }
        is_taken
    });
}
