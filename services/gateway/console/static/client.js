// Calls to the gateway. The token lasts as long as the tab.

const TOKEN = "askwho-token";

export const hasToken = () => sessionStorage.getItem(TOKEN) !== null;
export const setToken = (token) => sessionStorage.setItem(TOKEN, token);

/** Calls for one visit of one page: `signal` ends them, and `unauthorized` hears of a 401. */
export function client(signal, unauthorized) {
  async function call(path, options) {
    // A header is bytes, and the gateway compares them as UTF-8.
    const token = String.fromCharCode(...new TextEncoder().encode(sessionStorage.getItem(TOKEN) ?? ""));
    const headers = { "Content-Type": "application/json", Authorization: `Bearer ${token}` };
    if (!token) delete headers.Authorization; // which leaves room for a proxy's own
    const response = await fetch(`v1/${path}`, { headers, signal, cache: "no-store", ...options }).catch(() => {
      throw new Error("The gateway does not answer.");
    });
    if (response.status === 401) unauthorized();
    if (response.ok) return response.json();
    const { error } = await response.json().catch(() => ({}));
    throw new Error(error ? error[0].toUpperCase() + error.slice(1) : `The gateway answered ${response.status}.`);
  }

  return {
    get: (path, query = {}) => call(`${path}?${new URLSearchParams(query)}`),
    post: (path, body) => call(path, { method: "POST", body: JSON.stringify(body) }),
  };
}
