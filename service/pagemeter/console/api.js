// The public API. The key lives only as long as this tab.

export const session = {
  get key() {
    return sessionStorage.getItem("key");
  },
  begin: (key) => sessionStorage.setItem("key", key),
  /** The sign-in screen shows `reason`. */
  end(reason) {
    sessionStorage.clear();
    if (reason) sessionStorage.setItem("reason", reason);
    location.replace("./");
  },
  takeReason() {
    const reason = sessionStorage.getItem("reason");
    sessionStorage.removeItem("reason");
    return reason;
  },
};

export class ApiError extends Error {
  constructor(status, problem) {
    super(problem?.detail ?? (status ? `The server answered ${status}.` : "The server cannot be reached."));
    Object.assign(this, { status, problem, code: problem?.code });
  }

  get isKeyExpired() {
    return this.status === 401 && this.message.includes("expired");
  }

  /** Whether the same request may succeed later. */
  get isPassing() {
    return [0, 408, 429].includes(this.status) || this.status >= 500 || this.code === "request_in_progress";
  }
}

const unreachable = () => Promise.reject(new ApiError(0));

export async function send(method, path, { query = {}, json, body, headers, key = session.key } = {}) {
  const search = String(new URLSearchParams(query));
  const response = await fetch(path + (search && `?${search}`), {
    method,
    body: json ? JSON.stringify(json) : body,
    headers: { Authorization: `Bearer ${key}`, ...(json && { "Content-Type": "application/json" }), ...headers },
  }).catch(unreachable);
  if (response.ok) return response;
  const error = new ApiError(response.status, await response.json().catch(() => null));
  if (error.status === 401 && key === session.key) {
    session.end(`You were signed out, because your key ${error.isKeyExpired ? "has expired" : "was revoked or rotated"}.`);
  }
  throw error;
}

export const api = async (method, path, options) => (await send(method, path, options)).json().catch(unreachable);
