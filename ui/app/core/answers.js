// The shapes of the API's answers, as far as the dashboard reads them. Types only: never served.

/** @typedef {number | bigint} Int an integer past 2^53 is a bigint, see `parse` in json.js */
/** @typedef {"lag" | "read" | "commit" | "consume" | "reset"} Right */
/** @typedef {"stalled" | "falling_behind" | "catching_up" | "steady" | "unknown" | "drained"} Status */
/** @typedef {{ code: string, detail: string }} Failure */
/** @typedef {{ may: Right[], topics: string[], groups: string[] }} Grant */
/** @typedef {{ name: string, read_only: boolean, grants: Grant[] }} Caller */
/** @typedef {{ cluster: string, default: boolean }} Cluster */

/**
 * @typedef {object} GroupRow
 * @property {string} group
 * @property {string | null} kind
 * @property {string | null} state
 * @property {Status} status
 * @property {string | null} cause
 * @property {Int | null} lag
 * @property {number | null} time_lag_ms
 * @property {boolean} partial
 */

/**
 * @typedef {object} PartitionLag
 * @property {string} topic
 * @property {number} partition
 * @property {Int | null} start
 * @property {Int | null} committed
 * @property {Int | null} end
 * @property {Int | null} lag
 * @property {Int | null} expired
 * @property {boolean | null} drained
 * @property {boolean} ahead
 * @property {number | null} time_lag_ms
 * @property {number | null} stalled_for_ms
 * @property {boolean} stalled
 * @property {string | null} cause
 * @property {{ client_id: string, host: string } | null} owner
 * @property {Failure | null} error
 */

/**
 * @typedef {object} GroupDetails
 * @property {number | null} members
 * @property {Int | null} expired
 * @property {Int | null} expires_in_ms
 * @property {number | null} catch_up_ms
 * @property {string | null} detail
 * @property {PartitionLag[]} partitions
 */

/** @typedef {GroupRow & GroupDetails} GroupLag */

/**
 * @typedef {object} Move
 * @property {string} topic
 * @property {number} partition
 * @property {Int | null} before
 * @property {Int | null} after
 * @property {string | null} note
 * @property {Int} replays
 * @property {Int} skips
 */

/**
 * @typedef {object} Reset
 * @property {boolean} executed
 * @property {string | null} blocked_by
 * @property {string | null} resolved_time
 * @property {Int} replays
 * @property {Int} skips
 * @property {Move[]} partitions
 */

/** @typedef {{ partition: number, from: Int, to: Int, note: string | null }} Span */
/** @typedef {{ topic_id: string | null, partitions: Span[] }} Plan */

export {};
