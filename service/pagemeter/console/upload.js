// A chosen file, from its quote to its job.

import { api, send } from "./api.js";
import { jobPasswords, needsPassword, passwordHeader, passwordMessage } from "./passwords.js";

const NAME_CHARACTERS_MAX = 200; // The API's limit.
const MIB = 2 ** 20;

/** The files that this tab has sent, by job. The server deletes its copy, and the page images need one. */
export const sentFiles = new Map();

export class Upload {
  /** `{ page_count, credits, isPaid }`, or null if `error` says why there is no price. */
  quote = null;
  error = null;
  password = "";
  #copy;
  #request;

  constructor(file, bytesMax) {
    this.name = [...file.name.toWellFormed().replace(/\p{Cc}/gu, " ")].slice(0, NAME_CHARACTERS_MAX).join("");
    let copying;
    this.#copy = () => (copying ??= copyOf(file, bytesMax));
  }

  async price(query) {
    try {
      const { body, checksum } = await this.#copy();
      // The key depends only on what is bought. So a repeat is free after a reload, a new sign-in or
      // a lost response, and in another tab. The server refuses a key that fits other content.
      const base = `console:${body.size}:${checksum}:${fnv1a(new TextEncoder().encode(JSON.stringify(query)))}`;
      for (let key = base; ; ) {
        const answer = await send("POST", "quote", { query, body, headers: { "Idempotency-Key": key, ...passwordHeader(this.password) } });
        const { page_count, credits } = await answer.json();
        const paid = answer.headers.get("Pagemeter-Charge-Id");
        if (paid && (await api("GET", `charges/${paid}`)).result_state === "deleted") {
          key = `${base}:${paid}`; // That key stays bound to the deleted result.
          continue;
        }
        this.#request = { query, body, key };
        Object.assign(this, { quote: { page_count, credits: paid ? "0" : credits, isPaid: Boolean(paid) }, error: null });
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
    Object.assign(this, { quote: null, error });
  }

  /** Buys what was quoted, at no more than the quoted price. */
  async submit() {
    const { query, body, key } = this.#request;
    const headers = { "Max-Credits": this.quote.credits, "Idempotency-Key": key, "Pagemeter-File-Name": encodeURIComponent(this.name) };
    const job = await api("POST", "jobs", { query, body, headers: { ...headers, ...passwordHeader(this.password) } });
    sentFiles.set(job.id, body);
    jobPasswords.set(job.id, this.password);
    return job;
  }
}

/** A browser refuses to send a file that has changed since it was chosen, so its bytes are copied. */
async function copyOf(file, bytesMax) {
  if (file.size > bytesMax) throw new Error(`A document may be at most ${(bytesMax / MIB).toLocaleString("en", { maximumSignificantDigits: 4 })} MiB.`);
  const bytes = await file.arrayBuffer().catch(() => {
    throw new Error("This is a folder, or the file was changed or moved. Choose it again.");
  });
  if (!bytes.byteLength) throw new Error("The file is empty.");
  return { body: new Blob([bytes]), checksum: fnv1a(new Uint8Array(bytes)) };
}

/** Browsers deny `crypto.subtle` to a page that is served without TLS. */
function fnv1a(bytes) {
  let hash = 0x811c9dc5;
  for (let index = 0; index < bytes.length; index++) hash = Math.imul(hash ^ bytes[index], 0x01000193);
  return (hash >>> 0).toString(16);
}
