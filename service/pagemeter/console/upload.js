// A chosen file, from its quote to its job.

import { api, send } from "./api.js";
import { lacksFields } from "./lines.js";
import { jobPasswords, needsPassword, passwordHeader, passwordMessage } from "./passwords.js";

const NAME_CHARACTERS_MAX = 200; // The API's limit.
const MIB = 2 ** 20;

/** The files that this tab has sent, by job. The server deletes its copy, and the page images need one. */
export const sentFiles = new Map();

export class Upload {
  /** `{ page_count, credits, lines, paidId }`, or null if there is an `error` or an `original`. */
  quote = null;
  error = null;
  /** An earlier upload of the same batch that has the same bytes. */
  original = null;
  password = "";
  #copy;
  #request;

  constructor(file, bytesMax) {
    this.name = [...file.name.toWellFormed().replace(/\p{Cc}/gu, " ")].slice(0, NAME_CHARACTERS_MAX).join("");
    let copying;
    this.#copy = () => (copying ??= copyOf(file, bytesMax));
  }

  /** `earlier` are the uploads of its batch that have just been priced. */
  async price({ query, schema }, earlier) {
    try {
      const { file, checksum } = await this.#copy();
      // The key depends only on what is bought. So a repeat is free after a reload, a new sign-in or
      // a lost response, and in another tab. The server refuses a key that fits other content.
      const base = `console:${file.size}:${checksum}:${fnv1a(new TextEncoder().encode(JSON.stringify(query) + (schema ?? "")))}`;
      const twin = earlier.find((other) => other.quote && other.#request.base === base);
      if (twin && (await haveSameBytes(file, twin.#request.file))) return void Object.assign(this, { quote: null, error: null, original: twin });
      const body = schema ? formOf({ file, schema: new Blob([schema]) }) : file;
      for (let key = base; ; ) {
        const answer = await send("POST", "quote", { query, body, headers: { "Idempotency-Key": key, ...passwordHeader(this.password) } });
        const quote = await answer.json();
        const paidId = answer.headers.get("Pagemeter-Charge-Id");
        if (paidId && isOfNoUse(await api("GET", `charges/${paidId}`))) {
          key = `${base}:${paidId}`; // That key stays bound to its charge.
          continue;
        }
        this.#request = { query, file, body, base, key };
        Object.assign(this, { quote: { ...quote, ...(paidId && { paidId, credits: "0", lines: [] }) }, error: null, original: null });
        return;
      }
    } catch (error) {
      if (needsPassword(error)) {
        error.message = passwordMessage(this.password);
        this.password = ""; // Each wrong try uses the account's allowance.
      }
      this.refuse(error);
    }
  }

  refuse(error) {
    Object.assign(this, { quote: null, error, original: null });
  }

  /** Buys what was quoted, at no more than the quoted price, and returns the job's id. */
  async submit() {
    const { query, file, body, key } = this.#request;
    const headers = { "Max-Credits": this.quote.credits, "Idempotency-Key": key, "Pagemeter-File-Name": encodeURIComponent(this.name) };
    // A replay would fetch the result, and so shorten its life, though nobody has opened it.
    const id = this.quote.paidId ?? (await api("POST", "jobs", { query, body, headers: { ...headers, ...passwordHeader(this.password) } })).id;
    sentFiles.set(id, file);
    jobPasswords.set(id, this.password);
    return id;
  }
}

const isOfNoUse = (receipt) => receipt.result_state === "deleted" || lacksFields(receipt);

function formOf(fields) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) body.append(name, value);
  return body;
}

async function haveSameBytes(...files) {
  const [first, second] = await Promise.all(files.map(async (file) => new Uint8Array(await file.arrayBuffer())));
  return first.every((byte, index) => byte === second[index]);
}

/** A browser refuses to send a file that has changed since it was chosen, so its bytes are copied. */
async function copyOf(file, bytesMax) {
  if (file.size > bytesMax) throw new Error(`A document may be at most ${(bytesMax / MIB).toLocaleString("en", { maximumSignificantDigits: 4 })} MiB.`);
  const bytes = await file.arrayBuffer().catch(() => {
    throw new Error("This is a folder, or the file was changed or moved. Choose it again.");
  });
  if (!bytes.byteLength) throw new Error("The file is empty.");
  return { file: new Blob([bytes]), checksum: fnv1a(new Uint8Array(bytes)) };
}

/** Browsers deny `crypto.subtle` to a page that is served without TLS. */
function fnv1a(bytes) {
  let hash = 0x811c9dc5;
  for (let index = 0; index < bytes.length; index++) hash = Math.imul(hash ^ bytes[index], 0x01000193);
  return (hash >>> 0).toString(16);
}
