// Talking to the server. A decision waits in the browser's storage until the server has committed
// it, so neither a busy database nor a stopped server loses one.
const $ = (selector) => document.querySelector(selector);
const TOKEN = new URLSearchParams(location.search).get("token");
const OUTBOX = `kgsql:${document.body.dataset.key}:`;
const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));
const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function warn(message) {
  $("#trouble").hidden = !message;
  $("#trouble").textContent = message;
}

// Asks until it is answered or refused. `wanted` says whether the answer still matters.
async function call(path, body, wanted = () => true) {
  for (let troubled = false; wanted(); troubled = true) {
    const response = await fetch(path, {
      method: body ? "POST" : "GET",
      headers: { Authorization: `Bearer ${TOKEN}`, "Content-Type": "application/json" },
      body: body ? JSON.stringify(body) : undefined,
    }).catch(() => null);
    const answer = await response?.json().catch(() => null);
    if (answer && response.status !== 503 && response.status !== 401) {
      if (troubled) warn("");
      if (!response.ok) throw new Error(answer.error);
      return answer;
    }
    const cause =
      response?.status === 503
        ? "Another program is using the database. This page goes on when it is free."
        : "The server does not answer this page. Start it again, and open the address that it prints.";
    warn(unsent ? `${cause} This browser keeps ${plural(unsent, "decision")} until then.` : cause);
    await pause(1000);
  }
  return null;
}

let unsent = 0;
let sent = Promise.resolve(); // Resolves when everything so far has been answered.
let serial = 0;

// Keys sort in the order in which they were made.
const newKey = () =>
  `${Date.now()}-${String(serial++).padStart(6, "0")}-${crypto.randomUUID().slice(0, 8)}`;

// In order, because an undo must follow its decision. The server ignores a key that it has seen.
function send(path, body, key = newKey()) {
  localStorage.setItem(OUTBOX + key, JSON.stringify([path, body]));
  unsent++;
  const answer = sent
    .then(() => call(path, { ...body, request: key }))
    .finally(() => {
      localStorage.removeItem(OUTBOX + key);
      unsent--;
    });
  sent = answer.catch(() => {});
  return answer;
}

function sendLeftovers() {
  for (const name of Object.keys(localStorage).sort()) {
    if (!name.startsWith(OUTBOX)) continue;
    const [path, body] = JSON.parse(localStorage.getItem(name));
    send(path, body, name.slice(OUTBOX.length)).catch((error) => warn(error.message));
  }
}

addEventListener("beforeunload", (event) => unsent && event.preventDefault());
addEventListener("unhandledrejection", (event) => warn(event.reason.message));
