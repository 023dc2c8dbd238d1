// Calls to the server. If it wants a token, that is asked for once, and kept until the tab is closed.

let asking = null;

function askForToken(reason) {
  return asking ??= new Promise(resolve => {
    const input = el("input", {type: "password", required: true, autofocus: true});
    const dialog = el("dialog", {"aria-label": "Token", oncancel: event => event.preventDefault()}, el("form", {
      onsubmit(event) {
        event.preventDefault();
        sessionStorage.token = input.value.trim();
        dialog.remove();
        asking = null;
        resolve();
      },
    }, el("h2", {}, "This server needs its token"), el("p.error", {role: "alert"}, reason),
    field("The value of RELATUNE_TOKEN", input), el("p", {}, el("button.primary", {}, "Go on"))));
    document.body.append(dialog);
    dialog.showModal();
  });
}

/** A `body` makes it a POST: of a file as it is, or of anything else as JSON. */
async function request(path, body) {
  const token = sessionStorage.token, isFile = body instanceof Blob;
  const headers = body && !isFile ? {"Content-Type": "application/json"} : {};
  if (token) headers.Authorization = `Bearer ${String.fromCharCode(...new TextEncoder().encode(token))}`; // as bytes
  const response = await fetch(path, {headers, ...(body && {method: "POST", body: isFile ? body : JSON.stringify(body)})})
    .catch(() => { throw new Error("The server does not answer. Is it still running?"); });
  if (response.ok) return response;
  const {error} = await response.json();
  if (response.status !== 401) throw Object.assign(new Error(error), {status: response.status});
  if (token === sessionStorage.token) await askForToken(token ? error : "");
  return request(path, body);
}

const call = async (path, body) => (await request(path, body)).json();
