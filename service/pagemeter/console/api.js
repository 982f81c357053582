// The public API. The key lives only as long as this tab.

export const session = {
  get key() {
    return sessionStorage.getItem("key");
  },
  begin: (key) => sessionStorage.setItem("key", key),
  end() {
    sessionStorage.clear();
    location.replace("./");
  },
};

export class ApiError extends Error {
  constructor(status, problem) {
    super(problem?.detail ?? (status ? `The server answered ${status}.` : "The server cannot be reached."));
    Object.assign(this, { status, problem });
  }

  get isPassing() {
    return !this.status || this.status === 429 || this.status >= 502;
  }
}

export async function send(method, path, { query = {}, json, body, headers, key = session.key } = {}) {
  const search = String(new URLSearchParams(query));
  const response = await fetch(path + (search && `?${search}`), {
    method,
    body: json ? JSON.stringify(json) : body,
    headers: { Authorization: `Bearer ${key}`, ...(json && { "Content-Type": "application/json" }), ...headers },
  }).catch(() => {
    throw new ApiError(0);
  });
  if (response.ok) return response;
  if (response.status === 401 && key === session.key) session.end();
  throw new ApiError(response.status, await response.json().catch(() => null));
}

export const api = async (method, path, options) => (await send(method, path, options)).json();

/** Tells the header that the balance has changed. */
export const balanceChanged = () => dispatchEvent(new Event("money"));
