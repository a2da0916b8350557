// The record lines of a read, held in blobs: the browser keeps those outside the page's heap, or on disk.

export class Lines {
  length = 0;
  bytes = 0;
  /** @type {{ first: number, end: number, blob: Blob }[]} */
  #parts = [];

  /** @param {string[]} lines */
  add(lines) {
    if (!lines.length) return;
    const blob = new Blob([lines.join("\n"), "\n"]);
    this.#parts.push({ first: this.length, end: this.length + lines.length, blob });
    this.length += lines.length;
    this.bytes += blob.size;
  }

  /**
   * @param {number} from
   * @param {number} to
   */
  async slice(from, to) {
    const parts = this.#parts.filter(({ first, end }) => end > from && first < to);
    const skipped = parts[0]?.first ?? 0;
    const text = await new Blob(parts.map(({ blob }) => blob)).text();
    const lines = text.split("\n").slice(0, -1);
    return lines.slice(from - skipped, to - skipped);
  }

  /** All lines, byte for byte as the service sent them. */
  toBlob() {
    const blobs = this.#parts.map(({ blob }) => blob);
    return new Blob(blobs, { type: "application/x-ndjson" });
  }
}
