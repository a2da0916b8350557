//! Makes librdkafka hand over each record batch whole, as one "carrier" record.
//!
//! Left to itself the library allocates, locks and counts references for every record, which takes longer than all
//! else in a read, and it decompresses a whole fetch at once, which has no bound in memory. It offers no way to get
//! at batches, so two of its functions are replaced: the linker takes the definitions below, and then has no need
//! for the library's `crc32c.o` and `rdgz.o`.
//!
//! 1. The library has each batch checksummed before it looks at the batch's codec. On a reader's threads,
//!    `rd_crc32c` then marks the batch as gzip.
//! 2. So the library calls `rd_gz_decompress` on it, which returns one record that has the batch as its value and
//!    the batch's last offset as its own.
//!
//! Fetching, checksum errors, aborted transactions, markers, leader epochs and the formats before Kafka 0.11 all
//! remain the library's business. So does a batch of one bare record, whose carrier would only add work.

use std::cell::{Cell, RefCell};
use std::ffi::{c_char, c_int, c_void};
use std::io::Read;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

use sys::rd_kafka_resp_err_t as Outcome;

use super::{slice, sys};
use crate::kafka::batch::{self, GZIP, HEAD_BYTES};

const FETCH_API: i16 = 1;
/// From this version of the request on, which came with Kafka 3.1, a topic is fetched by its id.
const FETCH_BY_ID: i16 = 13;

static FETCHED_BY_NAME: AtomicBool = AtomicBool::new(false);

/// Whether any broker has served a fetch by the topic's name, and so might have served a namesake.
pub fn has_fetched_by_name() -> bool {
    FETCHED_BY_NAME.load(Ordering::Relaxed)
}

/// A carrier's key. It is random, so that no record in one of the old formats can pass for a carrier.
pub(super) static TAG: LazyLock<[u8; 16]> = LazyLock::new(|| uuid::Uuid::new_v4().into_bytes());

thread_local! {
    /// Set while a reader's thread handles a fetch: how many more bytes it may decompress ahead of the reader.
    static ALLOWANCE: Cell<Option<usize>> = const { Cell::new(None) };
    /// The batch just marked: its head as it was, and where its records lie.
    static MARKED: Cell<Option<([u8; HEAD_BYTES], *const u8)>> = const { Cell::new(None) };
    /// Room for the start of a carrier, and for its records if they are decompressed.
static SCRATCH: RefCell<[Vec<u8>; 2]> = const { RefCell::new([Vec::new(), Vec::new()]) };
}

/// Turns carriers on for the client made from `config`. Its own threads decompress up to `allowance` bytes of each
/// fetch, beside the reader's thread; further batches are carried as they came.
///
/// # Safety
/// `config` is live.
pub(super) unsafe fn enable(config: *mut sys::rd_kafka_conf_t, allowance: usize) {
    unsafe extern "C" fn on_new(
        client: *mut sys::rd_kafka_t,
        _: *const sys::rd_kafka_conf_t,
        allowance: *mut c_void,
        _: *mut c_char,
        _: usize,
    ) -> Outcome {
        // SAFETY: this is the one place where interceptors may be added.
        unsafe {
            sys::rd_kafka_interceptor_add_on_response_received(
                client,
                c"carrier".as_ptr(),
                Some(on_response),
                allowance,
            )
        }
    }
    extern "C" fn on_response(
        _: *mut sys::rd_kafka_t,
        _: c_int,
        _: *const c_char,
        _: i32,
        api: i16,
        version: i16,
        _: i32,
        _: usize,
        _: i64,
        _: Outcome,
        allowance: *mut c_void,
    ) -> Outcome {
        ALLOWANCE.set((api == FETCH_API).then_some(allowance.addr()));
        MARKED.set(None);
        if api == FETCH_API && version < FETCH_BY_ID {
            FETCHED_BY_NAME.store(true, Ordering::Relaxed);
        }
        Outcome::RD_KAFKA_RESP_ERR_NO_ERROR
    }
    // SAFETY: the caller's promise; the name is copied.
    unsafe {
        let allowance = std::ptr::without_provenance_mut(allowance);
        sys::rd_kafka_conf_interceptor_add_on_new(config, c"carrier".as_ptr(), Some(on_new), allowance);
    }
}

