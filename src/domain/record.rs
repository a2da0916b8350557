//! A record as it lies in its batch.

#[derive(Clone, Copy, Debug, Default)]
pub struct Record<'a> {
    /// A valid Kafka topic name, so it needs no escaping in JSON.
    pub topic: &'a str,
    pub partition: i32,
    pub offset: i64,
    /// Epoch milliseconds.
    pub timestamp: Option<i64>,
    pub key: Option<&'a [u8]>,
    pub value: Option<&'a [u8]>,
    pub headers: &'a [Header<'a>],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header<'a> {
    /// Meant to be UTF-8, but brokers do not check.
    pub name: &'a [u8],
    pub value: Option<&'a [u8]>,
}
