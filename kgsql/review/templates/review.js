// The side panel, the keys, and the start.
const LEARNING = {
  running: "kgsql is learning. You can go on deciding meanwhile.",
  failed: "The refresh failed. Your decisions and the earlier results are kept.",
  stale: "There are decisions or changes that kgsql has not learned from yet.",
  current: "The results are up to date.",
};
let refreshState = "idle";
let progressTimer;

async function showProgress() {
  await sent;
  const { html, stale } = await call("/api/progress");
  $("#agreement").innerHTML = html;
  $("#learning").textContent = LEARNING[refreshState] ?? LEARNING[stale ? "stale" : "current"];
}

function showProgressSoon() {
  clearTimeout(progressTimer);
  progressTimer = setTimeout(showProgress, 500);
}

async function followRefresh(start) {
  await sent;
  let progress = await call("/api/refresh", start && {});
  if (!start && progress.state !== "running") return;
  for (;;) {
    refreshState = progress.state;
    $("#refresh").disabled = refreshState === "running";
    $("#learning").textContent = LEARNING[refreshState] ?? "";
    $("#log").hidden = !progress.lines.length;
    $("#log").textContent = progress.lines.join("\n");
    if (refreshState !== "running") break;
    await pause(700);
    progress = await call("/api/refresh");
  }
  await showProgress();
  if (refreshState !== "done") return;
  // The list is not swapped under a reviewer who has gone on working.
  if (lastAction === refreshStarted) await openQueues();
  else tell("The refresh is done. Choose a queue to see its new probabilities.");
}

let [lastAction, refreshStarted] = [0, 0];
const ACTIONS = {
  accept: () => decide(chosenCard(), true),
  reject: () => decide(chosenCard(), false),
  correct: () => correct(chosenCard()),
  edit: () => chooseTail(chosenCard()),
  undo,
  next: () => moveOn(false),
  previous: () => choose(chosenCard()?.previousElementSibling),
  search: () => $("#filters").entity.select(),
  help: () => ($("#help").open = !$("#help").open),
  acceptAll: () => decideAll(true),
  rejectAll: () => decideAll(false),
  more: async () => {
    const last = cards().at(-1);
    await fetchMore();
    choose(last.nextElementSibling ?? last);
  },
  refresh: () => {
    refreshStarted = lastAction;
    followRefresh(true);
  },
};
// prettier-ignore
const KEYS = {
  a: "accept", r: "reject", c: "correct", e: "edit", u: "undo", j: "next", k: "previous",
  arrowdown: "next", arrowup: "previous", "/": "search", "?": "help",
};

function act(action) {
  lastAction = Date.now();
  if (list.queue) ACTIONS[action]();
}

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || $("dialog[open]")) return;
  if (event.target.matches("input, select")) {
    if (event.key === "Escape") choose(chosenCard());
    if (event.key === "Enter" && event.target.form) {
      clearTimeout(filterTimer);
      applyFilter().then(() => choose(chosenCard()));
    }
    return;
  }
  const action = KEYS[event.key.toLowerCase()];
  if (/^[1-9]$/.test(event.key)) $("#queues").children[event.key - 1]?.click();
  if (!action) return;
  event.preventDefault();
  // A key that is held down moves, but never decides.
  if (!event.repeat || action === "next" || action === "previous") act(action);
});

addEventListener("click", ({ target }) => {
  const [button, card] = [target.closest("[data-action]"), target.closest(".card")];
  if (button) act(button.dataset.action);
  else if (card && card !== chosenCard()) choose(card);
  else if (target.matches("nav [aria-current]")) reload();
});

let filterTimer;
$("#filters").addEventListener("submit", (event) => event.preventDefault());
$("#filters").addEventListener("input", () => {
  clearTimeout(filterTimer);
  filterTimer = setTimeout(applyFilter, 200);
});
$("#reviewer").value = localStorage.getItem("kgsql-reviewer") ?? by();
$("#reviewer").addEventListener("input", () => localStorage.setItem("kgsql-reviewer", by()));
addEventListener("hashchange", followAddress);

sendLeftovers();
await openQueues();
await showProgress();
await followRefresh(false);