/// # Safety
/// `bytes` has `length` bytes. During a fetch they are one batch from its attributes on, in the library's own
/// receive buffer, which is contiguous and writable.
#[unsafe(no_mangle)]
unsafe extern "C" fn rd_crc32c(so_far: u32, bytes: *mut u8, length: usize) -> u32 {
    // SAFETY: the caller's promise.
    let checked = unsafe { slice(bytes, length) }.unwrap_or_default();
    let mut digest =
        crc_fast::Digest::new_with_init_state(crc_fast::CrcAlgorithm::Crc32Iscsi, (!so_far).into());
    digest.update(checked);
    // A batch that compaction has emptied has no bytes to decompress.
    if let (Some(_), Some((&head, records @ [_, ..]))) = (ALLOWANCE.get(), checked.split_first_chunk())
        && !batch::is_control(&head)
        && !batch::is_one_bare_record(&head, records)
    {
        MARKED.set(Some((head, records.as_ptr())));
        // SAFETY: the caller's promise; `checked` is not used again.
        unsafe { bytes.cast::<[u8; HEAD_BYTES]>().write(batch::with_codec(head, GZIP)) };
    }
    digest.finalize() as u32
}

/// Returns memory for the library to free, or null if the input is not gzip.
///
/// # Safety
/// `input` has `length` bytes, and `output_length` is writable.
#[unsafe(no_mangle)]
unsafe extern "C" fn rd_gz_decompress(
    input: *const u8,
    length: c_int,
    output_length: *mut u64,
) -> *mut c_void {
    // SAFETY: the caller's promise.
    let (input, output_length) =
        unsafe { (slice(input, length as usize).unwrap_or_default(), &mut *output_length) };
    let Some((head, _)) = MARKED.take().filter(|(_, records)| *records == input.as_ptr()) else {
        let mut plain = Vec::new();
        let unpacked = flate2::bufread::MultiGzDecoder::new(input).read_to_end(&mut plain);
        return unpacked.map_or(std::ptr::null_mut(), |_| joined(&[&plain], output_length));
    };
    SCRATCH.with_borrow_mut(|[start, expanded]| {
        let allowance = ALLOWANCE.get().unwrap_or(0);
        let (head, records) = match batch::expand(&head, input, allowance, expanded) {
            Some(plain_head) => (plain_head, &expanded[..]),
            None => (head, input),
        };
        // What did not fit would cost as much again for each further batch.
        ALLOWANCE.set(Some(if batch::is_compressed(&head) {
            0
        } else {
            allowance.saturating_sub(records.len())
        }));
        batch::carrier_start(&head, &*TAG, HEAD_BYTES + records.len(), start);
        joined(&[start, &head, records], output_length)
    })
}

fn joined(parts: &[&[u8]], length: &mut u64) -> *mut c_void {
    let total: usize = parts.iter().map(|part| part.len()).sum();
    *length = total as u64;
    // SAFETY: the library's allocator aborts rather than fail, and the parts fill exactly what it gave.
    unsafe {
        let memory = sys::rd_kafka_mem_malloc(std::ptr::null_mut(), total.max(1));
        parts.iter().fold(memory.cast::<u8>(), |next, part| {
            next.copy_from_nonoverlapping(part.as_ptr(), part.len());
            next.add(part.len())
        });
        memory
    }
}

// The other two symbols of `crc32c.o`, which would otherwise pull it in.
#[unsafe(no_mangle)]
extern "C" fn rd_crc32c_global_init() {}

#[unsafe(no_mangle)]
extern "C" fn unittest_rd_crc32c() -> c_int {
    0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_checksum_may_be_taken_in_parts() {
        let mut digits = *b"123456789";
        // SAFETY: both parts lie within the array.
        let checksum =
            unsafe { rd_crc32c(rd_crc32c(0, digits.as_mut_ptr(), 4), digits.as_mut_ptr().add(4), 5) };
        assert_eq!(checksum, 0xe306_9283);
    }
}
